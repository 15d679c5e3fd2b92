"""Reading a URDF into a Description."""

import contextlib
import math
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import numpy as np

from sim2real.errors import Refusal
from sim2real.files import MEGABYTE
from sim2real.robot import rotations
from sim2real.robot.description import Body, Description, Frame, Inertia, Joint, Shape
from sim2real.robot.state import Array

MAX_BYTES = 8 * MEGABYTE
MAX_LINKS = 1000
Mimics = dict[str, tuple[str, float, float]]
"""By joint: the one that it follows, the multiplier and the offset."""
_SIZES = {
    "box": (("size", 3),),
    "cylinder": (("radius", 1), ("length", 1)),
    "sphere": (("radius", 1),),
}


def parse_urdf(text: str, source: str, welded: Collection[str] = ()) -> Description:
    """Merge fixed links into their parents. Meshes are left out: only primitives collide."""
    with blaming(source):
        root = parse_xml(text)
        if is_xacro(root):
            raise Refusal(f"{source} is a xacro file. Expand it first: xacro {source} > robot.urdf")
        return assemble(root, welded)


@contextlib.contextmanager
def blaming(source: str) -> Iterator[None]:
    """Turns what this module's functions raise into a refusal that names the file."""
    try:
        yield
    except (expat.ExpatError, ValueError) as error:
        raise Refusal(f"{source} is not a usable URDF: {error}. Correct it there.") from error


def parse_xml(text: str, tag: str = "robot") -> Element:
    """The root element. Like ROS, this lets a prefix such as `sensor:` go undeclared."""

    def refuse_entity(name: str, *_: object) -> None:
        raise ValueError(f"it declares the XML entity '{name}'")

    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler = builder.data if tag != "robot" else None
    parser.EntityDeclHandler = refuse_entity
    parser.Parse(text.lstrip(), True)
    root = builder.close()
    if root.tag != tag:
        raise ValueError(f"its root element is <{root.tag}>, not <{tag}>")
    return root


def is_xacro(root: Element) -> bool:
    tags = any(element.tag.startswith("xacro:") for element in root.iter())
    parts = (part for top in root if top.tag in ("link", "joint") for part in top.iter())
    values = (value for part in parts for key, value in part.items() if key != "filename")
    return tags or any("${" in value or "$(" in value for value in values)


def assemble(root: Element, welded: Collection[str] = ()) -> Description:
    """The robot that a <robot> element describes. `welded` joints stay as near zero as they can."""
    for tag in ("link", "joint"):
        for name, count in Counter(part.get("name") for part in root.findall(tag)).items():
            if not name or count > 1:
                raise ValueError(
                    f"two {tag}s are named '{name}'" if name else f"a {tag} has no name"
                )
    links = {link.get("name", ""): link for link in root.findall("link")}
    if len(links) > MAX_LINKS:
        raise ValueError(f"it has more than {MAX_LINKS} links")
    below: dict[str, list[Element]] = {name: [] for name in links}
    above: dict[str, Element] = {}
    for joint in root.findall("joint"):
        parent, child = joint_end(joint, "parent"), joint_end(joint, "child")
        if parent not in links or child not in links or child in above:
            raise ValueError(f"joint '{joint.get('name')}' joins an unknown link or closes a loop")
        below[parent].append(joint)
        above[child] = joint
    roots = [name for name in links if name not in above]
    if len(roots) != 1:
        raise ValueError(f"it needs exactly one root link, and has {len(roots)}")

    empty = Inertia.point(0.0, np.zeros(3))
    bodies: list[Body] = []
    frames: dict[str, Frame] = {}
    pending = roots
    while pending:
        name = pending.pop()
        if (element := above.get(name)) is None:
            bodies.append(Body(name, -1, None, empty, ()))
            frame = Frame(0, np.eye(4))
        else:
            mount = frames[joint_end(element, "parent")]
            frame = Frame(mount.body, mount.pose @ origin(element))
            if element.get("name") in welded:
                own = read_joint(element, frame.pose)
                frame = Frame(mount.body, own.pose @ own.motion(np.clip(0, own.lower, own.upper)))
            elif element.get("type") != "fixed":
                bodies.append(Body(name, mount.body, read_joint(element, frame.pose), empty, ()))
                frame = Frame(len(bodies) - 1, np.eye(4))
        frames[name] = frame
        body = bodies[frame.body]
        bodies[frame.body] = replace(
            body,
            inertia=body.inertia + link_inertia(links[name]).moved(frame.pose),
            shapes=body.shapes + _shapes(links[name], frame.pose),
        )
        pending.extend(joint_end(joint, "child") for joint in reversed(below[name]))
    if lost := [name for name in links if name not in frames]:
        raise ValueError(f"the link '{lost[0]}' is part of a loop")
    return Description(root.get("name", "robot"), tuple(bodies), frames)


