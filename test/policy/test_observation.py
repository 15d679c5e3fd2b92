import numpy as np
import pytest

from sim2real import Refusal, RobotState
from sim2real.policy.observation import Observer
from tiny_policies import contract


def state(positions, velocities):
    rows = len(positions)
    level = np.tile([0.0, 0, 0, 1], (rows, 1))
    return RobotState(np.array(positions), np.array(velocities), level, np.zeros((rows, 3)))


def two_steps(**history):
    rules = contract(observation=["joint_position", "joint_velocity"], history=history)
    observer = Observer(rules)
    observer.observe(state([[1, 2]], [[3, 4]]), np.zeros((1, 3)))
    return observer.observe(state([[5, 6]], [[7, 8]]), np.zeros((1, 3)))[0].tolist()


@pytest.mark.parametrize(
    ("layout", "order", "fill", "expected"),
    [
        ("frames", "newest_first", "zeros", [5, 6, 7, 8, 1, 2, 3, 4, 0, 0, 0, 0]),
        ("frames", "oldest_first", "zeros", [0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8]),
        ("terms", "newest_first", "zeros", [5, 6, 1, 2, 0, 0, 7, 8, 3, 4, 0, 0]),
        ("terms", "oldest_first", "repeat", [1, 2, 1, 2, 5, 6, 3, 4, 3, 4, 7, 8]),
    ],
)
def test_history_is_laid_out_as_the_contract_says(layout, order, fill, expected):
    assert two_steps(length=3, layout=layout, order=order, fill=fill) == expected


def test_values_are_scaled_and_then_clipped():
    term = {"term": "goal", "scale": [2, 2, 0.25], "clip": [1.5, 9, 9]}
    observer = Observer(contract(observation=[term]))
    seen = observer.observe(state([[0, 0]], [[0, 0]]), np.array([[-1.0, 1.0, 2.0]]))
    assert seen.tolist() == [[-1.5, 2, 0.5]]


def test_actions_are_clipped_then_filtered_and_remembered_unfiltered():
    action = {"scale": 0.5, "clip": 3, "filter": 0.8}
    observer = Observer(contract(observation=["last_action"], action=action))
    assert observer.targets([[10, 1]])[0] == pytest.approx([0.5 + 1.2, -1 + 0.4])
    assert observer.observe(state([[0, 0]], [[0, 0]]), np.zeros((1, 3))).tolist() == [[3, 1]]
    assert observer.targets([[0, 0]])[0] == pytest.approx([0.5 + 0.3, -1 + 0.1])


def test_targets_stay_in_their_range_and_the_last_action_does_not():
    observer = Observer(contract(action={"scale": 1, "target_range": [[0, 1], [-1.5, 0]]}))
    assert observer.targets([[4, -4]]).tolist() == [[1, -1.5]]
    assert observer.last_action.tolist() == [[4, -4]]


@pytest.mark.parametrize("fill", ["zeros", "repeat"])
def test_a_batch_sees_what_each_robot_would_alone_through_resets(fill):
    random = np.random.default_rng(0)
    terms = ["joint_offset", "last_action", {"term": "gait_clock", "frequency": 1.3}]
    rules = contract(observation=terms, history={"length": 3, "layout": "terms", "fill": fill})
    batch, alone = Observer(rules, 3), [Observer(rules) for _ in range(3)]
    for _ in range(30):
        if (reset := random.integers(6)) < 3:
            batch.reset([reset])
            alone[reset] = Observer(rules)
        q, action = random.normal(size=(2, 3, 2))
        together = batch.observe(state(q, q), np.ones((3, 3)))
        batch.targets(action)
        for i, observer in enumerate(alone):
            own = observer.observe(state(q[[i]], q[[i]]), np.ones((1, 3)))
            observer.targets(action[[i]])
            assert own[0].tolist() == together[i].tolist()


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ({"term": "goal", "scale": [1, 2]}, "3 values and 2 scales"),
        ({"term": "goal", "sclae": 2}, "no key 'sclae'. Did you mean 'scale'"),
        ({"term": "gait_clock"}, "lacks the key 'frequency'"),
        ({"term": "gait_clock", "frequency": "fast"}, "key 'frequency'"),
        ({"term": "joint_velocty"}, "Did you mean 'joint_velocity'"),
        ({"term": "height_scan"}, "'height_scan', but no grid"),
    ],
)
def test_a_bad_term_is_refused_by_name(term, message):
    with pytest.raises(Refusal, match=message):
        Observer(contract(observation=[term]))


def test_a_target_stays_within_reach_of_the_measured_position():
    observer = Observer(contract(action={"scale": 1, "reach": [0.5, 0.25]}))
    observer.observe(state([[2.0, -1.0]], [[0.0, 0.0]]), np.zeros((1, 3)))
    assert observer.targets(np.array([[0.0, 9.0]])).tolist() == [[1.5, -0.75]]


def test_relative_actions_add_up_from_the_measured_pose_and_never_wind_up():
    action = {"scale": 0.5, "relative": True, "reach": 1}
    observer = Observer(contract(observation=["last_target", "target_error"], action=action), 2)
    held, goal = state([[2, 3], [0, 0]], np.zeros((2, 2))), np.zeros((2, 3))
    assert observer.observe(held, goal)[0].tolist() == [1.5, 4, 0, 0]
    targets = []
    for push in (1, 1, 1, -1):
        targets.append(observer.targets(np.full((2, 2), push))[0, 0])
        observer.observe(held, goal)
    assert targets == [2.5, 3, 3, 2.5]
    observer.reset([1])
    assert observer.observe(held, goal)[:, 2].tolist() == [0.5, 0]
