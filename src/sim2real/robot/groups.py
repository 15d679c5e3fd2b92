"""Joint groups: the actuator, limiter and safe state that each joint has."""

from collections.abc import Iterable
from dataclasses import dataclass

from sim2real.errors import suggest
from sim2real.robot.description import Description
from sim2real.robot.profile_schema import Actuator, GroupKeys, Limiting, ProfileKeys, Resting
from sim2real.schema import spread

_LIMITERS: dict[Resting, Limiting] = {
    "damp": "torque",
    "brake": "torque",
    "hold": "position",
    "grip": "position",
}
"""Only a limiter of targets leaves a target that is safe to keep."""


@dataclass(frozen=True)
class JointGroup:
    name: str
    joints: tuple[str, ...]  # in the profile's order
    actuator: Actuator
    limiter: Limiting
    safe_state: Resting


def joint_groups(keys: ProfileKeys) -> tuple[JointGroup, ...]:
    """Those that the profile names, or else those that its other keys imply."""
    actuator: Actuator = "servo" if keys.actuators.servo else "pd"
    named = keys.groups or _implied(keys)
    owners: dict[str, str] = {}
    for name, group in named.items():
        for entry in group.joints:
            if owners.setdefault(entry, name) != name:
                raise ValueError(f"groups: '{entry}' is in {owners[entry]} and {name}. Keep one.")
    try:
        members = list(zip(keys.joints, spread(owners, keys.joints), strict=True))
    except ValueError as error:
        raise ValueError(f"groups: {error}" + ("" if str(error)[-1] in ".?" else ".")) from None
    return tuple(
        JointGroup(
            name,
            tuple(joint for joint, owner in members if owner == name),
            group.actuator or actuator,
            group.limiter or _LIMITERS[group.safe_state],
            group.safe_state,
        )
        for name, group in named.items()
    )


def joints_that(safe_state: Resting, groups: Iterable[JointGroup]) -> list[str]:
    return [joint for group in groups if group.safe_state == safe_state for joint in group.joints]


def _implied(keys: ProfileKeys) -> dict[str, GroupKeys]:
    if keys.safe_state.mode != "hold":
        return {"legs": GroupKeys(joints=("*",), safe_state="damp")}
    groups = {"arm": GroupKeys(joints=("*",), safe_state="hold")}
    if keys.hand and keys.hand.gripper:
        groups["gripper"] = GroupKeys(joints=(keys.hand.gripper,), safe_state="grip")
    return groups


def require_served(keys: ProfileKeys, description: Description) -> None:
    """Raise a ValueError for groups that the safety monitor has no parts for."""
    gripper = keys.hand and keys.hand.gripper
    if gripper and gripper not in keys.joints:
        fix = suggest(gripper, keys.joints)
        raise ValueError(f"hand.gripper: there is no joint '{gripper}'. {fix}")
    groups = joint_groups(keys)
    for group in groups if keys.groups else ():  # `ProfileKeys` has checked what implies them.
        if problem := _problem(group, keys):
            raise ValueError(f"groups.{group.name}: {problem}.")
    holding, gripping = joints_that("hold", groups), joints_that("grip", groups)
    if len({group.limiter for group in groups}) > 1:
        raise ValueError(
            "groups: the safety monitor cannot damp some joints while others hold or grip. "
            "Let every group damp or brake, or none."
        )
    if gripping and not holding:
        raise ValueError("groups: a gripper needs an arm. Let at least one group hold.")
    if gripper and gripper not in gripping:
        raise ValueError(f"hand.gripper is '{gripper}', whose group does not grip. Change either.")
    # A joint that grips may stall for ever, is not slowed with the hand, and is let go at rest.
    moving = [body for body in description.bodies if body.joint and not body.joint.leader]
    carried = [(body.name, description.chain(body.name)[:-1]) for body in moving]
    if keys.hand:
        carried.append((keys.hand.link, description.chain(keys.hand.link)))
    for link, chain in carried:
        for name in (joint.name for joint in chain if joint.name in gripping):
            raise ValueError(
                f"{'groups' if keys.groups else 'hand.gripper'}: '{name}' carries the arm's link "
                f"'{link}', so it is no gripper. Let it hold, and name the jaw's joint alone."
            )


def _problem(group: JointGroup, keys: ProfileKeys) -> str | None:
    mode, limiter, needed = keys.safe_state.mode, group.limiter, _LIMITERS[group.safe_state]
    damps = needed == "torque"
    if not group.joints:
        return "other groups take all of its joints. Remove it"
    if (group.actuator == "servo") != bool(keys.actuators.servo):
        return (
            "actuators.servo makes every joint a servo, and none is one without it. Change either"
        )
    if limiter != needed:
        return f"joints that {group.safe_state} need the limiter '{needed}', not '{limiter}'"
    if "mode" in keys.safe_state.model_fields_set and damps != (mode == "damp"):
        return f"it is to {group.safe_state}, but safe_state.mode is {mode}. Remove that key"
    if group.safe_state == "brake" and group.actuator == "servo":
        return "a wheel takes a velocity, and a position servo does not. Remove actuators.servo"
    if damps and keys.hand:
        return "joints that damp keep no hand in its workspace. Set its safe_state to hold"
    if not damps and keys.base != "fixed":
        return f"joints can {group.safe_state} only on 'base: fixed'. Set its safe_state to damp"
    return None
