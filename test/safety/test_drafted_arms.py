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
            monitor.receive(JointCommand(target, zero, zero, *gains), reading.stamp, now, tick <= 20)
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


def test_arming_takes_up_no_target_that_sag_would_excuse_on_another_arm(drafted):
    ur5 = drafted("ur5")
    hold, stand = Hold(ur5, Limits.of(ur5)), ur5.keys.poses.stand
    for pose in (stand, stand + 0.01):  # It is jogged a little while disarmed.
        hold.observe(Reading(0, pose, 0 * stand), holding=True)
    hold.latch()
    assert hold.target == pytest.approx(stand + 0.01)
