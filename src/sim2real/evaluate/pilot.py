"""A task's part in `run --course`: the goals that an operator would give, and the score.

The autopilot node calls it. Ground truth goes to the score, never to control.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from sim2real.robot.profile import Profile
from sim2real.robot.state import NANOSECONDS, Array
from sim2real.sim.contact.fixture import Work
from sim2real.sim.tabletop import Layout, TabletopState
from sim2real.sim.terrain import Surface
from sim2real.sim.worlds.world import EMPTY, World


@dataclass(frozen=True)
class Route:
    course: str  # its name, as the user gave it
    kind: str  # the contract's goal.kind
    profile: Profile
    terrain: Surface
    simulated: bool
    policy: str = ""  # its file
    world: World = EMPTY  # `terrain` includes it.


class BaseTruth(NamedTuple):
    stamp: int
    position: Array  # (3,) m, in the world
    orientation: Array  # (4,)
    linear_velocity: Array  # (3,) m/s, in the base frame
    angular_velocity: Array  # (3,) rad/s, likewise


class TableTruth(NamedTuple):
    stamp: int
    layout: Layout
    state: TabletopState
    hand: Array  # (3,) m


class Pilot:
    """Truth and commands come on two topics, in any order between them, so stamps decide."""

    episodes = 1
    """Before each further one the robot stands, and the simulator lays its scene out anew."""
    settle = 0.0
    """s for which the robot stands before an episode."""
    follows_steps = False
    """Whether it is to `see_step`."""
    gives_poses = False
    """Whether its goals go to `goal_pose`, as an arm's always do."""
    in_room = False
    """Whether those are in `odom`, and not from the base."""
    ends_itself = False
    """Whether an episode is also over once the policy has stopped by itself."""
    begun: int | None = None
    """The stamp of the state at which the policy took over, in this episode."""

    def begin(self, stamp: int) -> None:
        self.begun = stamp

    def elapsed(self, stamp: int) -> float:
        """s into the episode, which are negative until it begins."""
        return -1.0 if self.begun is None else (stamp - self.begun) / NANOSECONDS

    def goal(self, elapsed: float) -> Array | None:
        """The (3,) goal to send, if any. `elapsed` is negative while the policy is not running."""
        return None

    def see_base(self, truth: BaseTruth) -> None:
        """From a simulator or an emulator, until the robot sits down."""

    def see_step(self, positions: Array, goal: Array) -> None:
        """The encoders, in the profile's order, and the goal of each step that the policy takes."""

    def see_node(self, name: str, message: str) -> None:
        """What a node says of itself on `diagnostics`."""

    def see_values(self, name: str, values: Mapping[str, str]) -> None:
        """The values that it gives there."""

    def see_work(self, stamp: int, work: Work) -> None:
        """The truth about a tool."""

    def see_table(self, truth: TableTruth) -> None:
        """The truth about a table, until a fault."""

    def is_over(self, elapsed: float) -> bool:
        """Whether this episode is."""
        raise NotImplementedError

    def expect(self) -> None:
        """The scene is about to be laid out for the next episode."""
        self.begun = None

    def is_laid_out(self) -> bool:
        """Whether it has been, since `expect`."""
        return True

    def progress(self, elapsed: float) -> tuple[str, str]:
        """For the status line: what is worth a new line in a log, and what is not."""
        return "on its course", f"{elapsed:.0f} s"

    def result(self, decided: bool) -> dict[str, Any]:
        """`score` and `fell`, where truth was seen. It is `decided` at its end, or by a fault."""
        return {}
