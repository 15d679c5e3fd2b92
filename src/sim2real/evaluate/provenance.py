"""What a bag says about the run that it records: the robot, the limits and the policies."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple

from sim2real import resources
from sim2real.bags.bag import Bag
from sim2real.bags.writer import BagWriter, Provenance
from sim2real.errors import Refusal
from sim2real.files import MEGABYTE
from sim2real.policy.contract import METADATA_KEY, Contract
from sim2real.policy.runner import Policy, embedded_contract
from sim2real.robot.profile import Profile
from sim2real.runtime.switching import names_of
from sim2real.safety.limits import Limits

LARGEST_STORED_POLICY = 32 * MEGABYTE
_ADJUSTABLE = ("torque", "speed", "goal")


class Loaded(NamedTuple):
    """A policy of the run. One that is alone has no name."""

    name: str
    sha256: str
    contract: str  # JSON


def open_bag(folder: Path, profile: Profile, limits: Limits, *policies: Policy) -> BagWriter:
    """A new bag that holds all that is needed to replay it."""
    adjusted = {name: asdict(limits)[name].tolist() for name in _ADJUSTABLE}
    if profile.hand:
        adjusted["hand_speed"] = profile.hand.speed * limits.power
    elif profile.limiter == "position" or len(policies) > 1:
        adjusted["power"] = limits.power
    loaded = [
        Loaded(name, policy.sha256, policy.contract.to_json())
        for name, policy in zip(names_of(policies), policies, strict=True)
    ]
    provenance = Provenance(
        loaded[0].contract if loaded else "",
        loaded[0].sha256 if loaded else "",
        profile.yaml_text,
        profile.urdf_text,
        json.dumps(adjusted),
        json.dumps([each._asdict() for each in loaded]) if len(loaded) > 1 else "",
    )
    models = (each.model if len(each.model) <= LARGEST_STORED_POLICY else b"" for each in policies)
    return BagWriter(folder, provenance, *models)


def recorded_limits(provenance: Provenance | None, profile: Profile) -> Limits:
    """The limits in force during the recording, or the profile's if it does not say."""
    limits = Limits.of(profile)
    if provenance is None or not provenance.limits:
        return limits
    try:
        adjusted = dict(json.loads(provenance.limits))
        power = float(adjusted.pop("power", 1))
        if hand := profile.hand:
            power = float(adjusted.pop("hand_speed", hand.speed)) / hand.speed
        if not power > 0:
            raise ValueError(power)
        return replace(limits.tightened(**adjusted), power=min(power, 1))
    except (ValueError, TypeError):
        raise Refusal("The limits stored in the bag are damaged. Record it again.") from None


def recorded_contract(provenance: Provenance | None, source: str) -> Contract | None:
    if provenance is None or not provenance.contract:
        return None
    return embedded_contract({METADATA_KEY: provenance.contract}, source)


def loaded_in(provenance: Provenance | None) -> list[Loaded]:
    """In the order of the indices that the steps give."""
    if provenance is None or not provenance.policy_sha256:
        return []
    if not provenance.policies:
        return [Loaded("", provenance.policy_sha256, provenance.contract)]
    try:
        entries = json.loads(provenance.policies)
        return [Loaded(*(str(entry[key]) for key in Loaded._fields)) for entry in entries]
    except (ValueError, TypeError, KeyError, RecursionError):
        raise Refusal("The list of policies in the bag is damaged. Record it again.") from None


def index_in(provenance: Provenance | None, sha256: str) -> int | None:
    """That of a policy among those of the run, if it was one of them."""
    return next((i for i, each in enumerate(loaded_in(provenance)) if each.sha256 == sha256), None)


def recorded_policy(bag: Bag, index: int = 0, given: Sequence[Policy] = ()) -> Policy | None:
    """A policy of the run: a given one with its checksum, the bag's own copy, or a shipped one."""
    if index >= len(loaded := loaded_in(bag.provenance)):
        return None
    name, sha256, text = loaded[index]

    def candidates() -> Iterator[Policy]:
        yield from given
        if model := bag.model(index):
            contract = embedded_contract({METADATA_KEY: text}, str(bag.path)) if text else None
            yield Policy(model, f"{name or 'The policy'} in {bag.path}", contract)
        yield from map(Policy.load, sorted((resources.share() / "models").glob("*.onnx")))

    return next((policy for policy in candidates() if policy.sha256 == sha256), None)
