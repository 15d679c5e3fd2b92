"""A monitor on simulated time, between a scripted robot and a scripted policy."""

from dataclasses import replace

import numpy as np

from sim2real.robot.state import Imu, JointCommand, Reading
from sim2real.safety.limits import Limits
from sim2real.safety.monitor import Monitor
from sim2real.safety.parts import guard_for

TICK = 0.005
EPOCH = 1_800_000_000 * 10**9  # A wall clock's stamps are too large for a float to hold.
STAND = np.array([0.0, 0.8, -1.5] * 4)
HIP, THIGH, CALF = 3, 4, 5  # of the front right leg, so that a wrong index shows


def each(value):
    return np.zeros(12) + value


def but(values, joint, value):
    changed = each(values)
    changed[joint] = value
    return changed


def command(position=STAND, velocity=0, effort=0, kp=20, kd=0.5, limit=100):
    return JointCommand(*map(each, (position, velocity, effort, kp, kd, limit)))


def imu(orientation=(0, 0, 0, 1), gyro=(0, 0, 0), force=None):
    if force is None:  # Gravity, for a base that is rolled.
        roll = 0 if orientation is None else 2 * np.arctan2(orientation[0], orientation[-1])
        force = 0, 9.81 * np.sin(roll), 9.81 * np.cos(roll)
    fused = None if orientation is None else np.array(orientation, float)
    return Imu(fused, np.array(gyro, float), np.array(force, float))


def rolled(degrees):
    half = np.radians(degrees) / 2
    return np.array([np.sin(half), 0, 0, np.cos(half)])


def with_keys(profile, section, **values):
    changed = getattr(profile.keys, section).model_copy(update=values)
    return replace(profile, keys=profile.keys.model_copy(update={section: changed}))


def damps(answer):
    driven = answer.kp.any() or answer.effort.any() or answer.velocity.any()
    return not driven and answer.kd.all()


class Rig:
    """Armed after its first policy step. Change what it sends, then let time pass."""

    def __init__(self, profile, period=0.02, start=0.0, arm=True, **sensed):
        self.monitor = Monitor(profile, guard_for(profile, Limits.of(profile)), period)
        self.sensed = {
            "joint_positions": STAND,
            "joint_velocities": each(0),
            "imu": imu(),
        } | sensed
        self.command, self.passive = command(), False
        self.states = self.commands = True
        self.stamp, self.lag = EPOCH, 0
        self._start, self._steps, self._ticks = start, round(period / TICK), -1
        self.tick()
        if arm:
            self.monitor.arm(self.now)

    @property
    def now(self):
        return self._start + self._ticks * TICK

    @property
    def hazards(self):
        return [hazard.name for hazard in self.monitor.hazards]

    def sense(self, **values):
        self.sensed |= values

    def tick(self):
        self._ticks += 1
        self.stamp += round(TICK * 1e9)
        if self.states:
            self.monitor.observe(Reading(self.stamp, **self.sensed), self.now)
        if self.commands and self._ticks % self._steps == 0:
            self.monitor.receive(self.command, self.stamp - self.lag, self.now, self.passive)
        if not self.states:
            self.monitor.check(self.now)
        self.answer = self.monitor.answer()

    def run(self, seconds, before=lambda: None):
        for _ in range(round(seconds / TICK)):
            before()
            self.tick()

    def until(self, happened, seconds=2.0, before=lambda: None):
        """How long it took, to the tick, or None."""
        for ticks in range(1, round(seconds / TICK) + 1):
            before()
            self.tick()
            if happened():
                return round(ticks * TICK, 6)
        return None

    def until_fault(self, seconds=2.0, before=lambda: None):
        return self.until(lambda: self.monitor.fault, seconds, before)
