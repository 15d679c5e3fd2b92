"""Random single mistakes to measure the check by. It shares no list with the check's search."""

import copy
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from sim2real.evaluate.check.changes import Change
from sim2real.policy.contract import Contract
from sim2real.robot.profile import Profile

KINDS = ("leg order", "joint-type order", "history", "scale", "sign", "term order", "action scale")
MILD_KINDS = ("hip scale", "joint-type scale", "action scale", "scale")
_PER_JOINT = ("default_pose", "kp", "kd", "torque_limit")


@dataclass(frozen=True)
class Mistake:
    cause: str  # as the check should name it
    contract: Contract


def plant(
    kind: str, contract: Contract, profile: Profile, random: np.random.Generator, worst: float = 20
) -> Mistake | None:
    """The contract with a mistake of one of the kinds, or None if this draw changes nothing."""
    data = copy.deepcopy(contract.to_data())
    terms, cause = data["observation"], kind
    # From 2 to `worst` times too large or too small, and almost never a round number.
    factor = math.exp(random.choice([-1, 1]) * random.uniform(math.log(2), math.log(worst)))
    if kind in ("leg order", "joint-type order"):
        _reorder_joints(data, kind, profile, random)
    elif kind == "history" and contract.history.length > 1:
        key, values = (
            ("order", {"newest_first", "oldest_first"}),
            ("layout", {"frames", "terms"}),
        )[random.integers(2)]
        (data["history"][key],) = values - {data["history"][key]}
        cause = f"history {key}"
    elif kind == "scale":
        term = terms[random.integers(len(terms))]
        term["scale"], cause = (
            np.multiply(term["scale"], factor).tolist(),
            f"scale of {term['term']}",
        )
    elif kind == "sign":
        signed = [t for t in terms if t["term"] in ("projected_gravity", "angular_velocity")]
        term = signed[random.integers(len(signed))]
        term["scale"], cause = np.negative(term["scale"]).tolist(), f"sign of {term['term']}"
    elif kind == "term order":
        i, j = random.choice(len(terms), 2, replace=False)
        terms[i], terms[j] = terms[j], terms[i]
    elif kind == "action scale":
        data["action"]["scale"] = np.multiply(data["action"]["scale"], factor).tolist()
    elif kind in ("hip scale", "joint-type scale"):
        legs = [[joint.name for joint in profile.description.chain(foot)] for foot in profile.feet]
        level, factor = (0, 2.0) if kind == "hip scale" else (random.integers(len(legs[0])), factor)
        factors = np.where(np.isin(data["joints"], [leg[level] for leg in legs]), factor, 1)
        data["action"]["scale"], cause = (
            (factors * data["action"]["scale"]).tolist(),
            "action scale",
        )
    if data == contract.to_data():
        return None
    return Mistake(cause, Contract.parse(data, "The spoilt contract"))


def is_undone(mistake: Mistake, change: Change, original: Contract) -> bool:
    """Whether the change names the cause and restores the contract, a scale to a factor of 2."""
    restored = change.apply(mistake.contract).to_data()
    tolerance = 2.0 if "scale" in mistake.cause else 1.0
    return change.cause == mistake.cause and _alike(restored, original.to_data(), tolerance)


def _reorder_joints(
    data: dict[str, Any], kind: str, profile: Profile, random: np.random.Generator
) -> None:
    legs = np.array([[j.name for j in profile.description.chain(foot)] for foot in profile.feet])
    before = data["joints"]
    if kind == "joint-type order" and random.random() < 0.5:  # by leg for by type, or the reverse
        by_leg = any(set(before[:2]) <= set(leg) for leg in legs)
        shape = legs.shape if by_leg else legs.T.shape
        data["joints"] = np.reshape(before, shape).T.ravel().tolist()
    else:
        shuffled = random.permutation(legs, axis=0 if kind == "leg order" else 1)
        renamed = dict(zip(legs.ravel().tolist(), shuffled.ravel().tolist(), strict=True))
        data["joints"] = [renamed[name] for name in before]
    if random.random() < 0.5:  # as if the values were given by name, and not as lists
        order = [before.index(name) for name in data["joints"]]
        for section, key in (*((data, key) for key in _PER_JOINT), (data["action"], "scale")):
            if key in section:
                section[key] = [section[key][i] for i in order]


def _alike(a: Any, b: Any, factor: float) -> bool:
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(_alike(a[key], b[key], factor) for key in a)
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(_alike, a, b, [factor] * len(a)))
    if isinstance(a, float) and isinstance(b, float) and b:
        return 1 / factor - 1e-5 <= a / b <= factor + 1e-5
    return bool(a == b)
