"""Which robot a policy is for, and fitting its joints to that robot's."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sim2real import resources
from sim2real.errors import Refusal
from sim2real.policy.contract import Contract
from sim2real.policy.terms import JOINT_TERMS
from sim2real.robot.profile import Profile

_LEGS, _SIDES = ("FR", "FL", "RR", "RL"), ("left", "right")
_G1_LEG = "hip_pitch hip_roll hip_yaw knee ankle_pitch ankle_roll"
_G1_ARM = "shoulder_pitch shoulder_roll shoulder_yaw elbow wrist_roll wrist_pitch wrist_yaw"
_SYNONYMS = {"wheel": "foot", "knee": "calf"}
# The orders of the motors in Unitree's SDK.
QUADRUPED_MOTORS = (
    *(f"{leg}_{part}_joint" for leg in _LEGS for part in ("hip", "thigh", "calf")),
    *(f"{leg}_foot_joint" for leg in _LEGS),  # the wheels, where there are some
)
G1_MOTORS = (
    *(f"{side}_{part}_joint" for side in _SIDES for part in _G1_LEG.split()),
    *(f"waist_{part}_joint" for part in ("yaw", "roll", "pitch")),
    *(f"{side}_{part}_joint" for side in _SIDES for part in _G1_ARM.split()),
)


def shipped_names() -> list[str]:
    return sorted(path.stem for path in (resources.share() / "config/robots").glob("*.yaml"))


def shipped(robot: object) -> Profile | None:
    """The profile of that name, if sim2real has one and its description is installed."""
    try:
        return Profile.load(str(robot)) if robot in shipped_names() else None
    except Refusal:
        return None


def name_of(text: str) -> str:
    """A robot's name, from that of its model's file: go2 for Unitree_Go2_description.usd."""
    words = _words(re.split(r"[/\\]", text)[-1].partition(".")[0])
    noise = ("unitree", "description", "instanceable", "minimal", "scene")
    return "_".join(word for word in words if word not in noise)


def name_by_joints(joints: set[str]) -> str | None:
    known = {"go2w": QUADRUPED_MOTORS, "g1": G1_MOTORS}
    for name, own in known.items():
        if set(own) == joints:
            return name
    profiles = filter(None, map(shipped, shipped_names()))
    return next((each.name for each in profiles if set(each.joints) == joints), None)


def level_by_level(profile: Profile) -> list[str]:
    """PhysX's order of the joints in Isaac Sim."""
    return [chain[-1] for chain in sorted(_chains(profile), key=lambda chain: (len(chain), chain))]


def limb_by_limb(profile: Profile) -> list[str]:
    """Depth first, with siblings in the order of the alphabet, as Isaac Gym and Newton have it."""
    return [chain[-1] for chain in sorted(_chains(profile))]


def leg_joints(profile: Profile) -> list[str]:
    carrying = {joint.name for foot in profile.feet for joint in profile.description.chain(foot)}
    return [name for name in profile.joints if name in carrying]


def other_names(joints: Sequence[str], profile: Profile) -> dict[str, str]:
    """The profile's name for each joint that it calls otherwise, if all are beyond doubt.

    Makers' files of one robot differ: FR_foot_joint in the URDF is FR_wheel_joint in the MJCF.
    """

    def meaning(name: str) -> frozenset[str]:
        return frozenset(_SYNONYMS.get(word, word) for word in _words(name)) - {"joint"}

    free, found = [name for name in profile.joints if name not in joints], {}
    for name in (name for name in joints if name not in profile.joints):
        if len(alike := [other for other in free if meaning(other) == meaning(name)]) != 1:
            return {}
        found[name] = alike[0]
    return found if len(set(found.values())) == len(found) else {}


def renamed(contract: Contract, names: Mapping[str, str]) -> Contract:
    data = contract.to_data()
    for section in (data, data["action"], *_terms(data)):
        for key in section.keys() & {"joints", "velocity_joints"}:
            section[key] = [names.get(name, name) for name in section[key]]
    return Contract.parse(data, "The renamed contract")


def left_alone(contract: Contract, profile: Profile) -> list[str]:
    """The profile's joints that the contract lacks, if they can hold a pose: legs cannot."""
    others = [name for name in profile.joints if name not in contract.joints]
    fits = set(contract.joints) <= set(profile.joints)
    moving = {*leg_joints(profile), *np.compress(profile.wheels, profile.joints)}
    return others if fits and moving.isdisjoint(others) else []


def holding(
    contract: Contract, profile: Profile, held: Mapping[str, tuple[float, float, float]]
) -> Contract:
    """With the joints that it leaves alone: as `held` says, or else as the robot stands."""
    data, keys, motors = contract.to_data(), profile.keys, profile.allowed
    action, own = data["action"], list(contract.joints)
    action.setdefault("joints", own)
    for term in _terms(data):
        if term["term"] in JOINT_TERMS:
            term.setdefault("joints", own)
    for name in left_alone(contract, profile):
        i = profile.joints.index(name)
        pose, kp, kd = held.get(name) or (
            keys.poses.stand[i],
            keys.standing.kp[i],
            keys.standing.kd[i],
        )
        values = {"joints": name, "default_pose": pose, "kp": kp, "kd": kd}
        for section, added in (
            (data, values | {"torque_limit": motors.torque[i]}),
            (action, {"scale": 0, "target_range": [pose, pose]}),
            (action, {"reach": profile.build.longest_move[i]}),
        ):
            for key in added.keys() & section.keys():
                section[key].append(added[key])
    return Contract.parse(data, "The contract with the joints that hold")


def _terms(data: Mapping[str, Any]) -> list[dict[str, Any]]:
    inputs = data, *data.get("inputs", {}).values()
    return [term for each in inputs for term in each.get("observation", ())]


def _chains(profile: Profile) -> list[list[str]]:
    description = profile.description
    return [[joint.name for joint in description.chain(b.name)] for b in description.bodies[1:]]


def _words(name: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", name.lower())
