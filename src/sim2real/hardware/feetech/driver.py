"""A physical arm as a Backend. It has no thread: see `SerialServos` for the loop it expects.

The servos have no watchdog: each holds its last goal for ever. So a goal is never far from a
position that has just been read, and sending nothing is a safe state.
"""

import math
from collections import Counter, deque

import numpy as np

from sim2real.errors import Refusal
from sim2real.hardware.feetech import checks
from sim2real.hardware.feetech import registers as reg
from sim2real.hardware.feetech.bus import LINE, Bus, Goal, Reply
from sim2real.hardware.feetech.calibration import Calibration
from sim2real.hardware.feetech.easing import Easing
from sim2real.hardware.feetech.strength import stall_torque, supply
from sim2real.hardware.serial_port import REAL_TIME, Port, Timing
from sim2real.hardware.serial_servos import SerialServos, require_none
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, JointCommand, Reading
from sim2real.safety.limits import Limits

LEAD = 0.2  # rad by which a goal may differ from the joint's position
RUN = 3  # polls in a row that make a failure, an error bit or a temperature believable
LEAP = 0.2  # rad, beyond thrice the top speed: such a position got past the 8-bit checksum
CATCH = 2.0  # s within which a servo that went limp is switched on again. Later it has fallen.
AT_REST = 0.2  # rad from the rest pose
_NEAR = round(0.03 / reg.COUNT)
_LEAD = math.floor(LEAD / reg.COUNT)


