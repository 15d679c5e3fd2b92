"""A multirotor's limiter, and how it hovers and lands once its commands have ended."""

import numpy as np

from sim2real.robot.flight.fusion import Fusion
from sim2real.robot.flight.motion import CUT, command_of, length, levels, setpoint_of
from sim2real.robot.flight.steering import Steering
from sim2real.robot.profile import Profile
from sim2real.robot.state import GRAVITY, NANOSECONDS, Array, JointCommand
from sim2real.safety.envelope import AIRBORNE, Bounded, Envelope
from sim2real.safety.fallback import LONGEST_STEP, is_limp
from sim2real.safety.hazards import Hazard, outlasts
from sim2real.safety.limiter import Limiter
from sim2real.safety.limits import Limits

RESCUES, FORGET = 0.12, 0.05  # s of braking after which it lands, and those forgotten in a second
DEAF = 0.06  # s without a state, after which rates would turn it over
SINKING = 0.8, 0.93  # share of its weight with which it then comes down: unweighed, and weighed
SUNK = 4.5  # s, for which it does
SKIMMING = 1.0  # m/s, above which it is flying, however low it is
LONGEST_LANDING = 3.0, 5.0  # s for each m of the fence's height, and more
UPRIGHT = 0.94  # the cosine of the most that it may lean as it is armed


class FlightLimiter(Limiter):
    def __init__(self, profile: Profile, limits: Limits, fusion: Fusion):
        super().__init__(profile, limits)
        self.envelope, self._fusion = Envelope(profile, limits.power), fusion
        self.clamps = dict.fromkeys(Bounded._fields[1:], 0)

    def restart(self, positions: Array) -> None:
        self.torque, self.command = np.zeros(4), CUT
        self._rescued, self._dropped = 0.0, False

    def admit(self, command: JointCommand, positions: Array, seconds: float) -> None:
        """In the air, no policy can cut the motors."""
        setpoint, motion = setpoint_of(command), self._fusion.motion
        flies = motion and (motion.position[2] > AIRBORNE or length(motion.velocity) > SKIMMING)
        aloft = bool(flies and not is_limp(self.command))
        self._dropped = aloft and setpoint[0] <= 0
        setpoint[0] = max(setpoint[0], 1e-3 * aloft)
        self.command = command_of(setpoint) if setpoint[0] > 0 else CUT

    def bound(self, command: JointCommand, positions: Array, velocities: Array) -> JointCommand:
        motion, period = self._fusion.motion, self._profile.state_period
        self.states += 1
        if not motion or is_limp(command) or levels(command):
            return command if motion else CUT
        if command is not self.command:  # A landing brakes by itself, and may be blind.
            return command_of(self.envelope.clipped(setpoint_of(command), motion)[0])
        setpoint, *changes = bounded = self.envelope.bound(setpoint_of(command), motion)
        self.clamped_states += self._count(
            {k for k, hit in zip(self.clamps, changes, strict=True) if hit}
        )
        braking = bool(bounded.fence or bounded.speed)
        self._rescued = max(self._rescued + (braking - FORGET) * period, 0)
        return command_of(setpoint)

    def hazard(self, armed: bool) -> Hazard | None:
        assert self._profile.flight
        motion, blind = self._fusion.motion, self._fusion.blind
        if not motion or outlasts(blind, self._profile.flight.pose_timeout):
            return Hazard("stale_pose", "the motion capture gives no fresh pose that fits the last")
        place = "at ({:.2f}, {:.2f}, {:.2f}) m".format(*motion.position)
        if armed:
            if self._dropped:
                return Hazard("no_thrust", f"the policy node cut the motors {place}")
            late = outlasts(self._rescued, RESCUES)
            return Hazard("geofence", f"it kept having to be braked, {place}") if late else None
        low, high = self.envelope.inner[:, :2]
        inside = (low <= motion.position[:2]).all() and (motion.position[:2] <= high).all()
        if inside and abs(motion.position[2]) < AIRBORNE and motion.turn[2, 2] > UPRIGHT:
            return None
        return Hazard(
            "misplaced", f"it must stand level on the floor, well inside the fence, and is {place}"
        )


class Landing:
    """A multirotor's `Bridge`. One whose motors are off stays so."""

    def __init__(self, profile: Profile, fusion: Fusion, command: JointCommand):
        self._fusion, self._envelope = fusion, Envelope(profile)
        self._resting = profile.base_height(profile.keys.poses.rest)
        self._longest = LONGEST_LANDING[0] * self._envelope.fence[1, 2] + LONGEST_LANDING[1]
        self._steering: Steering | None = None
        self.braced = self.lowering = self._over = False
        self._stamp, self._heard, self._lowered, self._asked = fusion.stamp, 0.0, 0.0, 0.0
        self.follow(command)

    def follow(self, command: JointCommand) -> None:
        self._last = self._own = command

    def brace(self, since: float) -> None:
        if not self.braced and (motion := self._fusion.motion):
            self._steering = Steering(motion, self._envelope.inner, self._resting)
            self._stamp, self._heard = self._fusion.stamp, since - DEAF
        self.braced = True

    def resume(self, now: float) -> None:
        self.braced, self._steering = False, None

    def lower(self, now: float) -> None:
        if not self.lowering:
            self.brace(now)
            self.lowering, self._asked = True, now

    @property
    def down(self) -> bool:
        return self.lowering and (self._over or is_limp(self._last) or not self._steering)

    def advance(self, now: float) -> None:
        if self.lowering:
            self._lowered += min(now - self._asked, LONGEST_STEP)
            self._over, self._asked = self._over or self._lowered > self._longest, now

    def command(self, now: float) -> JointCommand:
        fusion, steering = self._fusion, self._steering
        if not (steering and fusion.motion) or is_limp(self._last):
            return self._last
        if fusion.stamp != self._stamp:
            seconds = min(abs(fusion.stamp - self._stamp) / NANOSECONDS, LONGEST_STEP)
            self._stamp, self._heard = fusion.stamp, now
            given = fusion.motion, fusion.mass, seconds
            own = steering.land(*given, fusion.blind) if self.lowering else steering.hold(*given)
            self._own = command_of(self._envelope.clipped(own, fusion.motion)[0])
            self._over |= steering.landed
        elif now - self._heard >= DEAF - 1e-6:
            thrust = np.interp(fusion.weighed, (0, 1), SINKING) * GRAVITY * fusion.mass
            self._own = command_of(np.array([thrust, 0, 0, 0]), level=True)
            self._over |= self.lowering and outlasts(now - self._heard, SUNK)
        return CUT if self._over else self._own
