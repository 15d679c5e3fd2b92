"""Any controller's recorded walk, as the steps that a policy with a given contract would take."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import numpy.typing as npt
from scipy.ndimage import uniform_filter1d

from sim2real.adapt.identification.trace import trace_of
from sim2real.bags.log import Log
from sim2real.bags.segment import Columns, Segment, join, take
from sim2real.errors import Refusal
from sim2real.evaluate.policy_replay import UNDER_POLICY
from sim2real.policy.contract import Contract
from sim2real.policy.observation import Observer
from sim2real.policy.step_rows import POLICY_ROW, TASK_ROW, noise_rows
from sim2real.robot import rotations
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, RobotState

Rows = npt.NDArray[np.intp]

LEAST_SECONDS = 5.0
SHORTEST = 1.0  # s of walking in one piece
UPRIGHT = 0.85  # cosine of the tilt
STANDING = 0.55  # share of the standing height
STILL = 0.1  # m/s or rad/s; an estimated velocity below this stands for a goal of zero
_STATE = {  # the column for each field of a RobotState
    "positions": "joint_positions",
    "velocities": "joint_velocities",
    "orientation": "orientation",
    "gyro": "angular_velocity",
    "velocity": "linear_velocity",
}


@dataclass(frozen=True)
class Transitions:
    """n steps, in stretches without a break. Joints are in the contract's order."""

    contract: Contract
    states: RobotState  # as sensed and estimated
    goals: Array  # (n, 3)
    told: npt.NDArray[np.bool_]  # (n,) false where the goal is only what the robot then did
    applied: Array  # (n, joints) the filtered action that asks for the controller's torque
    noise: Array  # (n, joints) the exploration on top of it, in the same units
    ages: Rows  # (n,) steps since the stretch began

    @staticmethod
    def of(logs: Sequence[Log], contract: Contract) -> "Transitions":
        if contract.height_scan:
            raise Refusal(
                "Learning from logs takes no height scan. Fine-tune this policy in a twin instead."
            )
        parts = [part for log in logs for part in _stretches(log, contract)]
        seconds = sum(len(part["ages"]) for part in parts) * contract.period
        if seconds < LEAST_SECONDS:
            raise Refusal(
                f"The robot is upright on its feet, with its IMU and joint commands recorded, for "
                f"only {seconds:.1f} s of {', '.join(log.source for log in logs)}. "
                "Record a minute or more of walking."
            )
        own, order = join(parts), contract.positions_in(logs[0].profile.joints)
        for name in ("positions", "velocities", "targets", "noise"):
            own[name] = own[name][:, order]
        scale = np.where(contract.action.scale == 0, np.inf, contract.action.scale)
        return Transitions(
            contract,
            RobotState(
                **{field: own[name] for name, field in _STATE.items()}, image=None, images={}
            ),
            own["goals"],
            own["told"],
            ((own["targets"] - contract.default_pose) / scale)[:, contract.driven],
            (own["noise"] / scale)[:, contract.driven],
            own["ages"],
        )

    def __len__(self) -> int:
        return len(self.ages)

    @property
    def rows(self) -> Rows:
        """The steps that have a whole history behind them."""
        return np.flatnonzero(self.ages >= self.contract.history.length)

    @property
    def stretches(self) -> list[Rows]:
        return np.split(np.arange(len(self)), np.flatnonzero(self.ages == 0)[1:])

    @property
    def velocities(self) -> Array:
        """(n, 3) vx, vy and yaw rate, as estimated."""
        states = self.states
        assert states.linear_velocity is not None
        return np.column_stack([states.linear_velocity[:, :2], states.angular_velocity[:, 2]])

    def actions(self, rows: Rows) -> Array:
        """What the network should answer at these steps."""
        rule = self.contract.action
        actions = (self.applied[rows] - (1 - rule.filter) * self.applied[rows - 1]) / rule.filter
        return np.clip(actions, -(rule.clip or np.inf), rule.clip or np.inf)

    def observe(self, rows: Rows, clock: np.ndarray) -> npt.NDArray[np.float32]:
        """The network's input at some of `self.rows`. `clock` is the gait's at each, in steps."""
        observer, states = Observer(self.contract, len(rows)), self.states
        for back in reversed(range(self.contract.history.length)):
            then = rows - back
            observer.steps, observer.last_action = clock - back - 1, self.applied[then - 1]
            state = RobotState(*(getattr(states, name)[then] for name in _STATE.values()))
            observations = observer.observe(state, self.goals[then])
        return observations


def equivalent_targets(command: Array, positions: Array, velocities: Array, gains: Array) -> Array:
    """The targets at which (kp, kd) `gains` ask for the same torque as a command does.

    `command` is (3, ..., joints): the torque that it asks for at rest at zero, its kp and its kd.
    """
    (pull, their_kp, their_kd), (kp, kd) = command, gains
    torque = pull - their_kp * positions - their_kd * velocities
    return positions + (torque + kd * velocities) / np.where(kp > 0, kp, np.inf)


