"""What the monitor does for one kind of joint: its limiter, its watch and its safe state."""

from abc import ABC, abstractmethod

from sim2real.robot.flight.fusion import Fusion
from sim2real.robot.flight.motion import CUT
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, JointCommand, Reading
from sim2real.safety import validity
from sim2real.safety.arm_watch import HandWatch, JamWatch
from sim2real.safety.fallback import Bridge, Fallback
from sim2real.safety.flight import FlightLimiter, Landing
from sim2real.safety.force import ForceLimiter, ForceWatch
from sim2real.safety.hazards import Hazard
from sim2real.safety.inputs import Inputs
from sim2real.safety.limiter import Limiter
from sim2real.safety.limits import Limits
from sim2real.safety.servo_limiter import ServoLimiter
from sim2real.safety.watches import TrackingWatch, WheelWatch

MOVING = 0.1  # rad/s at which even a coarse encoder counts on within the window
COARSE = 0.2  # rad/s that a servo may report at rest: it tells its speed in steps of 0.08


class Guard(ABC):
    """A `command` of None stands for the safe state. `q` and `dq` are the last believable state."""

    limits: Limits
    limiter: Limiter
    lowers: bool
    """Whether a gentle descent is safer than the safe state at once."""
    slowness: float
    """How many times as long sitting down takes under these limits."""
    frozen_rates: tuple[float, ...]
    """`FrozenWatch`'s, for the encoders."""
    flies = False
    """Whether it would fall in the safe state, which is then only for an e-stop or a crash."""
    _profile: Profile

    def bridge(self) -> Bridge:
        """For an arming, under the limiter's limits."""
        return Fallback(self._profile, self.limiter.limits, self.limiter.command)

    @abstractmethod
    def begin(self, q: Array) -> None:
        """At each arming."""

    @abstractmethod
    def watch(
        self, reading: Reading, command: JointCommand | None, inputs: Inputs
    ) -> Hazard | None:
        """Take each state after `inputs` has, and say whether the joints do as they are told."""

    @abstractmethod
    def answer(self, command: JointCommand | None, q: Array, dq: Array) -> JointCommand:
        """What the motors get."""


class DampingGuard(Guard):
    """For motors that take gains and a torque, and go limp: a leg damps, and a wheel brakes."""

    _tracking: TrackingWatch
    _wheels: WheelWatch

    def __init__(self, profile: Profile, limits: Limits):
        self._profile, self.limits, self.limiter = profile, limits, Limiter(profile, limits)
        self.lowers, self.slowness = profile.lifecycle != "gantry", 1.0
        self.frozen_rates = (MOVING,)

    def begin(self, q: Array) -> None:
        self._tracking, self._wheels = TrackingWatch(self._profile, q), WheelWatch(self._profile)

    def watch(
        self, reading: Reading, command: JointCommand | None, inputs: Inputs
    ) -> Hazard | None:
        if not command:  # On a limp joint, a watch would never let go of a jam.
            return None
        stalled = self._wheels.update(command, inputs.velocities, inputs.watched)
        return self._tracking.update(command, inputs.positions, inputs.watched) or stalled

    def answer(self, command: JointCommand | None, q: Array, dq: Array) -> JointCommand:
        return self.limiter.bound(command, q, dq) if command else self.limits.safe_state(q, dq)


class HoldingGuard(Guard):
    """For an arm's position servos, which keep a target."""

    limits_by = ServoLimiter
    limiter: ServoLimiter
    _jam: JamWatch
    _hand: HandWatch | None

    def __init__(self, profile: Profile, limits: Limits):
        self._profile, self.limits, self.limiter = profile, limits, self.limits_by(profile, limits)
        self.lowers, self.frozen_rates = False, (COARSE, COARSE)
        self.slowness = 1 / limits.power

    def begin(self, q: Array) -> None:
        self.limiter.hold.latch()  # Someone may have moved the arm.
        self._jam, space = JamWatch(self._profile, q), self.limiter.workspace
        self._hand = HandWatch(self._profile, space, self.limits.power, q) if space else None

    def watch(
        self, reading: Reading, command: JointCommand | None, inputs: Inputs
    ) -> Hazard | None:
        if not inputs.believed:
            return None
        self.limiter.observe(reading, holding=command is None)
        if not command:
            return None
        astray = self._hand.update(reading) if self._hand else None
        return astray or self._jam.update(inputs.positions, self.limiter.hold, inputs.watched)

    def answer(self, command: JointCommand | None, q: Array, dq: Array) -> JointCommand:
        return self.limiter.apply(q, dq) if command else self.limiter.hold.command()


class YieldingGuard(HoldingGuard):
    """For an arm whose hand follows its target on a spring."""

    limits_by = ForceLimiter

    def __init__(self, profile: Profile, limits: Limits):
        super().__init__(profile, limits)
        self._force = ForceWatch(profile)

    def begin(self, q: Array) -> None:
        super().begin(q)
        self._force.begin()

    def watch(
        self, reading: Reading, command: JointCommand | None, inputs: Inputs
    ) -> Hazard | None:
        astray = super().watch(reading, command, inputs)
        return self._force.update(reading.wrench, command is not None, inputs.watched) or astray


class FlightGuard(Guard):
    """For a multirotor, which takes a thrust and body rates."""

    limiter: FlightLimiter
    lowers, flies, slowness, frozen_rates = True, True, 1.0, ()

    def __init__(self, profile: Profile, limits: Limits):
        self._profile, self.limits, self._fusion = profile, limits, Fusion(profile)
        self.limiter = FlightLimiter(profile, limits, self._fusion)

    def bridge(self) -> Bridge:
        return Landing(self._profile, self._fusion, self.limiter.command)

    def begin(self, q: Array) -> None:
        """It keeps its estimate."""

    def watch(
        self, reading: Reading, command: JointCommand | None, inputs: Inputs
    ) -> Hazard | None:
        if inputs.believed and reading.imu and not validity.imu_flaw(reading.imu):
            self._fusion.update(reading)
        return self.limiter.hazard(armed=command is not None)

    def answer(self, command: JointCommand | None, q: Array, dq: Array) -> JointCommand:
        return self.limiter.bound(command, q, dq) if command else CUT
