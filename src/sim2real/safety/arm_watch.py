"""An arm's own hazards: a hand that is outside or too fast, and a jammed joint."""

import math
from collections import deque

import numpy as np

from sim2real.robot.profile import Profile
from sim2real.robot.state import NANOSECONDS, Array, Reading
from sim2real.safety.hazards import Hazard, outlasts
from sim2real.safety.hold import Hold
from sim2real.safety.watches import not_following
from sim2real.safety.workspace import Workspace

OUTSIDE = 0.02  # m: more than a calibration's error, or a worn servo's sag
TOO_FAST, SPEED_NOISE = 1.25, 0.1  # times the limit, and m/s on top
SPEED_WINDOW = 0.05  # s: a servo's own speed reading is coarse, so positions are compared


class HandWatch:
    """For one arming, from the pose that the arm then has."""

    def __init__(self, profile: Profile, workspace: Workspace, power: float, positions: Array):
        self._workspace, self._speed = workspace, workspace.hand.speed * power
        self._best = self._workspace.gaps(positions)
        self._trail: deque[tuple[float, Array]] = deque(
            maxlen=math.ceil(SPEED_WINDOW * profile.keys.state_rate) + 1
        )

    def update(self, reading: Reading) -> Hazard | None:
        """Take a believable state."""
        q = reading.joint_positions
        point = self._workspace.hand.position(q)
        return self._too_fast(point, reading.stamp) or self._outside(self._workspace.gaps(q, point))

    def _too_fast(self, point: Array, stamp: int) -> Hazard | None:
        self._trail.append((stamp / NANOSECONDS, point))
        (then, there), (now, here) = self._trail[0], self._trail[-1]
        speed = math.dist(here, there) / max(now - then, SPEED_WINDOW)
        if speed > TOO_FAST * self._speed + SPEED_NOISE:
            return Hazard("hand_too_fast", f"the hand moves at {speed:.2f} m/s")
        return None

    def _outside(self, gaps: Array) -> Hazard | None:
        """What began outside is judged by how far in it has been."""
        self._best = np.minimum(np.maximum(gaps, self._best), 0)
        k = (gaps - self._best).argmin()
        if gaps[k] < self._best[k] - OUTSIDE:
            return Hazard("outside_workspace", f"{self._workspace.bounds[k]} by {-gaps[k]:.3f} m")
        return None


class JamWatch:
    """For a joint that stays still at full torque. For a gripper, that is a grip.

    Under admittance a contact holds the joints off their targets with little torque. There the
    driver compares them with what it sent.
    """

    def __init__(self, profile: Profile, positions: Array):
        self._profile, self._keys = profile, profile.keys.hazards.tracking
        self._anchor, self._since = positions, np.full(len(positions), math.inf)
        self._admits = bool(profile.compliance and profile.compliance.control == "admittance")

    def update(self, q: Array, hold: Hold, now: float) -> Hazard | None:
        free = np.abs(q - self._anchor) > self._keys.motion * self._profile.lever
        free |= (np.abs(hold.target - q) <= hold.stall) | hold.gripper | self._admits
        self._anchor = np.where(free, q, self._anchor)
        self._since = np.where(free, math.inf, np.minimum(self._since, now))
        j = int(self._since.argmin())
        if outlasts(now - self._since[j], self._keys.window):
            return not_following(self._profile, j, q[j], hold.target[j])
        return None
