"""An arm in any engine, under the loop that its driver runs, with a wrench at its hand."""

from dataclasses import replace
from typing import Any

import numpy as np

from sim2real.errors import require
from sim2real.robot.contact.spring import Spring
from sim2real.robot.contact.wrench import Tare
from sim2real.robot.profile import Profile
from sim2real.robot.state import NANOSECONDS, Array, JointCommand, Reading
from sim2real.sim.contact.fixture import Fixture, Work
from sim2real.sim.contact.wrench_sensor import WrenchSensor
from sim2real.sim.parameters import Parameters
from sim2real.sim.simulated_robot import SimulatedRobot

TARING = 0.3  # s from the start, for which an arm that takes positions stays still


class CompliantArm(SimulatedRobot):
    longest_timestep = 0.001

    def __init__(
        self,
        engine: Any,
        profile: Profile,
        parameters: Parameters,
        fixture: Fixture | None = None,
        admits: bool = True,
        **start: Any,
    ):
        """With a `fixture`, it holds that part's tool. Its wrench shows only what that meets.

        Unless it `admits`, one that takes positions leaves the giving way to its driver.
        """
        super().__init__(engine, profile, parameters, **start)
        assert profile.compliance
        own, self._stiff = parameters, profile.compliance.control == "admittance"
        self._admits = self._stiff and admits
        self._spring = Spring(profile, own.kp_factor[0], own.kd_factor[0])
        self._sensor = WrenchSensor(own, np.random.default_rng([self.seed, 1]))
        self._tare, self._sent = Tare(round(TARING / self.period)), self._command
        self._followed: JointCommand | None = None
        self.torques: Array | None = None
        """If set, these drive the motors in the spring's place, beside those for the weight."""
        self.outside: Array = np.zeros(6)
        """A wrench on the hand along the base's axes, such as a person's push."""
        self.wrench: Array = np.zeros(6)
        """All that truly acted there in the last physics step."""
        self._peak = 0.0
        self.fixture, self.tool = fixture, None
        if fixture:
            require("pybullet", "pybullet", "A tool's contact")
            from sim2real.sim.contact.tool import Tool

            pose = self._spring.hand.pose(self.joint_positions)
            self.tool = Tool(fixture, float(own.ground_friction), pose, self._timestep)

    @property
    def work(self) -> Work:
        tool = self.tool
        tightness = float(tool.screw.tightness) if tool and tool.screw else 0.0
        return Work(tool.depth if tool else 0.0, tightness, self._peak)

    def write(self, command: JointCommand) -> None:
        """As a position servo does, it heeds only the position and the limit."""
        self._command = self.spoil(command)
        if self._stiff and not self._admits:
            self._sent = self._drives.tuned(self._command)

    def step(self) -> Reading:
        spring, drives, sensors, seconds = self._spring, self._drives, self._sensors, self._timestep
        weight, zeros = self.profile.outline.load(self.joint_positions), 0 * self.torque
        most = self.profile.allowed.torque
        for _ in range(self._substeps):
            q, dq = self.joint_positions, self.joint_velocities
            pose, jacobian = motion = spring.hand.motion(q)
            command = self._delay.step(self._sent if self._stiff else self._command)
            if not self._stiff:
                if command is not self._followed:
                    self._followed = command
                    spring.aim(command.position - self.parameters.encoder_offset)
                own = spring.torque(q, dq, motion) if self.torques is None else self.torques
                command = JointCommand(zeros, zeros, weight + own, zeros, zeros, most)
            self.torque, self.wrench = drives.torque(command, q, dq, seconds), self.outside
            if self.tool:
                self.wrench = self.wrench + self.tool.step(pose, jacobian @ dq)
            self._peak = max(self._peak, float(self.wrench[:3] @ self.wrench[:3]) ** 0.5)
            self.engine.step(self.torque + self.wrench @ jacobian)
            self.joint_positions, self.joint_velocities = self.engine.joints()
        self.stamp += round(self.period * NANOSECONDS)
        felt = self._sensor.read((self.wrench.reshape(2, 3) @ pose[:3, :3]).ravel(), self.period)
        if self._admits:
            self._give(felt)
        self._reading = Reading(
            self.stamp,
            sensors.joint_positions(self.joint_positions),
            sensors.joint_velocities(self.joint_velocities),
            joint_efforts=sensors.joint_efforts(self.torque),
            wrench=felt,
        )
        return self._reading

    def close(self) -> None:
        if self.tool:
            self.tool.close()
        super().close()

    def _give(self, felt: Array) -> None:
        felt = self._tare.take(felt)
        if self.stamp <= TARING * NANOSECONDS:
            self._tare.zero()
            return
        self._spring.aim(self._command.position)
        sent = self._spring.give(self._sent.position, felt, self.period)
        self._sent = self._drives.tuned(replace(self._sent, position=sent))
