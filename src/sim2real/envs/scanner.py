"""Each training robot's height scan: the true one, and what its mapper makes of the ground."""

import numpy as np

from sim2real.envs.ground import Ground
from sim2real.envs.truth import Truth
from sim2real.policy.contract import Contract
from sim2real.robot.state import Array
from sim2real.sim.scan_errors import MAP_PERIOD, MapErrors, ScanErrors


class Scanner:
    """Scans are (robots, points), as `RobotState.height_scan` defines them."""

    def __init__(
        self,
        contract: Contract,
        ground: Ground,
        worst: ScanErrors,
        robots: int,
        random: np.random.Generator,
    ):
        assert contract.height_scan
        self.grid, self._ground = contract.height_scan, ground
        self.errors = MapErrors(worst, self.grid.points, robots, random)
        self._steps_per_update, self._steps = max(1, round(MAP_PERIOD / contract.period)), 0

    def true(self, truth: Truth) -> Array:
        return self._from(truth.position, truth)

    def sense(self, truth: Truth) -> Array:
        """Call it once a step. The robot moves over its map between the map's updates."""
        if self._steps % self._steps_per_update == 0:
            self.errors.update()
        self._steps += 1
        return self._from(truth.position[:, :2] + self.errors.shift, truth) + self.errors.heights

    def _from(self, position: Array, truth: Truth) -> Array:
        places = self.grid.around(position, truth.rotation)
        return self._ground.heights(places) - truth.position[:, 2:]
