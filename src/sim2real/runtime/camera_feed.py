"""A simulated camera's frames, as late as they reach the policy through the graph."""

from sim2real.robot.state import Image
from sim2real.sim.simulated_robot import SimulatedRobot


class CameraFeed:
    """A frame is taken `offset` states after the first policy step, then at the camera's rate.

    Each arrives one state after it was taken. Only those that a policy step will see are drawn.
    """

    def __init__(self, robot: SimulatedRobot, states_per_step: int, offset: int = 0):
        assert robot.profile.keys.camera
        self._robot, self._states_per_step, self._offset = robot, states_per_step, offset
        self.states_per_frame = max(1, round(1 / (robot.profile.keys.camera.rate * robot.period)))
        self.drawing = True
        """Clear it while no policy looks. Frames still arrive, for the monitor."""
        self.image: Image | None = None
        """The newest frame that has arrived and was drawn."""
        self._state = -1
        self._on_its_way: tuple[int, Image | None] | None = None

    def step(self) -> int | None:
        """Call it at each state. Returns the stamp of a frame that arrives now, if one does."""
        self._state += 1
        stamp, image = self._on_its_way or (None, None)
        self.image, self._on_its_way = image or self.image, None
        if (self._state - self._offset) % self.states_per_frame == 0:
            until_step = self._states_per_step - self._state % self._states_per_step
            seen = self.drawing and until_step <= self.states_per_frame
            self._on_its_way = self._robot.stamp, self._robot.photograph() if seen else None
        return stamp
