import numpy as np
import pytest

from safety_rig import STAND, each
from sim2real.errors import Refusal
from sim2real.safety.limits import Limits


@pytest.fixture
def limits(go2):
    return Limits.of(go2)


def test_each_limit_is_the_smaller_of_its_own_and_the_one_given(limits):
    tighter = limits.tightened(torque=30, speed=[[20, 99, 0]] * 4, goal=[np.inf, 0.5, 9])
    assert tighter.torque[:3].tolist() == [23.7, 23.7, 30]
    assert tighter.speed[:3].tolist() == [20, 30.1, 0]
    assert tighter.goal.tolist() == [1.2, 0.5, 1.2]


def test_no_chain_of_requests_loosens_a_limit(limits):
    random = np.random.default_rng(0)
    for _ in range(20):
        name = random.choice(["torque", "speed", "goal"])
        asked = getattr(limits, name) * random.uniform(0.9, 3, getattr(limits, name).shape)
        before, limits = limits, limits.tightened(**{name: asked}).at_power(1)
        for key, values in vars(limits).items():
            assert np.all(values <= getattr(before, key))


def test_half_power_halves_the_torque_and_the_goal_and_nothing_else(limits):
    half = limits.at_power(0.5)
    assert half.torque[:3] == pytest.approx([11.85, 11.85, 22.715])
    assert half.goal == pytest.approx([0.6, 0.3, 0.6])
    assert half.speed[:3].tolist() == [30.1, 30.1, 15.7]


@pytest.mark.parametrize("power", [0, -0.5, 1.01, 50, np.nan, np.inf])
def test_a_power_that_is_no_share_is_refused(limits, power):
    with pytest.raises(Refusal, match="above 0 and up to 1"):
        limits.at_power(power)


@pytest.mark.parametrize(
    ("torque", "why"),
    [
        ([1, -0.1] * 6, "negative"),
        (np.nan, "not a number"),
        ([1, 2], "Give one, or 12"),
        ([], "0 values"),
    ],
)
def test_a_senseless_limit_is_refused(limits, torque, why):
    with pytest.raises(Refusal, match=why):
        limits.tightened(torque=torque)


def test_the_safe_state_damps_within_the_torque_limit(limits):
    speeds = np.array([0, 2, -20] * 4, float)
    safe = limits.safe_state(STAND, speeds)
    assert safe.kd[:3] == pytest.approx([3, 3, 45.43 / 20])
    assert safe.torque(STAND + 1, speeds)[:3] == pytest.approx([0, -6, 45.43])
    assert np.array_equal(safe.limit, limits.torque)


def test_a_tiny_limit_softens_damping_only_as_far_as_it_must(limits):
    safe = limits.tightened(torque=[0, 0.5, 0.5] * 4).safe_state(STAND, np.array([0, 0.1, 0.5] * 4))
    assert safe.kd[:3] == pytest.approx([0, 3, 1])


def test_the_safe_states_target_is_the_pose_within_the_stops(limits):
    safe = limits.safe_state(np.array([-2, 0.3, 0] * 4), each(0))
    assert safe.position[:3] == pytest.approx([-1.0472, 0.3, -0.83776])


def test_a_robot_without_a_hand_keeps_no_torque_back_from_power(limits):
    assert limits.at_power(0.01).torque == pytest.approx(limits.torque / 100)
