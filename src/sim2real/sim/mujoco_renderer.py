"""MuJoCo's OpenGL renderer. Textures stay uploaded, so that a change of look is cheap."""

import mujoco
import numpy as np

from sim2real.robot.state import Array, Pixels
from sim2real.sim import mjcf, textures
from sim2real.sim.headless_gl import headless_context, read_pixels
from sim2real.sim.looks import MOST_DISTRACTORS, Look, Surface, plain_look
from sim2real.sim.parameters import nominal
from sim2real.sim.renderer import FAR, NEAR, OBJECT, OBSTACLE, ROBOT, SCENERY, Renderer, panels

_SLOTS = len(textures.TRAINING_FAMILIES) * textures.BANK + 16
_HIDDEN = 5  # a group of geoms that is not drawn
_FLAGS = mujoco.mjtRndFlag


class MuJoCoRenderer(Renderer):
    def _open(self) -> None:
        profile, self._gl = self.profile, headless_context()
        self._model = model = mjcf.build_model(
            profile, nominal(profile), 0.01, fixed_height=0, edit=self._furnish
        )
        self._data = mujoco.MjData(model)
        self._angles = [model.joint(name).qposadr[0] for name in profile.joints]
        self._panels = [model.geom(f"panel {k}").id for k in range(len(panels(plain_look())))]
        self._things = [model.geom(f"distractor {k}").id for k in range(MOST_DISTRACTORS)]
        self._label = np.where(model.body_rootid[model.geom_bodyid] == 1, ROBOT, SCENERY)
        if self._object:
            self._label[model.geom(mjcf.OBJECT).id] = OBJECT
        model.geom_group[model.geom("ground").id] = _HIDDEN
        model.geom_sameframe[:] = 0
        model.stat.extent, model.vis.map.znear, model.vis.map.zfar = 1, NEAR, FAR
        model.vis.global_.offwidth, model.vis.global_.offheight = self.width, self.height
        quality = model.vis.quality
        quality.offsamples = quality.shadowsize = 0
        quality.numslices, quality.numstacks, quality.numquads = 14, 8, 1
        model.vis.headlight.active = 0
        self._scene, self._options = mujoco.MjvScene(model, model.ngeom + 8), mujoco.MjvOption()
        for flag in (_FLAGS.mjRND_SHADOW, _FLAGS.mjRND_REFLECTION, _FLAGS.mjRND_SKYBOX):
            self._scene.flags[flag] = 0
        self._view = mujoco.MjvCamera()
        self._view.type, self._view.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, 0
        self._slots: dict[tuple[str, int, float], int] = {}
        model.tex_width[:] = model.tex_height[:] = 1  # Each is uploaded when it is first shown.
        with self._gl.as_current():
            self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        model.tex_width[:] = model.tex_height[:] = textures.SIZE

    def _furnish(self, spec: mujoco.MjSpec) -> None:
        world = spec.worldbody
        flat = {"type": mujoco.mjtTexture.mjTEXTURE_2D, "builtin": mujoco.mjtBuiltin.mjBUILTIN_FLAT}
        for slot in range(_SLOTS):
            spec.add_texture(name=str(slot), width=textures.SIZE, height=textures.SIZE, **flat)
        for k in range(len(panels(plain_look()))):
            spec.add_material(name=str(k)).textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = "0"
            box = mujoco.mjtGeom.mjGEOM_BOX  # A plane's size cannot be changed.
            world.add_geom(name=f"panel {k}", type=box, size=(1, 1, 1e-5), material=str(k))
        for k in range(MOST_DISTRACTORS):
            world.add_geom(name=f"distractor {k}", size=(1, 0, 0))
        for shape in self._obstacles:
            world.add_geom(rgba=(*OBSTACLE, 1), **mjcf.geom_of(shape))
        sun = mujoco.mjtLightType.mjLIGHT_DIRECTIONAL
        world.add_light(type=sun, castshadow=False, specular=(0, 0, 0))
        frame = self.profile.description.frames[self._camera.link]
        self._mount = frame.pose @ self._camera.pose
        spec.body(mjcf.body_name(self.profile.description.bodies[frame.body].name)).add_camera()
        if self._object:
            world.add_body(mocap=True).add_geom(
                name=mjcf.OBJECT, **mjcf.object_geom(spec, self._object)
            )

    def _show(self, look: Look, error: Array, fov_degrees: float) -> None:
        model, light = self._model, look.light
        mount = self._mount @ error
        model.cam_pos[0], model.cam_fovy[0] = mount[:3, 3], fov_degrees
        mujoco.mju_mat2Quat(model.cam_quat[0], mount[:3, :3].ravel())
        model.light_dir[0] = -light.direction
        model.light_diffuse[0] = np.multiply(light.colour, light.lamp)
        model.light_ambient[0] = np.multiply(light.colour, light.ambient)
        model.geom_rgba[self._label == ROBOT, :3] = look.arm
        model.geom_rgba[self._label == OBJECT, :3] = look.object
        for material, (geom, panel) in enumerate(zip(self._panels, panels(look), strict=True)):
            model.geom_pos[geom], model.geom_size[geom, :2] = panel.centre, panel.size / 2
            model.geom_quat[geom] = panel.orientation[[3, 0, 1, 2]]
            model.mat_texid[material, mujoco.mjtTextureRole.mjTEXROLE_RGB] = self._slot(
                panel.surface
            )
            model.mat_texrepeat[material] = panel.size / panel.surface.tile
            model.mat_rgba[material, :3] = panel.surface.tint
        model.geom_group[self._things] = _HIDDEN
        for geom, thing in zip(self._things, look.distractors, strict=False):
            shape = thing.shape
            model.geom_type[geom] = getattr(mujoco.mjtGeom, f"mjGEOM_{shape.kind.upper()}")
            model.geom_size[geom] = shape.extents[[0, 1 if shape.kind == "box" else 2, 2]] / 2
            model.geom_pos[geom], model.geom_rgba[geom, :3] = shape.pose[:3, 3], thing.colour
            mujoco.mju_mat2Quat(model.geom_quat[geom], shape.pose[:3, :3].ravel())
            model.geom_group[geom] = 0

    def _slot(self, surface: Surface) -> int:
        """Where its texture is. A new one takes the place of that which was shown longest ago."""
        key, slots, model = (surface.family, surface.number, surface.hue), self._slots, self._model
        if (slot := slots.pop(key, None)) is None:
            slot = len(slots) if len(slots) < _SLOTS else slots.pop(next(iter(slots)))
            texels = textures.texture(*key).ravel()
            model.tex_data[model.tex_adr[slot] :][: texels.size] = texels
            with self._gl.as_current():
                mujoco.mjr_uploadTexture(model, self._context, slot)
        slots[key] = slot
        return slot

    def _place(self, joint_positions: Array, position: Array, orientation: Array) -> None:
        model, data = self._model, self._data
        data.qpos[self._angles] = joint_positions
        mjcf.place_followers(model, data.qpos)
        data.mocap_pos[:], data.mocap_quat[:] = position, orientation[[3, 0, 1, 2]]
        mujoco.mj_kinematics(model, data)
        mujoco.mj_camlight(model, data)
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(
            model, data, self._options, None, self._view, everything, self._scene
        )

    def _pixels(self) -> Pixels:
        return read_pixels(self._scene, self._context, self.width, self.height)

    def _labels(self) -> Pixels:
        scene, flags = self._scene, [_FLAGS.mjRND_SEGMENT.value, _FLAGS.mjRND_IDCOLOR.value]
        scene.flags[flags] = 1
        numbers = self._pixels()[..., :2] @ (1, 256)  # 0 is nothing, then the scene's geoms
        scene.flags[flags] = 0
        drawn = [scene.geoms[k].objid for k in range(scene.ngeom)]
        return np.append(SCENERY, self._label[drawn]).astype(np.uint8)[numbers]

    def close(self) -> None:
        with self._gl.as_current():
            self._context.free()
