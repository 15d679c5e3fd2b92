"""A simulated camera's frames, as late as they reach the policy through the graph."""

from sim2real.policy.decimation import Cadence
from sim2real.robot.state import NANOSECONDS, Image
from sim2real.sim.simulated_robot import SimulatedRobot


class CameraFeed:
    """A frame is taken `offset` states after the first policy step, then at the camera's rate.

    Each arrives one state after it was taken. Only those that a policy step will see are drawn.
    """

    def __init__(self, robot: SimulatedRobot, period: float, offset: int = 0):
        assert robot.profile.keys.camera
        self._robot, self._cadence, self._offset = robot, Cadence(period, robot.period), offset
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
        now = self._robot.stamp
        self._cadence.due(now)
        stamp, image = self._on_its_way or (None, None)
        self.image, self._on_its_way = image or self.image, None
        if (self._state - self._offset) % self.states_per_frame == 0:
            replaced = now + round(self.states_per_frame * self._robot.period * NANOSECONDS)
            seen = self.drawing and self._cadence.parts(self._cadence.last or now, replaced)
            self._on_its_way = now, self._robot.photograph() if seen else None
        return stamp
