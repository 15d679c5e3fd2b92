"""The whole import: a model and what is known about it in, a verified policy out."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx

from sim2real.errors import Refusal, require
from sim2real.files import read_bytes
from sim2real.policy.contract import METADATA_KEY, Contract
from sim2real.policy.importers import models, robots
from sim2real.policy.importers.choosing import Incomplete, settle
from sim2real.policy.importers.draft import Draft
from sim2real.policy.importers.gather import gather
from sim2real.policy.observation import Observer
from sim2real.policy.plausible import require_plausible
from sim2real.policy.runner import MAX_BYTES, Policy
from sim2real.robot.profile import Profile

Rank = Callable[[Policy, Profile, Sequence[Contract]], Sequence[float]]
"""Scores the policy's network in simulation under each contract."""


@dataclass(frozen=True)
class Imported:
    policy: Policy  # `policy.model` is the file to write
    profile: Profile | None  # None for a robot that is not shipped and was not given
    sources: list[str]
    assumptions: list[str]
    difference: float | None  # the largest between its actions and the original's, if that runs


def import_policy(
    path: Path,
    files: Sequence[Path],
    *,
    trust: Callable[[], None],
    rank: Rank | None = None,
    robot: str | None = None,
    period: float | None = None,
    ask: Callable[[str], Any] | None = None,
) -> Imported:
    """`files` are contracts, whole or partial, or a training tool's own configs.

    `robot` is a profile's name or path. `trust` is called before any TorchScript is loaded, and may
    refuse. `ask` gives a missing key; without it, `Incomplete` is raised.
    """
    content = read_bytes(path, "model", MAX_BYTES)
    model = _open(path, content, trust)
    try:
        profile, unknown = Profile.load(robot) if robot else None, None
    except Refusal as refusal:
        profile, unknown = None, refusal  # The configs may bear that name out.
    flags = {"robot": profile and profile.name, "period": period}
    try:
        draft = gather(
            model, files, Draft({k: v for k, v in flags.items() if v is not None}), profile
        )
    except Refusal as refusal:
        raise unknown or refusal from None
    if not draft.sources:
        raise unknown or Refusal(
            f"Nothing says how to run {path}: it has no metadata, and no training tool's config "
            "lies beside it. Give --contract that config, or a contract; see docs/importing.md."
        )
    work = _Import(model, profile, rank)
    try:
        draft = work.settled(draft)
    except Incomplete as incomplete:
        if unknown or ask is None:
            raise unknown or incomplete from None
        answers = {key: ask(key) for key in incomplete.draft.missing}
        draft = work.settled(draft.over(Draft(answers)))
    notes = list(draft.assumptions)
    contract = work.contract(draft, notes)
    if unknown and robot != contract.robot:
        raise unknown
    origin = {"imported_from": path.name, "sha256": hashlib.sha256(content).hexdigest()}
    contract = contract.model_copy(update={"provenance": origin | contract.provenance})
    converted, policy = work.policy(contract)
    if converted.sampled:
        notes.append("The network samples at random, so the import takes the mean of each draw.")
    difference = models.verify(converted, policy)
    return Imported(policy, work.profile(contract), draft.sources, notes, difference)


def _open(path: Path, content: bytes, trust: Callable[[], None]) -> models.Model:
    if not models.is_torchscript(content, str(path)):
        return models.OnnxModel(path, content)
    require("torch", "train", "Importing TorchScript")
    trust()
    from sim2real.policy.importers.torchscript import ScriptModel

    return ScriptModel(path, content)


class _Import:
    def __init__(self, model: models.Model, profile: Profile | None, rank: Rank | None):
        self._model, self._given, self._rank = model, profile, rank
        self._shipped: dict[str, Profile | None] = {}

    def profile(self, contract: Contract) -> Profile | None:
        if not self._given and contract.robot not in self._shipped:
            self._shipped[contract.robot] = robots.shipped(contract.robot)
        return self._given or self._shipped[contract.robot]

    def settled(self, draft: Draft) -> Draft:
        try:
            draft = settle(draft, self._candidate, self._judge)
        except Incomplete as incomplete:
            raise Incomplete(self._named(incomplete.draft, []), incomplete.tried) from None
        self.contract(draft, [])
        return draft

    def contract(self, draft: Draft, notes: list[str]) -> Contract:
        """For all the joints of its robot. What that takes is added to `notes`."""
        whole, source = self._named(draft, notes), " with ".join(draft.sources)
        if whole.missing and all(key in Contract.model_fields for key in whole.keys):
            raise Incomplete(whole)
        contract = Contract.parse(whole.keys, source)
        if profile := self.profile(contract):
            if names := robots.other_names(contract.joints, profile):
                contract = robots.renamed(contract, names)
                pairs = ", ".join(f"{theirs} is {ours}" for theirs, ours in names.items())
                notes.append(f"On '{profile.name}', {pairs}.")
            if others := robots.left_alone(contract, profile):
                contract = robots.holding(contract, profile, draft.held)
                how = "as its config says" if draft.held else "the profile's standing pose"
                notes.append(f"The joints that it leaves alone hold {how}: {', '.join(others)}.")
        if self._given:
            contract.require_fit(self._given, str(self._model.path))
        require_plausible(contract, profile, source)
        return contract

    def policy(self, contract: Contract) -> tuple[models.Converted, Policy]:
        converted = self._model.convert(Observer(contract))
        contract = contract.model_copy(update={"state": converted.state})
        metadata = self._model.metadata | {METADATA_KEY: contract.to_json()}
        onnx.helper.set_model_props(converted.model, metadata)
        return converted, Policy(converted.model.SerializeToString(), str(self._model.path))

    @staticmethod
    def _named(draft: Draft, notes: list[str]) -> Draft:
        """With the robot whose joints it lists, if it names none."""
        joints = None if "robot" in draft.keys else draft.keys.get("joints")
        if isinstance(joints, list) and (name := robots.name_by_joints(set(map(str, joints)))):
            notes.append(f"Its joints are named as those of '{name}'. --robot names another.")
            return draft.over(Draft({"robot": name}))
        return draft

    def _candidate(self, draft: Draft) -> Contract:
        contract, width = self.contract(draft, []), self._model.width
        if width and not contract.inputs and (observer := Observer(contract)).size != width:
            raise observer.wrong_size(str(self._model.path), width)
        return contract

    def _judge(self, contracts: Sequence[Contract]) -> Sequence[float]:
        if not (self._rank and (profile := self.profile(contracts[0]))):
            raise Refusal(f"there is no profile of '{contracts[0].robot}'. Give one with --robot.")
        policy = self.policy(contracts[0])[1]
        state = {"state": policy.contract.state}
        return self._rank(policy, profile, [each.model_copy(update=state) for each in contracts])
