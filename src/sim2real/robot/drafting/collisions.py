"""Reducing a URDF's collision geometry to the primitives that every engine has."""

import copy
import functools
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element

from sim2real.robot import rotations, urdf
from sim2real.robot.description import Description, Shape
from sim2real.robot.drafting.fitting import box_like, fit_box, fit_primitive, fit_slabs
from sim2real.robot.drafting.legs import may_roll
from sim2real.robot.drafting.meshes import UnusableMesh, locate_mesh, read_surface, read_vertices
from sim2real.robot.drafting.names import FOOT, listing
from sim2real.robot.state import level
from sim2real.robot.urdf_elements import add_shape


def replace_meshes(
    root: Element, folder: Path, bare: Description, notes: list[str], gripper: list[int]
) -> None:
    """Fit a primitive to each collision mesh. `bare` is the robot without them.

    The bodies of a `gripper` get several, since one would fill the room between the jaws.
    """
    lacking = [
        link
        for link in root.findall("link[visual]")
        if root.find("link/collision") is None
        or (bare.frames[link.get("name", "")].body in gripper and link.find("collision") is None)
    ]
    for link in lacking:
        for visual in link.findall("visual"):
            link.append(collision := copy.copy(visual))
            collision.tag = "collision"
    if lacking:
        names = listing(link.get("name", "") for link in lacking)
        notes.append(f"These have no collision shapes, so their visual ones collide: {names}.")
    vertices = functools.cache(read_vertices)
    fitted, dropped = [], defaultdict(list)
    carriers = {body.parent for body in bare.bodies}
    for link in root.findall("link"):
        name, lost = link.get("name", ""), False
        body = bare.frames[name].body
        is_sole = FOOT.search(name) and not may_roll(bare.bodies[body].joint)
        for collision in link.findall("collision"):
            geometry = collision.find("geometry/*")
            if geometry is None or geometry.tag in ("box", "cylinder", "sphere"):
                continue
            link.remove(collision)
            if geometry.tag == "capsule":
                shapes = capsule(geometry, name)
            else:
                uri = geometry.get("filename", f"<{geometry.tag}>")
                try:
                    read = read_surface if body in gripper else vertices
                    points = read(locate_mesh(uri, folder))
                except UnusableMesh as error:
                    dropped[str(error)].append(uri.rpartition("/")[2])
                    lost = True
                    continue
                fit = fit_box if is_sole else fit_primitive
                points = points * urdf.numbers(geometry, "scale", 1, 1, 1)
                shapes = fit_slabs(points, name) if body in gripper else [fit(points, name)]
                fitted.append(name)
            place = urdf.origin(collision)
            for shape in shapes:
                add_shape(link, "collision", replace(shape, pose=place @ shape.pose))
        # The end of a limb is left bare, since a foot has to be where it was.
        is_bare = lost and body in carriers and link.find("collision") is None
        if is_bare and (box := box_like(urdf.link_inertia(link), name)):
            add_shape(link, "collision", box)
    if fitted:
        notes.append(f"Fitted a box, cylinder or sphere to the meshes of {listing(fitted)}.")
    for reason, files in dropped.items():
        notes.append(f"Dropped the collision meshes that are {reason}: {listing(files)}.")
    if dropped:
        notes.append(
            "A link that lost its meshes has a box of the same inertia, unless it ends a limb."
        )


def capsule(geometry: Element, link: str) -> list[Shape]:
    """A <capsule> as a cylinder with a sphere on each end."""
    radius, length = (urdf.numbers(geometry, key, 0)[0] for key in ("radius", "length"))
    return capsule_shapes(radius, length, link)


def capsule_shapes(radius: float, length: float, link: str) -> list[Shape]:
    middle, *ends = (rotations.pose((0, 0, z * length), level()) for z in (0, -0.5, 0.5))
    balls = [Shape("sphere", (radius,), end, link) for end in ends]
    return [Shape("cylinder", (radius, length), middle, link), *balls]
