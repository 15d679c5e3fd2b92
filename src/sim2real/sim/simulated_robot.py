"""A robot in any engine, with the motors, delay and sensors that training uses."""

import math
from collections.abc import Callable

import numpy as np

from sim2real.robot import rotations
from sim2real.robot.backend import Backend
from sim2real.robot.profile import Profile
from sim2real.robot.state import GRAVITY, NANOSECONDS, Array, Imu, JointCommand, Reading
from sim2real.sim.actuators import DelayLine, Motors
from sim2real.sim.engine import Engine, Scene
from sim2real.sim.parameters import Parameters
from sim2real.sim.sensors import Sensors

LONGEST_TIMESTEP = 0.0025
HANGING_CLEARANCE = 1.0


class SimulatedRobot(Backend):
    """Starts lying in its rest pose, or hanging with `fixed_base`. Time passes only in `step`."""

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
    ):
        self.profile, self.parameters = profile, parameters
        self.period = period or profile.state_period
        self._substeps = math.ceil(self.period / LONGEST_TIMESTEP - 1e-9)
        timestep, rest = self.period / self._substeps, profile.keys.poses.rest
        height = profile.base_height(rest) + (HANGING_CLEARANCE if fixed_base else 0.002)
        self.engine = engine(Scene(profile, parameters, timestep, rest, height, fixed_base, gui))
        self._motors = Motors(profile)
        self._sensors = Sensors(parameters, np.random.default_rng(seed))
        self._command = JointCommand(*np.zeros((6, len(rest))))
        self._delay = DelayLine(float(parameters.delay), timestep, self._command)
        self._imu_position = np.array(profile.keys.imu.position)
        self._imu_turn = rotations.matrix(profile.imu_orientation)
        self._imu_velocity = np.zeros(3)
        self._reading: Reading | None = None
        self.stamp = 0
        self.truth = self.engine.base()
        self.joint_positions, self.joint_velocities = self.engine.joints()
        self.torque: Array = np.zeros(len(rest))
        """What the motors delivered in the last physics step."""

    def step(self) -> Reading:
        """Advance to the next state, and return what the sensors then say."""
        own = self.parameters
        for _ in range(self._substeps):
            command = self._delay.step(self._command)
            # A motor's own loop closes on its own encoder, offset and all.
            measured = self.joint_positions + own.encoder_offset
            wanted = command.torque(measured, self.joint_velocities)
            wanted = np.minimum(np.maximum(wanted, -command.limit), command.limit)
            self.torque = self._motors.torque(wanted, self.joint_velocities, own.strength)
            self.engine.step(self.torque)
            self.joint_positions, self.joint_velocities = self.engine.joints()
        self.stamp += round(self.period * NANOSECONDS)
        self.truth = self.engine.base()
        sensors = self._sensors
        self._reading = Reading(
            self.stamp,
            sensors.joint_positions(self.joint_positions),
            sensors.joint_velocities(self.joint_velocities),
            self._imu(),
            sensors.joint_efforts(self.torque),
            sensors.foot_forces(self.engine.foot_forces()),
        )
        return self._reading

    def read(self) -> Reading | None:
        reading, self._reading = self._reading, None
        return reading

    def write(self, command: JointCommand) -> None:
        self._command = command

    def engage(self) -> None:
        """A simulated robot has no other controller to take over from."""

    def close(self) -> None:
        self.engine.close()

    def _imu(self) -> Imu:
        base, sensors = self.truth, self._sensors
        turn = rotations.matrix(base.orientation)
        lever = rotations.skew(base.angular_velocity) @ (turn @ self._imu_position)
        velocity = base.linear_velocity + lever
        force = (velocity - self._imu_velocity) / self.period
        force[2] += GRAVITY
        self._imu_velocity = velocity
        to_world = turn @ self._imu_turn
        return Imu(
            sensors.orientation(rotations.multiply(base.orientation, self.profile.imu_orientation)),
            sensors.gyro(base.angular_velocity @ to_world),
            sensors.accelerometer(force @ to_world),
        )
