"""The safety monitor: its modes, and the answer that each state gets in them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from enum import Enum

import numpy as np

from sim2real.errors import NotReady, Refusal
from sim2real.robot.profile import Profile
from sim2real.robot.state import NANOSECONDS, JointCommand, Reading
from sim2real.safety.fallback import LONGEST_STEP
from sim2real.safety.guards import Guard
from sim2real.safety.hazards import COMING_UP, CUTTING, SAT_OUT, Answer, Hazard, outlasts
from sim2real.safety.inputs import Inputs
from sim2real.safety.limits import Allowance, Limits
from sim2real.safety.watches import Spell

REST = 1.0  # s for which a fallen robot must have been still, before it may get up
UPRIGHT = 1.0  # s within half of the tilt limit, after which it has got up
DESCENT_TIMEOUT = 4.0  # s without a state, in which the backend has lowered the robot by itself
FORGET = 0.5  # s of past gaps that each second without one makes up for


class Mode(str, Enum):
    DISARMED = "disarmed"
    ARMED = "armed"
    FAULT = "fault"
    RECOVERING = "recovering"
    LOWERING = "lowering"

    @property
    def driven(self) -> bool:
        """Whether the policy node's commands reach the motors."""
        return self in ("armed", "recovering")

    @property
    def moving(self) -> bool:
        """Whether the motors get anything but the safe state."""
        return self not in ("disarmed", "fault")


