"""The safety monitor: disarmed, armed or in a latched fault, it answers each state."""

from collections.abc import Mapping
from enum import Enum

from sim2real.errors import Refusal
from sim2real.robot.profile import Profile
from sim2real.robot.state import NANOSECONDS, JointCommand, Reading
from sim2real.safety.hazards import Answer, Hazard, outlasts
from sim2real.safety.inputs import Inputs
from sim2real.safety.limiter import Limiter
from sim2real.safety.limits import Limits
from sim2real.safety.watches import TrackingWatch


class Mode(str, Enum):
    DISARMED = "disarmed"
    ARMED = "armed"
    FAULT = "fault"


class Monitor:
    """Time is an argument: `now` is in seconds on a steady clock, or on a simulator's.

    `period` is the policy's. Call `check` between states too, so that silence is noticed.
    """

    def __init__(self, profile: Profile, limits: Limits, period: float):
        self._profile, self._period = profile, period
        self.limits = limits
        self.inputs = Inputs(profile, period)
        self.limiter = Limiter(profile, limits)
        self.mode = Mode.DISARMED
        self.fault: Hazard | None = None
        """Why the mode is FAULT, or will be once the robot has sat down."""
        self.hazards = self.inputs.hazards(0.0)
        """All that was wrong at the last check."""
        self._reported: dict[str, list[Hazard]] = {}
        self._tracking = TrackingWatch(profile, self.inputs.positions)
        self._sitting_since: float | None = None

    @property
    def sitting(self) -> bool:
        """Whether the policy node is to sit the robot down, after which the monitor lets go."""
        return self._sitting_since is not None

    def observe(self, reading: Reading, now: float) -> None:
        self.check(now)  # A late message must not hide the silence before it.
        self.inputs.take_reading(reading, self.limiter.torque, now)
        if hazard := self._tracking.update(self.limiter.command, self.inputs.positions, now):
            self.inputs.note(hazard, now)
        self.check(now)

    def receive(self, command: JointCommand, stamp: int, now: float, passive: bool = False) -> None:
        """Take the policy node's answer to the state of that stamp."""
        self.check(now)
        # Commands that come faster than the period share its allowance, and late ones save none up.
        seconds = min((stamp - self.inputs.command_stamp) / NANOSECONDS, self._period)
        if self.inputs.take_command(command, stamp, now) and self.mode is Mode.ARMED:
            self.limiter.admit(command, self.inputs.positions, seconds)
            if passive and self.sitting:
                self.stop()
        self.check(now)

    def note(self, hazard: Hazard, now: float) -> None:
        """Take a passing hazard that was seen outside, such as a message that cannot be read."""
        self.inputs.note(hazard, now)
        self.check(now)

    def report(self, source: str, causes: Mapping[str, str], now: float) -> None:
        """Take a source's lasting hazards, by name. They stand until it reports again."""
        self._reported[source] = [Hazard(name, cause) for name, cause in causes.items()]
        self.check(now)

    def check(self, now: float) -> None:
        reported = [hazard for hazards in self._reported.values() for hazard in hazards]
        self.hazards = reported + self.inputs.hazards(now)
        for hazard in self.hazards:
            # Anything else only bars arming while the motors are already in the safe state.
            if self.mode is Mode.ARMED or (self.mode is Mode.DISARMED and hazard.name == "estop"):
                self._answer_hazard(hazard, now)
        since = self._sitting_since
        if since is not None and outlasts(now - since, self._profile.keys.hazards.sit_timeout):
            self.stop()

    def answer(self) -> JointCommand:
        """What the motors are to do in the last state observed."""
        q, dq = self.inputs.positions, self.inputs.velocities
        armed = self.mode is Mode.ARMED
        return self.limiter.apply(q, dq) if armed else self.limits.safe_state(q, dq)

    def require_armable(self, now: float) -> None:
        self.check(now)
        if self.mode is Mode.ARMED:
            raise Refusal("The robot is armed already.")
        if self.mode is Mode.FAULT:
            raise Refusal(f"A fault is latched ({self.fault}). Clear it with safety/reset.")
        self._require_no_hazard("arm")

    def arm(self, now: float) -> None:
        self.require_armable(now)
        self._tracking = TrackingWatch(self._profile, self.inputs.positions)
        self.mode = Mode.ARMED

    def sit(self, now: float) -> None:
        """Have the robot sit down, then stop. It stops at a deadline whether or not it has sat."""
        if self.mode is Mode.ARMED and not self.sitting:
            self._sitting_since = now

    def stop(self) -> None:
        """The safe state at once. It clears no fault."""
        self._sitting_since = None
        self.limiter.restart(self.inputs.positions)
        self.mode = Mode.FAULT if self.fault else Mode.DISARMED

    def reset(self, now: float) -> None:
        """Clear a fault whose cause is gone. The robot is then disarmed."""
        self.check(now)
        if self.mode is Mode.ARMED:
            raise Refusal("The robot is armed, so there is no fault to reset.")
        if self.mode is Mode.FAULT:
            self._require_no_hazard("reset")
        self.fault = None
        self.stop()

    def _answer_hazard(self, hazard: Hazard, now: float) -> None:
        if hazard.answer is Answer.STOP:
            self.fault = hazard
            self.stop()
        elif hazard.answer is Answer.SIT:
            self.fault = self.fault or hazard
            self.sit(now)

    def _require_no_hazard(self, verb: str) -> None:
        if present := [str(hazard) for hazard in self.hazards if hazard.answer > Answer.WARN]:
            raise Refusal(f"Cannot {verb} while there is a hazard ({'; '.join(present)}).")
