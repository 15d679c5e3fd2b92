"""The estimator, a policy and the safety monitor, run on a recording as the nodes ran them."""

import contextlib
import copy
import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from sim2real.bags.bag_source import BagSource
from sim2real.bags.segment import Columns, length, readings, take
from sim2real.bags.source import Block, Source
from sim2real.errors import Refusal
from sim2real.estimation.estimator import Estimate, Estimator
from sim2real.evaluate.frames import read_frames
from sim2real.evaluate.policy_replay import (
    TOLERANCE,
    FreePolicy,
    RecordedSequence,
    SeenFrames,
    difference,
    recorded_index,
)
from sim2real.evaluate.provenance import loaded_in, recorded_limits
from sim2real.policy.phase import Phase
from sim2real.policy.runner import Policy
from sim2real.robot.state import Array, JointCommand, Reading
from sim2real.runtime.wiring import allowances, shared_limits
from sim2real.safety.hazards import Answer
from sim2real.safety.limits import Allowance, Limits
from sim2real.safety.monitor import Mode, Monitor
from sim2real.safety.parts import guard_for
from sim2real.safety.servo_limiter import ServoLimiter

NOTICE = 0.25  # s by which the bag may hear of a stop later than the motors did
_DRIVEN = {mode.value for mode in Mode if mode.driven}


@dataclass
class Agreement:
    """How far replayed values are from the recorded ones."""

    compared: int = 0
    largest: float = 0.0
    first_miss: float | None = None  # s
    _squares: float = 0.0

    def add(self, time: float, error: float) -> None:
        self.compared += 1
        self.largest, self._squares = max(self.largest, error), self._squares + error**2
        if error > TOLERANCE and self.first_miss is None:
            self.first_miss = time

    @property
    def rms(self) -> float:
        return math.sqrt(self._squares / max(self.compared, 1))


@dataclass
class Replayed:
    original: bool  # whether the policy is the one that ran, so that commands should agree
    seconds: float = 0.0
    steps: int = 0
    policy: Agreement = field(default_factory=Agreement)  # of a step's commands
    monitor: Agreement = field(default_factory=Agreement)  # of a state's answer
    estimator: Agreement = field(default_factory=Agreement)  # of the base velocity, m/s
    estimates: int = 0
    late_states: int = 0  # answered with the last command or a brace, as the next had not come
    armed_states: int = 0
    clamps: dict[str, int] = field(default_factory=dict)
    faults: list[tuple[float, str]] = field(default_factory=list)
    turns: list[tuple[float, int]] = field(default_factory=list)  # s, and who ran from then on
    obstacle: str = ""  # why the monitor last refused to arm

    @property
    def reproduced(self) -> bool | None:
        """None if there is nothing that the commands should equal."""
        if not self.original or not self.policy.compared:
            return None
        return max(self.policy.largest, self.monitor.largest) <= TOLERANCE


def replay(source: Source, policy: Policy | None, *others: Policy) -> Replayed:
    """Open loop: the recorded robot does not react. With no policy, the log's commands are used.

    To reproduce a run of several policies, give all of them in its order.
    """
    about, policies = source.provenance, [policy, *others] if policy else []
    original = bool(policy) and [p.sha256 for p in policies] == [p.sha256 for p in loaded_in(about)]
    limits = recorded_limits(about, source.profile)
    if policy:
        for each in policies:
            each.contract.require_fit(source.profile, each.source)
        limits = limits.tightened(torque=shared_limits(source.profile, policies).torque)
    run = _Run(source, limits, policies, original)
    for block in source.blocks():
        run.take(block)
    return run.finish()


