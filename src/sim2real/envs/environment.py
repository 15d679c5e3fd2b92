"""Episodes of whole robots in batched MuJoCo, with random motors and noisy sensors."""

from typing import Any

import numpy as np

from sim2real.envs.curriculum import Staircase
from sim2real.envs.episodes import C, Episodes
from sim2real.envs.physics import BatchPhysics
from sim2real.envs.randomization import Randomizer
from sim2real.envs.scanner import Scanner
from sim2real.envs.truth import Truth
from sim2real.robot import floats
from sim2real.robot.state import Array, RobotState
from sim2real.sim import parameters
from sim2real.sim.sensors import SensorLag, Sensors, unit


class Environment(Episodes[C]):
    truth: Truth
    before: Truth
    """The truth at the start of the last step."""

    def prepare(self, progress: float) -> None:
        keys = self.config.keys.physics
        coarse = progress < keys.coarse_share
        self.physics.set_substeps(keys.coarse_substeps if coarse else keys.substeps)

    def provenance(self) -> dict[str, Any]:
        return {"engine": self._engine, "ranges": self.randomizer.reached(self.difficulty)}

    def _build(self, warp: str | None) -> dict[str, Staircase]:
        config, profile, random, robots = self.config, self.profile, self.random, self.robots
        keys, ranges, self._engine = config.keys, config.ranges, "mujoco_warp" if warp else "mujoco"
        self.randomizer = Randomizer(
            profile, keys.randomization, ranges, config.centre, keys.curriculum.start, robots
        )
        drawn = parameters.draw(profile, ranges, random, robots)
        ranges = self.randomizer.latest()
        scene = config.scene(random)
        self.physics = BatchPhysics(
            profile, config.contract, ranges, drawn, random, keys.physics, warp=warp, **scene
        )
        self.physics.set_substeps(keys.physics.substeps)
        self.imu_tilt = np.zeros((robots, 3), order="F")
        """(robots, 3) rad: the small turn from each base to its IMU."""
        return {"ranges": self.randomizer.staircase}

    def _equip(self) -> None:
        config, random, ranges = self.config, self.random, self.randomizer.latest()
        self._sensors, self._lag = (
            Sensors(self.physics.parameters, random, self.profile.lever),
            None,
        )
        latest, dropouts = (max(r or (0,)) for r in (ranges.sensor_delay, ranges.dropout))
        if latest or dropouts:
            self._lag = SensorLag(self.physics.parameters, self.period, latest, random)
        self.scanner = None
        if config.contract.height_scan:
            worst = config.keys.randomization.height_scan
            self.scanner = Scanner(config.contract, self.physics.ground, worst, self.robots, random)

    def _move(self, targets: Array) -> None:
        self.physics.step(targets)
        self.before, self.truth = self.truth, self.physics.truth()

    def _restart(self, robots: np.ndarray) -> None:
        if self._lag:
            self._lag.reset(robots)
        if self.scanner:
            self.scanner.errors.draw(robots)
        self.truth = self.physics.truth()

    def _sense(self) -> RobotState:
        sensors, truth = self._sensors, self.truth
        turn, gyro = truth.orientation, truth.angular_velocity
        if self.imu_tilt.any():
            tilt = [*self.imu_tilt.T / 2, 1.0]
            turn = np.array(floats.multiply([*turn.T], tilt)).T
            gyro = np.array(floats.turned_back(floats.matrix(tilt), *gyro.T)).T
        measured = [
            sensors.joint_positions(truth.joint_positions),
            sensors.joint_velocities(truth.joint_velocities),
            sensors.orientation(turn),
            sensors.gyro(gyro),
        ]
        positions, velocities, turn, gyro = self._lag(*measured) if self._lag else measured
        scan = self.scanner.sense(truth) if self.scanner else None
        return RobotState(
            positions, velocities, unit(turn), gyro, truth.linear_velocity, height_scan=scan
        )
