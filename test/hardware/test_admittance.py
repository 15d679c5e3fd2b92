"""A UR5 that gives way, without ROS. Its sensor is at `tool0`, which points down."""

import numpy as np
import pytest
from pytest import approx

from contact_rig import UR5
from sim2real.errors import NotReady
from sim2real.hardware.ros2_control.admittance import AdmittingArm
from sim2real.hardware.ros2_control.driver import ControllerFacts
from sim2real.hardware.ros2_control.wiring import Wiring
from sim2real.nodes.settings import load_settings
from sim2real.robot.profile import Profile
from sim2real.robot.state import JointCommand
from sim2real.safety.limits import Limits

BIAS = np.array([1.0, -2, 3, 0.1, 0, 0])


class Rig:
    """It is its own controller, and goes where it is sent."""

    def __init__(self, profile):
        self.profile, self.now, self.q = profile, 1.0, profile.keys.poses.stand
        wiring = Wiring.read(load_settings()["hardware_driver"].__getitem__, profile)
        self.backend = AdmittingArm(profile, Limits.of(profile), wiring, [self], lambda: self.now)
        self.random, self.hazards = np.random.default_rng(0), dict

    def ask(self):
        return ControllerFacts(tuple(self.profile.joints))

    def send(self, positions):
        self.q = np.array(positions)

    def run(self, seconds, force=(0, 0, 0), frame="tool0", noise=1e-3):
        """How far the tip has come from the standing pose."""
        stand, zero = self.profile.keys.poses.stand, 0 * self.q
        for _ in range(round(seconds / 0.008)):
            self.now += 0.008
            columns = self.q.tolist(), zero.tolist(), zero.tolist()
            self.backend.take_joints(self.profile.joints, columns, round(self.now * 1e9))
            if force is not None:
                wrench = BIAS + np.append(force, [0, 0, 0]) + self.random.normal(0, noise, 6)
                self.backend.take_wrench(frame, wrench)
            self.reading = self.backend.read() or getattr(self, "reading", None)
            self.backend.write(JointCommand(stand, zero, zero, zero + 1, zero, zero + 1))
        return np.subtract(*self.profile.hand.position(np.array([self.q, stand])))


@pytest.fixture
def rig(panda):
    return Rig(Profile.load(UR5))


def armed(rig):
    rig.run(0.6)
    rig.backend.engage()
    return rig


def test_it_gives_way_to_a_push_and_not_to_its_sensor_s_bias(rig):
    assert armed(rig).run(0.5) == approx([0, 0, 0], abs=1e-5)
    assert rig.run(3, (0, 0, -6)) == approx([0, 0, 6 / 1500], abs=5e-5)
    assert rig.backend.hazards() == {}


def test_the_wrench_is_told_at_the_tool_s_tip(rig):
    rig.run(0.1, (9, 2, -3))  # 10 N along x, 8 cm behind the tip
    assert rig.reading.wrench == approx([10, 0, 0, 0.1, -0.8, 0], abs=0.01)


@pytest.mark.parametrize("keys", [{"force": None}, {"force": (0, 0, -6), "noise": 0}])
def test_it_stands_still_once_the_wrench_is_silent_or_frozen(rig, keys):
    armed(rig).run(0.1, (0, 0, -6))
    there = rig.run(0.05, **keys)
    assert rig.run(0.6, **keys) == approx(there, abs=1e-9)
    assert rig.reading.wrench is None and "stale_wrench" in rig.backend.hazards()


def test_no_wrench_takes_it_further_than_10_mm_from_its_target(rig):
    assert armed(rig).run(3, (0, 0, -25)) == approx([0, 0, 0.01], abs=2e-4)
    assert rig.run(4) == approx([0, 0, 0], abs=1e-4)


def test_with_a_sensor_of_the_wrong_sign_it_goes_back_and_stands(rig):
    armed(rig)
    force, forces = 4.0, []
    for _ in range(250):  # It leans on 20 kN/m, and feels that upside down.
        force = max(4 - 2e4 * rig.run(0.008, (0, 0, force))[2], 0)
        forces.append(force)
    assert 30 < max(forces) < 35 and forces[-1] < 5 and np.ptp(forces[-100:]) < 1e-6


def test_held_past_the_limit_it_says_that_it_no_longer_gives_way(rig):
    assert armed(rig).run(0.3, (0, 0, -31)) == approx([0, 0, 0], abs=1e-5)
    assert "force_exceeded" in rig.backend.hazards()
    rig.run(0.5)
    rig.backend.engage()
    assert rig.run(0.3, (0, 0, -6))[2] > 0.001 and rig.backend.hazards() == {}


def test_a_wrench_in_a_frame_that_is_not_the_hand_s_bars_arming(rig):
    rig.run(0.6, frame="base_link")
    with pytest.raises(NotReady, match=r"'base_link', which is no link at the hand.*wrench_frame"):
        rig.backend.engage()


def test_a_joint_that_is_not_where_it_was_sent_ends_the_commands(rig):
    armed(rig).run(0.1)
    rig.q = blocked = rig.q + np.array([0, 0, 0.04, 0, 0, 0])
    rig.run(0.05, (0, 0, -6))
    assert "no_controller" in rig.backend.hazards() and rig.q is blocked


def test_one_blow_that_ends_the_giving_way_is_told_after_it_has_passed(rig):
    armed(rig).run(0.008, (0, 0, -35))
    rig.run(0.05)
    assert "force_exceeded" in rig.backend.hazards()


@pytest.mark.parametrize(("late", "told"), [(1000, {"not_following"}), (25, set())])
def test_an_arm_that_stays_behind_is_told_from_one_that_is_only_late(rig, late, told):
    """It is sent 6 mm up, which is under 0.03 rad at each joint, and goes so many cycles later."""
    armed(rig).run(0.1)
    sent = [rig.q] * late
    rig.send = lambda positions: (sent.append(np.array(positions)), setattr(rig, "q", sent.pop(0)))
    seen = set()
    for _ in range(20):
        rig.run(0.1, (0, 0, -9))
        seen |= set(rig.backend.hazards())
    assert seen == told
