"""Collecting a contract's keys from what the user typed and what the training tool left."""

import contextlib
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from sim2real import schema
from sim2real.errors import Refusal
from sim2real.files import read_text
from sim2real.policy.contract import METADATA_KEY
from sim2real.policy.importers import (
    holosoma,
    isaac_lab,
    legged_gym,
    mjlab,
    rl_sar,
    robots,
    unitree_rl_gym,
    unitree_rl_lab,
)
from sim2real.policy.importers.draft import Draft, Known
from sim2real.policy.importers.models import Model
from sim2real.policy.motion import read_frames
from sim2real.policy.runner import embedded_contract
from sim2real.robot.profile import Profile

Files = dict[Path, dict[str, Any]]
# deploy.yaml holds resolved values, where env.yaml holds patterns and no joint order.
_READERS = (unitree_rl_lab, isaac_lab, rl_sar, unitree_rl_gym, legged_gym)
_ABOVE = 4  # folders above a model, in which its tool may keep a config
_NEIGHBOURS = 50  # YAML files beside a model that are looked into


def gather(model: Model, files: Sequence[Path], flags: Draft, profile: Profile | None) -> Draft:
    """Flags win over typed contracts, and those over the training tool's metadata and files.

    A contract that is complete stands alone: nothing is then looked for beside the model.
    """
    loaded = {path: _load(path) for path in files}
    theirs = {path: data for path, data in loaded.items() if _reader(data)}
    draft, metadata = flags, model.metadata
    for path in reversed(loaded):
        if path not in theirs:
            draft = draft.over(Draft(_with_frames(loaded[path], path), [str(path)]))
    if not theirs and not draft.missing:
        return draft
    if not theirs and METADATA_KEY in metadata:
        keys = embedded_contract(metadata, str(model.path)).to_data()
        return draft.over(Draft(keys, [f"the contract in {model.path}"]))

    if holosoma.recognises(metadata):
        with _reading(source := f"holosoma's metadata in {model.path}"):
            found = holosoma.read(metadata, Known(draft.keys, profile, model.width))
        return draft.over(Draft(sources=[source])).over(found)
    theirs = theirs or _beside(model.path.absolute())
    if mjlab.recognises(metadata):
        sources = [f"mjlab's metadata in {model.path}", *map(str, theirs)]
        with _reading(" with ".join(sources)):
            found = mjlab.read(metadata, Known(draft.keys, profile, model.width), theirs.values())
        return draft.over(Draft(sources=sources)).over(found)
    return draft.over(_read(theirs, draft, profile, model.width)) if theirs else draft


def _read(files: Files, given: Draft, profile: Profile | None, width: int | None) -> Draft:
    files = {
        path: files[path] for path in sorted(files, key=lambda p: _READERS.index(_reader(files[p])))
    }
    reader, data = _reader(next(iter(files.values()))), next(iter(files.values()))
    if reader is rl_sar and len(files) == 1:
        above = (folder / "base.yaml" for folder in next(iter(files)).absolute().parents[:_ABOVE])
        files |= dict(list(_recognised(above).items())[:1])
    with _reading(" with ".join(map(str, files))):
        name = None
        for other in files.values():
            if rl_sar.is_base(other) != rl_sar.is_base(data):
                data = rl_sar.joined(*sorted((data, other), key=rl_sar.is_base))
            elif reader is unitree_rl_lab and isaac_lab.recognises(other):
                data = data | {"joint_sdk_names": isaac_lab.motor_names(other)}
            elif reader is unitree_rl_gym:
                data = other | data
            name = name or _reader(other).robot_name(other)
        profile = profile or robots.shipped(given.keys.get("robot", name))
        found = reader.read(data, Known(given.keys, profile, width))
        if "frames" in (given.keys.get("motion") or ()):
            found.keys.get("motion", {}).pop("file", None)
        config = min(files, key=lambda path: rl_sar.is_base(files[path]))
        found.keys = _with_frames(found.keys, config)
    if name and given.keys.get("robot", name) != name and name not in str(given.keys["robot"]):
        found.assumptions.append(
            f"It suits '{given.keys['robot']}', though it was made for '{name}'."
        )
    return Draft({"robot": name} if name else {}, list(map(str, files))).over(found)


def _with_frames(keys: dict[str, Any], path: Path) -> dict[str, Any]:
    """A policy is one file, so a motion's frames go into it. Their file is named from `path`'s."""
    if not (isinstance(motion := keys.get("motion"), dict) and "file" in motion):
        return keys
    frames = read_frames(path.parent / os.path.expanduser(str(motion["file"])))
    return keys | {"motion": {k: v for k, v in motion.items() if k != "file"} | {"frames": frames}}


def _beside(model: Path) -> Files:
    here = model.parent
    # Isaac Lab, mjlab and Unitree's forks of them write RUN/exported/policy.onnx and RUN/params/.
    for folder in (here, here / "params", *([here.parent / "params"] * (here.name == "exported"))):
        if found := _recognised(
            folder / name for name in ("deploy.yaml", "env.yaml", "config.yaml")
        ):
            return found
    folders = (above / own for above in model.parents[:_ABOVE] for own in unitree_rl_gym.FOLDERS)
    configs = _recognised(path for folder in folders for path in sorted(folder.glob("*.yaml")))
    near = {path: unitree_rl_gym.nearness(data, model) for path, data in configs.items()}
    found = {path: configs[path] for path in near if 0 < near[path] == max(near.values())}
    for candidates in (list(legged_gym.configs_for(model)), sorted(here.glob("*.y*ml"))):
        found = found or _recognised(candidates[:_NEIGHBOURS])
    # unitree_rl_gym has one of a name for MuJoCo, and one for the robot.
    if len({path.name for path, data in found.items() if not rl_sar.is_base(data)}) > 1:
        raise Refusal(
            f"Several configs could be that of {model}: {', '.join(map(str, found))}. "
            "Name its own with --contract."
        )
    return found


def _recognised(paths: Any) -> Files:
    """Those that are a training tool's. Anything else may lie beside a model."""
    found = {}
    for path in filter(Path.is_file, paths):
        try:
            data = _load(path)
        except Refusal:
            if path.name in ("deploy.yaml", "env.yaml"):
                raise
            continue
        if _reader(data):
            found[path] = data
    return found


def _reader(data: Mapping[str, Any]) -> Any:
    return next((reader for reader in _READERS if reader.recognises(data)), None)


def _load(path: Path) -> dict[str, Any]:
    if path.suffix == ".py":
        return legged_gym.load(path)
    # Python's tags name code to call. Without them, what they mark is a plain list, map or text.
    text = re.sub(r"!!python/[\w./:<>%]+", "", read_text(path, "contract"))
    data = schema.parse_yaml(text, str(path))
    return data if _reader(data) else schema.parse_typed(text, str(path))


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
