"""The height and velocity that the feet on the ground agree on."""

import math

import numpy as np

from sim2real.estimation.contact import Contacts
from sim2real.estimation.filter import UNMEASURED, VELOCITY, Filter, Measurement
from sim2real.estimation.ground import Ground
from sim2real.robot import rotations
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, Reading

MAX_JOINT = 1000.0  # rad and rad/s: a larger value is as useless as NaN

LANDING, LANDING_SPEED = 0.02, 0.5  # s and m/s: how a foot settles after touching down
CREEP = 0.1  # m/s at a load of 1, and more for a lighter foot
SINKING = 1.0  # m/s: so large that a known height overrules a soft foot's vertical speed
SLIP = 0.15  # m/s of lasting disagreement that halves a foot's weight
SLIP_MEMORY = 0.02  # s
LOST_AFTER = 0.3  # s for which every foot must disagree before the filter doubts itself


class Stance:
    """A planted foot is a ball that rolls without sliding, unless it disagrees with the IMU."""

    def __init__(self, profile: Profile):
        keys, self._legs, self._pose = profile.keys, profile.legs, profile.keys.poses.stand
        self._lever, self._radius = np.array(keys.imu.position), keys.feet.radius
        self.contacts = Contacts(profile)
        self.height = abs(profile.base_height(self._pose))
        self._ground = Ground(self.height) if keys.estimator.level_ground else None
        self._slips = [0j] * len(profile.feet)  # m/s, as x + iy
        self._lost = 0.0
        feet = self._legs.motion(self._pose)
        swing = np.square(feet.linear).sum(axis=2).mean() * keys.estimator.joint_velocity**2
        sway = 2 * np.square(feet.positions).mean() * keys.estimator.gyro**2
        self._noise = float(swing + sway)

    def measure(
        self, kalman: Filter, reading: Reading, rate: Array, dt: float
    ) -> Measurement | None:
        """Height, then velocity; None while no foot is down. `rate` is the base's, in its frame."""
        legs, contacts = self._legs, self.contacts
        q, dq = reading.joint_positions, reading.joint_velocities
        broken = []
        if not math.hypot(*q.tolist(), *dq.tolist()) < MAX_JOINT:
            good = (np.abs(q) < MAX_JOINT) & (np.abs(dq) < MAX_JOINT)
            broken = np.flatnonzero(~good[legs.joints].all(axis=1)).tolist()
            q, dq = np.where(good, q, self._pose), np.where(good, dq, 0.0)
        feet, up = legs.motion(q), kalman.turn[2]
        contacts.update(reading, feet, up, dt)
        for foot in broken:
            contacts.seconds[foot] = 0.0
        if not any(contacts.seconds):
            return None

        speeds, turn, arms = dq[legs.joints][..., None], kalman.turn.T, feet.positions - self._lever
        centres = (arms.dot(rotations.skew(rate)) - (feet.linear @ speeds)[..., 0]).dot(turn)
        spins = ((feet.angular @ speeds)[..., 0] + rate).dot(turn)
        residual, variance = self._weigh(kalman, centres - kalman.velocity, spins, dt)
        height, doubt = 0.0, UNMEASURED
        if self._ground:
            own = kalman.position.item(2)
            depths = zip(arms.dot(up).tolist(), contacts.seconds, strict=True)
            height, doubt = self._ground.measure([own + z for z, t in depths if t > LANDING], dt)
            if self._ground.level:
                variance[2] += SINKING**2
        return Measurement([height, *residual], [doubt, *variance])

    def _weigh(self, kalman: Filter, centres: Array, spins: Array, dt: float) -> Measurement:
        """One mean of the planted feet. `centres` are residuals before allowing for rolling."""
        tolerance = SLIP**2 + 9 * kalman.variance(VELOCITY)
        across, upward, total, least = 0j, 0.0, 0.0, math.inf
        for foot, (seconds, (x, y, z), (roll, pitch, _)) in enumerate(
            zip(self.contacts.seconds, centres.tolist(), spins.tolist(), strict=True)
        ):
            if not seconds:
                continue
            residual = complex(x + self._radius * pitch, y - self._radius * roll)
            share = min(1.0, dt / min(seconds, SLIP_MEMORY))
            self._slips[foot] += share * (residual - self._slips[foot])
            # The vertical part is not smoothed, so it gets twice the room.
            slip = (abs(self._slips[foot]) ** 2 + z * z / 4) / tolerance
            least = min(least, slip)
            landing = LANDING_SPEED * math.exp(-seconds / LANDING)
            creep = CREEP / self.contacts.loads[foot]
            weight = 1 / ((self._noise + landing**2 + creep**2) * (1 + slip**2))
            across, upward, total = across + weight * residual, upward + weight * z, total + weight
        self._lost = self._lost + dt if least > 2 else max(0.0, self._lost - dt)
        if self._lost > LOST_AFTER:
            self._lost = 0.0
            kalman.doubt(VELOCITY, math.sqrt(least * tolerance))
        across /= total
        return Measurement([across.real, across.imag, upward / total], [1 / total] * 3)
