"""How a policy, a profile and the monitor are joined, for the nodes and for `eval` alike."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from sim2real.errors import Refusal
from sim2real.policy.contract import Contract
from sim2real.policy.flight_goals import FlightGoals
from sim2real.policy.goal import Goals, GoalShaper, PositionGoal
from sim2real.policy.phase import Phase
from sim2real.policy.runner import Policy
from sim2real.policy.step_rows import (
    CHUNK_ROWS,
    POLICY_ROW,
    STEP_ROWS,
    TASK_ROW,
    WRENCH_ROWS,
    image_rows,
    image_values,
    noise_rows,
    scan_rows,
)
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, JointCommand, RobotState
from sim2real.runtime.assembling_sequence import AssemblingSequence
from sim2real.runtime.flying_sequence import FlyingSequence
from sim2real.runtime.gantry_sequence import GantrySequence
from sim2real.runtime.holding_sequence import HoldingSequence
from sim2real.runtime.inference import DelayedInference
from sim2real.runtime.lying_sequence import LyingSequence
from sim2real.runtime.ordered import Inferring
from sim2real.runtime.sequence import Sequence
from sim2real.runtime.switching import grid_of
from sim2real.safety.braking import Brake
from sim2real.safety.envelope import Envelope
from sim2real.safety.hazards import Hazard
from sim2real.safety.limits import Allowance, Limits
from sim2real.safety.monitor import Mode, Monitor

NOTICE = 0.3  # s that a request to sit may take to arrive

_SEQUENCES: dict[str, type[Sequence]] = {
    "lying": LyingSequence,
    "gantry": GantrySequence,
    "holding": HoldingSequence,
    "flying": FlyingSequence,
}


def _sequence_of(profile: Profile) -> type[Sequence]:
    return AssemblingSequence if profile.compliance else _SEQUENCES[profile.lifecycle]


def limits_for(profile: Profile, contract: Contract, power: float = 1.0) -> Limits:
    """The profile's limits, tightened by the contract's and then scaled by `power`."""
    torque = contract.torque_limit
    if torque is not None:
        torque = torque[contract.positions_in(profile.joints).argsort()]
    return Limits.of(profile).tightened(torque=torque, goal=contract.goal.limit).at_power(power)


def shared_limits(profile: Profile, policies: Iterable[Policy], power: float = 1.0) -> Limits:
    """The tightest that leave each policy its own."""
    each = [limits_for(profile, policy.contract, power) for policy in policies]
    torque, goal = [own.torque for own in each], [own.goal for own in each]
    return replace(each[0], torque=np.max(torque, axis=0), goal=np.max(goal, axis=0))


def allowances(profile: Profile, policies: Iterable[Policy], power: float = 1.0) -> list[Allowance]:
    return [Allowance(p.period, limits_for(profile, p.contract, power).torque) for p in policies]


def sequence_for(
    profile: Profile,
    policy: Policy,
    limits: Limits,
    goal_timeout: float = 0.5,
    recovery: Policy | None = None,
    goals: Goals | None = None,
    others: Iterable[Policy] = (),
    inferring: Inferring = DelayedInference,
) -> Sequence:
    """`others` can be selected in the policy's place.

    `goals` stand in for the operator's, which are otherwise capped and ramped.
    """
    if goals is None and policy.contract.flies:
        envelope = Envelope(profile)
        goals = FlightGoals(policy.contract.goal, envelope.fence, envelope.inner)
    elif goals is None and policy.contract.goal.is_position:
        goals = PositionGoal(policy.contract.goal)
    elif goals is None:
        acceleration = profile.keys.limits.goal_acceleration
        goals = GoalShaper(limits.goal, acceleration, goal_timeout, policy.contract.goal)
    policies = policy, *others
    return _sequence_of(profile)(profile, policies, goals, recovery, limits, inferring)


def require_time_to_sit(profile: Profile) -> None:
    """Refuse a profile by which the monitor would let go of a robot that is still sitting down."""
    allowed = profile.sit_timeout
    needed = round(NOTICE + _sequence_of(profile).seconds_to_sit(profile), 2)
    if allowed < needed:
        raise Refusal(
            f"The profile of '{profile.name}' has a hazards.sit_timeout of {allowed:g} s, but "
            f"stopping and sitting down take {needed:g} s. Raise it, or lower standing.seconds."
        )


def require_brakable(policy: Policy, profile: Profile) -> None:
    """Refuse a policy that a smaller goal would not slow down."""
    if not profile.feet or policy.contract.goal.kind != "velocity":
        raise Refusal(
            f"depth slows a walking robot's cmd_vel, and {policy.source} follows none. "
            "Leave depth out."
        )


def brake_on(sequence: Sequence, profile: Profile) -> Brake:
    """One that every goal of the sequence passes from now on."""
    for policy in sequence.policies:
        require_brakable(policy, profile)
    assert isinstance(sequence.goals, GoalShaper)
    brake = Brake(profile)
    sequence.goals.restrain = brake.allowed
    return brake


def depth_hazards(brake: Brake | None, sequence: Sequence) -> dict[str, str]:
    """A robot that lies has its camera too near the floor, and goes nowhere."""
    return (
        {"depth_lost": brake.lost}
        if brake and brake.lost and sequence.phase is Phase.RUNNING
        else {}
    )


def follow_mode(sequence: Sequence, mode: Mode | None) -> None:
    """At each change of the monitor's mode."""
    if mode is Mode.RECOVERING:
        sequence.recover()
    else:
        sequence.set_armed(mode is Mode.ARMED)


