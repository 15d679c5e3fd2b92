import numpy as np
import pytest
import torch

from sim2real import RobotState
from sim2real.errors import Refusal
from sim2real.policy.observation import Observer
from sim2real.tasks.velocity.primer import LEAD


def feet_moved(task, goal, cycles, chosen=0):
    """(feet, 3) m from the stance, by the primer's targets at this share of a gait cycle."""
    observer, pose = Observer(task.contract), task.contract.default_pose
    observer.task[:] = chosen
    observer.steps = np.array([(cycles / 2 - LEAD) / 0.02 - 1 + 50])
    state = RobotState(pose[None], 0 * pose[None], np.array([[0, 0, 0, 1.0]]), np.zeros((1, 3)))
    action = task.primer()(torch.from_numpy(observer.observe(state, np.array([goal]))))
    return (
        task.profile.legs.motion(observer.targets(action.numpy())[0]).positions - task.gait.stance
    )


def test_a_diagonal_pair_lifts_and_then_lands_ahead_by_a_quarter_cycle_of_the_goal(make_task):
    task = make_task(gait={"primer": 1, "lift": 0.06})  # FL, FR, RL, RR; 2 Hz
    assert feet_moved(task, (0.2, 0, 0), 0.25)[:, 2] == pytest.approx([0.02, 0, 0, 0.02], abs=0.002)
    landed = feet_moved(task, (0.2, -0.1, 0), 0.5)[:, :2]
    np.testing.assert_allclose(landed, np.outer([1, -1, -1, 1], [0.025, -0.0125]), atol=0.002)
    turning = feet_moved(task, (0, 0, 0.4), 0.5)[0, :2]
    x, y, _ = task.gait.stance[0]
    assert turning == pytest.approx(np.array([-y, x]) * 0.4 / 8, abs=0.001)
    assert not feet_moved(task, (0, 0, 0), 0.25).any()


def test_it_follows_the_selected_task(make_task):
    task = make_task(gait={"primer": 1, "tasks": ["trot", "pace", "stand"]})
    lifted = [(feet_moved(task, (0.1, 0, 0), 0.25, k)[:, 2] > 0.01).tolist() for k in range(3)]
    assert lifted == [[1, 0, 0, 1], [1, 0, 1, 0], [0, 0, 0, 0]]


def test_it_is_refused_without_the_clock(make_task):
    with pytest.raises(Refusal, match="needs 'gait_clock'"):
        make_task(gait={"primer": 1}, policy={"observation": ["goal"]}).primer()
