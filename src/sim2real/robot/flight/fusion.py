"""A multirotor's motion, from its IMU and a motion capture.

The estimator, the safety monitor and the gate each run their own, so that none trusts another.
"""

import math

import numpy as np

from sim2real.robot import rotations
from sim2real.robot.flight.motion import UP, Motion
from sim2real.robot.profile import Profile
from sim2real.robot.state import GRAVITY, NANOSECONDS, Array, Fix, Reading

BANDWIDTH, TURN_GAIN = 18.0, 15.0  # 1/s, with which poses correct the position and the attitude
LONGEST_STEP = 0.05  # s for which one sample speaks
JUMP, TWIST = 0.25, 0.5  # m and rad; a pose that is further off is of swapped markers
DRIFT = 0.5  # m/s², by which the first grows while there is no pose
UNFELT = 5.0  # m/s and rad/s, by which both grow while states are missing or the motors are off
SWAPPED = 0.1  # s of such poses, after which none is believed until the motors are off
BIASING, MOST_BIAS = 2.0, 0.3  # s over which the accelerometer's bias is found, and its most m/s²
ADRIFT = 0.2  # s without a pose, after which the next replaces the estimate
WEIGHING, ALOFT = 0.7, 0.15  # s over which it is weighed, and the m from which on


class Fusion:
    def __init__(self, profile: Profile):
        assert profile.rotors
        self._mount, self._drag = rotations.matrix(profile.imu_orientation), profile.rotors.drag[2]
        self._mass = profile.description.mass
        self._lift = np.array([self._mass, 1.0]) * GRAVITY  # mean thrust, and what it was felt as
        self.motion: Motion | None = None
        """None until the first pose."""
        self.orientation: Array = np.zeros(4)
        self.stamp = self._fixed = self._seen = 0
        self.weighed = 0.0
        """The share of `mass` that has been measured, and is not the profile's."""
        self._bias = np.zeros(3)
        self._doubted = self._unfelt = 0.0  # s since the last pose: of misfits, and without the IMU

    @property
    def blind(self) -> float:
        """s since the last pose that was believed."""
        return (self.stamp - self._fixed) / NANOSECONDS if self.motion else math.inf

    @property
    def mass(self) -> float:
        """As its thrust feels it: a weak robot is a heavy one."""
        return float(np.clip(self._lift[0] / self._lift[1], self._mass / 1.5, self._mass * 1.5))

    def update(self, reading: Reading) -> None:
        imu, motion, fix = reading.imu, self.motion, reading.fix
        if imu is None or not np.isfinite([imu.angular_velocity, imu.linear_acceleration]).all():
            return
        seconds, self.stamp = (reading.stamp - self.stamp) / NANOSECONDS, reading.stamp
        gyro, force = self._mount @ imu.angular_velocity, self._mount @ imu.linear_acceleration
        thrust = 0 if reading.joint_efforts is None else reading.joint_efforts[0]
        if motion:
            self._unfelt += abs(seconds) * (abs(seconds) > LONGEST_STEP or not thrust)
            self._doubted *= bool(thrust)
            seconds, force = min(max(seconds, 0), LONGEST_STEP), force - self._bias
            self._turn_by((gyro + motion.rates) / 2 * seconds)
            velocity = motion.velocity + (motion.turn @ force - GRAVITY * UP) * seconds
            place = motion.position + (motion.velocity + velocity) / 2 * seconds
            self.motion = Motion(place, velocity, rotations.matrix(self.orientation), gyro)
            if place[2] > ALOFT and 0 < thrust < math.inf and force[2] < 4 * GRAVITY:
                felt = force[2] + self._drag * motion.to_base(velocity)[2] / self._mass
                self._lift += ((thrust, felt) - self._lift) * seconds / WEIGHING
                self.weighed += (1 - self.weighed) * seconds / WEIGHING
        if fix and fix.stamp != self._seen and _is_pose(fix):
            if self._doubted <= SWAPPED:
                self._correct(fix, gyro)
            self._seen = fix.stamp

    def _correct(self, fix: Fix, gyro: Array) -> None:
        motion, age = self.motion, (self.stamp - fix.stamp) / NANOSECONDS
        since = abs(fix.stamp - self._fixed) / NANOSECONDS
        if abs(age) > ADRIFT:
            return
        turn = rotations.multiply(fix.orientation, rotations.from_rotation_vector(gyro * age))
        turn, velocity = turn / np.linalg.norm(turn), motion.velocity if motion else np.zeros(3)
        place = fix.position + velocity * age
        if motion:
            error = place - motion.position
            own = rotations.multiply(self.orientation * (-1, -1, -1, 1), turn)
            twist = 2 * math.copysign(1, own[3]) * own[:3]
            if (
                np.linalg.norm(error) > JUMP + DRIFT * since**2 + UNFELT * self._unfelt
                or np.linalg.norm(twist) > TWIST + UNFELT * self._unfelt
            ):
                self._doubted += min(abs(fix.stamp - self._seen) / NANOSECONDS, LONGEST_STEP)
                return
            step = min(since, LONGEST_STEP)
            if since < ADRIFT:
                place = motion.position + min(1.6 * BANDWIDTH * step, 1) * error
                gained = BANDWIDTH**2 * step * error * step / max(since, 1e-9)
                velocity = velocity + gained
                if np.linalg.norm(error) < JUMP / 20:
                    bias = self._bias - motion.to_base(gained) / BIASING
                    self._bias = bias.clip(-MOST_BIAS, MOST_BIAS)
                self._turn_by(TURN_GAIN * step * twist)
                turn = self.orientation
            elif since > 10 * ADRIFT:  # By now, dead reckoning says nothing.
                velocity = np.zeros(3)
        self.orientation, self._fixed, self._doubted, self._unfelt = turn, fix.stamp, 0.0, 0.0
        self.motion = Motion(place, velocity, rotations.matrix(turn), gyro)

    def _turn_by(self, vector: Array) -> None:
        turn = rotations.multiply(self.orientation, rotations.from_rotation_vector(vector))
        self.orientation = turn / np.linalg.norm(turn)


def _is_pose(fix: Fix) -> bool:
    """Some systems send zeros or NaN for a body that they have lost."""
    unit = abs(float(np.linalg.norm(fix.orientation)) - 1) < 0.1
    return unit and bool(np.isfinite(fix.position).all() and fix.position.any())