def hand_in(
    monitor: Monitor,
    command: JointCommand,
    stamp: int,
    phase: str,
    now: float,
    hangs: bool = False,
    allowance: Allowance | None = None,
) -> None:
    """Give the monitor a command that was made in that phase. An excitation `hangs`."""
    monitor.inputs.walking = phase == Phase.RUNNING and not hangs
    if phase == Phase.RECOVERING and monitor.mode is Mode.ARMED:
        cause = "the recovery policy runs, though no recovery was granted"
        monitor.note(Hazard("malformed_command", cause), now)
    monitor.receive(command, stamp, now, phase == Phase.PASSIVE, allowance)


def step_rows(sequence: Sequence, joints: tuple[str, ...]) -> list[str]:
    """The names of `policy/step`."""
    rows = [*joints, *STEP_ROWS, TASK_ROW, *(noise_rows(joints) if sequence.explore else ())]
    rows += [row for camera in sequence.policy.contract.all_cameras for row in image_rows(camera)]
    rows += CHUNK_ROWS if sequence.player else ()
    rows += scan_rows(grid.size) if (grid := grid_of(sequence.policies)) else ()
    rows += WRENCH_ROWS if sequence.policy.contract.part else ()
    return rows + [POLICY_ROW] * (len(sequence.policies) > 1)


def step_columns(sequence: Sequence, state: RobotState) -> tuple[Array, Array]:
    """Its positions and velocities, after a step at this state."""
    policy = sequence.policy
    base: Any = state.orientation, state.angular_velocity, state.linear_velocity
    task = policy.tasks.index(policy.task) if policy.tasks else 0
    noise = sequence.noise if sequence.explore else ()
    seen = [v for camera in policy.contract.all_cameras for v in image_values(state.frame(camera))]
    if player := sequence.player:
        running = sequence.phase is Phase.RUNNING
        seen += [running and flag for flag in (player.asked, player.arrived, player.asks_soon)]
    scan = state.height_scan
    if scan is None:
        scan = np.full(grid.size if (grid := grid_of(sequence.policies)) else 0, np.nan)
    felt: Any = np.full(6, np.nan) if state.wrench is None else state.wrench
    felt = felt if policy.contract.part else ()
    active = [sequence.active] * (len(sequence.policies) > 1)
    position = np.concatenate(
        [state.joint_positions, *base, sequence.goals.goal, [task], noise, seen, scan, felt, active]
    )
    velocity = np.zeros(len(position))
    velocity[: len(state.joint_velocities)] = state.joint_velocities
    return position, velocity
