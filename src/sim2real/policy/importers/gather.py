"""Collecting a contract's keys from what the user typed and what the training tool left."""

import contextlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from sim2real import schema
from sim2real.errors import Refusal
from sim2real.files import read_text
from sim2real.policy.contract import METADATA_KEY
from sim2real.policy.importers import isaac_lab, mjlab, unitree_rl_lab
from sim2real.policy.importers.draft import Draft
from sim2real.policy.runner import embedded_contract
from sim2real.resources import DEFAULT_ROBOT
from sim2real.robot.profile import Profile

Files = dict[Path, dict[str, Any]]


def gather(
    model: Path,
    metadata: Mapping[str, str],
    files: Sequence[Path],
    flags: Draft,
    profile: Profile | None,
) -> Draft:
    """Flags win over typed contracts, and those over the training tool's files and metadata.

    A contract that is complete stands alone: nothing is then looked for beside the model.
    """
    loaded = {path: _load(path) for path in files}
    theirs = {path: data for path, data in loaded.items() if _is_training_file(data)}
    draft = flags
    for path in reversed(loaded):
        if path not in theirs:
            draft = draft.over(Draft(loaded[path], [str(path)]))
    if not theirs and not draft.missing:
        return draft
    if not theirs and METADATA_KEY in metadata:
        keys = embedded_contract(metadata, str(model)).to_data()
        return draft.over(Draft(keys, [f"the contract in {model}"]))

    if "robot" not in draft.keys:
        note = f"The robot is '{DEFAULT_ROBOT}'. Name another with --robot."
        draft = draft.over(Draft({"robot": DEFAULT_ROBOT}, assumptions=[note]))
    if mjlab.recognises(metadata):
        source = f"mjlab's metadata in {model}"
        with _reading(source):
            draft = draft.over(Draft(sources=[source])).over(mjlab.read(metadata, draft.keys))
        if not theirs:
            return draft
    return _read_training_files(
        theirs or _beside(model), draft, lambda: profile or Profile.load(str(draft.keys["robot"]))
    )


def _read_training_files(files: Files, draft: Draft, profile: Callable[[], Profile]) -> Draft:
    environments = {path: data for path, data in files.items() if isaac_lab.recognises(data)}
    motors = None
    for path, data in environments.items():
        with _reading(str(path)):
            motors = isaac_lab.motor_names(data)
    # deploy.yaml holds resolved values, where env.yaml holds patterns and no joint order.
    for path in [path for path in files if path not in environments] or environments:
        with _reading(str(path)):
            if path in environments:
                found = isaac_lab.read(files[path], draft.keys, profile())
            else:
                found = unitree_rl_lab.read(files[path], draft.keys, motors)
        draft = draft.over(Draft(sources=[str(path)])).over(found)
    return draft


def _beside(model: Path) -> Files:
    """Both tools write RUN/exported/policy.onnx and RUN/params/."""
    here = model.absolute().parent
    for folder in (here, here / "params", *([here.parent / "params"] * (here.name == "exported"))):
        paths = (folder / "deploy.yaml", folder / "env.yaml")
        loaded = {path: _load(path) for path in paths if path.is_file()}
        if found := {path: data for path, data in loaded.items() if _is_training_file(data)}:
            return found
    return {}


def _is_training_file(data: Mapping[str, Any]) -> bool:
    return unitree_rl_lab.recognises(data) or isaac_lab.recognises(data)


def _load(path: Path) -> dict[str, Any]:
    # Python's tags name code to call. Without them, what they mark is a plain list, map or text.
    text = re.sub(r"!!python/[\w./:]+", "", read_text(path, "contract"))
    data = schema.parse_yaml(text, str(path))
    return data if _is_training_file(data) else schema.parse_typed(text, str(path))


@contextlib.contextmanager
def _reading(source: str) -> Iterator[None]:
    """Other tools' files have no schema, so one of an unknown shape shows as a failed look-up."""
    try:
        yield
    except Refusal as refusal:
        raise Refusal(f"{source}: {refusal}") from None
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, re.error) as error:
        problem = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise Refusal(
            f"{source} is not laid out as expected: {problem}. Use the file as training wrote it, "
            "or write a complete contract; docs/policies.md has each key."
        ) from error
