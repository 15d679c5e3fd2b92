"""Drafting a profile and a clean URDF, and putting them where they replace nothing."""

import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from xml.etree.ElementTree import Element

from sim2real.errors import Refusal
from sim2real.files import write_atomically
from sim2real.robot import urdf
from sim2real.robot.description import Description
from sim2real.robot.drafting.arms import find_wrist
from sim2real.robot.drafting.clean_urdf import clean_urdf
from sim2real.robot.drafting.collisions import replace_meshes
from sim2real.robot.drafting.naming import choose_name, require_name
from sim2real.robot.drafting.profile_text import profile_text
from sim2real.robot.drafting.source import choose_welded, read_source
from sim2real.robot.drafting.study import study
from sim2real.robot.drafting.visuals import keep_visuals
from sim2real.robot.profile import Profile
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
    found = study(replace(description, name=name), order, given, str(source), notes)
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
    wrist = find_wrist(bare, urdf.mimics(root))
    hand = bare.below(wrist) if wrist else []
    replace_meshes(root, folder, bare, notes, hand if len(hand) > 1 else [])
    return urdf.assemble(root, welded)
