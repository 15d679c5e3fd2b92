"""What a bag says about the run that it records: the robot, the limits and the policy."""

import json
from dataclasses import asdict, replace
from pathlib import Path

from sim2real import resources
from sim2real.bags.bag import Bag
from sim2real.bags.writer import BagWriter, Provenance
from sim2real.errors import Refusal
from sim2real.files import MEGABYTE
from sim2real.policy.contract import METADATA_KEY, Contract
from sim2real.policy.runner import Policy, embedded_contract
from sim2real.robot.profile import Profile
from sim2real.safety.limits import Limits

LARGEST_STORED_POLICY = 32 * MEGABYTE
_ADJUSTABLE = ("torque", "speed", "goal")


def open_bag(
    folder: Path, profile: Profile, limits: Limits, policy: Policy | None = None
) -> BagWriter:
    """A new bag that holds all that is needed to replay it."""
    adjusted = {name: asdict(limits)[name].tolist() for name in _ADJUSTABLE}
    if profile.hand:
        adjusted["hand_speed"] = profile.hand.speed * limits.power
    elif profile.limiter == "position":
        adjusted["power"] = limits.power
    provenance = Provenance(
        policy.contract.to_json() if policy else "",
        policy.sha256 if policy else "",
        profile.yaml_text,
        profile.urdf_text,
        json.dumps(adjusted),
    )
    small = policy is not None and len(policy.model) <= LARGEST_STORED_POLICY
    return BagWriter(folder, provenance, policy.model if policy and small else b"")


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


def recorded_policy(bag: Bag) -> Policy | None:
    """The policy that ran: the bag's own copy, or a shipped one with the same checksum."""
    about = bag.provenance
    if about is None or not about.policy_sha256:
        return None
    if bag.policy:
        contract = recorded_contract(about, str(bag.path))
        policy = Policy(bag.policy, f"The policy in {bag.path}", contract)
        return policy if policy.sha256 == about.policy_sha256 else None
    shipped = map(Policy.load, sorted((resources.share() / "models").glob("*.onnx")))
    return next((policy for policy in shipped if policy.sha256 == about.policy_sha256), None)
