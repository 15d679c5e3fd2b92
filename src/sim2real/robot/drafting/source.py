"""Reading a description as it is found in the wild, as a URDF whose base is the root."""

import fnmatch
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

from sim2real.errors import Refusal, require, suggest
from sim2real.files import read_text
from sim2real.robot import urdf
from sim2real.robot.drafting.given import Given
from sim2real.robot.drafting.names import listing
from sim2real.robot.drafting.xacro_source import read_xacro

_COMMENT = re.compile(r"<!--.*?(-->|\Z)", re.DOTALL)


def read_source(
    path: Path,
    scratch: Path,
    arguments: Mapping[str, str],
    trust: Callable[[], None] | None,
    notes: list[str],
) -> tuple[Element, Given]:
    """The <robot> of a URDF, xacro or MJCF file. Its meshes may be in the folder `scratch`."""
    text, given = read_text(path, "description", urdf.MAX_BYTES), Given()
    # MuJoCo takes files that a strict parser does not, so only the first tag is looked at.
    first = re.search(r"<(\w+)", _COMMENT.sub("", text))
    is_mjcf = bool(first and first[1] in ("mujoco", "mujocoinclude"))
    if not is_mjcf and (urdf.is_xacro(root := urdf.parse_xml(text)) or path.suffix == ".xacro"):
        if trust is None:
            raise Refusal(f"{path} holds xacro, which is code. Expand it first, if you trust it.")
        trust()
        root = read_xacro(path, arguments, given, notes)
    elif arguments:
        raise Refusal(f"{path} is no xacro file, so it takes no arguments. Leave --arg out.")
    elif is_mjcf:
        for module in ("mujoco", "trimesh"):
            require(module, "mujoco", "Reading MJCF")
        from sim2real.robot.drafting.mjcf_source import read_mjcf

        root = read_mjcf(path, text, scratch, given, notes)
    _free_base(root, given, notes)
    for joint in root.findall("joint[dynamics]"):
        for key, attribute in (("damping", "damping"), ("dry_friction", "friction")):
            value = urdf.numbers(joint.find("dynamics"), attribute, 0)[0]
            given.losses[key][joint.get("name", "")] = value
    given.mimics = urdf.mimics(root)
    return root, given


def choose_welded(root: Element, patterns: Sequence[str], notes: list[str]) -> list[str]:
    """The joints that the patterns name. Those that no motor could drive are fixed in `root`."""
    moving, free = {}, []
    for joint in root.findall("joint"):
        if joint.get("type") in ("planar", "floating"):
            joint.set("type", "fixed")
            free.append(joint.get("name", ""))
        elif joint.get("type") != "fixed":
            moving[joint.get("name", "")] = joint
    if free:
        notes.append(f"Welded, as they move on more than one axis: {listing(free)}.")
    welded = []
    for pattern in patterns:
        if not (matches := [pattern] if pattern in moving else fnmatch.filter(moving, pattern)):
            raise Refusal(f"--weld '{pattern}' matches no moving joint. {suggest(pattern, moving)}")
        welded += matches
    if welded:
        notes.append(f"Welded as near to zero as they go: {listing(welded)}.")
    return welded


def _free_base(root: Element, given: Given, notes: list[str]) -> None:
    joints = root.findall("joint")
    children = {urdf.joint_end(joint, "child") for joint in joints}
    for link in root.findall("link"):
        name = link.get("name", "")
        held = [joint for joint in joints if urdf.joint_end(joint, "parent") == name]
        if name in children or len(held) > 1:
            continue
        kind = held[0].get("type") if held else "fixed"
        if kind == "floating" or (kind == "fixed" and name.lower() in ("world", "map", "odom")):
            for element in (link, *held):
                root.remove(element)
            given.floats |= kind == "floating"
            notes.append(f"Removed the root link '{name}', which is no part of the robot.")
