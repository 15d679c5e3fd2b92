"""A multirotor in any engine, with its firmware, its radio link and a motion capture."""

from dataclasses import replace
from typing import Any

import numpy as np

from sim2real.errors import Refusal
from sim2real.robot import rotations
from sim2real.robot.flight.motion import CUT, UP, levels, setpoint_of
from sim2real.robot.flight.track import Track
from sim2real.robot.profile import Profile
from sim2real.robot.state import NANOSECONDS, Array, Fix, JointCommand, Reading
from sim2real.sim.actuators import DelayLine
from sim2real.sim.engine import Force
from sim2real.sim.flight.rotors import Rotors
from sim2real.sim.parameters import Parameters
from sim2real.sim.simulated_robot import SimulatedRobot
from sim2real.sim.worlds.tracks import reveal
from sim2real.sim.worlds.world import EMPTY, World

_NONE, _ORIGIN = np.zeros(0), np.zeros(3)


class SimulatedMultirotor(SimulatedRobot):
    """It starts on the floor: at the start of its world's track, or else near the origin."""

    def __init__(
        self,
        engine: Any,
        profile: Profile,
        parameters: Parameters,
        world: World = EMPTY,
        **start: Any,
    ):
        assert profile.flight
        if engine.name == "gazebo":
            raise Refusal("A multirotor is not simulated in Gazebo. Choose pybullet or mujoco.")
        low, high = np.transpose(profile.flight.fence[:2])
        x, y, yaw = (
            world.track.start if world.track else (*_ORIGIN[:2].clip(low + 0.5, high - 0.5), 0)
        )
        if start.get("orientation") is None:
            start["orientation"] = rotations.from_rpy(0, 0, yaw)
        super().__init__(engine, profile, parameters, world=world, **{"place": (x, y), **start})
        self.told = world.plan and Track(*(part.copy() for part in world.plan))
        """The track as it is told: its plan, but for what has been in sight."""
        self.news = True
        """Whether the last step has changed that."""

    def _mount_motors(self, profile: Profile, random: np.random.Generator, pose: Array) -> None:
        assert profile.rotors
        self._keys, self._random, self._command = profile.rotors, random, CUT
        self.rotors = Rotors(profile.rotors, self.parameters, profile.description.mass)
        self._delay = DelayLine(float(self.parameters.delay), self._timestep, CUT)
        self.joint_positions, self.joint_velocities = np.zeros((2, 4))
        self.throttles: Array | None = None
        """If set, these drive the motors in the rate loop's place."""

    def write(self, command: JointCommand) -> None:
        """The link loses some."""
        if self._random.random() >= self.parameters.dropout:
            self._command = self.spoil(command)

    def step(self) -> Reading:
        rotors, sensors, base = self.rotors, self._sensors, self.engine.base()
        for _ in range(self._substeps):
            command, turn = self._delay.step(self._command), rotations.matrix(base.orientation)
            setpoint = setpoint_of(command)
            if levels(command):
                setpoint[1:3] = self._keys.rate_loop.attitude * np.cross(UP, turn[2])[:2]
            rotors.control(setpoint, base.angular_velocity @ turn, turn[2], self._timestep)
            if self.throttles is not None:
                rotors.throttles = self.throttles
            force, torque = rotors.step(base.linear_velocity @ turn, self._timestep)
            self.engine.exert([Force(0, _ORIGIN, turn @ force, turn @ torque)])
            self.engine.step(_NONE)
            base = self.engine.base()
        self.stamp += round(self.period * NANOSECONDS)
        self.truth, self.torque = base, setpoint * (1, 0, 0, 0)
        self.news = bool(
            self.told and self.world.track and reveal(self.told, self.world.track, base.position)
        )
        imu, error = self._imu(), self.parameters.noise.position * self._random.normal(size=3)
        self.joint_velocities = np.append(0, imu.angular_velocity)
        fix = Fix(self.stamp, base.position + error, sensors.orientation(base.orientation))
        own = self.joint_positions, self.joint_velocities, imu, self.torque
        self._reading = replace(Reading(self.stamp, *own), battery=rotors.charge.item(), fix=fix)
        return self._reading
