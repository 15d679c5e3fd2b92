"""The driver and the emulator on a real pseudo-terminal, in the emulator's time."""

import contextlib
import itertools

import numpy as np
import pytest

from sim2real.hardware.feetech.calibration import Calibration
from sim2real.hardware.feetech.driver import Feetech
from sim2real.hardware.feetech.emulator import Emulator
from sim2real.hardware.serial_emulator import PERIOD
from sim2real.hardware.serial_port import Timing
from sim2real.robot.state import JointCommand
from sim2real.safety.gate import Gate
from sim2real.safety.limits import Limits
from sim2real.safety.monitor import Mode, Monitor
from sim2real.safety.parts import guard_for
from sim2real.sim.engine import find_engine
from sim2real.sim.simulated_robot import SimulatedRobot
from sim2real.sim.twin import Twin


class Bench:
    """`run` does what the nodes do, with `target` for a policy."""

    def __init__(self, stack, profile, folder, pose=None, power=1.0, **options):
        own = Twin.load_or_nominal(None, profile).robot(None)
        self.robot = SimulatedRobot(find_engine("mujoco"), profile, own, period=PERIOD, pose=pose)
        stack.callback(self.robot.close)
        folder.mkdir()
        self.profile, self.port, self.file = profile, folder / "port", folder / "arm.json"
        self.emulator = Emulator(self.robot, self.port, **options)
        stack.callback(self.emulator.close)
        self.file.write_text(self.emulator.calibration)
        self.timing = Timing(lambda: self.emulator.now, self.sleep, self._listen)
        self.limits = Limits.of(profile).at_power(power)
        self._stack, self._cycles = stack, 0
        self.target = self.reading = None

    def connect(self):
        profile, limits = self.profile, self.limits
        calibration = Calibration.load(self.file, profile)
        self.driver = Feetech(profile, limits, str(self.port), calibration, self.timing)
        self._stack.callback(self.driver.close)
        self.driver.connect()
        self.gate, self.monitor = (
            Gate(profile, limits),
            Monitor(profile, guard_for(profile, limits), 0.05),
        )
        self._token = ""
        return self

    def arm(self):
        self.run(0.02)
        self._cycles = 0
        self.run(0.01)
        self.monitor.require_armable(self.emulator.now)
        self.driver.engage()
        self.gate.inherit(self.driver.held)
        self._token = self.gate.open(self.emulator.now)
        self.monitor.arm(self.emulator.now)
        return self

    def run(self, seconds):
        end = self.emulator.now + seconds - 1e-6
        while (began := self.emulator.now) < end:
            self.driver.poll()
            self.monitor.report("backend", self.driver.hazards(), self.emulator.now)
            if reading := self.driver.read():
                self._answer(reading, self.emulator.now)
            self.driver.write(self.gate.command(self.emulator.now))
            self.sleep(began + self.profile.state_period - self.emulator.now)

    def sleep(self, seconds):
        for _ in range(round(seconds / PERIOD)):
            self.emulator.step()

    def command(self, target, limit=None):
        zeros, servo = np.zeros(6), self.profile.servo
        limit = self.limits.torque if limit is None else np.full(6, limit)
        return JointCommand(np.array(target), zeros, zeros, servo.kp, servo.kd, limit)

    def column(self, register):
        self.emulator.serve()
        return [servo[register] for servo in self.emulator.servos]

    def _answer(self, reading, now):
        self.reading = reading
        self.gate.observe(reading)
        self.monitor.observe(reading, now)
        if self._cycles % 5 == 0:
            if self.target is None:
                passive = JointCommand(reading.joint_positions, *np.zeros((5, 6)))
                self.monitor.receive(passive, reading.stamp, now, True)
            else:
                self.monitor.receive(self.command(self.target), reading.stamp, now)
        self._cycles += 1
        if self.monitor.mode is Mode.ARMED:
            self.gate.offer(self.monitor.answer(), self._token, reading.stamp, now)
        else:
            self.gate.close()

    def _listen(self, port, seconds):
        if not self.emulator.serve() and seconds:
            self.emulator.step()


@pytest.fixture
def bench(so101, tmp_path):
    with contextlib.ExitStack() as stack:
        numbers = itertools.count()
        yield lambda **options: Bench(stack, so101, tmp_path / str(next(numbers)), **options)
