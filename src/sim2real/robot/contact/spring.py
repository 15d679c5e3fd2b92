"""The spring and damper between a hand and its target. Drivers and simulators run the same.

A twist or a wrench is (6,): linear and then angular, at the hand's point, along the base's axes.
"""

import math

import numpy as np

from sim2real.robot.profile import Profile
from sim2real.robot.state import Array

SINGULAR = 1e-4  # m², which keeps the joints' answer finite where the arm is stretched
SLACK = 0.2  # rad, beyond which the pull on the elbow grows no further
TRAVEL = 1.5  # times the way at which the spring gives all of its pull
POSTURE_RATE = 2.0  # 1/s, at which an arm that takes positions brings its elbow to the target's


def offset(wanted: Array, pose: Array) -> Array:
    """The twist that takes a (4, 4) pose to the wanted one in 1 s."""
    (a, b, c), (d, e, f), (g, h, i) = (wanted[:3, :3] @ pose[:3, :3].T).tolist()
    x, y, z = h - f, c - g, d - b
    sine = math.hypot(x, y, z)
    factor = math.atan2(sine, a + e + i - 1) / sine if sine else 0.0
    return np.array([*(wanted[:3, 3] - pose[:3, 3]).tolist(), factor * x, factor * y, factor * z])


def sizes(six: Array) -> Array:
    """(..., 2): the lengths of the two halves of (..., 6)."""
    halves = six.reshape(*six.shape[:-1], 2, 3)
    return np.asarray(np.sqrt((halves * halves).sum(axis=-1)))


def capped(six: Array, most: Array) -> Array:
    """(..., 6), with each half shortened to its own of the (2,) lengths."""
    return np.asarray(six * (most / np.maximum(sizes(six), most)).repeat(3, axis=-1))


def least_motion(jacobian: Array) -> Array:
    """(joints, 6): from a twist to the joints' velocities."""
    return np.asarray(np.linalg.solve(jacobian @ jacobian.T + SINGULAR * np.eye(6), jacobian).T)


class Spring:
    """A command's positions stand for the pose in which they would put the hand."""

    def __init__(self, profile: Profile, stiffness: float = 1.0, damping: float = 1.0):
        """With these factors on the profile's gains."""
        keys, hand = profile.compliance, profile.hand
        assert keys
        assert hand
        self.hand, self._posture, self.pull = hand, profile.servo, np.array(keys.pull)
        self.stiffness = stiffness * np.repeat(keys.stiffness, 3)
        self.damping = damping * np.repeat(keys.damping, 3)
        self.aim(profile.keys.poses.stand)

    def aim(self, target: Array) -> None:
        self.target, self._wanted = target, self.hand.pose(target)

    def wrench(self, pose: Array) -> Array:
        """Of the spring alone, on a hand in that pose."""
        return capped(self.stiffness * offset(self._wanted, pose), self.pull)

    def torque(self, q: Array, dq: Array, motion: tuple[Array, Array] | None = None) -> Array:
        """Impedance control: (joints,) N·m beside those that carry the links' weight.

        `motion` is `hand.motion(q)`, if that has been worked out already.
        """
        pose, jacobian = motion or self.hand.motion(q)
        gains = self._posture
        posture = gains.kp * np.minimum(np.maximum(self.target - q, -SLACK), SLACK) - gains.kd * dq
        # Of that, only what does not push the hand.
        own = self.wrench(pose) - self.damping * (jacobian @ dq) - posture @ least_motion(jacobian)
        return np.asarray(posture + own @ jacobian)

    def give(self, sent: Array, felt: Array, seconds: float) -> Array:
        """Admittance control: the positions to send after `sent`, for a hand without mass.

        `felt` is the tared wrench on it, along its own axes. A sensor may be wrong, so none takes
        the hand further than `TRAVEL` from its target.
        """
        pose, jacobian = self.hand.motion(sent)
        twist = (self.wrench(pose) + (felt.reshape(2, 3) @ pose[:3, :3].T).ravel()) / self.damping
        way = offset(self._wanted, pose)
        after = sizes(self.stiffness * (way - seconds * twist))
        twist *= (after <= np.maximum(TRAVEL * self.pull, sizes(self.stiffness * way))).repeat(3)
        posture = POSTURE_RATE * np.clip(self.target - sent, -SLACK, SLACK)
        return np.asarray(
            sent + seconds * (posture + least_motion(jacobian) @ (twist - jacobian @ posture))
        )

    def leashed(self, target: Array, q: Array, share: float = 1.0) -> Array:
        """As far from `q` towards the target as that share of the pull reaches."""
        pose, most = self.hand.pose(q), share * self.pull
        # Far apart, the hand's way is no straight line, so it takes several rounds.
        for _ in range(8):
            excess = (sizes(self.stiffness * offset(self.hand.pose(target), pose)) / most).max()
            if excess <= 1.001:
                break
            target = q + (target - q) / excess
        return target
