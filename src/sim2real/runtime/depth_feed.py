"""A simulated depth camera's frames, brought to the brake as the node depth_input does."""

from sim2real.errors import Refusal
from sim2real.estimation.estimator import Estimate
from sim2real.policy.height_map import Trail
from sim2real.robot import rotations
from sim2real.robot.state import Array
from sim2real.safety.braking import Brake
from sim2real.safety.obstacles import ObstacleMap
from sim2real.sim.depth_camera import DepthCamera, mount_of
from sim2real.sim.simulated_robot import SimulatedRobot


class DepthFeed:
    def __init__(self, robot: SimulatedRobot, brake: Brake):
        self.camera, self._brake = DepthCamera(robot), brake
        self._mount = rotations.pose(*mount_of(robot.profile))
        self._map, self._trail = ObstacleMap(robot.profile), Trail()

    def step(self, estimate: Estimate | None, joints: Array) -> None:
        """Call it at each state."""
        if estimate:
            self._trail.add(estimate.stamp, estimate.position, estimate.orientation)
        if (shot := self.camera.step()) and (base := self._trail.at(shot.stamp)) is not None:
            try:
                self._brake.see(self._map.take(shot.depth, base, self._mount, joints), shot.stamp)
            except Refusal as refusal:
                self._brake.complain(str(refusal).rstrip("."))