class _Run:
    def __init__(self, source: Source, limits: Limits, policies: Sequence[Policy], original: bool):
        self.result, profile = Replayed(original), source.profile
        policy, self._allowances = (
            next(iter(policies), None),
            allowances(profile, policies, limits.power),
        )
        self._estimator, self._torque = Estimator(profile), limits.torque
        period = policy.period if policy else 0.02
        monitor = Monitor(profile, guard_for(profile, limits), period)
        if source.provenance is None:  # Another program's log need not hold every state.
            monitor.inputs.excused = ("slow_state",)
        recorded = _HoldingMonitor if profile.limiter == "position" else _RecordedMonitor
        self._monitor = recorded(monitor, self.result, profile.keys.standing.kp)
        self._sequence = RecordedSequence(profile, policies, limits) if original else None
        self._seen, frames = {}, None
        if policy and original and isinstance(source, BagSource):
            self._seen = {c: SeenFrames(source.bag, c) for c in policy.contract.all_cameras}
        elif policy and policy.contract.camera:
            frames = read_frames(source.path, profile, source.options)
        self._free = FreePolicy(profile, policy, frames) if policy and not original else None

    def take(self, block: Block) -> None:
        samples, steps, result = block.samples, block.steps, self.result
        if "velocities" not in samples:
            moves = length(samples) > 1
            slopes = np.gradient(samples["positions"], samples["times"], axis=0) if moves else 0
            samples = {**samples, "velocities": slopes + 0 * samples["positions"]}
        step, rows = 0, steps["rows"].tolist() if self._sequence and steps else []
        for row, reading in enumerate(readings(samples)):
            sample = take(samples, row)
            result.seconds = now = float(sample["times"])
            recorded = sample.get("commands")
            if recorded is not None and np.isnan(recorded).any():
                recorded = None
            self._monitor.observe(reading, now, sample, recorded)
            estimate = self._estimate(reading, sample, now)
            while step < len(rows) and rows[step] == row:
                self._follow(take(steps, step), now)
                step += 1
            if self._free and (command := self._free.step(reading, estimate, sample, now)):
                result.steps += 1
                self._monitor.offer(command, reading.stamp, not command.kp.any())
                if "commands" in sample and command.kp.any():
                    error = np.abs(command.position - sample["commands"][0]).max()
                    if np.isfinite(error):
                        result.policy.add(now, float(error))
            elif not self._sequence and not self._free and recorded is not None:
                limit = np.minimum(recorded[5], self._torque)  # Few logs hold one.
                command = replace(JointCommand(*recorded), limit=limit)
                self._monitor.offer(command, reading.stamp, False)
            self._monitor.answer(now, recorded if self._sequence else None)

    def finish(self) -> Replayed:
        self._monitor.finish()
        return self.result

    def _estimate(self, reading: Reading, sample: Columns, now: float) -> Estimate | None:
        estimate = self._estimator.update(reading)
        if estimate is not None:
            self.result.estimates += 1
            if "odometry" in sample and np.isfinite(velocity := sample["odometry"][7:10]).all():
                error = np.abs(estimate.linear_velocity - velocity).max()
                self.result.estimator.add(now, float(error))
        return estimate

    def _follow(self, step: Columns, now: float) -> None:
        assert self._sequence is not None
        self.result.steps += 1
        frames = {name: image for name, seen in self._seen.items() if (image := seen.of(step))}
        index, turns = min(int(recorded_index(step)), len(self._allowances) - 1), self.result.turns
        if not turns or turns[-1][1] != index:
            turns.append((now, index))
        command, recorded = self._sequence.step(step, index, frames), step["commands"]
        known = not np.isnan(recorded).any()
        if command is None:
            command = JointCommand(*recorded) if known else None
        elif known:
            self.result.policy.add(now, difference(command.table(), recorded))
        if command is not None:
            passive = step["phases"] == Phase.PASSIVE
            self._monitor.offer(command, int(step["stamps"]), passive, self._allowances[index])