def mimics(root: Element) -> Mimics:
    """Each traced to a joint that moves and follows none."""
    moving = {j.get("name", ""): j for j in root.findall("joint") if j.get("type") != "fixed"}
    found = {}
    for name in moving:
        leader, ratio, offset = name, 1.0, 0.0
        for _ in moving:  # A ring of them never ends.
            if leader not in moving or (tag := moving[leader].find("mimic")) is None:
                if leader in moving and leader != name and ratio:
                    found[name] = leader, ratio, offset
                break
            leader, offset = tag.get("joint", ""), offset + ratio * numbers(tag, "offset", 0)[0]
            ratio *= numbers(tag, "multiplier", 1)[0]
    return found


def joint_end(joint: Element, end: str) -> str:
    """The name of a joint's `parent` or `child` link."""
    element = joint.find(end)
    return "" if element is None else element.get("link", "")


def numbers(element: Element | None, key: str, *default: float) -> list[float]:
    """An attribute of as many finite numbers as the default has."""
    if element is None or (text := element.get(key)) is None:
        return list(default)
    try:
        values = [float(word) for word in text.split()]
    except ValueError:
        values = []
    if len(values) != len(default) or not all(map(math.isfinite, values)):
        raise ValueError(f'<{element.tag} {key}="{text:.60}"> should be {len(default)} number(s)')
    return values


def origin(element: Element) -> Array:
    """The (4, 4) pose in an element's <origin>."""
    place = element.find("origin")
    turn = rotations.from_rpy(*numbers(place, "rpy", 0, 0, 0))
    return rotations.pose(numbers(place, "xyz", 0, 0, 0), turn)


def read_joint(element: Element, pose: Array) -> Joint:
    """A moving one, whose child has this pose at zero."""
    name, kind = element.get("name", ""), element.get("type")
    if kind not in ("revolute", "continuous", "prismatic"):
        raise ValueError(
            f"joint '{name}' is {kind}; only revolute, continuous, prismatic and fixed are read"
        )
    axis = np.array(numbers(element.find("axis"), "xyz", 1, 0, 0), dtype=float)
    if not axis.any():
        raise ValueError(f"joint '{name}' has an axis of length zero")
    limit = element.find("limit")
    lower, upper = numbers(limit, "lower", -math.inf)[0], numbers(limit, "upper", math.inf)[0]
    if kind == "continuous" or lower >= upper:
        lower, upper = -math.inf, math.inf
    # CAD exporters write 0 for a limit that nobody entered.
    effort, velocity = (abs(numbers(limit, k, 0)[0]) or math.inf for k in ("effort", "velocity"))
    return Joint(name, pose, axis / np.linalg.norm(axis), lower, upper, effort, velocity, kind)


def link_inertia(link: Element) -> Inertia:
    inertial = link.find("inertial")
    if inertial is None:
        return Inertia.point(0.0, np.zeros(3))
    xx, xy, xz, yy, yz, zz = (
        numbers(inertial.find("inertia"), key, 0)[0]
        for key in ("ixx", "ixy", "ixz", "iyy", "iyz", "izz")
    )
    tensor = np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]], dtype=float)
    mass = numbers(inertial.find("mass"), "value", 0)[0]
    if mass < 0:
        raise ValueError(f"link '{link.get('name')}' has a negative mass")
    return Inertia(mass, np.zeros(3), tensor).moved(origin(inertial))


def _shapes(link: Element, pose: Array) -> tuple[Shape, ...]:
    name = link.get("name", "")
    return tuple(s for each in link.findall("collision") for s in shapes_in(each, pose, name))


def shapes_in(element: Element, pose: Array, link: str) -> Iterator[Shape]:
    """The primitives of a <collision> or a <visual>, on a link that has this pose."""
    for geometry in element.findall("geometry/*"):
        if geometry.tag in _SIZES:
            keys = _SIZES[geometry.tag]
            size = tuple(v for key, n in keys for v in numbers(geometry, key, *[0.0] * n))
            if min(size) > 0:
                yield Shape(geometry.tag, size, pose @ origin(element), link)
