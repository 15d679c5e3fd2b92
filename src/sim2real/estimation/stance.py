"""The height and velocity that the feet on the ground agree on."""

import math

import numpy as np

from sim2real.estimation.contact import Contacts
from sim2real.estimation.filter import UNMEASURED, VELOCITY, Filter, Measurement
from sim2real.estimation.ground import Ground
from sim2real.robot.floats import Floats, turned
from sim2real.robot.kinematics import LegSeries
from sim2real.robot.profile import Profile
from sim2real.robot.state import Reading

MAX_JOINT = 1000.0  # rad and rad/s: a larger value is as useless as NaN

LANDING, LANDING_SPEED = 0.02, 0.5  # s and m/s: how a foot settles after touching down
CREEP = 0.1  # m/s at a load of 1, and more for a lighter foot
SINKING = 1.0  # m/s: so large that a known height overrules a soft foot's vertical speed
SLIP = 0.15  # m/s of lasting disagreement that halves a foot's weight
SLIP_MEMORY = 0.02  # s
LOST_AFTER = 0.3  # s for which every foot must disagree before the filter doubts itself


class Stance:
    """A planted foot or wheel is a ball that rolls without sliding, unless the IMU disagrees."""

    def __init__(self, profile: Profile):
        keys, self._pose = profile.keys, profile.keys.poses.stand
        self._unwound = profile.unwound if profile.wheels.any() else np.asarray
        self._legs = LegSeries(profile.description, profile.joints, profile.feet)
        self._columns = self._legs.joints[..., None]
        self._lever, self._radius = tuple(keys.imu.position), keys.feet.radius
        self.contacts = Contacts(profile)
        self.height = abs(profile.base_height(self._pose))
        self._ground = Ground(self.height) if keys.estimator.level_ground else None
        self._slips = [0j] * len(profile.feet)  # m/s, as x + iy
        self._lost = 0.0
        feet = self._legs.motion(self._pose)
        levers = feet.linear * profile.lever[self._legs.joints][:, None]
        swing = np.square(levers).sum(axis=2).mean() * keys.estimator.joint_velocity**2
        sway = 2 * np.square(feet.positions).mean() * keys.estimator.gyro**2
        self._noise = float(swing + sway)

    @property
    def holds_height(self) -> bool:
        return self._ground is not None and self._ground.level

    def forget(self) -> None:
        """After a gap, any foot may have only just landed."""
        self.contacts.seconds[:] = [0.0] * len(self._slips)

    def measure(
        self, kalman: Filter, reading: Reading, rate: Floats, dt: float
    ) -> Measurement | None:
        """Height, then velocity; None while no foot is down. `rate` is the base's, in its frame."""
        legs, contacts = self._legs, self.contacts
        q, dq = self._unwound(reading.joint_positions), reading.joint_velocities
        broken = []
        if not math.hypot(*q.tolist(), *dq.tolist()) < MAX_JOINT:
            good = (np.abs(q) < MAX_JOINT) & (np.abs(dq) < MAX_JOINT)
            broken = np.flatnonzero(~good[legs.joints].all(axis=1)).tolist()
            q, dq = np.where(good, q, self._pose), np.where(good, dq, 0.0)
        feet, up = legs.motion(q), kalman.turn[6:]
        contacts.update(reading, feet, up, dt)
        for foot in broken:
            contacts.seconds[foot] = 0.0
        if not any(contacts.seconds):
            return None

        speeds, turn, radius = dq.take(self._columns), kalman.turn, self._radius
        swings, spins = (feet.linear @ speeds).ravel(), (feet.angular @ speeds).ravel()
        swing, spin, positions = swings.tolist(), spins.tolist(), feet.positions.tolist()
        (wx, wy, wz), (lx, ly, lz), (vx, vy, vz) = rate, self._lever, kalman.velocity
        planted, heights = [], []
        for foot, seconds in enumerate(contacts.seconds):
            if not seconds:
                continue
            (x, y, z), i = positions[foot], 3 * foot
            x, y, z = x - lx, y - ly, z - lz
            if seconds > LANDING:
                heights.append(kalman.position[2] + x * up[0] + y * up[1] + z * up[2])
            x, y, z = turned(
                turn,
                y * wz - z * wy - swing[i],
                z * wx - x * wz - swing[i + 1],
                x * wy - y * wx - swing[i + 2],
            )
            roll, pitch, _ = turned(turn, spin[i] + wx, spin[i + 1] + wy, spin[i + 2] + wz)
            across = complex(x - vx + radius * pitch, y - vy - radius * roll)
            planted.append((foot, seconds, across, z - vz))
        (x, y, z), variance = self._weigh(kalman, planted, dt)
        height, doubt, vertical = 0.0, UNMEASURED, variance
        if self._ground:
            height, doubt = self._ground.measure(heights, dt)
            if self._ground.level:
                vertical += SINKING**2
        return Measurement([height, x, y, z], [doubt, variance, variance, vertical])

    def _weigh(
        self, kalman: Filter, planted: list[tuple[int, float, complex, float]], dt: float
    ) -> tuple[Floats, float]:
        """The mean residual and its variance, of feet given as (foot, seconds down, x + iy, z)."""
        tolerance = SLIP**2 + 9.0 * kalman.variance(VELOCITY)
        across, upward, total, least = 0j, 0.0, 0.0, math.inf
        for foot, seconds, residual, z in planted:
            share = min(1.0, dt / min(seconds, SLIP_MEMORY))
            self._slips[foot] += share * (residual - self._slips[foot])
            # The vertical part is not smoothed, so it gets twice the room.
            slip = (abs(self._slips[foot]) ** 2 + z * z / 4) / tolerance
            least = min(least, slip)
            landing = LANDING_SPEED * math.exp(-seconds / LANDING)
            creep = CREEP / self.contacts.loads[foot]
            weight = 1.0 / ((self._noise + landing * landing + creep * creep) * (1.0 + slip * slip))
            across, upward, total = across + weight * residual, upward + weight * z, total + weight
        self._lost = self._lost + dt if least > 2 else max(0.0, self._lost - dt)
        if self._lost > LOST_AFTER:
            self._lost = 0.0
            kalman.doubt(VELOCITY, math.sqrt(least * tolerance))
        across /= total
        return (across.real, across.imag, upward / total), 1.0 / total