class _RecordedMonitor:
    """A monitor that is armed and stopped when the recorded one was, or is always to be armed."""

    def __init__(self, monitor: Monitor, result: Replayed, brace_kp: Array):
        self._monitor, self._result, self._brace_kp = monitor, result, brace_kp
        self._waiting: deque[tuple[JointCommand, int, bool, Allowance | None]] = deque()
        self._given: Array | None = None
        self._errors: deque[tuple[float, float, bool]] = deque()
        self._fault: object = None
        self._midway = True  # until a limp robot shows where a drive begins

    def observe(
        self, reading: Reading, now: float, sample: Columns, recorded: Array | None
    ) -> None:
        monitor, mode, stiff = self._monitor, sample.get("modes"), self._is_driven(sample, recorded)
        wanted = (mode is None or mode in _DRIVEN or stiff) and mode != Mode.LOWERING
        self._midway &= stiff or recorded is None
        monitor.observe(reading, now)
        if monitor.mode is Mode.LOWERING:  # The recorded robot does not come down with it.
            monitor.stop()
        if mode == Mode.LOWERING:  # Its cause, and so its beginning, may have come from outside.
            self._errors.clear()
            self._midway = True
        if not wanted:
            # Until now the robot only seemed armed. The stop may have come from outside.
            self._errors = deque(entry for entry in self._errors if self._is_sure(*entry[1:]))
            if monitor.mode.driven:
                monitor.stop()
        elif not monitor.mode.driven:
            self._note_fault(now)
            try:
                with contextlib.suppress(Refusal):
                    monitor.reset(now)
                (monitor.recover if mode == Mode.RECOVERING else monitor.arm)(now)
            except Refusal:
                present = (str(h) for h in monitor.hazards if h.answer > Answer.WARN)
                self._result.obstacle = "; ".join(dict.fromkeys(present))

    def offer(
        self, command: JointCommand, stamp: int, passive: bool, allowance: Allowance | None = None
    ) -> None:
        if allowance:  # A change in a limit that the monitor's own hides is no new command.
            most = np.minimum(allowance.torque, self._monitor.limits.torque)
            command = replace(command, limit=np.minimum(command.limit, most))
        self._waiting.append((command, stamp, passive, allowance))

    def answer(self, now: float, recorded: Array | None) -> None:
        monitor = self._monitor
        while self._waiting:
            command, stamp, passive, allowance = self._waiting[0]
            if recorded is not None and self._came_late(command, recorded):
                self._result.late_states += 1
                break
            self._waiting.popleft()
            self._given = command.table()
            monitor.receive(command, stamp, now, passive, allowance)
        answer = monitor.answer()
        self._note_fault(now)
        if recorded is not None and self._was_braced(recorded):
            self._result.late_states += 1
        elif recorded is not None and not self._midway:
            error = difference(answer.table(), recorded)
            self._errors.append((now, error, bool(recorded[3].any())))
        while self._errors and self._errors[0][0] < now - NOTICE:
            self._result.monitor.add(*self._errors.popleft()[:2])

    def finish(self) -> None:
        for time, error, stiff in self._errors:
            if stiff:
                self._result.monitor.add(time, error)
        limiter = self._monitor.limiter
        self._result.armed_states, self._result.clamps = limiter.states, dict(limiter.clamps)

    def _is_driven(self, sample: Columns, recorded: Array | None) -> bool:
        """Whether the robot was surely driven, however late the bag heard of the mode."""
        return recorded is not None and bool(recorded[3].any())

    def _is_sure(self, error: float, stiff: bool) -> bool:
        """Whether a comparison from just before a stop counts."""
        return stiff

    def _came_late(self, command: JointCommand, recorded: Array) -> bool:
        """Whether this state was answered before a new command reached the monitor."""
        monitor = self._monitor
        if not monitor.mode.driven or not recorded[3].any():
            return False
        if self._given is None or difference(command.table(), self._given) < 1e-12:
            return False
        limiter = copy.copy(monitor.limiter)
        limiter.clamps = dict(limiter.clamps)
        answer = limiter.apply(monitor.inputs.positions, monitor.inputs.velocities)
        return difference(answer.table(), recorded) < 1e-12

    def _was_braced(self, recorded: Array) -> bool:
        """Whether the recorded monitor was riding out a gap, whose timing a bag does not keep."""
        admitted, kp = self._monitor.limiter.command.kp, recorded[3]
        between = (kp - admitted) * (self._brace_kp - kp) >= 0
        return bool(admitted.any() and between.all() and np.abs(kp - admitted).min() > TOLERANCE)

    def _note_fault(self, now: float) -> None:
        fault = self._monitor.fault
        name = fault and fault.name
        if name and name != self._fault:
            self._result.faults.append((now, str(fault)))
        self._fault = name


class _HoldingMonitor(_RecordedMonitor):
    """Joints that hold are stiff in their safe state too. Their target depends on the very state
    at which they were stopped, which a bag does not tell, so it is taken from the bag.
    """

    _mode: object = None
    _stopped = _moving = False

    def answer(self, now: float, recorded: Array | None) -> None:
        asked = self._moving or any(not passive for _, _, passive, _ in self._waiting)
        if recorded is not None and not asked:
            self._limiter.hold.drive(recorded[0], recorded[5])
            self._limiter.command = self._limiter.hold.command(holding=False)
        super().answer(now, recorded if self._monitor.mode.driven and asked else None)

    @property
    def _limiter(self) -> ServoLimiter:
        assert isinstance(self._monitor.limiter, ServoLimiter)
        return self._monitor.limiter

    def _is_driven(self, sample: Columns, recorded: Array | None) -> bool:
        mode, passive = sample.get("modes"), sample.get("phases", "") in ("", Phase.PASSIVE)
        self._stopped = not passive and (self._stopped or self._mode == Mode.ARMED != mode)
        self._mode = mode
        driven = not passive and not self._stopped
        self._moving = driven and self._given is not None and bool(self._given[3].any())
        return driven

    def _is_sure(self, error: float, stiff: bool) -> bool:
        return error <= TOLERANCE

    def _came_late(self, command: JointCommand, recorded: Array) -> bool:
        limiter = self._limiter
        if not self._monitor.mode.driven or difference(limiter.command.table(), recorded) > 1e-12:
            return False
        trial = copy.copy(limiter)
        trial.hold, trial.clamps = copy.copy(limiter.hold), dict(limiter.clamps)
        trial.admit(command, self._monitor.inputs.positions, 1.0)
        return difference(trial.command.table(), recorded) > 1e-12
