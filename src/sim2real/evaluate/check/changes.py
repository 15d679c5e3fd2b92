"""Each single change to a contract that undoes a usual mistake."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sim2real.errors import Refusal
from sim2real.policy.contract import Contract
from sim2real.policy.observation import Observer
from sim2real.robot.profile import Profile

USUAL_SCALES = (1.0, 0.25, 0.05, 2.0, 0.5, 0.2, 0.1)
USUAL_GOAL_SCALE = [2.0, 2.0, 0.25]  # legged_gym's
USUAL_PERIODS = (0.02, 0.01, 0.005, 0.04)
USUAL_NORMALIZATIONS = (  # means and deviations: 0 to 1, ±1, centred, ImageNet's, 0 to 255
    (0.0, 1.0),
    (0.5, 0.5),
    (0.5, 1.0),
    (0.5, 0.25),
    ([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
    (0.0, 0.00392157),
)
FACTORS = (2, 0.5, 4, 0.25, 10, 0.1)
_USUAL_SPREADS = {  # σ while a legged robot trains. Gravity's z is its mean, and so becomes 0.
    "linear_velocity": (0.6, 0.35, 0.25),
    "angular_velocity": 1.0,
    "projected_gravity": (0.08, 0.08, np.inf),
    "goal": (0.6, 0.35, 1.0),
    "joint_offset": 0.15,
    "joint_velocity": 4.0,
    "last_action": 0.5,
}
_TWINS = {"joint_position": "joint_offset", "joint_offset": "joint_position"}
_VECTORS = ("angular_velocity", "linear_velocity", "projected_gravity", "goal")

Keys = dict[str, Any]


@dataclass(frozen=True)
class Change:
    cause: str  # what was wrong, such as "leg order" or "scale of joint_velocity"
    advice: str
    keys: Keys  # the contract's top-level keys that it replaces

    def apply(self, contract: Contract) -> Contract:
        return Contract.parse(contract.to_data() | self.keys, "The changed contract")


def usual_changes(
    contract: Contract,
    profile: Profile,
    periods: Sequence[float] = USUAL_PERIODS,
    may_be_relative: bool = False,
) -> list[Change]:
    """Those that give a valid contract for the robot, each once, with usual values first."""
    data = contract.to_data()
    changes = itertools.chain(
        _leg_orders(data, profile) if profile.feet else _chain_orders(data, profile),
        _images(data),
        _histories(data),
        _terms(data, Observer(contract).term_sizes),
        _term_orders(data),
        _motion(data, profile, periods, may_be_relative),
        _scales_by_type(data, profile),
    )
    return _valid(changes, contract, profile)


def mild_changes(contract: Contract, profile: Profile) -> list[Change]:
    """Those that undo a mistake with which a policy may still score well."""
    data = contract.to_data()
    scale = np.array(data["action"]["scale"])
    changes = [
        Change(
            "action scale", f"{verb} action.scale", {"action": data["action"] | {"scale": other}}
        )
        for verb, other in (("halve", _plain(scale / 2)), ("double", _plain(scale * 2)))
    ]
    return _valid([*changes, *_scales_by_type(data, profile)], contract, profile)


def standardized(contract: Contract) -> Contract:
    """With each term divided by its usual spread: roughly what a normalizer would have done."""
    terms = []
    for term, size in zip(contract.observation, Observer(contract).term_sizes, strict=True):
        spread = np.array(_USUAL_SPREADS.get(term.term, 1.0))
        scale = np.sign(term.scale) / (spread if spread.size in (1, size) else spread.mean())
        terms.append(term.model_copy(update={"scale": _plain(scale), "clip": None}))
    return contract.model_copy(update={"observation": tuple(terms)})


def _valid(candidates: Iterable[Change], contract: Contract, profile: Profile) -> list[Change]:
    data, changes, seen = contract.to_data(), [], {contract.to_json()}
    for change in candidates:
        try:
            changed = change.apply(contract)
            changed.require_fit(profile, "")
        except Refusal:
            continue
        if (text := changed.to_json()) not in seen:
            seen.add(text)
            keys = {key: value for key, value in change.keys.items() if value != data.get(key)}
            changes.append(Change(change.cause, change.advice, keys))
    return changes


def _legs(profile: Profile) -> list[list[str]]:
    return [[joint.name for joint in profile.description.chain(foot)] for foot in profile.feet]


def _relisted(cause: str, data: Keys, joints: list[str]) -> Iterator[Change]:
    """Per-joint values were either tied to names, or typed as lists in the network's order."""
    advice = f"list the joints as {', '.join(joints)}"
    moved = _reordered(data, [data["joints"].index(name) for name in joints])
    renamed = dict(zip(data["joints"], joints, strict=True))

    def rewired(section: Keys) -> Keys:
        own = section.get("joints")
        return section | {"joints": [renamed.get(j, j) for j in own]} if own else section

    wiring = {"joints": joints, "observation": list(map(rewired, data["observation"]))}
    yield Change(cause, advice, moved | wiring | {"action": rewired(moved["action"])})
    advice += ", and keep the lists of values"
    yield Change(cause, advice, wiring | {"action": rewired(data["action"])})


