"""An arm behind ros2_control, without ROS and on simulated time.

The messages are as Universal Robots' driver documents them: joints in its own order, efforts in
amperes, no IMU, and a controller that declares only its joints.
"""

import numpy as np
import pytest
from pytest import approx

from sim2real.errors import Refusal
from sim2real.hardware.ros2_control.arm import Ros2ControlArm
from sim2real.hardware.ros2_control.driver import ControllerFacts
from sim2real.hardware.ros2_control.wiring import Wiring
from sim2real.nodes.settings import load_settings
from sim2real.robot.state import JointCommand
from sim2real.safety.limits import Limits

DEFAULTS = load_settings()["hardware_driver"]


class Controller:
    def __init__(self, joints):
        self.facts, self.sent, self.troubles = ControllerFacts(tuple(joints)), [], {}
        self.send, self.ask = self.sent.append, lambda: self.facts

    def hazards(self):
        return self.troubles


class Rig:
    def __init__(self, profile, *controllers, rate=500, **settings):
        self.profile, self.period, self.now = profile, 1 / rate, 1.0
        self.controllers = [Controller(joints) for joints in controllers or [profile.joints]]
        wiring = Wiring.read((DEFAULTS | settings).__getitem__, profile)
        limits = Limits.of(profile)
        self.backend = Ros2ControlArm(profile, limits, wiring, self.controllers, lambda: self.now)
        self.pose, self.sent = profile.keys.poses.stand.copy(), self.controllers[0].sent

    def run(self, seconds, target=None, silent=()):
        """Returns the readings."""
        joints, readings, zero = self.profile.joints, [], 0 * self.pose
        for _ in range(round(seconds / self.period)):
            self.now += self.period
            if names := sorted(set(joints) - set(silent)):
                positions = [self.pose[joints.index(name)] for name in names]
                columns = positions, [0.0] * len(names), [3.0] * len(names)
                self.backend.take_joints(names, columns, round(self.now * 1e9))
            if target is not None:
                self.backend.write(JointCommand(target, zero, zero, zero + 1, zero, zero + 1))
            readings.append(self.backend.read())
        return list(filter(None, readings))

    def arm(self):
        self.run(0.6)
        self.backend.engage()
        return self


@pytest.mark.parametrize("rate", [125, 500])
def test_a_ur_arms_as_it_comes_and_its_currents_are_not_taken_for_torques(drafted, rate):
    rig = Rig(drafted("ur5"), rate=rate).arm()
    readings = rig.run(1)
    assert len(readings) == approx(100, abs=1)
    assert readings[-1].joint_positions.tolist() == rig.pose.tolist()
    assert (readings[-1].joint_efforts, rig.backend.hazards(), rig.sent) == (None, {}, [])


def test_what_is_sent_starts_at_the_arm_and_never_jumps(drafted):
    rig = Rig(drafted("ur5"), drafted("ur5").joints[::-1]).arm()
    way = np.array([0.02, -0.01, 0, 0, 0, 0.2])
    rig.run(0.002, rig.pose.copy())
    rig.run(0.05, rig.pose + way)
    rig.now += 0.07  # The driver was held up.
    rig.run(0.4, rig.pose + way)
    path = np.array([rig.pose, *np.fliplr(rig.sent)]) - rig.pose
    steps = np.abs(np.diff(path[:, 5]))
    assert np.sort(steps)[-2:] == approx([0.002 * 3.2 / 2, 0.012 * 3.2 / 2])
    assert path == approx(np.outer(path[:, 5] / 0.2, way))
    assert path[-1] == approx(way, abs=1e-6)


def test_a_step_of_the_target_is_spread_out_within_the_hand_s_speed(drafted):
    rig = Rig(drafted("ur5")).arm()
    rig.run(0.002, rig.pose.copy())
    rig.run(0.2, rig.pose + 0.027 * np.eye(6)[0])
    moves = np.diff(rig.profile.hand.position(np.array(rig.sent)), axis=0)
    assert np.linalg.norm(moves, axis=1).max() / 0.002 == approx(0.6 * 0.55, rel=0.01)


def test_after_a_protective_stop_nothing_is_sent_until_the_next_arming(drafted):
    rig = Rig(drafted("ur5")).arm()
    old = rig.pose.copy()
    rig.run(0.1, old)
    rig.controllers[0].troubles = {"no_controller": "it is inactive"}
    rig.run(0.1, old)
    rig.pose += 0.5
    rig.sent.clear()
    rig.controllers[0].troubles = {}
    rig.run(0.1, old)
    assert rig.sent == []
    rig.arm().run(0.02, rig.pose - 0.03)  # until the gate has opened
    rig.run(0.002, rig.pose.copy())
    assert rig.sent == [approx(rig.pose)]


def test_without_states_the_target_stays(drafted):
    rig = Rig(drafted("ur5")).arm()
    rig.run(0.002, rig.pose.copy())
    rig.run(1, rig.pose + np.eye(6)[5], silent=rig.profile.joints)
    assert rig.sent[-1] == approx(rig.pose + np.eye(6)[5] * 0.08 * 3.2 / 2, abs=0.007)
    assert "stale_state" in rig.backend.hazards()
    count, rig.pose = len(rig.sent), rig.pose + 0.8
    rig.run(0.1, rig.pose.copy())
    assert len(rig.sent) == count


def test_an_arm_that_something_else_moves_is_sent_no_more(drafted):
    rig = Rig(drafted("ur5")).arm()
    held = rig.pose.copy()
    rig.run(0.5, held)
    count, rig.pose = len(rig.sent), held + 0.02
    rig.run(0.01, held)
    assert "something else" in rig.backend.hazards()["no_controller"]
    rig.run(0.5, rig.pose.copy())
    assert len(rig.sent) == count


def test_a_gripper_that_reports_no_velocity_gets_one_from_its_positions(drafted):
    rig = Rig(drafted("panda"), rate=100).arm()
    for _ in range(20):
        rig.pose[7] -= 0.0005
        (reading,) = rig.run(0.01)
    assert reading.joint_velocities == approx([0] * 7 + [-0.05], abs=1e-4)
    rig.run(0.3)
    assert rig.backend.hazards() == {}


def test_a_gripper_has_its_own_controller_and_may_report_slowly(drafted):
    panda, fingers = drafted("panda"), ["panda_finger_joint2", "panda_finger_joint1"]
    rig = Rig(panda, panda.joints[:7], fingers, gripper_topic="/hand/commands").arm()
    target = np.append(rig.pose[:7], 0.03)
    assert len(rig.run(0.3, target, silent=fingers)) == approx(30, abs=1)
    assert rig.sent[-1] == approx(target[:7])
    assert rig.controllers[1].sent[-1] == approx([0.03, 0.03])
    rig.run(0.3, silent=fingers)
    assert "panda_finger_joint1" in rig.backend.hazards()["stale_state"]


def test_what_would_leave_a_joint_undriven_or_the_arm_limp_is_refused(drafted):
    panda = drafted("panda")
    with pytest.raises(Refusal, match=r"No controller takes panda_finger_joint1.*gripper_topic"):
        Rig(panda, panda.joints[:7]).arm()
    with pytest.raises(Refusal, match="held up by its own position controller"):
        Rig(panda, command_interface="effort", controller_timeout=0.1)
    with pytest.raises(Refusal, match="has no gripper"):
        Rig(drafted("ur5"), gripper_topic="/hand/commands")
