"""The plausible range of each physical value in a contract."""

from collections.abc import Iterator

import numpy as np

from sim2real.policy.contract import Contract
from sim2real.policy.terms import CLOCKS
from sim2real.robot import units
from sim2real.robot.plausible import TURN
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, Mask
from sim2real.robot.units import Quantity, Span, keys_of

MOST_TORQUE = 5  # times the strongest motor's: a policy may come from a stronger robot
NO_TORQUE_LIMIT = 1e6  # N·m: from here up, it is how a training tool says that there is none
_PAST_A_STOP = 0.3  # rad: a default pose may come from a robot with other stops
_FASTEST_GAIT = 10  # Hz
_FASTEST_WHEEL = 200  # rad/s


def require_plausible(contract: Contract, profile: Profile | None, source: str) -> None:
    """Refuse a value that is likely in another unit.

    Without a profile of the contract's joints, only what no robot could mean is refused.
    """
    if profile and set(profile.joints) == set(contract.joints):
        units.require_within(_for_its_robot(contract, profile), source)
    units.require_within(_for_any_robot(contract), source)


def _for_any_robot(contract: Contract) -> Iterator[Quantity]:
    action, joints = contract.action, contract.joints
    turns = Span.around_zero(2 * TURN, units.RADIANS)
    yield Quantity("default_pose", contract.default_pose, turns, joints)
    yield Quantity("start_pose", contract.start_pose, turns, joints)
    yield from _scales(contract, np.array(TURN))
    yield Quantity("action.reach", action.reach, Span(0, TURN, units.RADIANS), joints)
    # Training tools write that nothing is clipped as one wide bound for all, such as ±100.
    if action.target_range is not None and np.ptp(np.abs(action.target_range)):
        clipped = np.where(np.abs(action.target_range) < 1e3, action.target_range, 0)
        clipped[contract.by_velocity] = 0
        yield Quantity("action.target_range", clipped, turns, joints)
    for term in contract.observation:
        frequency = getattr(term, "frequency", None)
        if term.term in CLOCKS and isinstance(frequency, int | float):
            span = Span.around_zero(_FASTEST_GAIT, units.HERTZ)
            yield Quantity(f"the frequency of {term.term}", frequency, span)


def _for_its_robot(contract: Contract, profile: Profile) -> Iterator[Quantity]:
    build, action, joints = profile.build, contract.action, contract.joints
    order = contract.positions_in(profile.joints)
    slides = profile.slides[order]

    def ordered(span: Span) -> Span:
        low, high = (np.broadcast_to(end, len(joints))[order] for end in (span.low, span.high))
        return Span(low, high, span.unit, slides)

    # Any joint's range will do: a wrong order or sign is for `check` to find and to undo.
    ends = profile.unwound(np.maximum(-build.motors.lower, build.motors.upper))
    farthest = np.where(profile.slides, ends, ends.max()) + _PAST_A_STOP * profile.lever
    pose = ordered(Span.around_zero(farthest, units.RADIANS))
    yield Quantity("default_pose", contract.default_pose, pose, joints)
    yield Quantity("start_pose", contract.start_pose, pose, joints)
    most = build.longest_move[order]
    yield Quantity("action.reach", action.reach, Span(0, most, units.RADIANS, slides), joints)
    if action.relative:
        most = build.longest_step(contract.period)[order]
    yield from _scales(contract, most, slides)
    if not build.servos:  # They keep their own gains.
        kp = ordered(build.kp)
        limp = Span(np.where(contract.kp == 0, 0, kp.low), kp.high, kp.unit, slides)
        yield from keys_of(contract, "", joints, kp=limp, kd=ordered(build.kd))
    if (limit := contract.torque_limit) is not None:
        span = Span(0, MOST_TORQUE * build.motors.torque.max(), units.TORQUE, slides)
        yield Quantity("torque_limit", np.where(limit < NO_TORQUE_LIMIT, limit, 0), span, joints)
    yield from build.goal("goal.limit", contract.goal.limit)
    near = build.place(2)
    yield Quantity("goal.default", contract.goal.default, near)
    if region := contract.goal.region:
        bearing = Span.around_zero(360, units.DEGREES)
        yield from keys_of(
            region, "goal.region.", centre=near, radius=near, height=near, bearing_degrees=bearing
        )


def _scales(contract: Contract, most: Array, slides: Mask | bool = False) -> Iterator[Quantity]:
    """An action of 1, or the largest that the clip lets through, moves a target by `most`."""
    rolls, largest = contract.by_velocity, min(contract.action.clip or 1, 1)
    for own, span in (
        (~rolls, Span(-most / largest, most / largest, units.RADIANS, slides)),
        (rolls, Span.around_zero(_FASTEST_WHEEL / largest, units.TURNING)),
    ):
        yield Quantity("action.scale", own * contract.action.scale, span, contract.joints)