def _stretches(log: Log, contract: Contract) -> Iterator[Columns]:
    profile = log.profile
    gains = np.array([contract.kp, contract.kd])[:, contract.positions_in(profile.joints).argsort()]
    shortest = max(SHORTEST / contract.period, 2 * contract.history.length)
    log.require_gains()
    for segment in log.segments:
        if segment.seconds < SHORTEST or segment.gyro is None or segment.accelerometer is None:
            continue
        own = _policy_steps(segment, profile, contract) or _resampled(log, segment, contract)
        times, window = own.pop("times"), contract.period - log.period / 2
        positions, velocities = (
            _means(segment.times, values, times, window)
            for values in (segment.positions, _joint_velocities(segment))
        )
        command = own.pop("commands").swapaxes(0, 1)
        own["targets"] = equivalent_targets(command, positions, velocities, gains)
        steady = _on_its_feet(profile, own)
        usable = own.pop("driven") & steady
        for start, end in np.flatnonzero(np.diff(usable, prepend=False, append=False)).reshape(
            -1, 2
        ):
            # What led up to a fall is no example to follow.
            end -= round(SHORTEST / contract.period) if end < len(usable) and not steady[end] else 0
            if end - start >= shortest:
                yield take(own, slice(start, end)) | {"ages": np.arange(end - start)}


def _policy_steps(segment: Segment, profile: Profile, contract: Contract) -> Columns | None:
    """Exactly what our policy node saw and asked for, if it ran at this contract's rate."""
    if (steps := segment.steps) is None or len(steps.rows) < 2:
        return None
    times, command = segment.times[steps.rows], steps.commands
    if abs(np.median(np.diff(times)) / contract.period - 1) > 0.1:
        return None
    zeros = np.zeros(len(times))
    turns = np.nan_to_num(steps.extras.get(POLICY_ROW, zeros))
    # A stretch ends where another policy takes over, and some may have had another rate.
    even = np.abs(np.diff(times, append=times[-1] + contract.period) / contract.period - 1) <= 0.1
    alone = (even & (np.diff(turns, prepend=turns[0]) == 0)) | (turns == turns[0]).all()
    noise = np.nan_to_num([steps.extras.get(row, zeros) for row in noise_rows(profile.joints)]).T
    pull = command.effort + command.kp * (command.position - noise) + command.kd * command.velocity
    tasks = np.nan_to_num(steps.extras.get(TASK_ROW, zeros))
    values, counts = np.unique(tasks, return_counts=True)
    return {
        "times": times,
        **{name: getattr(steps.states, key) for name, key in _STATE.items()},
        "goals": steps.goals,
        "told": zeros == 0,
        "commands": np.stack([pull, command.kp, command.kd], axis=1),
        "noise": noise,
        "driven": np.isin(steps.phases, UNDER_POLICY) & (tasks == values[counts.argmax()]) & alone,
    }


def _resampled(log: Log, segment: Segment, contract: Contract) -> Columns:
    trace, period = trace_of(replace(log, segments=(segment,))), contract.period
    assert trace.gyro is not None and trace.orientations is not None
    assert trace.base_velocities is not None
    # A controller at the same rate is best met at the moments when it answered.
    changes = np.abs(np.diff(trace.commands[:, 0], axis=0)).sum(axis=1)
    beat = changes @ np.exp(2j * np.pi * trace.command_times[1:] / period)
    first = np.angle(beat) / (2 * np.pi) % 1 * period
    rows = np.rint(np.arange(first, trace.times[-1] - period, period) / trace.period).astype(
        np.intp
    )
    times = trace.times[rows] + segment.times[0]
    sensed = (
        trace.positions,
        trace.velocities,
        trace.orientations,
        trace.gyro,
        trace.base_velocities,
    )
    if segment.goals is None:
        moved = np.column_stack([trace.base_velocities[rows, :2], trace.gyro[rows, 2]])
        goals = uniform_filter1d(moved, round(1 / period), axis=0)
        goals *= np.linalg.norm(goals, axis=1, keepdims=True) > STILL
    else:
        goals = segment.goals[np.searchsorted(segment.times, times).clip(max=len(segment) - 1)]
    return {
        "times": times,
        **{name: values[rows] for name, values in zip(_STATE, sensed, strict=True)},
        "goals": goals,
        "told": np.full(len(rows), segment.goals is not None),
        "commands": trace.commands_over(trace.times[rows], period)[:, :3],
        "noise": np.zeros_like(trace.positions[rows]),
        "driven": trace.settled[rows],
    }


def _joint_velocities(segment: Segment) -> Array:
    if segment.velocities is None:
        return np.gradient(segment.positions, segment.times, axis=0)
    return segment.velocities


def _means(times: Array, values: Array, starts: Array, seconds: float) -> Array:
    """Of the samples from each start on, for so long."""
    first = np.searchsorted(times, starts - 1e-6).clip(max=len(times) - 1)
    last = np.maximum(np.searchsorted(times, starts + seconds), first + 1)
    sums = np.cumsum(np.vstack([np.zeros_like(values[:1]), values]), axis=0)
    return (sums[last] - sums[first]) / (last - first)[:, None]


def _on_its_feet(profile: Profile, own: Columns) -> npt.NDArray[np.bool_]:
    down = rotations.projected_gravity(own["orientation"])
    feet = np.array([profile.legs.motion(pose).positions for pose in own["positions"]])
    heights = np.einsum("nfi,ni->nf", feet, down).max(axis=1)
    standing = profile.base_height(profile.keys.poses.stand)
    return (-down[:, 2] > UPRIGHT) & (heights > STANDING * standing)
