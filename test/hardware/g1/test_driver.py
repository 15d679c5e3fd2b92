"""The driver and the emulator over real DDS, in the emulator's own time."""

import contextlib
import os
from dataclasses import replace

import numpy as np
import pytest

from sim2real import Refusal
from sim2real.hardware.g1.codec import G1Codec
from sim2real.hardware.g1.driver import G1
from sim2real.hardware.g1.emulator import Emulator
from sim2real.hardware.unitree import channels
from sim2real.hardware.unitree.link import Link
from sim2real.robot.profile import Profile
from sim2real.robot.state import JointCommand
from sim2real.safety.limits import Limits
from sim2real.sim.parameters import nominal

DOMAIN = 50 + os.getpid() % 50


class Bench:
    def __init__(self, g1, stack, **options):
        # The guardian keeps real time, and must not take a busy machine for a hung driver.
        text = g1.yaml_text.replace("hazards:\n", "hazards:\n  state_timeout: 5\n")
        profile = Profile.parse(text, g1.urdf_text, "a patient G1")
        self.emulator = Emulator(profile, nominal(profile), domain=DOMAIN, **options)
        stack.callback(self.emulator.close)
        self.limits, self.reading, self.looping = Limits.of(profile), None, False
        self.command = self.limits.safe_state(profile.keys.poses.stand, np.zeros(29))
        given = G1Codec(profile), self.limits, Link("lo", DOMAIN), lambda: self.emulator.now
        self.driver = G1(*given, self.run)
        stack.callback(self.driver.close)
        stack.callback(setattr, self.driver, "engaged", False)

    def run(self, seconds):
        for _ in range(round(seconds / 0.002)):
            self.emulator.step()
            if self.looping:
                self.reading = self.driver.read() or self.reading
                self.driver.write(self.command)

    def connect(self):
        self.driver.connect()
        self.looping = True
        return self


@pytest.fixture
def bench(g1):
    with contextlib.ExitStack() as stack:
        yield lambda **options: Bench(g1, stack, **options)


def test_a_hanging_robot_is_released_and_obeys_and_its_battery_and_remote_are_heard(bench, g1):
    rig = bench().connect()
    rig.run(0.2)
    assert (rig.emulator.built_in.mode, rig.emulator.counts["commands"]) == ("ai", 0)
    rig.driver.engage()
    target, gains = g1.keys.poses.stand + 0.3 * (np.arange(29) == 25), g1.keys.standing
    rig.command = JointCommand(
        target, 0 * target, 0 * target, gains.kp, gains.kd, rig.limits.torque
    )
    rig.emulator.inject("battery_low")
    rig.run(0.5)
    assert (rig.emulator.built_in.mode, rig.emulator.counts["corrupt_commands"]) == ("", 0)
    assert rig.reading.joint_positions == pytest.approx(target, abs=0.05)
    assert rig.reading.battery == 0.2 and rig.reading.foot_forces is None
    rig.emulator.inject("estop")
    rig.run(0.01)
    assert rig.emulator.damping and "estop" in rig.driver.hazards()


def test_a_robot_that_stands_under_its_own_controller_is_not_dropped(bench):
    rig = bench().connect()
    rig.emulator.robot.attend("standing")
    rig.run(1.5)
    with pytest.raises(Refusal, match="Hoist it"):
        rig.driver.engage()
    assert (rig.emulator.built_in.mode, rig.emulator.counts["commands"]) == ("ai", 0)


def test_nor_is_one_that_stands_on_straight_knees(bench, g1, monkeypatch):
    rig = bench().connect()
    rig.run(0.1)
    ankles = 3.0 * np.char.endswith(g1.joints, "ankle_pitch_joint")
    standing = replace(rig.reading, joint_positions=np.zeros(29), joint_efforts=ankles)
    monkeypatch.setattr(rig.driver._decoder, "reading", lambda *_: standing)
    with pytest.raises(Refusal, match="Hoist it"):
        rig.driver.engage()


def test_a_locked_waist_is_refused_before_any_command(bench, monkeypatch):
    monkeypatch.setattr("sim2real.hardware.unitree.driver.CONNECT_TIMEOUT", 0.5)
    rig = bench(mode_machine=6)
    with pytest.raises(Refusal, match=r"mode_machine is 6.*27 joints, not 29"):
        rig.connect()
    assert rig.emulator.counts["commands"] == 0


def test_the_emulator_ignores_a_command_for_another_build(bench, g1):
    rig = bench(released=True)
    with contextlib.closing(Link("lo", DOMAIN)) as link:
        motors = link.writer(channels.commands(G1Codec))
        rig.run(0.1)
        motors.send(G1Codec(g1, 15).encode(rig.command))
        rig.run(0.01)
    assert (rig.emulator.counts["commands"], rig.emulator.counts["corrupt_commands"]) == (0, 1)
