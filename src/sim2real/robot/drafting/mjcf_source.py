"""The robot in an MJCF file as a URDF. MuJoCo resolves its includes, defaults and frames."""

import math
import re
from pathlib import Path
from typing import SupportsInt
from xml.etree.ElementTree import Element, SubElement

import mujoco
import numpy as np
import trimesh

from sim2real.errors import Refusal
from sim2real.robot import rotations
from sim2real.robot.description import Inertia, Joint
from sim2real.robot.drafting.given import Given
from sim2real.robot.drafting.mjcf_model import LEAST_MASS, Unloaded, compile_mjcf
from sim2real.robot.drafting.names import IMU, listing, unused
from sim2real.robot.state import Array, Mask, level
from sim2real.robot.urdf_elements import add_inertial, add_joint, add_origin, text

_Joint, _Geom, _Sensor = mujoco.mjtJoint, mujoco.mjtGeom, mujoco.mjtSensor
_SHOWN_GROUPS = 3  # MuJoCo's viewers hide the others, where models keep their collision shapes.


def read_mjcf(path: Path, content: str, scratch: Path, given: Given, notes: list[str]) -> Element:
    """Its meshes are written to `scratch`, as MuJoCo has scaled and placed them."""
    model, unloaded = compile_mjcf(path, content, given)
    joints = np.bincount(model.body_rootid[model.jnt_bodyid], minlength=model.nbody)
    if not joints.any():
        raise Refusal(f"{path} has no joints. Give the file that holds the robot.")
    top = int(joints.argmax())
    bodies = np.flatnonzero(model.body_rootid == top).tolist()
    _refuse_loops(model, bodies, path)
    if others := [model.body(b).name for b in np.flatnonzero(joints > 1) if b != top]:
        notes.append(f"Took the mechanism with the most joints, and left out {listing(others)}.")
    tree = _Tree(model, unloaded, scratch, given)
    for body in bodies:
        tree.add_body(body)
    if passive := [name for j, name in tree.joints.items() if not _actuators(model, j)]:
        notes.append(
            f"No actuator acts directly on {listing(passive)}, but each is taken to have one."
        )
    for key in range(model.nkey):
        pose = {n: float(model.key_qpos[key, model.jnt_qposadr[j]]) for j, n in tree.joints.items()}
        given.keyframes[model.key(key).name or str(key)] = pose
    tree.add_imu()
    if "<joint" not in content:
        given.includes = re.findall(r"""<include\s+file=["'](.*?)["']""", content)
    return tree.root