class Feetech(SerialServos[Bus]):
    def __init__(
        self,
        profile: Profile,
        limits: Limits,
        port: str,
        calibration: Calibration,
        timing: Timing = REAL_TIME,
    ):
        super().__init__(profile, limits, port, timing)
        self._calibration, self._ids = calibration, calibration.ids
        self._poll_timeout, self._easing = 1.5 * profile.state_period, Easing(profile, calibration)
        self._tables: dict[int, Reply] = {}  # with the EEPROM, as last verified
        self._states: deque[list[Reply]] = deque(maxlen=RUN)
        self._order = list(self._ids)
        self._heard = dict.fromkeys(self._ids, -math.inf)
        self._seen_on = dict(self._heard)
        self._sent: dict[int, Goal] = {}
        self._previous: dict[int, Reply] = {}  # each servo's last believable answer
        self._leapt: Counter[int] = Counter()  # since the last whole state
        self._corrupt_before = 0

    def connect(self) -> None:
        """Refuse unless the calibration's arm is on the port. It writes nothing."""
        with self._lock:
            super().connect()
            self._states.clear()
            self._leapt.clear()

    def _open(self) -> Bus:
        return Bus(Port(self._path, LINE), self._timing, self.counts)

    def _write(self, bus: Bus, command: JointCommand) -> None:
        goals, targets = {}, self._calibration.counts(command.position)
        for j, (servo, reply) in enumerate(self._state.items()):
            goal = self._goal(j, targets[j], reply, command.limit[j])
            if command.kp[j] and goal != self._sent[servo]:
                goals[servo] = self._sent[servo] = goal
        bus.move(goals)
        self.counts["commands"] += bool(goals)

    def _engage(self, bus: Bus) -> Array:
        if self.holding:
            self._switch_on(bus)
        else:  # It is on already, but may have been dragged.
            require_none(checks.state_problems(self._state, self._calibration, self._profile))
        return self._calibration.angles([self._sent[servo].position for servo in self._ids])

    def close(self) -> None:
        """The torque goes off only in the rest pose, since a limp arm falls."""
        with self._lock:
            if self._bus and self.engaged:
                with self._noting_unplugged():
                    self._rest(self._bus)
            known = self._states and (self._bus or not self.engaged)
            if known and not any(map(_is_on, self._states[-1])):
                self.parting = "The arm's torque is off."
            elif self.engaged or self._states:
                self.parting = (
                    "The servos hold their last goal. Support the arm before you cut its power."
                )
            self._drop()

    @property
    def _state(self) -> dict[int, Reply]:
        return dict(zip(self._ids, self._states[-1], strict=True))

    def _poll(self, bus: Bus) -> bool:
        """Whether it got a whole state."""
        replies = bus.read(self._order, reg.TORQUE_ENABLE, reg.TEMPERATURE, self._poll_timeout)
        now = self._clock()
        self._heard |= dict.fromkeys(replies, now)
        if missing := [servo for servo in self._order if servo not in replies]:
            # The servos after a silent one may wait for it, so it goes last until it is known.
            self._order.remove(missing[0])
            self._order.append(missing[0])
        believable = {s: reply for s, reply in replies.items() if not self._leaps(s, reply, now)}
        self.counts["corrupt_packets"] += len(replies) - len(believable)
        self._leapt.update(replies.keys() - believable.keys())
        if not (whole := len(believable) == len(self._ids)):
            self._fail(now)
        if self.engaged:
            self._watch_torque(bus, believable, now)
            # A stop cannot reach the servos through commands now, so it is not waited for.
            if self.holding or (not whole and self._overdue(now)):
                self._easing.step(bus, believable, self._previous, stall_torque(self.volts))
            else:
                self._easing.reset()
        self._previous |= believable
        if not whole:
            return False
        state = [replies[servo] for servo in self._ids]
        self._states.append(state)
        self._state_time, self._failures = now, 0
        self._corrupt_before = self.counts["corrupt_packets"]
        self._leapt.clear()
        # What the servos really have, so that a goal that was lost is sent again.
        self._sent = {servo: reply.goal for servo, reply in replies.items()}
        self._watch_errors()
        self.volts = max(self.volts, supply(state))
        self.counts["states"] += 1
        self._reading.append(self._decode(state, now))
        return True

    def _insist(self, bus: Bus) -> bool:
        """Poll until a whole state comes, or its absence has outlasted `ride_out`."""
        while not self._poll(bus):
            if self._overdue(self._clock() - self._ride_out):
                return False
        return True

    def _overdue(self, now: float) -> bool:
        return self._failures >= RUN and now - self._state_time > self._patience

    def _decode(self, state: list[Reply], now: float) -> Reading:
        def column(register: reg.Register, replies: list[Reply] = state) -> np.ndarray:
            return np.array([reply.value(register) for reply in replies], dtype=np.float64)

        counts = column(reg.POSITION)
        speeds = column(reg.SPEED) * [self._speed_unit(servo) for servo in self._ids]
        # The manual does not say which way a negative load pushes. A servo pushes towards its goal.
        share = np.abs(column(reg.LOAD)) * np.sign(column(reg.GOAL) - counts) / reg.FULL_TORQUE
        heat = np.sort([column(reg.TEMPERATURE, each) for each in self._states], axis=0)
        return Reading(
            self._stamp(now),
            self._calibration.angles(counts),
            speeds * reg.COUNT,
            joint_efforts=share * stall_torque(self.volts) * list(map(_is_on, state)),
            motor_temperatures=heat[len(heat) // 2],
        )

    def _leaps(self, servo: int, reply: Reply, now: float) -> bool:
        if not self._states:
            return False
        j = self._ids.index(servo)
        step = abs(reply.value(reg.POSITION) - self._states[-1][j].value(reg.POSITION)) * reg.COUNT
        return bool(step > LEAP + 3 * self._profile.motors.speed[j] * (now - self._state_time))

    def _fail(self, now: float) -> None:
        self._failures += 1
        if not self._overdue(now):
            return
        since = max(self._state_time, now - self._patience - len(self._ids) * self._poll_timeout)
        named = list(zip(self._profile.joints, self._ids, strict=True))
        silent = [f"{name} (id {servo})" for name, servo in named if self._heard[servo] <= since]
        corrupt = self.counts["corrupt_packets"] - self._corrupt_before
        if leapt := [name for name, servo in named if self._leapt[servo] >= RUN]:
            cause = "has leapt, as it does where its count wraps. Check its horn and calibration"
            self._note("position_leap", f"the position of {leapt[0]} {cause}")
        elif not self._overdue(now - self._ride_out):
            return
        elif not silent or 2 * corrupt > self._failures:
            cause = "packets keep coming corrupt. Check the cables, and that no id is used twice"
            self._note("bus_corrupt", cause)
        elif len(silent) == len(self._ids):
            self._note("servo_silent", "no servo answers. Check their power and the first cable")
        else:
            self._note("servo_silent", f"no answer from {', '.join(silent)}. Check its cable")

    def _watch_errors(self) -> None:
        for j, name in enumerate(self._profile.joints):
            seen = [checks.errors_of(state[j], j, self._profile) for state in self._states]
            for hazard, cause in seen[-1]:
                if sum((hazard, cause) in errors for errors in seen) == RUN:
                    self._note(hazard, f"{name} reports {cause}")

    def _watch_torque(self, bus: Bus, replies: dict[int, Reply], now: float) -> None:
        """A servo that browns out comes back limp. One that protects itself is left off."""
        limp = {}
        for servo, reply in replies.items():
            if _is_on(reply):
                self._seen_on[servo] = now
            elif (recent := now - self._seen_on[servo] < CATCH) or not self.holding:
                j, before = self._ids.index(servo), self._previous[servo]
                # Its error clears as soon as it is off. A restart would have reset its speed too.
                restarted = reply.value(reg.GOAL_SPEED) != before.value(reg.GOAL_SPEED)
                told = reply if restarted else reply._replace(errors=reply.errors | before.errors)
                name, errors = self._profile.joints[j], checks.errors_of(told, j, self._profile)
                hazard, cause = errors[0] if errors else ("servo_limp", "")
                why = f"reports {cause}" if errors else "may have restarted. Check the power supply"
                self._note(hazard, f"{name} has lost its torque, and {why}")
                if any(kind != "servo_voltage" for kind, _ in errors):
                    self._seen_on[servo] = -math.inf
                at = reply.value(reg.POSITION)
                astray = checks.misplacement(self._calibration.motors[name], at)
                # After a silence any position is plausible, and this goal will not be corrected.
                confirmed = not _is_on(before) and abs(at - before.value(reg.POSITION)) <= _LEAD
                if recent and confirmed and not errors and not astray:
                    limp[servo] = reply
        self._hold_here(bus, limp)

    def _switch_on(self, bus: Bus) -> None:
        if not self._insist(bus):  # For a position that is fresh, and has been found plausible.
            raise Refusal("Not arming, since the servos do not answer. Run `sim2real doctor`.")
        require_none(checks.state_problems(self._state, self._calibration, self._profile))
        self._easing.reset()
        self.engaged = False  # Until all are on, one that is off is no news.
        here = {servo: self._here(servo, reply) for servo, reply in self._state.items()}
        bus.move(here)
        try:
            for _ in range(2 * RUN):
                if not self._insist(bus):
                    break
                state = self._state
                # One that was on already may still have another program's goal and limit.
                ours = {s for s in state if self._sent[s][1:] == here[s][1:] and _is_on(state[s])}
                if len(ours) == len(state):
                    self._seen_on = dict.fromkeys(state, self._clock())
                    self.holding = bool(self.hazards())
                    return
                self._hold_here(bus, {s: reply for s, reply in state.items() if s not in ours})
        finally:
            self.engaged = True
        raise Refusal("Not arming, since a servo does not take its goal. Run `sim2real doctor`.")

    def _hold_here(self, bus: Bus, replies: dict[int, Reply]) -> None:
        """The torque goes on only once a servo has been seen to have a goal where it is."""
        goals, ready = {}, []
        for servo, reply in replies.items():
            wanted, own = self._here(servo, reply), reply.goal
            if abs(own.position - wanted.position) <= _NEAR and own[1:] == wanted[1:]:
                ready.append(servo)
            else:
                goals[servo] = wanted
        bus.move(goals)
        bus.switch(ready, True)

    def _here(self, servo: int, reply: Reply) -> Goal:
        """A servo that holds a goal of ours keeps it, or it would sag or lose its grip."""
        j, own = self._ids.index(servo), reply.goal
        kept = self._goal(j, own.position, reply, math.inf)
        # A grip's goal is as far off as it may be, so a jaw that yields by a count is beyond that.
        near = own.position == kept.position or self._profile.grips[j]
        if _is_on(reply) and own.torque_limit and own.speed == kept.speed and near:
            return kept._replace(torque_limit=min(own.torque_limit, kept.torque_limit))
        return self._goal(j, reply.value(reg.POSITION), reply, math.inf)

    def _goal(self, j: int, target: int, reply: Reply, limit: float) -> Goal:
        servo, at = self._ids[j], reply.value(reg.POSITION)
        table = self._tables[servo]
        target = min(max(target, at - _LEAD), at + _LEAD)
        target = min(max(target, table.value(reg.RANGE_MIN)), table.value(reg.RANGE_MAX))
        share = min(min(limit, self._limits.torque[j]) / stall_torque(self.volts), 1)
        torque = min(math.floor(share * reg.FULL_TORQUE), table.value(reg.MAX_TORQUE))
        return Goal(target, reg.TOP_SPEED // self._speed_unit(servo), torque)

    def _speed_unit(self, servo: int) -> int:
        return 1 if self._tables[servo].value(reg.PHASE) & reg.FINE_SPEED else 50

    def _rest(self, bus: Bus) -> None:
        self.holding = True
        if not self._insist(bus):
            return
        counts = [reply.value(reg.POSITION) for reply in self._states[-1]]
        away = np.abs(self._calibration.angles(counts) - self._profile.keys.poses.rest)
        if away[~self._profile.grips].max() <= AT_REST:
            self.engaged = False
            for _ in range(RUN):
                bus.switch(self._ids, False)
                if self._insist(bus) and not any(map(_is_on, self._states[-1])):
                    return

    def _verify(self, bus: Bus) -> None:
        tables = checks.survey(bus, self._ids, self._timeout)
        require_none(checks.identity_problems(tables, self._calibration, self._path))
        self._tables, self.volts = tables, supply(tables.values())


def _is_on(reply: Reply) -> bool:
    return bool(reply.value(reg.TORQUE_ENABLE))
