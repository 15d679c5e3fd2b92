import numpy as np
import pytest
from pytest import approx
from scipy.spatial.transform import Rotation

from contact_rig import PEG, UR5, shifted
from sim2real.errors import Refusal
from sim2real.robot.contact.part import Part
from sim2real.robot.contact.spring import Spring, offset
from sim2real.robot.contact.wrench import MeanWrench, Tare, moved
from sim2real.robot.profile import Profile
from sim2real.robot.visuals import tool_and_part
from sim2real.schema import validate


def test_an_offset_is_the_way_and_the_rotation_vector():
    for turns in (Rotation.random(2, rng=seed) for seed in range(20)):
        poses = np.array([np.eye(4)] * 2)
        poses[:, :3, :3], poses[0, :3, 3] = turns.as_matrix(), (1, 2, 3)
        assert offset(*poses) == approx([1, 2, 3, *(turns[0] * turns[1].inv()).as_rotvec()])


@pytest.mark.parametrize(("way", "force"), [(0.002, 3), (0.05, 10)])
def test_the_torques_push_the_hand_by_the_spring_s_force_up_to_its_pull(panda, way, force):
    q, spring = panda.keys.poses.stand, Spring(panda)
    spring.aim(shifted(panda, [0, way, 0]))
    # By virtual work, for a small move of the hand along each axis.
    work = [spring.torque(q, 0 * q) @ (shifted(panda, 1e-6 * axis) - q) for axis in np.eye(3)]
    assert np.divide(work, 1e-6) == approx([0, force, 0], abs=0.05)


def test_under_admittance_a_push_moves_the_hand_its_own_way_until_the_spring_holds_it(panda):
    ur5 = Profile.load(UR5)
    spring, q = Spring(ur5), ur5.keys.poses.stand
    start = ur5.hand.position(q)
    for _ in range(400):  # The hand points down, so a push towards its flange is upwards.
        q = spring.give(q, np.array([0, 0, -6.0, 0, 0, 0]), 0.01)
    assert ur5.hand.position(q) - start == approx([0, 0, 6 / 1500], abs=2e-5)


def test_a_force_at_a_lever_makes_a_moment():
    pose = np.array([[0, -1, 0, 0], [1, 0, 0, 0], [0, 0, 1, 0.1], [0, 0, 0, 1]])
    assert moved(np.array([2.0, 0, 0, 0, 0, 1]), pose) == approx([0, 2, 0, -0.2, 0, 1])


def test_a_tare_is_the_mean_of_the_last_samples():
    tare = Tare(2)
    for value in (100, 1, 3):
        tare.take(np.full(6, value))
    tare.zero()
    assert tare.take(np.full(6, 7)).tolist() == [5] * 6


def test_a_policy_gets_the_mean_of_what_came_since_its_last_step():
    mean = MeanWrench()
    assert mean.pop() is None
    for wrench in (np.ones(6), None, np.full(6, np.nan), 3 * np.ones(6)):
        mean.take(wrench)
    assert mean.pop().tolist() == mean.pop().tolist() == [2] * 6


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("speed: 0.06", "speed: 0.07", "hand.speed"),
        ("pull: [10, 4.5]", "pull: [20, 4.5]", "pull must be less than limit"),
        ("compliance:", "compliance:\n  control: admittance", "makes a tool hammer"),
    ],
)
def test_a_profile_that_could_not_keep_its_limit_is_refused(panda, old, new, said):
    with pytest.raises(Refusal, match=said):
        Profile.parse(panda.yaml_text.replace(old, new), panda.urdf_text, "my.yaml", typed=True)


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"face": 0.009}, "face must be wider"),
        ({"bore": 0.025}, "too short"),
        ({"diameter": 8}, "mm"),
    ],
)
def test_a_part_that_cannot_be_is_refused(keys, said):
    with pytest.raises(Refusal, match=said):
        validate(Part, PEG.model_dump() | keys, "task.yaml")


def test_the_tool_is_drawn_back_from_its_tip_and_the_part_from_the_table_to_its_mouth():
    tool, part = (mesh.vertices for mesh in tool_and_part(PEG, np.array([0.45, 0.1, 0.05])))
    assert [*tool.min(axis=0), *tool.max(axis=0)] == approx([-4e-3, -4e-3, -0.04, 4e-3, 4e-3, 0])
    assert [*part.min(axis=0), *part.max(axis=0)] == approx([0.43, 0.08, 0, 0.47, 0.12, 0.05])
