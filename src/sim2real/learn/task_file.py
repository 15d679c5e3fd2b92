"""A task's YAML file, joined with those that it extends, for any kind of task."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sim2real import resources, schema
from sim2real.envs.script import Script, Trust, distrust
from sim2real.errors import Refusal
from sim2real.learn.keys import FORMAT

MAX_SCRIPTS = 32
FORMERLY = {"go2_walk": "go2_flat"}
"""What a shipped name stood for in release 1, where stored runs may have begun with it."""


@dataclass(frozen=True)
class TaskFile:
    data: dict[str, Any]
    source: str
    arguments: tuple[str, ...]  # those of `sim2real train` that name it, without any folder
    former: "TaskFile | None" = None  # the same file, read with the names in FORMERLY

    @staticmethod
    def read(
        task: str | Path,
        robot: str | Path | None = None,
        twin: str | Path | None = None,
        changes: dict[str, Any] | None = None,
        trust: Trust = distrust,
    ) -> "TaskFile":
        path = _locate(task)
        now, before = _read(path, (), {}), _read(path, (), FORMERLY)
        if len(paths := now.get("terms") or ()) > MAX_SCRIPTS:
            raise Refusal(f"{path} names over {MAX_SCRIPTS} files of terms. Join some.")
        given = merge({"terms": [Script.read(each, trust) for each in paths]}, changes or {})
        given |= {} if robot is None else {"robot": str(robot)}
        name, flags = Path(task).name, ["--trust"] if paths else []
        for flag, value in (("--twin", twin), ("--robot", robot)):
            flags[:0] = [] if value is None else [flag, Path(value).name]
        former = TaskFile(merge(before, given), str(path), (FORMERLY.get(name, name), *flags))
        return TaskFile(merge(now, given), str(path), (name, *flags), former)


def _locate(task: str | Path) -> Path:
    return resources.locate(task, "config/tasks", ".yaml", "task")


def merge(inherited: Any, own: Any) -> Any:
    if not (isinstance(inherited, dict) and isinstance(own, dict)):
        return own
    return {**inherited, **{key: merge(inherited.get(key), value) for key, value in own.items()}}


def _read(path: Path, children: tuple[Path, ...], renamed: dict[str, str]) -> dict[str, Any]:
    if path.stem in renamed and path == _locate(path.stem):
        path = _locate(renamed[path.stem])
    if path.resolve() in children:
        raise Refusal(f"{path} extends itself, directly or through others. Remove one 'extends'.")
    data = schema.load_yaml(path, "task")
    schema.require_format(data, FORMAT, str(path))
    _migrate(data.get("randomization"))
    for key in ("robot", "extends"):
        _look_beside(path, data, key, (".yaml", ".yml"))
    if isinstance(data.get("teacher"), dict):
        _look_beside(path, data["teacher"], "policy", (".onnx",))
    if isinstance(data.get("object"), dict):
        _look_beside(path, data["object"], "mesh", ("",))
    if data.get("terms") is not None:
        data["terms"] = _scripts(path, data["terms"])
    anew = _drops_rewards(path, data.get("rewards"))
    if not isinstance(data.get("extends"), str):
        return data
    inherited = _read(_locate(data["extends"]), (*children, path.resolve()), renamed)
    if anew:
        inherited.pop("rewards", None)
    if isinstance(critic := data.get("critic"), list):
        _estimate_only(inherited.get("network"), critic)
    if data.get("terms"):  # The inherited terms need their files too.
        data["terms"] = list(dict.fromkeys([*(inherited.get("terms") or ()), *data["terms"]]))
    for layer in (inherited, data):
        if isinstance(rewards := layer.get("rewards"), dict):
            layer["rewards"] = {
                name: value if isinstance(value, dict) else {"weight": value}
                for name, value in rewards.items()
            }
    return merge(inherited, data)


def _scripts(path: Path, given: Any) -> list[Path]:
    """Only from the task's own folder: a file of that name elsewhere is other code."""
    names = given if isinstance(given, list) else [given]
    if not all(isinstance(name, str) and name.endswith(".py") for name in names):
        raise Refusal(
            f"{path}: terms: expected a Python file such as my_terms.py, or a list of them, "
            f"not {given!r:.60}."
        )
    paths = (os.path.realpath(path.parent / os.path.expanduser(name)) for name in names)
    return list(map(Path, dict.fromkeys(paths)))


def _drops_rewards(path: Path, rewards: Any) -> bool:
    """Takes out the `"*": 0` that removes all the inherited rewards."""
    if not (isinstance(rewards, dict) and "*" in rewards):
        return False
    if rewards.pop("*") not in (0, "0", None):
        raise Refusal(f"{path}: rewards.* stands for all the inherited ones. Set it to 0.")
    return True


def _estimate_only(network: Any, critic: list[Any]) -> None:
    """A task with a critic of its own inherits the estimates of those terms that it lists."""
    if isinstance(network, dict) and isinstance(names := network.get("estimates"), list):
        network["estimates"] = [name for name in names if name in critic]


def _migrate(randomization: Any) -> None:
    """A stored task may have `contact_time` beside `ranges`, and not in it."""
    if isinstance(randomization, dict) and "contact_time" in randomization:
        moved = {"contact_time": randomization.pop("contact_time")}
        randomization["ranges"] = merge(moved, randomization.get("ranges", {}))


def _look_beside(path: Path, data: dict[str, Any], key: str, endings: tuple[str, ...]) -> None:
    name = data.get(key)
    if isinstance(name, str) and name.endswith(endings):
        beside = path.parent / os.path.expanduser(name)
        data[key] = str(beside) if os.path.isfile(beside) else name