def _leg_orders(data: Keys, profile: Profile) -> Iterator[Change]:
    now, wheels = data["joints"], data["action"].get("velocity_joints", ())
    legs = [[name for name in leg if name not in wheels] for leg in _legs(profile)]
    if not all(legs):
        return
    legs.sort(key=lambda leg: min(map(now.index, leg)))
    places = [i for i, name in enumerate(now) if any(name in leg for leg in legs)]
    if len({len(leg) for leg in legs}) > 1 or len(places) != len(legs) * len(legs[0]):
        return  # Legs that differ or share joints have no usual orders.
    table, depth = np.array(legs), len(legs[0])
    types = sorted(range(depth), key=lambda level: now.index(legs[0][level]))
    grouped = "C" if now[places[1 % len(places)]] in legs[0] else "F"
    orders = [
        *((rows, types, grouped) for rows in _arrangements(len(legs))),
        *((range(len(legs)), columns, grouped) for columns in _arrangements(depth)),
        *itertools.product(_arrangements(len(legs)), [range(depth)], "CF"),
    ]
    for rows, columns, grouping in orders:
        names = table[np.ix_(list(rows), list(columns))].ravel(grouping).tolist()  # type: ignore[arg-type]
        joints = list(now)
        for place, name in zip(places, names, strict=True):
            joints[place] = name
        same_types = (list(columns), grouping) == (types, grouped)
        yield from _relisted("leg order" if same_types else "joint-type order", data, joints)
        back = _reordered(data, [joints.index(name) for name in now])
        for key in ("default_pose", "action"):
            what = "action.scale" if key == "action" else key
            advice = f"put the values of {what} in the order of the joints"
            yield Change(f"order of {what}", advice, {key: back[key]})


def _chain_orders(data: Keys, profile: Profile) -> Iterator[Change]:
    now, own = data["joints"], list(profile.joints)
    swaps = ([now[i] for i in order] for order in _arrangements(len(now)))
    for joints in (own, own[::-1], sorted(own), *swaps):
        yield from _relisted("joint order", data, joints)


def _images(data: Keys) -> Iterator[Change]:
    if not (camera := data.get("camera")):
        return
    edits: list[tuple[str, Keys]] = [("crop", {"crop": "centre"})]
    if camera["channels"] != "mono":
        edits.append(("channel order", {"channels": camera["channels"][::-1]}))
    edits += [("image normalization", {"mean": m, "std": s}) for m, s in USUAL_NORMALIZATIONS]
    for cause, keys in edits:
        advice = "set " + " and ".join(f"camera.{k} to {_show(v)}" for k, v in keys.items())
        yield Change(cause, advice, {"camera": camera | keys})


def _arrangements(count: int) -> list[Sequence[int]]:
    """All orders of a few things. For more of them, each swap of two."""
    if count <= 4:
        return list(itertools.permutations(range(count)))
    pairs = itertools.combinations(range(count), 2)
    return [range(count), *(_swapped(list(range(count)), i, j) for i, j in pairs)]


def _swapped(items: list[Any], i: int, j: int) -> list[Any]:
    return [items[{i: j, j: i}.get(k, k)] for k in range(len(items))]


def _reordered(data: Keys, order: list[int]) -> Keys:
    def pick(section: Keys, *keys: str) -> Keys:
        return {key: [section[key][i] for i in order] for key in keys if key in section}

    action = data["action"] | pick(data["action"], "scale", "target_range", "reach")
    return pick(data, "default_pose", "kp", "kd", "torque_limit") | {"action": action}


def _histories(data: Keys) -> Iterator[Change]:
    history = data["history"]
    if history["length"] == 1:
        return
    order = {"order": "oldest_first" if history["order"] == "newest_first" else "newest_first"}
    layout = {"layout": "terms" if history["layout"] == "frames" else "frames"}
    for keys in (order, layout, order | layout):
        advice = "set " + " and ".join(f"history.{key} to {value}" for key, value in keys.items())
        yield Change(f"history {' and '.join(keys)}", advice, {"history": history | keys})


