"""The driver, ROBOTIS's SDK and the emulator on a real pseudo-terminal, in the emulator's time."""

import contextlib

import numpy as np
import pytest

from sim2real.hardware.dynamixel.checks import examine
from sim2real.hardware.dynamixel.driver import Dynamixel
from sim2real.hardware.dynamixel.emulator import Emulator
from sim2real.hardware.dynamixel.faults import Injection
from sim2real.hardware.serial_emulator import PERIOD
from sim2real.hardware.serial_port import Timing
from sim2real.robot.profile import Profile
from sim2real.robot.state import JointCommand
from sim2real.safety.limits import Limits
from sim2real.sim.engine import find_engine
from sim2real.sim.parameters import nominal
from sim2real.sim.simulated_robot import SimulatedRobot


class Rig:
    def __init__(self, stack, port, faults, pose=None, power=1.0):
        self.profile = profile = Profile.load("leap")
        engine, own = find_engine("mujoco"), nominal(profile)
        self.robot = SimulatedRobot(engine, profile, own, period=PERIOD, pose=pose)
        self.emulator = Emulator(self.robot, port, map(Injection.parse, faults))
        stack.callback(self.emulator.close)
        self.port, self.timing = str(port), Timing(lambda: self.emulator.now, self.wait, self._hear)
        self.driver = Dynamixel(profile, Limits.of(profile).at_power(power), self.port, self.timing)
        stack.callback(self.driver.close)
        self.reading = None

    def armed(self):
        self.driver.connect()
        self.driver.engage()
        return self

    def run(self, seconds, target=None, limit=9.0):
        """What the driver's thread does. Returns every hazard that was present."""
        end, hazards, zeros, gains = (
            self.emulator.now + seconds,
            {},
            np.zeros(16),
            self.profile.servo,
        )
        while self.emulator.now < end - 1e-6:
            self.driver.poll()
            self.reading, hazards = (
                self.driver.read() or self.reading,
                hazards | self.driver.hazards(),
            )
            if target is not None:
                own = zeros + target, zeros, zeros, gains.kp, gains.kd, zeros + limit
                self.driver.write(JointCommand(*own))
            self.wait(0.01)
        return hazards

    def wait(self, seconds):
        for _ in range(round(seconds / PERIOD)):
            self.emulator.step()

    def column(self, address, size):
        """Straight from the servos' memories, by the e-manual's addresses."""
        self.emulator.serve()
        parts = (servo.memory[address : address + size] for servo in self.emulator.servos)
        return [int.from_bytes(part, "little", signed=True) for part in parts]

    def doctor(self, seconds=0.2):
        """The messages that are not ok."""
        found = list(examine(self.profile, self.port, seconds, self.timing))
        return [f"{one.level.value}: {one.message}" for one in found if one.level.value != "ok"]

    def _hear(self, port, seconds):
        if not self.emulator.serve() and seconds:
            self.emulator.step()


@pytest.fixture
def rig(tmp_path):
    with contextlib.ExitStack() as stack:
        yield lambda *faults, **options: Rig(stack, tmp_path / "port", faults, **options)
