"""A xacro file as a URDF."""

import json
import re
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from xml.etree.ElementTree import Element

from sim2real.errors import Refusal, suggest
from sim2real.robot import urdf
from sim2real.robot.drafting import xacro_process
from sim2real.robot.drafting.given import Given
from sim2real.robot.drafting.names import listing
from sim2real.robot.drafting.xacro_process import Expansion

TIMEOUT = 60  # s
_HARMLESS = re.compile(r"true|false|-?\d{1,2}(\.\d+)?", re.IGNORECASE)
_BODILESS = re.compile(r"gazebo|gz_|ign|ros2?_?control|transmission|material|colou?r|plugin")


def read_xacro(path: Path, arguments: Mapping[str, str], given: Given, notes: list[str]) -> Element:
    """This runs the file's code."""
    result = _expand(path, arguments)
    absent = listing(result.packages)
    fetch = f"put {absent} beside the file's own package, or on ROS_PACKAGE_PATH"
    if result.lacking:
        raise Refusal(
            f"{path} needs the argument '{result.lacking}', which has no default. "
            f"Add --arg {result.lacking}:=VALUE"
        )
    if result.error:
        fix = f"If that comes from an absent package, {fetch}" if absent else "Correct it there"
        raise Refusal(f"xacro cannot expand {path}: {' '.join(result.error.split())[:400]}. {fix}.")
    for name in arguments:
        if name not in result.arguments:
            fix = suggest(name, result.arguments) if result.arguments else "Leave --arg out."
            raise Refusal(f"{path} has no argument '{name}'. {fix}")
    root = urdf.parse_xml(result.text)
    if root.find("link") is None:
        fix = f"If they are in an absent package, {fetch}. Otherwise give" if absent else "Give"
        raise Refusal(f"{path} expands to no links. {fix} the file that calls its macros.")

    # The notes head the profile and so go into bags, and a text may be a robot's password.
    values = ", ".join(
        f"{name}:={value}" if _HARMLESS.fullmatch(value) else name
        for name, value in result.arguments.items()
    )
    notes.append(f"Expanded the xacro file{f', whose arguments are {values}' if values else ''}.")
    if switches := [name for name in result.switches if name.lower() != "debug"]:
        given.doubts.append(f"{listing(switches)} had no default and was taken as false")
    if left := [*result.includes, *result.macros]:
        notes.append(
            f"Left out what comes from absent packages: {listing(left)}. To have it, {fetch}."
        )
        loose = _drop_loose_parts(root)
        if parts := loose + [name for name in left if not _BODILESS.search(name)]:
            given.doubts.append(f"it lacks {listing(parts)}")
    return root


def _expand(path: Path, arguments: Mapping[str, str]) -> Expansion:
    try:
        done = subprocess.run(
            [sys.executable, "-m", xacro_process.__name__],
            input=json.dumps([str(path.absolute()), dict(arguments)]).encode(),
            capture_output=True,
            timeout=TIMEOUT,
        )
    except subprocess.TimeoutExpired:
        return Expansion(error=f"no result after {TIMEOUT} s")
    if done.returncode:
        return Expansion(error=done.stderr.decode(errors="replace")[-300:] or "it was killed")
    return Expansion(**json.loads(done.stdout))


def _drop_loose_parts(root: Element) -> list[str]:
    """Remove what hung on a link that was left out. Gives the links that went with it."""
    dropped: list[str] = []
    while True:
        links = {link.get("name", ""): link for link in root.findall("link")}
        ends = ((j, urdf.joint_end(j, "parent"), urdf.joint_end(j, "child")) for j in root)
        loose = [(j, c) for j, p, c in ends if j.tag == "joint" and not {p, c} <= links.keys()]
        if not loose:
            return dropped
        for joint, child in loose:
            root.remove(joint)
            if child in links:
                root.remove(links.pop(child))
                dropped.append(child)