def _terms(data: Keys, sizes: list[int]) -> Iterator[Change]:
    terms = data["observation"]
    for i, (term, size) in enumerate(zip(terms, sizes, strict=True)):
        name, scale = term["term"], np.array(term["scale"])
        edits: list[tuple[str, str, Any]] = [("sign", "scale", -scale)]
        if name in _VECTORS:
            edits += [("sign", "scale", scale * (1 - 2 * axis)) for axis in np.eye(size)]
        if name == "goal" and size == len(USUAL_GOAL_SCALE):
            edits.append(("scale", "scale", USUAL_GOAL_SCALE))
        edits += [("scale", "scale", other) for other in _other_scales(scale)]
        if name in _TWINS:
            edits.append(("kind", "term", _TWINS[name]))
        if np.min(term.get("clip", np.inf)) < 10:
            edits.append(("clip", "clip", None))
        if isinstance(frequency := term.get("frequency"), int | float):
            edits += [("frequency", "frequency", frequency * factor) for factor in (2, 0.5)]
            edits += [("frequency", "frequency", 1 / frequency)] if frequency else []
        for fault, key, value in edits:
            value = value if value is None or key == "term" else _plain(value)
            changed = [*terms[:i], term | {key: value}, *terms[i + 1 :]]
            advice = f"set the {key} of {name} to {_show(value)}, from {_show(term[key])}"
            yield Change(f"{fault} of {name}", advice, {"observation": changed})


def _other_scales(scale: np.ndarray) -> Iterator[np.ndarray]:
    """Usual values, then multiples that are not close to one of those. Proportions are kept."""
    size = float(np.abs(scale).max())
    shape = scale / size if size else np.ones(())
    tried = [size]
    for other in (*USUAL_SCALES, *(size * factor for factor in FACTORS)):
        if all(abs(other - before) > 0.15 * other for before in tried):
            tried.append(other)
            yield shape * other


def _term_orders(data: Keys) -> Iterator[Change]:
    terms = data["observation"]
    orders = [_swapped(terms, i, j) for i, j in itertools.combinations(range(len(terms)), 2)]
    for i, j in itertools.permutations(range(len(terms)), 2):
        orders.append(terms[:i] + terms[i + 1 :])
        orders[-1].insert(j, terms[i])
    for order in orders:
        advice = f"order the observation as {', '.join(term['term'] for term in order)}"
        yield Change("term order", advice, {"observation": order})


def _motion(
    data: Keys, profile: Profile, periods: Sequence[float], may_be_relative: bool
) -> Iterator[Change]:
    action = data["action"]
    scale = np.array(action["scale"])
    edits = [("action scale", "scale", _plain(other)) for other in _other_scales(scale)]
    edits.append(("action sign", "scale", _plain(-scale)))
    edits += [("action filter", "filter", share) for share in (1.0, 0.8, 0.5)]
    if action.get("clip", np.inf) < 10:
        edits.append(("action clip", "clip", None))
    if may_be_relative:
        relative = not action.get("relative")
        advice = f"set action.relative to {str(relative).lower()}"
        yield Change("kind of action", advice, {"action": action | {"relative": relative}})
    for cause, key, value in edits:
        advice = f"set action.{key} to {_show(value)}, from {_show(action[key])}"
        yield Change(cause, advice, {"action": action | {key: value}})

    stand = profile.keys.poses.stand[[profile.joints.index(name) for name in data["joints"]]]
    values = [("default_pose", stand), ("default_pose", -np.array(data["default_pose"]))]
    gains = () if profile.has_servos else ("kp", "kd")  # A servo has its own.
    values += [(key, np.array(data[key]) * factor) for key in gains for factor in FACTORS]
    values += [("period", np.array(p)) for p in periods]
    for key, other in values:
        advice = f"set {key} to {_show(_plain(other))}, from {_show(data[key])}"
        yield Change(key, advice, {key: _plain(other)})
    if gains:
        yield Change("kp and kd", "swap kp and kd", {"kp": data["kd"], "kd": data["kp"]})
    if "torque_limit" in data:
        yield Change("torque_limit", "remove torque_limit", {"torque_limit": None})


def _scales_by_type(data: Keys, profile: Profile) -> Iterator[Change]:
    """One type of joint halved or doubled, as legged_gym's forks do to the hips in their code."""
    action, scale = data["action"], np.array(data["action"]["scale"])
    for names, (factor, verb) in itertools.product(
        zip(*_legs(profile), strict=False), ((0.5, "halve"), (2, "double"))
    ):
        other = _plain(np.where(np.isin(data["joints"], names), factor * scale, scale))
        advice = f"{verb} action.scale for {', '.join(names)}"
        yield Change("action scale", advice, {"action": action | {"scale": other}})


def _plain(values: Any) -> Any:
    """One number if all are alike, or else a list, without the noise of arithmetic."""
    numbers = [float(f"{value:.6g}") + 0.0 for value in np.ravel(values)]
    return numbers[0] if len(set(numbers)) == 1 else numbers


def _show(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or "null"
    plain = _plain(value)
    return f"[{', '.join(f'{v:g}' for v in plain)}]" if isinstance(plain, list) else f"{plain:g}"
