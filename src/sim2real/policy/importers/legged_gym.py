"""A config class of legged_gym, unitree_rl_gym or a fork. Its Python is read, and never run."""

import ast
import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from sim2real.errors import Refusal
from sim2real.files import read_text
from sim2real.policy.importers import robots, scans
from sim2real.policy.importers.draft import Choice, Draft, Known
from sim2real.policy.importers.gym_terms import is_stock, usual_observations
from sim2real.policy.importers.lab_terms import goal_keys


def recognises(data: Mapping[str, Any]) -> bool:
    return all(isinstance(data.get(key), dict) for key in ("init_state", "control", "asset"))


def load(path: Path) -> dict[str, Any]:
    """The file's last environment, with what it inherits, as nested maps of its plain values."""
    if not (found := [each for each in _module(path, ())[1] if recognises(each)]):
        raise Refusal(
            f"{path} has no class with init_state, control and asset. Give a robot's config of "
            "legged_gym, in its own package so that its base classes are found."
        )
    return found[-1]


def configs_for(model: Path) -> Iterator[Path]:
    """Those that name the experiment of ROOT/logs/EXPERIMENT/exported/policies/MODEL."""
    for run in (folder for folder in model.parents if folder.parent.name == "logs"):
        for path in sorted(run.parent.parent.glob("*/envs/**/*config*.py")):
            if run.name in read_text(path, "config"):
                runners = (each.get("runner") or {} for each in _module(path, ())[1])
                if any(runner.get("experiment_name") == run.name for runner in runners):
                    yield path


def robot_name(data: Mapping[str, Any]) -> str:
    return robots.name_of(data["asset"].get("file") or data["asset"]["name"])


def read(data: Mapping[str, Any], known: Known) -> Draft:
    control, normalization = data["control"], data["normalization"]
    if control["control_type"] != "P":
        raise Refusal(f"Its control_type is '{control['control_type']}'. Only 'P' can be imported.")
    pose = data["init_state"]["default_joint_angles"]
    orders = {"as its default angles list them": list(pose)}
    if profile := known.profile:
        pose = {joint: pose[joint] for joint in pose if joint in profile.joints} or pose
        orders = {
            "limb by limb, in the order of the alphabet": robots.limb_by_limb(profile),
            "as the robot's description lists them": list(profile.joints),
        }
    hips = control.get("hip_scale_reduction") or control.get("hip_reduction") or 1
    scale = {joint: control["action_scale"] * (hips if "hip" in joint else 1) for joint in pose}
    ranges, scales = data["commands"]["ranges"], normalization["obs_scales"]
    draft = Draft(
        {
            "period": round(data["sim"]["dt"] * control["decimation"], 9),
            "default_pose": pose,
            "kp": _by_part(control["stiffness"], pose),
            "kd": _by_part(control["damping"], pose),
            "action": {"scale": scale, "clip": normalization["clip_actions"]},
        }
    )
    if not data["commands"].get("curriculum"):  # With one, the ranges are only where it began.
        draft.keys |= goal_keys(ranges)
    options = {
        label: {"joints": [j for j in order if j in pose]} for label, order in orders.items()
    }
    draft.choices.append(Choice("Isaac Gym orders the joints itself", options, bool(profile)))
    by_term = {
        "linear_velocity": scales["lin_vel"],
        "angular_velocity": scales["ang_vel"],
        "goal": [scales["lin_vel"], scales["lin_vel"], scales["ang_vel"]],
        "joint_offset": scales["dof_pos"],
        "joint_velocity": scales["dof_vel"],
    }
    clip = normalization["clip_observations"]
    terms = usual_observations(by_term, len(pose), known.width, clip)
    if data["terrain"].get("measure_heights"):  # Many forks measure them for the critic alone.
        grid, height = scans.of_legged_gym(data["terrain"]), scales["height_measurements"]
        # It clips the heights to ±1 m before it scales them.
        term = {"term": "height_scan", "offset": scans.OFFSET, "scale": height}
        scan = term | {"clip": min(abs(height), clip)}, len(grid["x"]) * len(grid["y"])
        seeing = usual_observations(by_term, len(pose), known.width, clip, scan)
        if "observation" not in known.keys:
            seeing = {name: keys | {"height_scan": grid} for name, keys in seeing.items()}
            terms = terms | seeing if is_stock(terms) else seeing | terms
        elif "height_scan" in str(known.keys["observation"]):
            draft.keys["height_scan"] = grid
    draft.choices.append(Choice("legged_gym keeps its terms in code", terms, is_stock(terms)))
    return draft


def _by_part(values: Mapping[str, float], joints: Mapping[str, Any]) -> dict[str, float]:
    """The last key that is part of a joint's name holds, and with none the gain is 0."""
    return {
        joint: [0.0, *(v for part, v in values.items() if part in joint)][-1] for joint in joints
    }


def _module(path: Path, importers: tuple[Path, ...]) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """All its names, and the classes that it defines itself."""
    try:
        body = ast.parse(read_text(path, "config")).body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise Refusal(f"{path} is not valid Python ({error}). Correct it.") from None
    names: dict[str, Any] = {}
    own = []
    for node in body:
        if isinstance(node, ast.ImportFrom) and node.module and "config" in node.module:
            file = node.module.replace(".", "/") + ".py"
            found = next((f / file for f in path.absolute().parents if (f / file).is_file()), None)
            if found and found not in importers and len(importers) < 8:
                names |= _module(found, (*importers, path.absolute()))[0]
        elif isinstance(node, ast.ClassDef):
            own.append(_values(node, names))
            names[node.name] = own[-1]
    return names, own


def _values(node: ast.ClassDef, names: Mapping[str, Any]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for base in reversed(node.bases):
        inherited: Any = names
        for part in ast.unparse(base).split("."):
            inherited = inherited.get(part, {}) if isinstance(inherited, dict) else {}
        values |= inherited if isinstance(inherited, dict) else {}
    for line in node.body:
        if isinstance(line, ast.ClassDef):
            values[line.name] = _values(line, names)
        elif isinstance(line, ast.Assign | ast.AnnAssign) and line.value:
            name = ast.unparse(line.targets[0] if isinstance(line, ast.Assign) else line.target)
            values.pop(name, None)  # What is computed is unknown, and not what was inherited.
            with contextlib.suppress(ValueError, TypeError):
                values[name] = ast.literal_eval(line.value)
    return values
