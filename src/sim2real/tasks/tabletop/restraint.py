"""What the safety monitor does to an arm's targets, simplified so that a batch can afford it."""

import numpy as np

from sim2real.robot.profile import Profile
from sim2real.robot.state import Array
from sim2real.safety.servo_limiter import HAND_PACE, JOINT_PACE
from sim2real.safety.workspace import TABLE_MARGIN

LOW = 0.03  # m; with its point higher than this, no part of a hand that faces down is at the table


def top_speed(profile: Profile) -> float:
    """m/s, of the hand's target."""
    assert profile.hand
    return HAND_PACE * profile.hand.speed


def top_rates(profile: Profile) -> Array:
    """(joints,) rad/s, of their targets."""
    return np.minimum(profile.keys.limits.target_rate, JOINT_PACE * profile.allowed.speed)


def restrained(profile: Profile, period: float, last: Array, wanted: Array) -> tuple[Array, Array]:
    """The (robots, joints) targets that pass, and by how many metres the hand's was held back."""
    assert profile.hand
    hand, longest = profile.hand, top_speed(profile) * period
    if (over := np.abs(wanted - last) / (top_rates(profile) * period)).max() > 1:
        over[:, hand.joints] = over[:, hand.joints].max(axis=1, keepdims=True)
        wanted = last + (wanted - last) / np.maximum(over, 1)
    start, end = hand.position(np.array([last, wanted]))
    length = np.maximum(np.linalg.norm(end - start, axis=1), longest)
    targets, refused = wanted.copy(), length - longest
    targets[:, hand.joints] -= ((refused / length)[:, None] * (wanted - last))[:, hand.joints]
    if len(low := np.flatnonzero(end[:, 2] < LOW)):
        resting = targets[low] - profile.sag(targets[low])
        under = np.maximum(TABLE_MARGIN - profile.outline.heights(resting).min(axis=1), 0)
        jacobian = hand.jacobian(resting)
        normal = jacobian @ jacobian.swapaxes(1, 2) + 1e-5 * np.eye(3)
        targets[low] += under[:, None] * np.linalg.solve(normal, jacobian)[:, 2]
        refused[low] += under
    return targets, refused
