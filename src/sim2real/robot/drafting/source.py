"""Reading a URDF as it is found in the wild, and reducing it to what a Description can hold."""

import functools
import importlib.util
import shutil
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element

from sim2real.errors import Refusal
from sim2real.files import read_text
from sim2real.robot import urdf
from sim2real.robot.drafting.fitting import fit_box, fit_primitive
from sim2real.robot.drafting.meshes import UnusableMesh, locate_mesh, read_vertices
from sim2real.robot.drafting.names import FOOT, listing
from sim2real.robot.urdf_elements import add_shape

XACRO_TIMEOUT = 60  # s


def read_robot(path: Path, notes: list[str], trust: Callable[[], None] | None) -> Element:
    """The <robot> of a URDF or a xacro file, floating freely, with revolute and fixed joints."""
    root = urdf.parse_xml(read_text(path, "URDF", urdf.MAX_BYTES))
    if urdf.is_xacro(root):
        if trust is None:
            raise Refusal(f"{path} holds xacro, which is code. Expand it first, if you trust it.")
        trust()
        root = urdf.parse_xml(_expand(path))
        notes.append("Expanded the xacro file with its default arguments.")
    _free_base(root, notes)
    odd = [
        joint.get("name", "")
        for joint in root.findall("joint")
        if joint.get("type") in ("prismatic", "planar", "floating")
        or (joint.get("type") != "fixed" and joint.find("mimic") is not None)
    ]
    if odd:
        fix_joints(root, odd)
        notes.append(f"Fixed at zero, as they slide, float or mimic another: {listing(odd)}.")
    return root


def fix_joints(root: Element, names: Collection[str]) -> None:
    for joint in root.findall("joint"):
        if joint.get("name") in names:
            joint.set("type", "fixed")


def replace_meshes(root: Element, folder: Path, notes: list[str]) -> None:
    """Fit a primitive to each collision mesh."""
    if root.find("link/collision") is None and (visuals := root.findall("link/visual")):
        for visual in visuals:
            visual.tag = "collision"
        notes.append("The URDF has no collision shapes, so its visual ones collide.")
    vertices = functools.cache(read_vertices)
    fitted, dropped = [], defaultdict(list)
    for link in root.findall("link"):
        name = link.get("name", "")
        for collision in link.findall("collision"):
            geometry = collision.find("geometry/*")
            if geometry is None or geometry.tag in ("box", "cylinder", "sphere"):
                continue
            link.remove(collision)
            if geometry.tag == "capsule":
                geometry.tag = "cylinder"
                link.append(collision)
                fitted.append(name)
                continue
            uri = geometry.get("filename", f"<{geometry.tag}>")
            try:
                points = vertices(locate_mesh(uri, folder))
            except UnusableMesh as error:
                dropped[str(error)].append(uri.rpartition("/")[2])
                continue
            fit = fit_box if FOOT.search(name) else fit_primitive
            shape = fit(points * urdf.numbers(geometry, "scale", 1, 1, 1), name)
            add_shape(link, "collision", replace(shape, pose=urdf.origin(collision) @ shape.pose))
            fitted.append(name)
    if fitted:
        notes.append(f"Fitted a box, cylinder or sphere to the meshes of {listing(fitted)}.")
    for reason, files in dropped.items():
        notes.append(f"Dropped the collision meshes that are {reason}: {listing(files)}.")


def _expand(path: Path) -> str:
    if importlib.util.find_spec("xacro"):
        command = [sys.executable, "-c", "import xacro; xacro.main()"]
    elif program := shutil.which("xacro"):
        command = [program]
    else:
        raise Refusal(
            f"{path} is a xacro file, and xacro is not installed. Run 'pip install xacro' and try "
            f"again, or expand it in its ROS workspace: xacro {path} > robot.urdf"
        )
    try:
        done = subprocess.run(
            [*command, str(path.absolute())],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=XACRO_TIMEOUT,
        )
        if done.returncode == 0:
            return done.stdout.decode(errors="replace")
        problem = " ".join(done.stderr.decode(errors="replace").split())[:300]
    except subprocess.TimeoutExpired:
        problem = f"no result after {XACRO_TIMEOUT} s"
    raise Refusal(
        f"xacro cannot expand {path}: {problem}. Source the workspace that has its packages, or "
        f"expand it there with the arguments that it needs: xacro {path} > robot.urdf"
    )


def _free_base(root: Element, notes: list[str]) -> None:
    joints = root.findall("joint")
    children = {urdf.joint_end(joint, "child") for joint in joints}
    for link in root.findall("link"):
        name = link.get("name", "")
        held = [joint for joint in joints if urdf.joint_end(joint, "parent") == name]
        if name in children or len(held) > 1:
            continue
        if name.lower() in ("world", "map", "odom") or (held and held[0].get("type") == "floating"):
            for element in (link, *held):
                root.remove(element)
            notes.append(f"Removed the root link '{name}', so that the base is free.")
