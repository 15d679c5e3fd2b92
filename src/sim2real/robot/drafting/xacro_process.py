"""Runs the xacro library without ROS. A process of its own, since a xacro file is code.

It reads the file's path and arguments as JSON, and writes an `Expansion` as JSON.
"""

import contextlib
import json
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from sim2real.files import read_text
from sim2real.robot import urdf
from sim2real.robot.drafting.packages import find_package, locate

_UNUSED = ("gazebo", "ros2_control", "transmission")  # They name plug-ins' packages and files.
_URDF_TAGS = ("link", "joint", "inertial", "inertia", "visual", "collision", "material", "origin")
_UNPREFIXED = ("include", "property", "macro", "insert_block", "if", "unless", "arg")


@dataclass
class Expansion:
    text: str = ""
    error: str = ""
    lacking: str = ""  # an argument that has no default
    arguments: dict[str, str] = field(default_factory=dict)  # those that the file asked for
    switches: list[str] = field(default_factory=list)  # without a default, and so taken as false
    packages: list[str] = field(default_factory=list)  # that are absent
    includes: list[str] = field(default_factory=list)  # from those, and so left out
    macros: list[str] = field(default_factory=list)  # from those, and so not called


class _Arguments(dict[str, str]):
    """Remembers which ones were asked for, so that a misspelt one can be refused."""

    def __init__(self, given: dict[str, str]):
        super().__init__(given)
        self.asked: set[object] = set()

    def __contains__(self, name: object) -> bool:
        self.asked.add(name)
        return super().__contains__(name)

    def __getitem__(self, name: str) -> str:
        self.asked.add(name)
        return super().__getitem__(name)


def expand(path: Path, given: dict[str, str]) -> Expansion:
    import xacro
    from xacro.substitution_args import ArgException

    result, arguments = Expansion(), _Arguments(given)
    _adapt(xacro, path.parent, arguments, result)
    try:
        result.text = xacro.process_file(str(path), mappings=arguments).toxml()
    except Exception as error:  # The file's own expressions may raise anything.
        result.error = f"{error} (in {xacro.filestack[-1]})" if xacro.filestack else str(error)
        cause: Any = error
        while cause and not isinstance(cause, ArgException):
            cause = getattr(cause, "exc", None)
        result.lacking = str(cause or "")
    result.arguments = {name: value for name, value in arguments.items() if name in arguments.asked}
    return result


def _adapt(xacro: Any, folder: Path, arguments: _Arguments, result: Expansion) -> None:
    """The library has no hooks, so its functions are replaced by ones that call them."""
    parse, include_files = xacro.parse, xacro.get_include_files
    evaluate, call, attributes = xacro.eval_all, xacro.handle_macro_call, xacro.check_attrs

    def find(name: str) -> str:
        if package := find_package(name, folder):
            return str(package)
        result.packages.append(name)
        return f"package://{name}"

    def read(text: str | None, filename: str = "") -> Any:
        document = parse(text or read_text(Path(filename), "xacro file", urdf.MAX_BYTES).lstrip())
        for tag in _UNPREFIXED:  # as before ROS Noetic
            for node in document.getElementsByTagName(tag):
                if node.parentNode.nodeName in ("robot", "macro", "xacro:macro", "link", "joint"):
                    node.tagName = node.nodeName = f"xacro:{tag}"
        return document

    def included(spec: str, symbols: Any) -> Iterator[str]:
        uri = xacro.eval_text(spec, symbols)
        absent = uri.startswith("package://")
        # A path may also start at the package's folder, where its authors ran xacro.
        for file in [uri] if absent else include_files(spec, symbols):
            if not os.path.exists(file) and (path := locate(uri, folder)):
                yield str(path)
            elif absent:
                result.includes.append(uri.removeprefix("package://"))
            else:
                yield file

    def evaluated(node: Any, macros: Any, symbols: Any) -> None:
        if node.tagName in _UNUSED:
            xacro.replace_node(node, by=None)
        else:
            evaluate(node, macros, symbols)

    def called(node: Any, macros: Any, symbols: Any) -> bool:
        if node.tagName in macros and node.tagName not in (*_URDF_TAGS, *_UNUSED):
            node.tagName = f"xacro:{node.tagName}"
        prefix, _, name = node.tagName.partition(":")
        if prefix == "xacro" and name != "call" and result.includes:
            try:
                xacro.resolve_macro(name, macros, symbols)
            except KeyError:
                result.macros.append(name)
                xacro.replace_node(node, by=None)
                return True
        return call(node, macros, symbols)

    def condition(node: Any, required: list[str], optional: list[str]) -> list[Any]:
        is_condition = node.tagName in ("xacro:if", "xacro:unless")
        switch = is_condition and re.fullmatch(r"\$\(arg (\w+)\)", node.getAttribute("value"))
        if switch and switch[1] not in arguments:
            arguments[switch[1]] = "false"
            result.switches.append(switch[1])
        return attributes(node, required, optional)

    xacro.check_attrs = condition
    xacro.substitution_args._eval_find = xacro.substitution_args._eval_dict["find"] = find
    xacro.parse, xacro.get_include_files = read, included
    xacro.eval_all, xacro.handle_macro_call = evaluated, called


if __name__ == "__main__":
    file, mappings = json.load(sys.stdin)
    with contextlib.redirect_stdout(sys.stderr):
        expansion = expand(Path(file), mappings)
    json.dump(asdict(expansion), sys.stdout)
