"""Episodes of rigid multirotors, behind their link and the safety monitor's own envelope."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from sim2real.envs.curriculum import Staircase
from sim2real.envs.episodes import C, Episodes
from sim2real.robot import floats
from sim2real.robot.flight.motion import UP, Motion
from sim2real.robot.state import GRAVITY, Array, RobotState
from sim2real.safety.envelope import Envelope
from sim2real.sim import parameters
from sim2real.sim.flight.rotors import Rotors
from sim2real.sim.sensors import Sensors, unit

VELOCITY_ERROR, POSITION_ERROR = 0.02, 0.002  # m/s and m, of the estimate


class Airframes(Episodes[C]):
    """The floor is all that they touch. Each keeps its parameters from episode to episode."""

    def provenance(self) -> dict[str, Any]:
        return {"engine": "rigid_body", "ranges": self.config.ranges.model_dump(exclude_none=True)}

    @property
    def motion(self) -> Motion:
        return Motion(self.positions, self.velocities, self.turns, self.rates)

    def place(self, robots: np.ndarray, places: Array, velocities: Array, tilts: Array) -> None:
        """Each of these at its (3,) place, with a roll, pitch and yaw. On the floor it is off."""
        roll, pitch, yaw = tilts.T / 2
        lean = unit(np.column_stack([roll, pitch, 0 * yaw, 1 + 0 * yaw]))
        turn = floats.multiply((0 * yaw, 0 * yaw, np.sin(yaw), np.cos(yaw)), [*lean.T])
        self.positions[robots], self.velocities[robots] = places, velocities
        self._orientations[robots], self.rates[robots] = np.column_stack(turn), 0
        weight = GRAVITY * self.profile.description.mass * (places[:, 2:] > self.resting + 0.01)
        self.rotors.reset(robots, weight / self._keys.total)
        self._sent[:, robots] = weight * (1, 0, 0, 0)
        self.turns = self._matrices()

    def _build(self, warp: str | None) -> dict[str, Staircase]:
        profile, robots, config = self.profile, self.robots, self.config
        assert profile.rotors
        own = parameters.draw(profile, config.ranges, self.random, robots)
        self.parameters = own = replace(own, residual=config.centre.residual)
        self._keys, self.envelope = profile.rotors, Envelope(profile)
        self.rotors = Rotors(profile.rotors, own, profile.description.mass)
        inertia = profile.description.bodies[0].inertia
        self._inertia = (own.link_mass * own.link_inertia)[:, None] * inertia.tensor.diagonal()
        self._centre = inertia.centre + own.com_shift
        self.resting = profile.base_height(profile.keys.poses.rest)
        self.positions, self.velocities, self.rates = np.zeros((3, robots, 3))
        self._orientations = np.tile((0.0, 0.0, 0.0, 1.0), (robots, 1))
        self._seconds = self.period / config.keys.physics.substeps
        self._late = np.round((own.delay + own.sensor_delay) / self._seconds).astype(np.intp)
        self._sent, self._tick = np.zeros((self._late.max() + 1, robots, 4)), 0
        self.braked, self.struck = np.zeros((2, robots), bool)
        """Whether the envelope has taken over in the last step, and it has hit the floor."""
        return {}

    def _equip(self) -> None:
        self._sensors = Sensors(self.parameters, self.random)

    def _move(self, targets: Array) -> None:
        bounded = self.envelope.bound(targets, self.motion)
        self.braked, self.before = bounded.fence | bounded.speed, self.positions.copy()
        lost = self.random.random((self.robots, 1)) < self.parameters.dropout[:, None]
        kept, everyone = len(self._sent), np.arange(self.robots)
        setpoint = np.where(lost, self._sent[self._tick % kept], bounded.setpoint)
        self.struck = np.zeros(self.robots, bool)
        for _ in range(self.config.keys.physics.substeps):
            self._tick += 1
            self._sent[self._tick % kept] = setpoint
            self._advance(self._sent[(self._tick - self._late) % kept, everyone])

    def _advance(self, setpoint: Array) -> None:
        seconds, rotors, turns, inertia = self._seconds, self.rotors, self.turns, self._inertia
        rotors.control(setpoint, self.rates, turns[:, 2], seconds)
        force, torque = rotors.step(np.einsum("nij,ni->nj", turns, self.velocities), seconds)
        torque = torque - _cross(self._centre, force) - _cross(self.rates, inertia * self.rates)
        self.rates += seconds * torque / inertia
        pull = np.einsum("nij,nj->ni", turns, force) / rotors.mass
        self.velocities += seconds * (pull - self.parameters.gravity[:, None] * UP)
        self.positions += seconds * self.velocities
        if len(down := np.flatnonzero(self.positions[:, 2] < self.resting)):
            hard = np.abs(self.velocities[down]).max(axis=1) > 0.3
            self.struck[down] |= hard | (turns[down, 2, 2] < math.cos(0.2))
            self.positions[down, 2], self.velocities[down], self.rates[down] = self.resting, 0, 0
        step = (*(seconds / 2 * self.rates).T, 1.0)
        self._orientations = unit(np.column_stack(floats.multiply([*self._orientations.T], step)))
        self.turns = self._matrices()

    def _matrices(self) -> Array:
        return np.column_stack(floats.matrix([*self._orientations.T])).reshape(-1, 3, 3)

    def _restart(self, robots: np.ndarray) -> None:
        """`place` has done it all."""

    def _sense(self) -> RobotState:
        errors, gyro = self.random.normal(size=(2, self.robots, 3)), self._sensors.gyro(self.rates)
        velocity = self.motion.to_base(self.velocities) + VELOCITY_ERROR * errors[0]
        rates, turn = np.pad(gyro, ((0, 0), (1, 0))), self._sensors.orientation(self._orientations)
        place = self.positions + POSITION_ERROR * errors[1]
        return RobotState(0 * rates, rates, turn, gyro, velocity, position=place)


def _cross(a: Array, b: Array) -> Array:
    """Several times as fast as numpy's."""
    (x, y, z), (u, v, w) = a.T, b.T
    return np.column_stack([y * w - z * v, z * u - x * w, x * v - y * u])
