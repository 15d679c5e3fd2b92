"""Drafting a profile and a clean URDF, and putting them where they replace nothing."""

import math
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from sim2real.errors import Refusal
from sim2real.files import write_atomically
from sim2real.robot import urdf
from sim2real.robot.description import Description
from sim2real.robot.drafting.clean_urdf import clean_urdf
from sim2real.robot.drafting.feet import find_legs, place_feet
from sim2real.robot.drafting.masses import mend_masses
from sim2real.robot.drafting.names import listing
from sim2real.robot.drafting.profile_text import profile_text
from sim2real.robot.drafting.scale import Scale
from sim2real.robot.drafting.source import fix_joints, read_robot, replace_meshes
from sim2real.robot.drafting.stance import find_stance
from sim2real.robot.profile import Profile
from sim2real.schema import MAX_JOINTS

_YAML = (".yaml", ".yml")
# No leg motor is this strong for its robot (in Scale.torque) or this fast (in rad/s).
_PLACEHOLDER_TORQUE, _PLACEHOLDER_SPEED = 10, 100


@dataclass(frozen=True)
class Draft:
    profile: Profile  # with both texts
    path: Path  # of the profile
    notes: tuple[str, ...]  # what was changed or guessed

    @property
    def urdf_path(self) -> Path:
        return self.path.with_name(self.profile.keys.urdf)

    def write(self) -> None:
        for path in (self.path, self.urdf_path):
            if os.path.lexists(path):
                raise Refusal(f"{path} already exists. Move it away, or choose another with -o.")
        write_atomically(self.urdf_path, self.profile.urdf_text)
        write_atomically(self.path, self.profile.yaml_text)


def draft_robot(
    source: Path,
    out: Path = Path(),
    name: str | None = None,
    *,
    trust: Callable[[], None] | None = None,
) -> Draft:
    """`out` is the profile's file, or a folder for it. The name defaults to that of either file.

    `trust` is called before any xacro is expanded, and may refuse. Without it, xacro is refused.
    """
    is_file = out.suffix.lower() in _YAML
    if name is None:
        stem = (out if is_file else source).name.partition(".")[0]
        name = re.sub(r"[^\w-]+", "_", stem.removesuffix("_description")).strip("_-") or "robot"
    if not re.fullmatch(r"\w[\w-]{0,63}", name):
        raise Refusal(f"'{name}' cannot name a robot. Use up to 64 letters, digits, '_' and '-'.")
    if not is_file and out.suffix and not os.path.isdir(out):
        raise Refusal(f"{out} is neither a folder nor a .yaml file. Try -o {name}.yaml")
    path = out if is_file else out / f"{name}.yaml"
    urdf_path = path.with_suffix(".urdf")
    if os.path.realpath(urdf_path) == os.path.realpath(source):
        urdf_path = path.with_suffix(".clean.urdf")

    notes: list[str] = []
    description, legs = _read_legged(source, notes, trust)
    description, feet, radius = place_feet(replace(description, name=name), legs, notes)
    description, stance = find_stance(description, feet, radius, str(source), notes)
    description = mend_masses(description, stance.leg_length, notes)
    scale = Scale(description.mass, stance.leg_length, len(feet))
    description = _forget_placeholders(description, scale, notes)
    if len(feet) < 4:
        notes.append(f"On {len(feet)} legs it may topple while it stands up: nothing balances it.")
    text = profile_text(description, urdf_path.name, feet, radius, stance, scale, notes)
    profile = Profile.parse(text, clean_urdf(description), f"The draft for {source}", typed=True)
    return Draft(profile, path, tuple(notes))


def _read_legged(
    source: Path, notes: list[str], trust: Callable[[], None] | None
) -> tuple[Description, list[int]]:
    """The robot with only its legs moving, and the last body of each leg."""
    with urdf.blaming(str(source)):
        root = read_robot(source, notes, trust)
        whole = urdf.assemble(root)
        ends = [whole.bodies[index].name for index in find_legs(whole, str(source))]
        in_legs = {joint.name for end in ends for joint in whole.chain(end)}
        if len(in_legs) > MAX_JOINTS:
            raise ValueError(f"its legs have more than {MAX_JOINTS} joints")
        if others := [name for name in whole.joints if name not in in_legs]:
            fix_joints(root, others)
            notes.append(f"Fixed at zero, as they are in no leg: {listing(others)}.")
        replace_meshes(root, source.absolute().parent, notes)
        description = urdf.assemble(root)
    return description, [description.frames[end].body for end in ends]


def _forget_placeholders(description: Description, scale: Scale, notes: list[str]) -> Description:
    """An effort of 1000 on a small robot would leave the safety monitor nothing to limit."""
    doubted = []
    for index, body in enumerate(description.bodies):
        if joint := body.joint:
            if _PLACEHOLDER_TORQUE * scale.torque < joint.effort < math.inf:
                joint = replace(joint, effort=math.inf)
            if _PLACEHOLDER_SPEED <= joint.velocity < math.inf:
                joint = replace(joint, velocity=math.inf)
            if joint is not body.joint:
                doubted.append(joint.name)
                description = description.with_body(index, replace(body, joint=joint))
    if doubted:
        notes.append(f"Took a huge effort or velocity for a placeholder: {listing(doubted)}.")
    return description
