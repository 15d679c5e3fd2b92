"""A simulated mapper's maps, brought into the estimator's world as the node scan_input does."""

from sim2real.estimation.estimator import Estimate
from sim2real.policy.height_map import HeightMap, Trail, nearby, radius_for
from sim2real.robot.scan_grid import ScanGrid
from sim2real.runtime.scanning import Scanning
from sim2real.runtime.sequence import Sequence
from sim2real.sim.mapper import Mapper
from sim2real.sim.simulated_robot import SimulatedRobot


class MapFeed:
    def __init__(self, robot: SimulatedRobot, grid: ScanGrid, sequence: Sequence):
        self._radius, self._trail = radius_for(grid), Trail()
        self.mapper = Mapper(robot, self._radius)
        self.scanning = Scanning(robot.profile, grid, sequence)

    def step(self, estimate: Estimate | None) -> None:
        """Call it at each state."""
        if estimate:
            self._trail.add(estimate.stamp, estimate.position, estimate.orientation)
        if (cloud := self.mapper.step()) and (pose := self._trail.at(cloud.stamp)) is not None:
            points = nearby(cloud.points, pose, pose[:3, 3], self._radius)
            self.scanning.offer(HeightMap(cloud.stamp, points))
