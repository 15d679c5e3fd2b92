"""Drafting a profile and a clean URDF, and putting them where they replace nothing."""

import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from sim2real.errors import Refusal
from sim2real.files import write_atomically
from sim2real.robot import urdf
from sim2real.robot.description import Description
from sim2real.robot.drafting.clean_urdf import clean_urdf
from sim2real.robot.drafting.collisions import replace_meshes
from sim2real.robot.drafting.feet import Feet, let_roll, place_feet
from sim2real.robot.drafting.fitting import box_like
from sim2real.robot.drafting.given import Given
from sim2real.robot.drafting.legs import Leg, find_legs, find_wheels, spokes
from sim2real.robot.drafting.masses import mend_masses
from sim2real.robot.drafting.motors import draft_motors, forget_placeholders
from sim2real.robot.drafting.names import LEG, ROTOR
from sim2real.robot.drafting.naming import choose_name, require_name
from sim2real.robot.drafting.profile_text import Findings, profile_text
from sim2real.robot.drafting.scale import Scale
from sim2real.robot.drafting.source import choose_welded, read_source
from sim2real.robot.drafting.stance import find_stance, hold_stance
from sim2real.robot.drafting.upright import hips_are_level, upright
from sim2real.robot.drafting.visuals import keep_visuals
from sim2real.robot.profile import Profile
from sim2real.robot.state import level
from sim2real.schema import MAX_JOINTS

_YAML = (".yaml", ".yml")


@dataclass(frozen=True)
class Draft:
    profile: Profile  # with both texts
    path: Path  # of the profile
    notes: tuple[str, ...]  # what was changed or guessed
    meshes: dict[str, bytes]  # with their textures, by their path from the profile's folder

    @property
    def urdf_path(self) -> Path:
        return self.path.with_name(self.profile.keys.urdf)

    @property
    def meshes_path(self) -> Path | None:
        return self.path.with_name(_meshes_folder(self.path)) if self.meshes else None

    def write(self) -> None:
        for path in (self.path, self.urdf_path, self.meshes_path):
            if path and os.path.lexists(path):
                raise Refusal(f"{path} already exists. Move it away, or choose another with -o.")
        for name, content in self.meshes.items():
            write_atomically(self.path.parent / name, content)
        write_atomically(self.urdf_path, self.profile.urdf_text)
        write_atomically(self.path, self.profile.yaml_text)


def draft_robot(
    source: Path,
    out: Path = Path(),
    name: str | None = None,
    *,
    weld: Sequence[str] = (),
    arguments: Mapping[str, str] | None = None,
    trust: Callable[[], None] | None = None,
) -> Draft:
    """`out` is the profile's file, or a folder for it. `weld` has joints' names or patterns.

    `trust` is called before any xacro is expanded, and may refuse. Without it, xacro is refused.
    """
    is_file, notes = out.suffix.lower() in _YAML, list[str]()
    if name is not None:
        require_name(name)
    if not is_file and out.suffix and not os.path.isdir(out):
        raise Refusal(f"{out} is neither a folder nor a .yaml file. Try -o {out.stem}.yaml")
    folder = Path(os.path.abspath(source)).parent
    with tempfile.TemporaryDirectory() as scratch, urdf.blaming(str(source)):
        root, given = read_source(source, Path(scratch), arguments or {}, trust, notes)
        description = _assemble(root, folder, choose_welded(root, weld, notes), notes)
        files = [source, *map(Path, given.includes)]
        name = name or choose_name(root.get("name", ""), files, description.joints, notes)
        path = out if is_file else out / f"{name}.yaml"
        visuals = keep_visuals(root, folder, _meshes_folder(path), notes)
    urdf_path = path.with_suffix(".urdf")
    if os.path.realpath(urdf_path) == os.path.realpath(source):
        urdf_path = path.with_suffix(".clean.urdf")

    order = [joint.get("name", "") for joint in root.findall("joint")]
    found = _study(replace(description, name=name), order, given, str(source), notes)
    texts = profile_text(found, urdf_path.name, notes), clean_urdf(found.description, visuals)
    profile = Profile.parse(*texts, f"The draft for {source}", typed=True)
    return Draft(profile, path, tuple(notes), visuals.files)


def _meshes_folder(profile: Path) -> str:
    return f"{profile.stem}_meshes"