class _Tree:
    """A URDF's link sits at its joint, and a body may have its joints anywhere, and several."""

    def __init__(self, model: mujoco.MjModel, unloaded: Unloaded, scratch: Path, given: Given):
        self._model, self._unloaded, self._scratch, self._given = model, unloaded, scratch, given
        name = model.names[: model.names.index(0)].decode(errors="replace")
        self.root = Element("robot", name=name)
        self.joints: dict[int, str] = {}
        self._places: dict[int, tuple[str, Array]] = {}  # each body's link, and its pose in that
        self._taken = {model.body(b).name for b in range(model.nbody)}
        self._taken |= {model.joint(j).name for j in range(model.njnt)}

    def add_body(self, index: int) -> None:
        model, body = self._model, self._model.body(index)
        name = body.name or self._new(f"body{index}")
        joints = [j for j in range(model.njnt) if model.jnt_bodyid[j] == index]
        place = _pose(body.pos, body.quat)
        if body.parentid[0]:
            parent, offset = self._places[body.parentid[0]]
            place = offset @ place
        elif len(joints) >= 3 or _among(model.jnt_type[joints], _Joint.mjJNT_FREE).any():
            self._given.floats, parent, joints, place = True, "", [], np.eye(4)
        else:
            parent, place[:3, 3] = self._new("base"), 0
            if joints or not np.allclose(place, np.eye(4)):
                SubElement(self.root, "link", name=parent)
            else:
                parent = ""
        if parent and not joints:
            add_joint(self.root, self._new(f"{name}_mount"), "fixed", parent, name, place)
            place = np.eye(4)
        for j in joints:
            child = name if j == joints[-1] else self._new(f"{name}_axis")
            anchor = rotations.pose(model.jnt_pos[j], level())
            self._add_joint(j, parent, child, place @ anchor)
            parent, place = child, rotations.pose(-model.jnt_pos[j], level())
            if child != name:
                SubElement(self.root, "link", name=child)
        self._places[index] = name, place
        link = SubElement(self.root, "link", name=name)
        if (mass := float(body.mass[0])) > LEAST_MASS:
            inertia = Inertia(mass, np.zeros(3), np.diag(body.inertia))
            add_inertial(link, inertia.moved(place @ _pose(body.ipos, body.iquat)))
        for geom in np.flatnonzero(model.geom_bodyid == index):
            self._add_geom(link, int(geom), place)

    def add_imu(self) -> None:
        """At the site of a gyro or an accelerometer, or else at one so named. The base's first."""
        model = self._model
        inertial = _among(model.sensor_type, _Sensor.mjSENS_GYRO, _Sensor.mjSENS_ACCELEROMETER)
        named = [s for s in range(model.nsite) if IMU.search(model.site(s).name)]
        sites = [model.site(s) for s in (*model.sensor_objid[inertial], *named)]
        base = model.body_weldid[min(self._places)]
        for site in sites:
            if (body := site.bodyid[0]) in self._places and model.body_weldid[body] == base:
                parent, offset = self._places[body]
                self._given.imu = name = self._new(site.name or "imu")
                place = offset @ _pose(site.pos, site.quat)
                add_joint(self.root, self._new(f"{name}_mount"), "fixed", parent, name, place)
                SubElement(self.root, "link", name=name)
                return

    def _new(self, name: str) -> str:
        self._taken.add(name := unused(name, self._taken))
        return name

    def _add_joint(self, j: int, parent: str, child: str, place: Array) -> None:
        model, joint = self._model, self._model.joint(j)
        name = joint.name or self._new(f"{child}_joint")
        if joint.type[0] == _Joint.mjJNT_BALL:
            add_joint(self.root, name, "floating", parent, child, place)
            return
        self.joints[j] = name
        kind = "revolute" if joint.limited[0] else "continuous"
        kind = "prismatic" if joint.type[0] == _Joint.mjJNT_SLIDE else kind
        # The file draws the body as it is at the joint's `ref`, and a URDF as it is at zero.
        back = Joint(name, place, joint.axis, 0, 0, 0, 0, kind).motion(-joint.qpos0[0])
        element = add_joint(self.root, name, kind, parent, child, place @ back)
        SubElement(element, "axis", xyz=text(joint.axis))
        limit = SubElement(element, "limit")
        if joint.limited[0]:
            limit.attrib.update(lower=text(joint.range[0]), upper=text(joint.range[1]))
        if math.isfinite(effort := _effort(model, j)):
            limit.set("effort", text(effort))
        coupled = _among(model.eq_type, mujoco.mjtEq.mjEQ_JOINT) & model.eq_active0
        for tie in np.flatnonzero(coupled & (model.eq_obj1id == j) & (model.eq_obj2id >= 0))[:1]:
            leader, (offset, ratio) = model.joint(model.eq_obj2id[tie]), model.eq_data[tie, :2]
            offset += joint.qpos0[0] - ratio * leader.qpos0[0]
            tied = {"multiplier": text(ratio), "offset": text(offset)}
            SubElement(element, "mimic", tied, joint=leader.name)
        motors = _actuators(model, j)
        reflected = model.actuator_gear[model.actuator_outadr[motors], 0] ** 2
        for key, value in (
            ("armature", joint.armature[0] + reflected @ model.actuator_armature[motors]),
            ("damping", joint.damping[0] + reflected @ model.actuator_damping[motors]),
            ("dry_friction", joint.frictionloss[0]),
        ):
            self._given.losses[key][name] = float(value)

    def _add_geom(self, link: Element, index: int, offset: Array) -> None:
        model, geom = self._model, self._model.geom(index)
        place, size, kind = offset @ _pose(geom.pos, geom.quat), geom.size, _Geom(int(geom.type[0]))
        if geom.name in self._unloaded:
            file, scale = self._unloaded[geom.name]
            shape = Element("mesh", filename=str(file), scale=text(scale))
        elif kind == _Geom.mjGEOM_BOX:
            shape = Element("box", size=text(2 * size))
        elif kind == _Geom.mjGEOM_SPHERE:
            shape = Element("sphere", radius=text(size[0]))
        elif kind in (_Geom.mjGEOM_CYLINDER, _Geom.mjGEOM_CAPSULE):
            tag = "cylinder" if kind == _Geom.mjGEOM_CYLINDER else "capsule"
            shape = Element(tag, radius=text(size[0]), length=text(2 * size[1]))
        elif kind == _Geom.mjGEOM_ELLIPSOID:
            trimesh.creation.icosphere(2).export(file := self._scratch / "ellipsoid.stl")
            shape = Element("mesh", filename=str(file), scale=text(size))
        elif kind in (_Geom.mjGEOM_MESH, _Geom.mjGEOM_SDF):
            file, centring = self._export(geom.dataid[0])
            shape, place = Element("mesh", filename=str(file)), place @ np.linalg.inv(centring)
        else:
            return
        plain = geom.matid[0] < 0 or not np.allclose(geom.rgba, (0.5, 0.5, 0.5, 1))
        colour = geom.rgba if plain else model.mat_rgba[geom.matid[0]]
        for tag, wanted in (
            ("collision", geom.contype[0] or geom.conaffinity[0]),
            ("visual", geom.group[0] < _SHOWN_GROUPS and colour[3] > 0),
        ):
            if wanted:
                part = SubElement(link, tag)
                add_origin(part, place)
                SubElement(SubElement(part, "geometry"), shape.tag, shape.attrib)
                SubElement(SubElement(part, "material"), "color", rgba=text(colour.round(3)))

    def _export(self, index: int) -> tuple[Path, Array]:
        """The mesh's file, and the pose in it of the principal axes to which MuJoCo moved it."""
        model, mesh = self._model, self._model.mesh(index)
        centring = _pose(model.mesh_pos[index], model.mesh_quat[index])
        stem = "".join(c if c.isalnum() else "_" for c in mesh.name[:60])
        if not (file := self._scratch / f"{index}_{stem}.stl").exists():
            vertices = model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]]
            faces = model.mesh_face[mesh.faceadr[0] :][: mesh.facenum[0]]
            trimesh.Trimesh(vertices, faces, process=False).apply_transform(centring).export(file)
        return file, centring


