"""Simulated cameras' frames, as late as they reach the policy through the graph."""

from sim2real.policy.contract import Contract
from sim2real.policy.decimation import Cadence
from sim2real.robot.state import NANOSECONDS, Image
from sim2real.sim.simulated_robot import SimulatedRobot


class CameraFeed:
    """A frame is taken `offset` states after the first policy step, then at its camera's rate.

    Each arrives one state after it was taken. Only those that a policy step will see are drawn.
    """

    def __init__(self, robot: SimulatedRobot, contract: Contract, offset: int = 0):
        self._robot, self._offset = robot, offset
        self._cadence = Cadence(contract.period, robot.period)
        mounts = {
            name: contract.workplace.camera(robot.profile, name) for name in contract.all_cameras
        }
        self.states_per_frame = {
            name: max(1, round(1 / (mount.rate * robot.period))) for name, mount in mounts.items()
        }
        self.drawing = True
        """Clear it while no policy looks. Frames still arrive, for the monitor."""
        self.images: dict[str, Image] = {}
        """By camera, the newest frame that has arrived and was drawn."""
        self._state = -1
        self._on_their_way: dict[str, tuple[int, Image | None]] = {}

    def step(self, idle: float = 0.0) -> dict[str, int]:
        """Call it at each state, with the s that will pass before the policy looks, at least.

        Returns the stamps of the frames that arrive now, by camera.
        """
        self._state += 1
        robot, now = self._robot, self._robot.stamp
        self._cadence.due(now)
        arrived, self._on_their_way = self._on_their_way, {}
        self.images = self.images | {name: image for name, (_, image) in arrived.items() if image}
        for name, states in self.states_per_frame.items():
            if (self._state - self._offset) % states == 0:
                lasts = states * robot.period
                replaced = now + round(lasts * NANOSECONDS)
                seen = self._cadence.parts(self._cadence.last or now, replaced) and idle <= lasts
                image = robot.photograph(name) if self.drawing and seen else None
                self._on_their_way[name] = now, image
        return {name: stamp for name, (stamp, _) in arrived.items()}
