"""What the safety monitor does to an arm's targets, simplified so that a batch can afford it."""

import numpy as np

from sim2real.robot.profile import Profile
from sim2real.robot.state import Array
from sim2real.safety.servo_limiter import HAND_PACE
from sim2real.safety.workspace import TABLE_MARGIN

LOW = 0.03  # m; with its point higher than this, no part of a hand that faces down is at the table


def restrained(profile: Profile, period: float, last: Array, wanted: Array) -> tuple[Array, Array]:
    """The (robots, joints) targets that pass, and by how many metres the hand's was held back."""
    assert profile.hand and profile.keys.hand
    hand, longest = profile.hand, HAND_PACE * profile.keys.hand.speed * period
    start, end = hand.position(np.array([last, wanted]))
    length = np.maximum(np.linalg.norm(end - start, axis=1), longest)
    targets, refused = wanted.copy(), length - longest
    targets[:, hand.joints] -= ((refused / length)[:, None] * (wanted - last))[:, hand.joints]
    if len(low := np.flatnonzero(end[:, 2] < LOW)):
        resting = targets[low] - profile.outline.load(targets[low]) / profile.servo.kp
        under = np.maximum(TABLE_MARGIN - profile.outline.heights(resting).min(axis=1), 0)
        jacobian = hand.jacobian(resting)
        normal = jacobian @ jacobian.swapaxes(1, 2) + 1e-5 * np.eye(3)
        targets[low] += under[:, None] * np.linalg.solve(normal, jacobian)[:, 2]
        refused[low] += under
    return targets, refused
