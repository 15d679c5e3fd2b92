"""A robot in any engine, with the motors, delay and sensors that training uses."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from sim2real.robot import floats, rotations
from sim2real.robot.backend import Backend
from sim2real.robot.inertia import felt_inertia
from sim2real.robot.profile import Profile
from sim2real.robot.state import NANOSECONDS, Array, Image, Imu, JointCommand, Reading, level
from sim2real.robot.workplace import USUAL
from sim2real.sim.actuators import DelayLine, Drives
from sim2real.sim.engine import Engine, Scene
from sim2real.sim.gantry import CLEARANCE, Gantry
from sim2real.sim.looks import Look
from sim2real.sim.parameters import Parameters
from sim2real.sim.renderer import Renderer, find_renderer
from sim2real.sim.sensors import SensorLag, Sensors, unit
from sim2real.sim.tabletop import Layout, TabletopState
from sim2real.sim.terrain import FLAT, Surface
from sim2real.sim.worlds.world import EMPTY, World

LONGEST_TIMESTEP = 0.0025
HANGING_CLEARANCE = 1.0
ON_ITS_BACK = rotations.from_rpy(math.pi, 0, 0)


def _reach(profile: Profile, pose: Array, orientation: Array | None) -> float:
    """The height of the base at which the robot touches the ground."""
    if orientation is None:
        return profile.base_height(pose)
    return profile.description.lowest(dict(zip(profile.joints, pose, strict=True)), orientation)


class SimulatedRobot(Backend):
    """Starts lying in its rest pose, on its gantry, or held in the air with `fixed_base`.

    Time passes only in `step`. An arm stands on its table, and position servos hold the first pose
    until a command comes.
    """

    longest_timestep = LONGEST_TIMESTEP

    def __init__(
        self,
        engine: Callable[[Scene], Engine],
        profile: Profile,
        parameters: Parameters,
        *,
        seed: int = 0,
        period: float | None = None,
        fixed_base: bool = False,
        gui: bool = False,
        terrain: Surface = FLAT,
        pose: Array | None = None,
        orientation: Array | None = None,
        height: float | None = None,
        place: tuple[float, float] = (0.0, 0.0),
        layout: Layout | None = None,
        look: Look | None = None,
        actual: Profile | None = None,
        world: World = EMPTY,
    ):
        """`pose`, `orientation`, `place` (x, y) and `height` (z) set another start.

        `actual` is what is simulated, if the robot is not as the profile tells its controller.
        """
        self.profile, self.parameters, self.layout = profile, parameters, layout
        self.world, profile = world, actual or profile
        world.require_room(profile)
        terrain = world.over(terrain)
        self.period = period or profile.state_period
        self._substeps = math.ceil(self.period / self.longest_timestep - 1e-9)
        timestep, self.terrain = self.period / self._substeps, terrain
        self.gantry, lies = None, orientation is not None and rotations.tilt(orientation) > 1
        if profile.lifecycle == "gantry" and pose is None and not fixed_base and not lies:
            self.gantry, pose, orientation = Gantry(profile), profile.keys.poses.stand, None
            height = float(terrain.height(*place)) + (1 + CLEARANCE) * profile.base_height(pose)
        pose = profile.keys.poses.rest if pose is None else pose
        if profile.fixed_base:
            fixed_base, height = True, profile.base_height(pose) if height is None else height
        if height is None:
            height = float(terrain.height(*place)) + _reach(profile, pose, orientation)
            height += HANGING_CLEARANCE if fixed_base else 0.002
        turn = level() if orientation is None else orientation
        start = (pose, height, fixed_base, gui, terrain, turn, place, layout)
        self.engine = engine(Scene(profile, parameters, timestep, *start))
        self._timestep, random = timestep, np.random.default_rng(seed)
        self._mount_motors(profile, random, pose)
        self._sensors = Sensors(parameters, random, profile.lever)
        self._lag, self._feels = None, bool(profile.feet) and profile.keys.feet.sensed
        if parameters.sensor_delay or parameters.dropout:
            self._lag = SensorLag(parameters, self.period, float(parameters.sensor_delay), random)
        self._imu_position = tuple(profile.keys.imu.position)
        self._imu_orientation = profile.imu_orientation
        self._imu_turn = floats.matrix(profile.imu_orientation.tolist())
        self._imu_velocity, self._turn = (0.0, 0.0, 0.0), np.zeros(4)
        self._reading: Reading | None = None
        self._look, self._parts = look, 1
        self._divided_for: Array | None = None
        self._renderers: dict[str, Renderer] = {}
        self.stamp, self.seed = 0, seed
        self.truth = self.engine.base()
        self.torque: Array = np.zeros(len(pose))
        """What the motors delivered in the last physics step."""
        self.spoil: Callable[[JointCommand], JointCommand] = lambda command: command
        """Replace this to alter what reaches the motors."""

    def _mount_motors(self, profile: Profile, random: np.random.Generator, pose: Array) -> None:
        parameters, timestep = self.parameters, self._timestep
        in_links = self.engine.armature_in_links and not profile.fixed_base
        inertia = felt_inertia(profile, parameters.armature, in_links)
        self._drives = Drives(profile, parameters, random, inertia)
        self._command = JointCommand(*np.zeros((6, len(pose))))
        self._target = self._target_error = self._command.position
        if profile.has_servos:
            held, limit = pose + parameters.encoder_offset, profile.allowed.torque
            self._command = self._drives.tuned(replace(self._command, position=held, limit=limit))
        self._delay = DelayLine(float(parameters.delay), timestep, self._command)
        self.joint_positions, self.joint_velocities = self.engine.joints()

    @property
    def clearance(self) -> float:
        """The true height of the base over the ground under it, for scoring."""
        return self.terrain.clearance(*self.truth.position.tolist())

    @property
    def tabletop(self) -> TabletopState:
        """The truth about the layout's object, for scoring."""
        if not (layout := self.layout):
            raise ValueError("this robot was given no layout")
        if layout.solid:
            return self.engine.cube()
        return TabletopState(layout.position, layout.orientation)

    def photograph(self, camera: str = "") -> Image:
        """What that camera of the workplace sees now. The first call starts a renderer."""
        if camera not in self._renderers:
            layout, drawing = self.layout, find_renderer(self.engine.name)
            kind, workplace = (layout.kind, layout.workplace) if layout else (None, USUAL)
            self._renderers[camera] = drawing(
                self.profile, kind, None, None, workplace, camera, self.world
            )
            if self._look:
                self._renderers[camera].show(self._look)
        truth = self.tabletop if self.layout else None
        pose = (truth.position, truth.orientation) if truth else ()
        return Image(self.stamp, self._renderers[camera].render(self.joint_positions, *pose))

    def step(self) -> Reading:
        """Advance to the next state, and return what the sensors then say."""
        drives = self._drives
        if self.gantry:
            ground = float(self.truth.position[2]) - self.clearance
            ropes = self.gantry.step(self.truth, self.joint_positions, ground, self.period)
            if ropes is not None:
                self.engine.exert(ropes)
        for _ in range(self._substeps):
            command = self._delay.step(self._command)
            for _ in range(parts := self._parts_for(command.kd)):
                positions, seconds = self.joint_positions, self._timestep / parts
                self.torque = drives.torque(command, positions, self.joint_velocities, seconds)
                self.engine.step(drives.with_springs(self.torque, positions))
                self.joint_positions, self.joint_velocities = self.engine.joints()
        self.stamp += round(self.period * NANOSECONDS)
        self.truth = self.engine.base()
        sensors, profile = self._sensors, self.profile
        reading = Reading(
            self.stamp,
            sensors.joint_positions(self.joint_positions),
            sensors.joint_velocities(self.joint_velocities),
            self._imu() if profile.has_imu else None,
            sensors.joint_efforts(self.torque),
            sensors.foot_forces(self.engine.foot_forces()) if self._feels else None,
        )
        self._reading = reading if self._lag is None else self._lagged(reading, self._lag)
        return self._reading

    def read(self) -> Reading | None:
        reading, self._reading = self._reading, None
        return reading

    def write(self, command: JointCommand) -> None:
        command = self.spoil(command)
        if self._drives.noisy:
            if (command.position != self._target).any():
                self._target, self._target_error = command.position, self._drives.target_error()
            command = replace(command, position=command.position + self._target_error)
        self._command = self._drives.tuned(command)

    def attend(self, phase: str) -> None:
        """Tell whoever stands by the robot what the policy node is doing."""
        if self.gantry:
            self.gantry.attend(phase)

    def engage(self) -> None:
        """A simulated robot has no other controller to take over from."""

    def close(self) -> None:
        self.engine.close()
        while self._renderers:
            self._renderers.popitem()[1].close()

    def _parts_for(self, kd: Array) -> int:
        """Much damping on a light joint needs shorter physics steps, where the engine has them."""
        if kd is not self._divided_for:
            self._divided_for, parts = kd, self._drives.parts(kd, self._timestep)
            if parts != self._parts and self.engine.set_timestep(self._timestep / parts):
                self._parts = parts
        return self._parts

    def _lagged(self, reading: Reading, lag: SensorLag) -> Reading:
        imu, efforts, feet = reading.imu, reading.joint_efforts, reading.foot_forces
        assert efforts is not None
        if imu is None:
            late = lag(reading.joint_positions, reading.joint_velocities, efforts)
            return Reading(reading.stamp, late[0], late[1], joint_efforts=late[2])
        assert imu.orientation is not None
        # q and −q are one orientation, and would cancel out when interpolated.
        self._turn = imu.orientation * math.copysign(1, imu.orientation @ self._turn)
        positions, velocities, turn, gyro, force, efforts, *late = lag(
            reading.joint_positions,
            reading.joint_velocities,
            self._turn,
            imu.angular_velocity,
            imu.linear_acceleration,
            efforts,
            *(() if feet is None else (feet,)),
        )
        imu, feet = Imu(unit(turn), gyro, force), late[0] if late else None
        return Reading(reading.stamp, positions, velocities, imu, efforts, feet)

    def _imu(self) -> Imu:
        base, sensors, dt = self.truth, self._sensors, self.period
        turn, (p, q, r) = floats.matrix(base.orientation.tolist()), base.angular_velocity.tolist()
        (x, y, z), (u, v, w) = floats.turned(turn, *self._imu_position), self._imu_velocity
        vx, vy, vz = base.linear_velocity.tolist()
        vx, vy, vz = vx + q * z - r * y, vy + r * x - p * z, vz + p * y - q * x
        self._imu_velocity = vx, vy, vz
        force = (vx - u) / dt, (vy - v) / dt, (vz - w) / dt + float(self.parameters.gravity)
        gyro, accelerometer = (
            np.array(floats.turned_back(self._imu_turn, *floats.turned_back(turn, *world)))
            for world in ((p, q, r), force)
        )
        return Imu(
            sensors.orientation(rotations.multiply(base.orientation, self._imu_orientation)),
            sensors.gyro(gyro),
            sensors.accelerometer(accelerometer),
        )
