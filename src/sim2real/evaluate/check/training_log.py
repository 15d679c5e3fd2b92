"""The steps that a training simulator logged: what its policy saw and did, and the state then."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sim2real.bags.array_source import load_arrays
from sim2real.errors import Refusal, suggest
from sim2real.policy.contract import Contract
from sim2real.policy.observation import Observer
from sim2real.robot.state import Array

MOST_STEPS = 2000
FEWEST_STEPS = 20  # beyond the history's length
_ADVICE = (
    "Save obs and actions, with a row for each step, with numpy.savez; see docs/evaluation.md."
)
_NAMES = {  # ours, and then legged_gym's and Isaac Lab's
    "obs": ("obs", "observation", "observations", "obs_buf"),
    "actions": ("actions", "action"),
    "joint_pos": ("joint_pos", "dof_pos"),
    "joint_vel": ("joint_vel", "dof_vel"),
    "joint_targets": ("joint_targets", "joint_pos_target"),
    "base_quat": ("base_quat", "base_quat_xyzw", "base_quat_wxyz", "root_quat_w"),
    "base_ang_vel": ("base_ang_vel", "root_ang_vel_b"),
    "base_lin_vel": ("base_lin_vel", "root_lin_vel_b"),
    "command": ("command", "commands"),
    "dones": ("dones", "done"),
}


@dataclass(frozen=True)
class TrainingLog:
    """One episode of one robot, with joints in the contract's order. What it lacks is NaN."""

    obs: Array  # (steps, size), with any further inputs after the main one
    actions: Array  # (steps, actions), the answers to those
    joint_pos: Array  # (steps, joints)
    joint_vel: Array
    joint_targets: Array
    base_quat: Array  # (steps, 4) x, y, z, w
    base_ang_vel: Array  # (steps, 3), base frame
    base_lin_vel: Array
    command: Array  # (steps, 3)
    names_joints: bool


def read_training_log(path: Path, contract: Contract) -> TrainingLog:
    wanted = {*(name for names in _NAMES.values() for name in names), *contract.inputs}
    stored = load_arrays(path, {*wanted, "joint_names"}, _ADVICE)
    keys = {ours: name for ours, names in _NAMES.items() for name in names[::-1] if name in stored}
    for name in ("obs", "actions"):
        if name not in keys:
            raise Refusal(f"{path} has no array '{name}', only: {', '.join(stored)}. {_ADVICE}")
    keys |= {name: name for name in contract.inputs if name in stored and name not in keys}
    steps = len(np.atleast_1d(stored[keys["obs"]]))
    robots = stored[keys["actions"]].shape[1:-1][:1]  # The first robot of a batch is taken.
    arrays = {}
    for ours, name in keys.items():
        array = stored[name]
        if array.dtype.kind not in "fiub" or array.shape[: 1 + len(robots)] != (steps, *robots):
            raise Refusal(
                f"'{name}' in {path} is {array.dtype} of shape {array.shape}, and obs has {steps} "
                f"rows. {_ADVICE}"
            )
        arrays[ours] = (array[:MOST_STEPS, 0] if robots else array[:MOST_STEPS]).astype(float)
        arrays[ours] = arrays[ours].reshape(min(steps, MOST_STEPS), -1 if array.size else 0)
    ended = np.flatnonzero(arrays.get("dones", ()))
    arrays = {name: array[: ended[0] if len(ended) else None] for name, array in arrays.items()}
    steps, joints = len(arrays["obs"]), len(contract.joints)
    if steps < (needed := FEWEST_STEPS + contract.history.length):
        raise Refusal(f"The first episode in {path} has {steps} steps. Log {needed} or more.")
    if arrays["obs"].shape[1] < Observer(contract).size:
        parts = (arrays[name] for name in ("obs", *contract.inputs) if name in arrays)
        arrays["obs"] = np.hstack(list(parts))
    if "command" in arrays:
        arrays["command"] = arrays["command"][:, :3]  # legged_gym's fourth is a heading.

    widths = dict.fromkeys(("joint_pos", "joint_vel", "joint_targets"), joints)
    widths |= {"base_quat": 4, "base_ang_vel": 3, "base_lin_vel": 3, "command": 3}
    order = _order(stored.get("joint_names"), contract, path)
    state = {}
    for name, width in widths.items():
        array = arrays.get(name, np.full((steps, width), np.nan))
        own = order is not None and name.startswith("joint_") and name in arrays
        if array.shape[1] != (width := len(stored["joint_names"]) if own else width):
            raise Refusal(
                f"'{keys[name]}' in {path} has {array.shape[1]} columns. It needs {width}."
            )
        state[name] = array[:, order] if own else array
    log = TrainingLog(arrays["obs"], arrays["actions"], **state, names_joints=order is not None)
    if _has_w_first(log.base_quat, keys.get("base_quat", "")):
        return replace(log, base_quat=np.roll(log.base_quat, -1, axis=1))
    return log


def _order(names: np.ndarray | None, contract: Contract, path: Path) -> list[int] | None:
    if names is None:
        return None
    listed = names.astype(str).ravel().tolist()
    for joint in contract.joints:
        if joint not in listed:
            raise Refusal(f"joint_names in {path} lacks '{joint}'. {suggest(joint, listed)}")
    return [listed.index(joint) for joint in contract.joints]


def _has_w_first(quaternions: Array, name: str) -> bool:
    """An upright robot turns about z, so its x and y are the small ones."""
    first, _, third, _ = np.abs(quaternions).mean(axis=0)
    return name.endswith("wxyz") or (not name.endswith("xyzw") and first > third)
