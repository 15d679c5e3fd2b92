"""A driver and an emulator in one process, over real DDS, in the emulator's own time."""

import os

import numpy as np
import pytest

from sim2real.hardware.go2.codec import Go2Codec
from sim2real.hardware.go2.driver import Go2
from sim2real.hardware.go2.emulator import Emulator
from sim2real.hardware.unitree.codec import PERIOD
from sim2real.hardware.unitree.interfaces import domain_variable, robot_domain
from sim2real.hardware.unitree.link import Link
from sim2real.robot.profile import Profile
from sim2real.robot.state import JointCommand
from sim2real.safety.limits import Limits
from sim2real.sim.parameters import nominal


@pytest.fixture(autouse=True)
def own_domain(monkeypatch):
    monkeypatch.setenv(domain_variable("go2"), str(50 + os.getpid() % 50))


@pytest.fixture(scope="session")
def patient(go2):
    """The guardian keeps real time, and must not take a busy machine for a hung driver."""
    text = go2.yaml_text.replace("state_timeout: 0.08", "state_timeout: 5")
    assert text != go2.yaml_text
    return Profile.parse(text, go2.urdf_text, "a patient Go2")


class Bench:
    def __init__(self, profile, parameters=None, power=1.0, **options):
        self.profile, self.limits = profile, Limits.of(profile).at_power(power)
        self.emulator = Emulator(profile, parameters or nominal(profile), **options)
        self.links = []
        self.driver = Go2(
            Go2Codec(profile), self.limits, self.link(), lambda: self.emulator.now, self.run
        )
        self.looping = False
        self.reading = None
        self.relax()

    def link(self):
        self.links.append(Link("lo", robot_domain("go2")))
        return self.links[-1]

    def run(self, seconds):
        for _ in range(round(seconds / PERIOD)):
            self.emulator.step()
            self.each_step()
            if self.looping:
                self.reading = self.driver.read() or self.reading
                self.driver.write(self.command)

    def each_step(self):
        pass

    def connect(self):
        self.driver.connect()
        self.looping = True
        self.run(0.01)
        return self

    def engage(self):
        self.connect().driver.engage()
        self.run(0.01)
        return self

    def relax(self):
        self.command = self.limits.safe_state(self.profile.keys.poses.rest, np.zeros(12))

    def hold(self, pose, kp=40.0, kd=1.0):
        zeros = np.zeros(12)
        self.command = JointCommand(pose, zeros, zeros, zeros + kp, zeros + kd, self.limits.torque)

    def close_driver(self):
        self.looping = False
        self.driver.close()


@pytest.fixture
def bench(patient):
    made = []

    def make(profile=patient, **options):
        made.append(Bench(profile, **options))
        return made[-1]

    yield make
    for each in made:
        each.driver.hand_back = each.driver.engaged = False
        each.close_driver()
        for link in each.links:
            link.close()
        each.emulator.close()
