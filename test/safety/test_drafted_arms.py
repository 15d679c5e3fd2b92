"""The monitor's promises for an industrial arm, as `robot init` drafts it."""

import numpy as np
import pytest

from sim2real.robot.state import JointCommand, Reading
from sim2real.safety.hold import Hold
from sim2real.safety.limits import Limits
from sim2real.safety.monitor import Monitor
from sim2real.safety.parts import guard_for
from sim2real.sim.engine import find_engine
from sim2real.sim.parameters import TUNING
from sim2real.sim.simulated_robot import SimulatedRobot
from sim2real.sim.twin import Twin


@pytest.mark.parametrize(("name", "engine"), [("panda", "mujoco"), ("ur5", "pybullet")])
def test_wild_targets_leave_the_hand_slow_in_its_box_and_off_the_table(drafted, name, engine):
    profile, random, path = drafted(name), np.random.default_rng(0), []
    own = Twin.load_or_nominal(None, profile).robot(0, TUNING)
    robot = SimulatedRobot(find_engine(engine), profile, own)
    monitor = Monitor(profile, guard_for(profile, Limits.of(profile)), 0.05)
    stand, zero = profile.keys.poses.stand, 0 * profile.lever
    down = stand + 0.8 * np.eye(len(stand))[1]
    for tick in range(520):
        reading, now = robot.step(), 0.01 * tick
        monitor.observe(reading, now)
        if tick == 20:
            monitor.arm(now)
        if tick % 50 == 0:
            target = (
                down if tick < 250 else stand + random.uniform(-2, 2, len(stand)) * profile.lever
            )
        if tick % 5 == 0:
            gains = profile.servo.kp * (tick > 20), profile.servo.kd, profile.allowed.torque
            monitor.receive(
                JointCommand(target, zero, zero, *gains), reading.stamp, now, tick <= 20
            )
        robot.write(monitor.answer())
        path.append(robot.joint_positions)
    robot.close()
    hand, lowest = profile.hand.position(np.array(path)), profile.outline.heights(np.array(path))
    assert monitor.fault is None
    assert 0.2 < np.linalg.norm(np.diff(hand, axis=0), axis=1).max() / 0.01 < 0.55
    assert (hand > profile.hand.low - 0.003).all()
    assert (hand < profile.hand.high + 0.003).all()
    assert hand[:, 2].min() < 0.02
    assert lowest.min() > -0.001


def state(seconds, pose):
    return Reading(round(seconds * 1e9), pose, 0 * pose)


def test_arming_takes_the_pose_that_an_arm_was_jogged_to(drafted):
    ur5 = drafted("ur5")
    hold, stand = Hold(ur5, Limits.of(ur5)), ur5.keys.poses.stand
    for pose in (stand, stand + 0.01):
        hold.observe(state(0, pose), holding=True)
    hold.latch()
    assert hold.target == pytest.approx(stand + 0.01)


def test_a_stop_lets_a_lagging_arm_arrive_then_takes_its_pose_and_keeps_its_grip(drafted):
    panda = drafted("panda")
    hold, pose = Hold(panda, Limits.of(panda)), np.append(panda.keys.poses.stand[:7], 0.02)
    ahead = pose + np.array([0.05] * 7 + [-0.008])
    hold.observe(state(0, pose), holding=True)
    hold.drive(ahead, hold.limit)
    for seconds in (1, 1.24):
        hold.observe(state(seconds, pose), holding=True)
        assert hold.target.tolist() == ahead.tolist()
    hold.observe(state(1.26, pose), holding=True)  # Something is in its way.
    assert hold.target == pytest.approx([*pose[:7], 0.012])
    hold.observe(state(2, np.append(pose[:7], 0.035)), holding=True)  # The jaws were opened.
    assert hold.target[7] == pytest.approx(0.035 - 100 / 33000)


def test_neither_lag_nor_a_jog_counts_as_torque(drafted):
    ur5 = drafted("ur5")
    limiter, stand = guard_for(ur5, Limits.of(ur5)).limiter, ur5.keys.poses.stand
    for pose in (stand, stand + np.eye(6)[0]):
        limiter.observe(state(0, pose), holding=True)
    assert limiter.torque[0] == pytest.approx(0, abs=1e-3)  # about the vertical
    assert 10 < abs(limiter.torque[2]) < 25  # 5 kg of forearm and wrist, at 0.3 m


def test_a_clock_that_goes_back_ends_the_wait_and_jaws_that_closed_have_lost_their_grip(drafted):
    panda = drafted("panda")
    hold, pose = Hold(panda, Limits.of(panda)), np.append(panda.keys.poses.stand[:7], 0.035)
    hold.observe(state(0, pose), holding=True)
    hold.drive(pose + np.array([0.05] * 7 + [-0.035]), hold.limit)
    hold.observe(state(5, pose), holding=True)
    hold.observe(state(1, np.append(pose[:7], 0.02)), holding=True)
    assert hold.target == pytest.approx([*pose[:7], 0.02 - 100 / 33000])
