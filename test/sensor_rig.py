"""Sensors worked out by scipy from a known motion, and a watch to play them to."""

import functools
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from safety_rig import EPOCH, STAND, THIGH, but, each, imu
from sim2real.robot.state import Imu, Reading
from sim2real.safety.sensors import SensorWatch

PERIOD = 0.02


class Feed:
    def __init__(self, profile):
        self.watch, self.steps = SensorWatch(profile), 0

    def play(self, seconds, sensed):
        """`sensed` gives a reading's fields for a time. Returns when the cause came or went."""
        had, changed, begun = bool(self.watch.cause), None, self.steps
        for _ in range(round(seconds / PERIOD) + (not self.steps)):
            fields = {"joint_positions": STAND, "joint_velocities": each(0)}
            fields |= sensed(self.steps * PERIOD)
            self.watch.observe(Reading(EPOCH + self.steps * 20_000_000, **fields))
            if changed is None and bool(self.watch.cause) != had:
                changed = round((self.steps - max(begun - 1, 0)) * PERIOD, 6)
            self.steps += 1
        return changed


def cause(profile, sensed, seconds=1.0):
    feed = Feed(profile)
    feed.play(seconds, sensed)
    return feed.watch.cause


@functools.cache
def rocking(time):
    """About all three axes, at a heading of 2 rad."""

    def attitude(t):
        angles = [2 + 0.3 * np.sin(3 * t), 0.25 * np.sin(5 * t + 1), 0.3 * np.sin(7 * t + 2)]
        return Rotation.from_euler("ZYX", angles)

    gyro = (attitude(time - PERIOD).inv() * attitude(time)).as_rotvec() / PERIOD
    return Imu(attitude(time).as_quat(), gyro, attitude(time).inv().apply([0, 0, 9.81]))


def lying(yaw=1.0, pitch=0.2, roll=-0.3):
    attitude = Rotation.from_euler("ZYX", [yaw, pitch, roll])
    return Imu(attitude.as_quat(), np.zeros(3), attitude.inv().apply([0, 0, 9.81]))


def spoilt(sample, field, spoil):
    return {"imu": replace(sample, **{field: spoil(getattr(sample, field))})}


def spinning(turn, gyro, axis=2):
    """Rates of the orientation and the gyro, in rad a window, with no accelerometer."""

    def sensed(time):
        orientation = Rotation.from_rotvec(np.eye(3)[axis] * 10 * turn * time).as_quat()
        return {"imu": imu(orientation, np.multiply(gyro, 10 + 1e-9 * time), (0, 0, 0))}

    return sensed


def joint(moved, swept, index=THIGH):
    """Rates of the position and the velocity, in rad a window."""
    return lambda time: {
        "joint_positions": but(STAND, index, 10 * moved * time),
        "joint_velocities": but(0, index, 10 * swept),
    }