def _among(values: Array, *kinds: SupportsInt) -> Mask:
    """Comparing one of MuJoCo's enums with a numpy integer works only with the integer first."""
    return np.isin(values, [int(kind) for kind in kinds])


def _pose(position: Array, quaternion: Array) -> Array:
    return rotations.pose(position, np.roll(quaternion, -1))


def _actuators(model: mujoco.MjModel, joint: int) -> list[int]:
    direct = _among(
        model.actuator_trntype, mujoco.mjtTrn.mjTRN_JOINT, mujoco.mjtTrn.mjTRN_JOINTINPARENT
    )
    return np.flatnonzero(direct & (model.actuator_trnid[:, 0] == joint)).tolist()


def _effort(model: mujoco.MjModel, joint: int) -> float:
    """The most that its actuators can give together in either direction."""
    total = 0.0
    for a in _actuators(model, joint):
        force, control = math.inf, model.actuator_ctrladr[a]
        if model.actuator_forcelimited[a]:
            force = np.abs(model.actuator_forcerange[a]).max()
        # Only a plain motor's control is its force. A servo's is a position or a velocity.
        plain = model.actuator_gaintype[a] == mujoco.mjtGain.mjGAIN_FIXED
        plain &= model.actuator_biastype[a] == mujoco.mjtBias.mjBIAS_NONE
        if plain and model.actuator_ctrllimited[control]:
            ends = model.actuator_ctrlrange[control] * model.actuator_gainprm[a, 0]
            force = min(force, np.abs(ends).max())
        total += force * abs(model.actuator_gear[model.actuator_outadr[a], 0])
    limited = model.jnt_actfrclimited[joint]
    return min(
        total or math.inf, np.abs(model.jnt_actfrcrange[joint]).max() if limited else math.inf
    )


def _refuse_loops(model: mujoco.MjModel, bodies: list[int], path: Path) -> None:
    closing = _among(model.eq_type, mujoco.mjtEq.mjEQ_CONNECT, mujoco.mjtEq.mjEQ_WELD)
    for e in np.flatnonzero(closing & model.eq_active0):
        ends = np.array([model.eq_obj1id[e], model.eq_obj2id[e]])
        ends = model.site_bodyid[ends] if model.eq_objtype[e] == mujoco.mjtObj.mjOBJ_SITE else ends
        if np.isin(ends, bodies).all():
            first, second = (model.body(end).name for end in ends)
            raise Refusal(
                f"{path} ties '{first}' to '{second}', and a closed linkage cannot be described. "
                "Give a model of the robot whose joints form a tree."
            )
