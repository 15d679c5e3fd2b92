"""Episodes of arms that are linear about their standing pose, each with a tool over its hole."""

from dataclasses import fields
from typing import Any

import numpy as np

from sim2real.envs.curriculum import Staircase
from sim2real.envs.episodes import C, Episodes
from sim2real.robot.contact.spring import Spring, least_motion, sizes
from sim2real.robot.inertia import mass_matrix
from sim2real.robot.state import Array, RobotState
from sim2real.safety.servo_limiter import HAND_PACE
from sim2real.sim import parameters
from sim2real.sim.contact.fixture import Fixture, Screw
from sim2real.sim.contact.wrench_sensor import WrenchSensor
from sim2real.tasks.assembly.learning.touch import Floats, Touch

CREEP = 1e-4  # rad that a joint gives before it slips
ASTRAY = np.array([0.001, 0.001, 0.001, 0.004, 0.004, 0.0])  # σ of where friction leaves the start
UNTARED = 0.1  # of a sensor's bias


def _single(values: Any) -> Floats:
    """With the robots last."""
    return np.ascontiguousarray(np.transpose(values), np.float32)


class Workbenches(Episodes[C]):
    """Each keeps its parameters from episode to episode, and gets a new fixture."""

    def provenance(self) -> dict[str, Any]:
        return {"engine": "linear_arm", "ranges": self.config.ranges.model_dump(exclude_none=True)}

    def lay_out(self, robots: np.ndarray) -> None:
        drawn = Fixture.draw(self.part, 0, self.random, len(robots))
        drawn.place[:, :2] *= self.difficulty
        for name in (field.name for field in fields(Fixture)[1:]):
            getattr(self.fixture, name)[robots] = getattr(drawn, name)
        start = ASTRAY * self.random.normal(size=(len(robots), 6)) + self.part.start * np.eye(6)[2]
        self.axes[robots] = self._sent[robots] = start
        self._q[:, robots] = self._inverse @ start.T
        self._dq[:, robots] = self._stuck[:, robots] = self.wrench[robots] = self.twists[robots] = 0
        self._touch.reset(robots)
        if self.screw:
            self.screw.angle[robots] = 0
        self._sensor.bias[robots] = UNTARED * self._biases[self.random.permutation(robots)]

    @property
    def tips(self) -> Array:
        """(robots, 3) m from each true mouth."""
        lowered = self.screw.advance[:, None] * (0, 0, 1) if self.screw else 0
        return np.asarray(self.axes[:, :3] + self._touch.bend.T - self.fixture.place + lowered)

    def _build(self, warp: str | None) -> dict[str, Staircase]:
        profile, robots, config = self.profile, self.robots, self.config
        assert config.contract.part
        self.part, self._spring = config.contract.part, Spring(profile)
        self.parameters = own = parameters.draw(profile, config.ranges, self.random, robots)
        self.fixture = Fixture.draw(self.part, 0, self.random, robots)
        self.screw = Screw(thread, self.fixture) if (thread := self.part.thread) else None
        self._touch, stand = Touch(self.part, robots), profile.keys.poses.stand
        jacobian = self._spring.hand.motion(stand)[1]
        self._jacobian, self._inverse = _single(jacobian.T), _single(least_motion(jacobian).T)
        self._elbow = np.eye(len(stand), dtype=np.float32) - self._inverse @ self._jacobian
        self._mobility = _single(np.linalg.inv(mass_matrix(profile, own.armature.mean(axis=0))))
        self._stiffness = own.kp_factor[:, :1] * self._spring.stiffness
        self._damping = _single(own.kd_factor[:, :1] * self._spring.damping)
        self._weight = _single((1 - own.link_mass[:, None]) * profile.outline.load(stand))
        self._losses = _single(own.dry_friction), _single(own.damping)
        if (
            profile.compliance and profile.compliance.control == "admittance"
        ):  # Its servos hide all.
            for hidden in (self._elbow, self._weight, *self._losses):
                hidden[:] = 0
        self._seconds = self.period / config.keys.physics.substeps
        self._late = np.minimum(own.delay + own.sensor_delay, self.period)[:, None]
        self._q, self._dq, self._stuck = np.zeros((3, len(stand), robots), np.float32)
        self._sent, self.axes, self.twists, self.wrench = np.zeros((4, robots, 6))
        """(robots, 6) each. The wrench is the true mean of the last step."""
        return {}

    def _equip(self) -> None:
        self._sensor = WrenchSensor(self.parameters, self.random)
        self._biases = self._sensor.bias.copy()

    def _move(self, targets: Array) -> None:
        spring, fixture, gains = self._spring, self.fixture, self.profile.servo
        before, steps = self._sent, self.config.keys.physics.substeps
        self._sent = sent = self._restrained(targets)
        jacobian, (friction, damping), seconds = self._jacobian, self._losses, self._seconds
        kp, kd = _single(gains.kp[None]), _single(gains.kd[None])
        place, tilt, give = map(_single, (fixture.place, fixture.tilt, fixture.give))
        rubbing, stiffness = _single(self.parameters.ground_friction), _single(self._stiffness)
        pull, total = _single(spring.pull[None, None]).reshape(2, 1, 1), np.float32(0)
        before, sent, late = _single(before), _single(sent), _single(self._late)
        q, dq, stuck = self._q, self._dq, self._stuck
        for step in range(steps):
            axes = jacobian @ q
            hand, lean = axes[:3] - place, axes[3:5] - tilt
            hand[0] -= tilt[1] * hand[2]
            hand[1] += tilt[0] * hand[2]
            hand[2] += self.screw.advance if self.screw else 0
            wrench = self._touch.step(hand, lean[1] - 1j * lean[0], give, rubbing)
            if self.screw:
                depth = -hand[2] - self._touch.bend[2]
                wrench[5] = self.screw.step(depth, wrench[2], np.hypot(*lean), seconds)
            own = (stiffness * (np.where(late > step * seconds, before, sent) - axes)).reshape(
                2, 3, -1
            )
            own *= pull / np.maximum(np.sqrt((own * own).sum(axis=1, keepdims=True)), pull)
            own = own.reshape(6, -1) + wrench - self._damping * (jacobian @ dq)
            stuck += dq * (seconds / CREEP)
            stuck.clip(-1, 1, out=stuck)
            rubbed = friction * (stuck + 2 * dq * (seconds / CREEP)).clip(-1, 1) + damping * dq
            torque = jacobian.T @ own - self._elbow @ (kp * q + kd * dq) + self._weight - rubbed
            dq += seconds * (self._mobility @ torque)
            q += seconds * dq
            total = total + wrench
        self.axes[:], self.twists[:] = (jacobian @ q).T, (jacobian @ dq).T
        self.wrench[:] = np.transpose(total) / steps

    def _restrained(self, targets: Array) -> Array:
        """As the safety monitor has it: within the spring's pull, and at the hand's pace."""
        spring, last = self._spring, self._sent
        excess = (sizes(spring.stiffness * (targets - self.axes)) / spring.pull).max(axis=1)
        near = self.axes + (targets - self.axes) / np.maximum(excess, 1)[:, None]
        step, farthest = near - last, HAND_PACE * spring.hand.speed * self.period
        return np.asarray(last + step / np.maximum(sizes(step)[:, :1] / farthest, 1))

    def _restart(self, robots: np.ndarray) -> None:
        """`lay_out` has done it all."""

    def _sense(self) -> RobotState:
        samples = round(self.period / self.profile.state_period)
        shaking = self.parameters.noise.joint_velocity * self.random.normal(size=self._dq.shape)
        felt, twists = self._sensor.read(self.wrench, self.period, samples), self.twists
        return RobotState(self.axes.copy(), twists + (self._jacobian @ shaking).T, wrench=felt)
