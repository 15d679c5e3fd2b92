"""Compiling somebody's MJCF with MuJoCo, although some of its files may be missing."""

import contextlib
import math
from collections.abc import Iterator
from pathlib import Path

import mujoco

from sim2real.errors import Refusal
from sim2real.robot.drafting.given import Given
from sim2real.robot.drafting.names import listing

LEAST_MASS = 1e-9  # kg. MuJoCo refuses a moving body without any, and the draft estimates it.
Unloaded = dict[str, tuple[Path, list[float]]]
"""By a geom's name: the file and the scale of a mesh that MuJoCo could not load."""


def compile_mjcf(path: Path, text: str, given: Given) -> tuple[mujoco.MjModel, Unloaded]:
    """Without textures, the world's own geoms, and the meshes that cannot be loaded."""
    # MuJoCo reads UTF-8 only, and chooses its parser by the file's suffix.
    name = f"{path.absolute()}.xml"
    try:
        with without_log_file(), mujoco.MjVfs() as files:
            files[name] = text.lstrip().encode()
            spec = mujoco.MjSpec.from_file(name, vfs=files)
            _strip(spec)
            with contextlib.suppress(ValueError):
                return spec.copy().compile(), {}
            unloaded = _replace_unusable_meshes(spec, given)
            return spec.compile(), unloaded
    except ValueError as error:
        problem = " ".join(str(error).split())[:400]
        raise Refusal(f"MuJoCo cannot load {path}: {problem}. Correct it there.") from error


@contextlib.contextmanager
def without_log_file() -> Iterator[None]:
    """Unless something takes its warnings, MuJoCo writes them into the working directory."""
    before = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(lambda _: None)
    try:
        yield
    finally:
        mujoco.set_mju_user_warning(before)


def _strip(spec: mujoco.MjSpec) -> None:
    compiler = spec.compiler
    compiler.fusestatic = compiler.discardvisual = compiler.alignfree = False
    compiler.balanceinertia = True
    compiler.boundmass = max(compiler.boundmass, LEAST_MASS)
    compiler.boundinertia = max(compiler.boundinertia, LEAST_MASS**1.5)
    # A geom that collides only in named pairs would lose them with the ground.
    paired = {name for pair in spec.pairs for name in (pair.geomname1, pair.geomname2)}
    for geom in spec.geoms:
        geom.contype |= geom.name in paired
    for material in spec.materials:
        material.textures = [""] * len(material.textures)
    terrain = [geom for geom in spec.geoms if geom.hfieldname]
    for kind in (terrain, spec.pairs, spec.lights, spec.skins, spec.hfields, spec.textures):
        for element in kind:
            spec.delete(element)
    for geom in spec.worldbody.geoms:
        spec.delete(geom)


def _replace_unusable_meshes(spec: mujoco.MjSpec, given: Given) -> Unloaded:
    """Their geoms become small spheres, which keep the place and a stated mass."""
    lost, unloaded, lighter = {}, {}, []
    for mesh in spec.meshes:
        if mesh.file and not _loads(spec, mesh):
            file = Path(spec.modelfiledir, mesh.compiler.meshdir, mesh.file)
            lost[mesh.name] = file, mesh.scale.tolist()
            spec.delete(mesh)
    for index, geom in enumerate(spec.geoms):
        if geom.meshname in lost:
            if not geom.parent.explicitinertial and math.isnan(geom.mass) and geom.density:
                lighter.append(geom.parent.name)
            geom.name = geom.name or f"unloaded mesh {index}"
            unloaded[geom.name] = lost[geom.meshname]
            geom.meshname, geom.type, geom.density = "", mujoco.mjtGeom.mjGEOM_SPHERE, 0
            geom.size = 0.001, 0, 0
    if lighter:
        given.doubts.append(f"the mass of missing meshes is not in {listing(lighter)}")
    return unloaded


def _loads(spec: mujoco.MjSpec, mesh: mujoco.MjsMesh) -> bool:
    trial = mujoco.MjSpec()
    trial.modelfiledir, trial.strippath = spec.modelfiledir, spec.strippath
    trial.meshdir = mesh.compiler.meshdir
    trial.add_mesh(name="mesh", file=mesh.file, scale=mesh.scale, inertia=mesh.inertia)
    try:
        trial.compile()
    except ValueError:
        return False
    return True