def _assemble(root: Element, folder: Path, welded: list[str], notes: list[str]) -> Description:
    """With primitives in place of its collision meshes."""
    bare = urdf.assemble(root, welded)
    if len(bare.joints) > MAX_JOINTS:
        raise ValueError(f"it has more than {MAX_JOINTS} moving joints, unless you --weld some")
    replace_meshes(root, folder, bare, notes)
    return urdf.assemble(root, welded)


def _study(
    description: Description, order: list[str], given: Given, source: str, notes: list[str]
) -> Findings:
    description, legs, wheels = _limbs(description, given, source, notes)
    if legs:
        description, feet = place_feet(let_roll(description, wheels), legs, notes)
        description = mend_masses(description, _reach(description) / 2, notes)
        description = _with_solid_base(description, notes)
        description, stance = find_stance(description, legs, feet, given.keyframes, source, notes)
        if len(legs) < 4:
            notes.append(f"On {len(legs)} legs it may topple until a policy balances it.")
    else:
        _require_arm(description, wheels, given, source)
        feet, stance = Feet(), hold_stance(description, given.keyframes, _reach(description))
        description = mend_masses(description, stance.length, notes)
        notes.append(
            "It has no legs, so its base is fixed and its joints hold. Until the profile has a "
            "'hand', the safety monitor knows of no workspace or table."
        )
        limbs = replace(description.bodies[0], shapes=())
        if (
            any(b.shapes for b in description.bodies[1:])
            and description.with_body(0, limbs).lowest(stance.stand, level()) > 0.005
        ):
            given.doubts.append("it reaches below its root link, where a simulator has the floor")
    scale = Scale(description.mass, stance.length, len(legs))
    description = forget_placeholders(description, scale, notes)
    radii = {}
    for index, name in wheels.items():
        body, axis = description.bodies[index], description.joints[name].axis
        radii[name] = max((max(spokes(s, axis)) for s in body.shapes), default=feet.radius)
    motors = draft_motors(description, legs, radii, stance, scale, given)
    motors = {name: motors[name] for name in order if name in motors}
    return Findings(description, given, legs, list(radii), feet, stance, scale, motors)


def _limbs(
    description: Description, given: Given, source: str, notes: list[str]
) -> tuple[Description, list[Leg], dict[int, str]]:
    """The robot standing upright, its legs, and its wheels' joints by body."""
    wheels = find_wheels(description)
    if not (legs := find_legs(description, wheels)):
        return description, [], wheels
    named = wheels or LEG.search(" ".join([*description.joints, *description.frames]))
    if not (named or given.floats or hips_are_level(description, legs)):
        return description, [], wheels  # They are fingers.
    description = upright(description, legs, given, notes)
    legs = find_legs(description, wheels := find_wheels(description))
    if not (legs and hips_are_level(description, legs)):
        raise Refusal(
            f"{source} has no hips side by side on one level. If it is a legged robot, add a root "
            "link with x forward, y left and z up, and fix the base to it."
        )
    return description, legs, wheels


def _with_solid_base(description: Description, notes: list[str]) -> Description:
    """Models for training often collide only at their feet, and fall through the floor."""
    base = description.bodies[0]
    if base.shapes or not (box := box_like(base.inertia, base.name)):
        return description
    notes.append("The base has no collision shape, so it has a box of the same inertia.")
    return description.with_body(0, replace(base, shapes=(box,)))


def _reach(description: Description) -> float:
    """m along the longest chain, to its last link's centre of mass."""
    ends = [
        sum(np.linalg.norm(joint.pose[:3, 3]) for joint in description.chain(body.name))
        + np.linalg.norm(body.inertia.centre)
        for body in description.bodies
    ]
    return float(max(0.05, *ends))


def _require_arm(
    description: Description, wheels: dict[int, str], given: Given, source: str
) -> None:
    """Without legs, only a robot that is bolted down has a profile."""
    joints = " ".join(description.joints)
    flies = sum(bool(ROTOR.search(link)) for link in description.frames) >= 3
    if not joints or wheels or flies or given.floats or LEG.search(joints):
        raise Refusal(
            f"{source} looks like neither a legged robot nor one that is bolted down: it has "
            f"{len(description.joints)} moving joint(s), {len(wheels)} wheel(s) and no legs. "
            "A leg is a chain of two or more joints, which may end in a wheel. If it has legs, "
            "put 'foot' in the name of each last link."
        )