class Monitor:
    """Time is an argument: `now` is in seconds on a steady clock, or on a simulator's.

    `period` is the first policy's, and `cameras` name those that it needs, with "" for a single
    one. Call `check` between states too, so that silence is noticed.
    """

    def __init__(self, profile: Profile, guard: Guard, period: float, cameras: Sequence[str] = ()):
        self._profile, self._guard = profile, guard
        self.limits, self.limiter = guard.limits, guard.limiter
        self.inputs = Inputs(profile, period, cameras, guard.frozen_rates)
        self._sit_timeout = profile.sit_timeout * guard.slowness
        self._on_rope = profile.lifecycle == "gantry"
        self.mode = Mode.DISARMED
        self.fault: Hazard | None = None
        """Why the mode is FAULT, or will be once the robot is down."""
        self.hazards = self.inputs.hazards(0.0)
        """All that was wrong at the last check."""
        self._reported: dict[str, list[Hazard]] = {}
        self._fallback = guard.bridge()
        self._sitting_since: float | None = None
        self._now = self._gaps = self._blind = 0.0
        self.gaps = 0
        """How many gaps have been braced for."""
        self._recovering_since = -math.inf
        self._upright = Spell()
        self._passive = True
        self._unreset: Hazard | None = None  # A recovery clears a tilt, and no other fault.

    @property
    def sitting(self) -> bool:
        """Whether the policy node is to sit the robot down, after which the monitor lets go."""
        return self._sitting_since is not None

    @property
    def braced(self) -> bool:
        """Whether a gap is being ridden out. No command is taken meanwhile."""
        return self.mode.driven and self._fallback.braced

    @property
    def getting_up(self) -> bool:
        """Whether the tilt hazard is suspended."""
        return self.mode is Mode.RECOVERING and not self.sitting

    def observe(self, reading: Reading, now: float) -> None:
        self.check(now)  # A late message must not hide the silence before it.
        self.inputs.take_reading(reading, self.limiter.torque, now)
        # Only with a state: while none comes, the backend lowers the robot by itself.
        self._fallback.advance(now)
        self._blind = 0.0
        if hazard := self._guard.watch(reading, self._wanted(), self.inputs):
            self.inputs.note(hazard, now)
        self.check(now)
        if self.getting_up:
            self._upright.update(self._is_upright(), now)
            if self._upright.outlasts(UPRIGHT, now):
                self._sitting_since = now

    def see_image(self, stamp: int, now: float, camera: str = "") -> None:
        """Take the stamp of a camera's frame, on the states' clock."""
        self.check(now)
        self.inputs.take_image(stamp, now, camera)
        self.check(now)

    def receive(
        self,
        command: JointCommand,
        stamp: int,
        now: float,
        passive: bool = False,
        allowance: Allowance | None = None,
    ) -> None:
        """Take the policy node's answer to the state of that stamp, with its policy's allowance."""
        self.check(now)
        # Commands that come faster than the period share its allowance, and late ones save none up.
        seconds = min((stamp - self.inputs.command_stamp) / NANOSECONDS, self.inputs.interval)
        usable = self.inputs.take_command(command, stamp, now)
        if usable and allowance:
            self.inputs.period = allowance.period
            command = replace(command, limit=np.minimum(command.limit, allowance.torque))
        self.check(now)
        if usable and self.mode.driven and not self.braced:
            self.limiter.admit(command, self.inputs.positions, seconds)
            self._fallback.follow(self.limiter.command)
            gave_up, self._passive = self.getting_up and not self._passive, passive
            if passive and (self.sitting or gave_up):
                self.halt(now)

    def note(self, hazard: Hazard, now: float) -> None:
        """Take a passing hazard that was seen outside, such as a message that cannot be read."""
        self.inputs.note(hazard, now)
        self.check(now)

    def report(self, source: str, causes: Mapping[str, str], now: float) -> None:
        """Take a source's lasting hazards, by name. They stand until it reports again."""
        self._reported[source] = [Hazard(name, cause) for name, cause in causes.items()]
        self.check(now)

    def check(self, now: float) -> None:
        self.hazards = []
        for hazards in (*self._reported.values(), self.inputs.hazards(now)):
            self.hazards += hazards
        for hazard in self.hazards:
            if hazard.name == "estop":
                self._unreset = hazard
            if self.getting_up and self._is_fall(hazard):
                continue
            # Anything else only bars arming while the motors are already in the safe state.
            if self.mode.moving or (self.mode is Mode.DISARMED and hazard.name == "estop"):
                self._answer_hazard(hazard, hazard.answer, now)
        elapsed, self._now = now - self._now, now
        self._ride_out(elapsed, now)
        if self.getting_up:
            allowed = self._profile.keys.recovery.seconds
            if outlasts(now - self._recovering_since, allowed):
                late = Hazard("recovery_timeout", f"not up after {allowed:g} s")
                self._answer_hazard(late, Answer.STOP, now)
        since = self._sitting_since
        if since is not None and outlasts(now - since, self._sit_timeout):
            if self._on_rope:
                cause = f"it did not hang {self._sit_timeout:g} s after it was told to sit"
                self._answer_hazard(Hazard("not_hoisted", cause), Answer.LOWER, now)
            else:
                self._lower(now)
        if self.mode is Mode.LOWERING:
            self._blind += min(elapsed, LONGEST_STEP)  # The backend may have paused with us.
            if self._fallback.down or outlasts(self._blind, DESCENT_TIMEOUT):
                self.stop()

    def answer(self) -> JointCommand:
        """What the motors are to do in the last state observed."""
        return self._guard.answer(self._wanted(), self.inputs.positions, self.inputs.velocities)

    def require_armable(self, now: float) -> None:
        self._require_undriven(now)
        if self.mode is Mode.FAULT:
            raise Refusal(f"A fault is latched ({self.fault}). Clear it with safety/reset.")
        _require_none([hazard for hazard in self.hazards if not self._passes(hazard)], "arm")
        _require_none(self.hazards, "arm", NotReady)

    def arm(self, now: float) -> None:
        self.require_armable(now)
        self._drive(Mode.ARMED, self.limits)

    def require_recoverable(self, now: float) -> None:
        if self._profile.fixed_base:
            raise Refusal("A robot with a fixed base cannot fall. Use safety/reset and safety/arm.")
        self._require_undriven(now)
        _require_none([hazard for hazard in self.hazards if not self._is_fall(hazard)], "recover")
        if self._unreset:
            raise Refusal(f"A fault is latched ({self._unreset}). Clear it with safety/reset.")
        if self._is_upright():  # It may be hanging, or in someone's hands.
            raise Refusal("The robot is upright. Use safety/arm, after safety/reset if need be.")
        if not self.inputs.at_rest.outlasts(REST, now):
            raise Refusal(f"Cannot recover until the robot has been at rest for {REST:g} s.")

    def recover(self, now: float) -> None:
        """Let a fallen robot get up, under reduced limits. It then sits, and is disarmed."""
        self.require_recoverable(now)
        self.fault, self._recovering_since, self._upright = None, now, Spell()
        self._drive(Mode.RECOVERING, self.limits.for_recovery(self._profile))

    def sit(self, now: float) -> None:
        """Have the robot sit down, then stop. If it has not sat at a deadline, it is lowered."""
        if self.getting_up:  # A robot on its back cannot sit.
            self.stop()
        elif self.mode is Mode.ARMED and not self.sitting:
            self._sitting_since = now

    def halt(self, now: float) -> None:
        """As `stop`, but what flies is landed."""
        if self._guard.flies and self.mode.moving:
            self._lower(now)
        if not self._guard.flies or self._fallback.down:
            self.stop()

    def stop(self) -> None:
        """The safe state at once. It clears no fault."""
        self._sitting_since = None
        self.limiter.restart(self.inputs.positions)
        self.mode = Mode.FAULT if self.fault else Mode.DISARMED

    def reset(self, now: float) -> None:
        """Clear a fault whose cause is gone. The robot is then disarmed, unless it lies fallen."""
        self.check(now)
        if self.mode.moving:
            raise Refusal(f"The robot is {self.mode.value}, so there is no fault to reset yet.")
        if self.mode is Mode.FAULT:
            _require_none([hazard for hazard in self.hazards if not self._is_fall(hazard)], "reset")
            self._unreset = None
            self.fault = next(filter(self._is_fall, self.hazards), None)
            if self.fault:
                raise Refusal(
                    f"Cannot reset while there is a hazard ({self.fault}). Any other fault is "
                    "cleared. Right the robot by hand, or call safety/recover."
                )
        self.stop()

    def _wanted(self) -> JointCommand | None:
        return self._fallback.command(self._now) if self.mode.moving else None

    def _drive(self, mode: Mode, limits: Limits) -> None:
        self._guard.begin(self.inputs.positions)
        self.limiter.use(limits, self.inputs.positions)
        self._fallback = self._guard.bridge()
        self.mode, self._passive, self._gaps = mode, True, 0.0

    def _ride_out(self, elapsed: float, now: float) -> None:
        """Gaps add up, so that a stream which stutters is not ridden out for ever."""
        if not self.mode.driven:
            return
        silences = [each for each in self.hazards if each.answer is Answer.HOLD]
        if not silences:
            self._gaps = max(self._gaps - FORGET * elapsed, 0)
            self._fallback.resume(now)
            return
        # The monitor itself may have been paused, and the gap began before this look at it.
        seconds = elapsed if self.braced else min(elapsed, self.inputs.overdue(now))
        self._gaps += seconds
        self.gaps += not self.braced
        self._fallback.brace(now - seconds)
        if self.getting_up or outlasts(self._gaps, self._profile.keys.hazards.ride_out):
            self._answer_hazard(silences[0], Answer.LOWER, now)

    def _lower(self, now: float) -> None:
        """No way down is safer than an arm's hold or a biped's damping. A fallen robot is down."""
        if not self._guard.lowers or self.getting_up:
            self.stop()
        else:
            self.mode, self._sitting_since = Mode.LOWERING, None
            self._fallback.lower(now)

    def _is_upright(self) -> bool:
        return self.inputs.tilt.degrees < self._profile.keys.hazards.tilt_degrees / 2

    def _is_fall(self, hazard: Hazard) -> bool:
        """A tilt that is known, and not assumed for want of an orientation."""
        return hazard.name == "tilt" and not math.isnan(self.inputs.tilt.degrees)

    def _passes(self, hazard: Hazard) -> bool:
        return hazard.name in COMING_UP or (hazard.name == "tilt" and not self._is_fall(hazard))

    def _answer_hazard(self, hazard: Hazard, answer: Answer, now: float) -> None:
        if answer in (Answer.WARN, Answer.HOLD):
            return
        if not self._is_fall(hazard):
            self._unreset = hazard
        if answer is Answer.STOP and self._guard.flies and hazard.name not in CUTTING:
            answer = Answer.LOWER
        if answer is Answer.STOP:
            self.fault = hazard
            self.stop()
        elif answer is Answer.LOWER and not (self._on_rope and hazard.name in SAT_OUT):
            self.fault = self.fault or hazard
            self._lower(now)
        else:
            self.fault = self.fault or hazard
            self.sit(now)

    def _require_undriven(self, now: float) -> None:
        self.check(now)
        if self.mode.moving:
            raise Refusal(f"The robot is {self.mode.value} already.")


def _require_none(hazards: list[Hazard], verb: str, kind: type[Refusal] = Refusal) -> None:
    if present := [str(hazard) for hazard in hazards if hazard.answer > Answer.WARN]:
        raise kind(f"Cannot {verb} while there is a hazard ({'; '.join(present)}).")
