import contextlib
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from sim2real import Policy, Refusal, RobotState
from sim2real.policy.importers.convert import import_policy
from sim2real.policy.motion import Follower, Playback, read_frames
from sim2real.policy.phase import Phase
from sim2real.runtime.loop import ControlLoop
from sim2real.sim.engine import find_engine
from sim2real.sim.parameters import nominal
from sim2real.sim.simulated_robot import SimulatedRobot
from sim2real.tasks.motion.tracking import Tracking
from tiny_policies import contract

TURNS = Rotation.from_euler("ZY", [[3.0, 0.0], [3.1, 0.1], [3.2, 0.2]])
FRAMES = np.column_stack([np.zeros((3, 3)), TURNS.as_quat(), [[0, 1], [0.2, 1.1], [0.6, 1.1]]])
MOTION = {"rate": 10, "joints": ["b", "a"], "anchor": {"b": "x"}, "frames": FRAMES.tolist()}


def following(**changes):
    keys = {"goal": {"kind": "motion"}, "observation": ["motion_position"]}
    return contract(**keys, motion=MOTION | changes)


def test_the_reference_lies_between_frames_and_is_turned_to_where_the_robot_faced():
    follower, joints = Follower(following().motion, ("a", "b")), np.array([[0.0, -0.3]])
    start, later = Rotation.from_euler("Z", 1.0), Rotation.from_euler("ZY", [0.7, -0.2])
    follower.reference(np.zeros((1, 3)), start.as_quat()[None], joints)
    found = follower.reference(np.array([[0.15, 1, 0]]), later.as_quat()[None], joints)
    assert found.joint_positions[0] == pytest.approx([1.1, 0.4])
    assert found.joint_velocities[0] == pytest.approx([0, 4])
    found = follower.reference(np.array([[0.2, 1, 0]]), later.as_quat()[None], joints)
    wanted = Rotation.from_euler("ZYX", [1.2, 0.2, 0.6])
    apart = (later * Rotation.from_euler("X", -0.3)).inv() * wanted
    assert found.turn[0] == pytest.approx(apart.as_matrix(), abs=1e-9)


def test_it_plays_once_fades_out_and_begins_anew_only_after_a_halt():
    playback = Playback(2.0)
    goals = np.array([playback.step(0.1, halt=False) for _ in range(50)])
    assert goals[2:20, 1].tolist() == [1] * 18 and goals[19, 0] == pytest.approx(2)
    assert 0.3 < goals[25, 1] < 0.6 and not goals[32:].any()
    playback.step(0.1, halt=True)
    assert playback.step(0.1, halt=False)[:2] == pytest.approx([0.1, 1 / 3])


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"joints": ["a"]}, "a frame has 9 values"),
        ({"joints": ["b", "c"]}, "lacks a"),
        ({"frames": (FRAMES * [*[1] * 7, 57, 57]).tolist()}, "in degrees"),
        ({"frames": np.roll(FRAMES, 2, axis=1).tolist()}, "unit quaternion"),
    ],
)
def test_a_motion_that_does_not_fit_is_refused(changes, words):
    with pytest.raises(Refusal, match=words):
        following(**changes)


@pytest.mark.parametrize(
    "text",
    [
        "0.5,-1\n2,3\n",
        "\ufeffTake 102\r\nx;y\r\n0,5;-1\r\n\r\n2;3\r\n;\r\n",
        '"0.5"\t"-1"\n2\t3',
        "0.5 \u22121\n2e0, 3,\n",
    ],
)
def test_a_file_reads_alike_however_it_was_saved(tmp_path, text):
    (path := tmp_path / "dance.csv").write_bytes(text.encode())
    assert read_frames(path) == [[0.5, -1], [2, 3]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2\n3,oops\n", "line 2: 'oops' is no number"),
        ("1,2\n3\n", "line 2: expected 2 numbers"),
        ("n/a,0,1,0,0,0,1,2\n0,0,1,0,0,0,1,2\n", "line 1: 'n/a' is no number"),  # and no header
    ],
)
def test_a_broken_row_is_named(tmp_path, text, message):
    (path := tmp_path / "dance.csv").write_text(text)
    with pytest.raises(Refusal, match=message):
        read_frames(path)


def test_the_score_is_1_for_following_0_for_standing_and_less_for_stopping_early():
    def score(poses):
        tracking = Tracking(following().motion, ("b", "a"))
        for time, pose in zip((0, 0.1, 0.2), poses, strict=False):
            tracking.add(np.array([time, 1, 0]), pose)
        return tracking.score

    assert score(FRAMES[:, 7:]) == pytest.approx(1) and score(FRAMES[:2, 7:]) == pytest.approx(0.5)
    assert score([FRAMES[0, 7:]] * 3) == pytest.approx(0)


def test_a_stored_policy_follows_its_motion():
    stored = Policy.load(Path(__file__).parents[2] / "formats" / "policy_format_4.onnx")
    command = stored.act(RobotState(np.zeros(2), np.zeros(2)), (0.1, 1, 0))
    assert command.position == pytest.approx([0.5 + 0.25 * 1.1, -1 + 0.25 * 0.2])


def test_rl_sars_dance_takes_over_from_a_walk_halts_in_the_middle_and_hands_back(shared, g1):
    path = shared / "published/rl_sar/policy/g1/whole_body_tracking/dance_102/policy.pt"
    dance = import_policy(path, [], trust=lambda: None).policy
    with contextlib.closing(SimulatedRobot(find_engine("mujoco"), g1, nominal(g1))) as robot:
        loop = ControlLoop(robot, Policy.load("g1_walk"), others=[dance])
        sequence, tracking = loop.sequence, Tracking(dance.contract.motion, g1.joints)
        assert loop.start()
        for index, seconds in ((0, 1), (1, 2), (1, 6), (0, 4)):
            if sequence.active == index == 1:  # Choosing it has not started it.
                assert not sequence.goals.goal.any() and "policy/start" in sequence.awaits
                sequence.start()
            sequence.selected = index
            for _ in range(200 * seconds):
                loop.step((0.4, 0, 0))
                if sequence.active:
                    tracking.add(sequence.goals.goal, robot.joint_positions)
            assert sequence.active == index and sequence.phase is Phase.RUNNING
    assert tracking.error < 0.12 and not loop.monitor.fault
    assert sequence.goals.goal.tolist() == [0.4, 0, 0]
