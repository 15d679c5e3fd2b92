"""The whole import: a model and what is known about it in, a verified policy out."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx

from sim2real import resources
from sim2real.errors import Refusal, require
from sim2real.files import read_bytes
from sim2real.policy.contract import METADATA_KEY, Contract
from sim2real.policy.importers import models
from sim2real.policy.importers.draft import Draft
from sim2real.policy.importers.gather import gather
from sim2real.policy.observation import Observer
from sim2real.policy.plausible import require_plausible
from sim2real.policy.runner import MAX_BYTES, Policy
from sim2real.robot.profile import Profile


@dataclass(frozen=True)
class Imported:
    policy: Policy  # `policy.model` is the file to write
    sources: list[str]
    assumptions: list[str]
    difference: float  # the largest between its actions and the original's


def import_policy(
    model: Path,
    files: Sequence[Path],
    *,
    trust: Callable[[], None],
    profile: Profile | None = None,
    period: float | None = None,
    ask: Callable[[str], Any] | None = None,
) -> Imported:
    """`files` are contracts, whole or partial, or a training tool's own YAML.

    `trust` is called before any TorchScript is loaded, and may refuse. `ask` gives a missing key.
    """
    content, source = read_bytes(model, "model", MAX_BYTES), str(model)
    converted = None if models.is_torchscript(content, source) else models.read_onnx(model, content)
    metadata = {e.key: e.value for e in converted.model.metadata_props} if converted else {}
    flags = {"robot": profile and profile.name, "period": period}
    given = Draft({key: value for key, value in flags.items() if value is not None})
    draft = gather(model, metadata, files, given, profile)
    contract = _complete(draft, source, ask)
    origin = {"imported_from": model.name, "sha256": hashlib.sha256(content).hexdigest()}
    contract = contract.model_copy(update={"provenance": origin | contract.provenance})
    if profile:
        contract.require_fit(profile, source)
    require_plausible(contract, profile or _shipped(contract.robot), " with ".join(draft.sources))
    observer = Observer(contract)

    if converted is None:
        if contract.camera:
            raise Refusal(
                f"{source} is TorchScript, and a policy with a camera is read only from ONNX. "
                "Export it with torch.onnx.export, with input_names=['observation', 'image']."
            )
        require("torch", "train", "Importing TorchScript")
        trust()
        from sim2real.policy.importers.torchscript import read_torchscript

        converted = read_torchscript(content, observer, source)
    onnx.helper.set_model_props(converted.model, metadata | {METADATA_KEY: contract.to_json()})
    policy = Policy(converted.model.SerializeToString(), source)
    difference = models.verify(converted, policy.model, observer.size, source, contract.camera)
    return Imported(policy, draft.sources, draft.assumptions, difference)


def _shipped(robot: str) -> Profile | None:
    """The profile of that name, if sim2real has one and its description is installed."""
    names = [path.stem for path in (resources.share() / "config/robots").glob("*.yaml")]
    try:
        return Profile.load(robot) if robot in names else None
    except Refusal:
        return None


def _complete(draft: Draft, model: str, ask: Callable[[str], Any] | None) -> Contract:
    if not draft.sources:
        raise Refusal(
            f"Nothing says how to run {model}. Give --contract a contract (docs/policies.md has "
            "each key), unitree_rl_lab's deploy.yaml or Isaac Lab's env.yaml."
        )
    source = " with ".join(draft.sources)
    misspelt = any(key not in Contract.model_fields for key in draft.keys)
    if draft.missing and not misspelt:
        if ask is None:
            fix = "Give it with --period, such as 0.02 for 50 Hz."
            if draft.missing != ["period"]:
                fix = "Add just that in a file for --contract; docs/policies.md has each key."
            keys = ", ".join(f"'{key}'" for key in draft.missing)
            raise Refusal(f"{source} does not give {keys}. {fix}")
        draft = draft.over(Draft({key: ask(key) for key in draft.missing}))
    return Contract.parse(draft.keys, source)
