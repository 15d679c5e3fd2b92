"""The driver and the real pylibfranka, on an emulator that steps only as a test says.

The emulator waits for each answer, so a busy computer makes no command late.
"""

import itertools
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import numpy as np
import pytest

from sim2real.hardware.franka.driver import Franka
from sim2real.hardware.franka.emulator import Emulator
from sim2real.hardware.franka.server import Server
from sim2real.robot.contact.part import Part
from sim2real.robot.profile import Profile
from sim2real.robot.state import JointCommand
from sim2real.safety.limits import Limits
from sim2real.sim.contact.compliant_arm import CompliantArm
from sim2real.sim.contact.fixture import Fixture
from sim2real.sim.engine import find_engine
from sim2real.sim.parameters import nominal

PATIENCE = 60  # s
_NUMBERS = itertools.count()


def new_address():
    """The port is fixed, so each emulator gets a loopback address of its own."""
    number = os.getpid() % 60_000
    return f"127.{1 + number // 250}.{number % 250}.{1 + next(_NUMBERS) % 250}"


class Rig(ExitStack):
    def __init__(self, profile, fixture=None):
        super().__init__()
        self.profile, self.backend, self.command, self.reading = profile, None, None, None
        arm = CompliantArm(find_engine("mujoco"), profile, nominal(profile), fixture, period=0.001)
        self.arm = self.enter_context(closing(arm))
        self.server = self.enter_context(closing(Server(new_address())))
        self.emulator, self.hazards = Emulator(arm, self.server, deadline=PATIENCE), {}

    def connect(self, profile=None):
        profile = profile or self.profile
        self.backend = self.beside(Franka, profile, Limits.of(profile), self.server.address)
        self.callback(self.backend.close)
        self.callback(self.backend.process.kill)
        return self

    def step(self):
        """Keeps each hazard, since on a slow computer it may be over before a test looks."""
        if self.backend and self.command:
            self.backend.write(self.command)
        self.emulator.step()
        if self.backend:
            self.reading = self.backend.read() or self.reading
            self.hazards |= self.backend.hazards()
        if self.emulator.mode.name != "MOVE":
            time.sleep(0.0002)

    def run(self, seconds):
        for _ in range(round(1000 * seconds)):
            self.step()

    def until(self, condition):
        """Returns the robot's seconds that it took."""
        began, deadline = self.emulator.now, time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline
            self.step()
        return self.emulator.now - began

    def catch_up(self):
        """Until the driver has a state from after now."""
        now = round(1000 * self.emulator.now)
        self.until(lambda: self.backend.sample.millis > now)

    def beside(self, function, *arguments):
        with ThreadPoolExecutor(1) as pool:
            call = pool.submit(function, *arguments)
            self.until(call.done)
        return call.result()

    def aim(self, target, kp=20.0, limit=87.0):
        zeros, ones = np.zeros(7), np.ones(7)
        self.command = JointCommand(np.array(target), zeros, zeros, kp * ones, ones, limit * ones)

    def engage(self):
        self.aim(self.arm.joint_positions)
        self.catch_up()
        self.beside(self.backend.engage)
        taken = self.emulator.counts["commands"]
        self.until(lambda: self.emulator.counts["commands"] > taken)
        self.hazards = {}

    @property
    def tip(self):
        return self.profile.hand.position(self.arm.joint_positions)


@pytest.fixture(scope="session")
def arm():
    pytest.importorskip("pylibfranka", reason="the panda extra is not installed")
    return Profile.load("panda")


@pytest.fixture
def address():
    return new_address()


@pytest.fixture
def unconnected(arm):
    with Rig(arm) as rig:
        yield rig


@pytest.fixture
def over_a_plate(arm):
    """The tip is 1 mm above it, and beside its hole."""
    sizes = {"diameter": 0.008, "clearance": 0.0005, "face": 0.08, "bore": 0.02, "depth": 0.01}
    part = Part(**sizes, error=(0, 0), seconds=10)
    place = arm.hand.position(arm.keys.poses.stand) + np.array([0.02, 0, -0.001])
    with Rig(arm, Fixture(part, place, np.zeros(2), *np.array([1e4, 0, 1]))) as rig:
        yield rig.connect()


@pytest.fixture
def rig(unconnected):
    return unconnected.connect()
