"""What `sim2real emulate` lends a driver's emulator, and the flags that several have."""

import argparse
import contextlib
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from sim2real.evaluate.task import TERRAIN_HELP

if TYPE_CHECKING:
    from sim2real.robot.profile import Profile
    from sim2real.sim.parameters import Parameters
    from sim2real.sim.simulated_robot import SimulatedRobot
    from sim2real.sim.tabletop import Layout
    from sim2real.sim.worlds.world import World

LEGGED_FLAGS: dict[str, dict[str, Any]] = {
    "terrain": {"default": "flat", "help": TERRAIN_HELP},
    "hanging": {"action": "store_true", "help": "hold the base still, off the ground"},
    "fallen": {"action": "store_true", "help": "start on its back, to rehearse safety/recover"},
}
TABLE_FLAGS: dict[str, dict[str, Any]] = {
    "policy": {"help": "lay an arm's table for this policy, and serve its cameras"},
    "engine": {
        "choices": ("pybullet", "mujoco"),
        "help": "an arm's physics and cameras (default: pybullet)",
    },
    "task": {"help": "without --policy: what the table is laid for (default: pick_place)"},
    "episode": {"type": int, "help": "the number of the table's layout and look"},
    "look": {"help": "plain (the default), random or unseen"},
}
PORT_FLAG = {"type": Path, "help": "make the port here (default: a temporary one)"}


def inject_flag(faults: Iterable[str]) -> dict[str, Any]:
    return {
        "action": "append",
        "metavar": "NAME[@START[+SECONDS]]",
        "help": f"a fault or a button, START seconds after arming: {', '.join(faults)}",
    }


class Emulator(Protocol):
    @property
    def robot(self) -> "SimulatedRobot": ...

    @property
    def now(self) -> float: ...

    @property
    def dropped(self) -> float:
        """Seconds of real time that the computer was too slow to emulate."""

    @property
    def counts(self) -> Mapping[str, int]:
        """`commands` and `corrupt_commands` among them."""

    def run(self, go_on: Callable[[], bool]) -> None:
        """Step in real time, and ask after each step."""


class Stage(Protocol):
    args: argparse.Namespace
    profile: "Profile"
    parameters: "Parameters"
    """The nominal robot's, a field robot's or a twin's, as the flags say."""
    world: "World"
    """For its SimulatedRobot."""
    stack: contextlib.ExitStack
    """Closes what the emulator opens."""

    def show_base(self, robot: "SimulatedRobot") -> bool:
        """Publish where it really is, so that a course has a score. False without rclpy."""

    def show_room(self, robot: "SimulatedRobot", tracked: Callable[[], bool]) -> None:
        """After that, for a multirotor: its gates, and its pose whenever it is `tracked`."""

    def lay_table(self) -> "Layout":
        """As TABLE_FLAGS say, which have their defaults from then on."""

    def has_course(self) -> bool:
        """Whether `run --course` can score the policy that the table was laid for."""

    def show_table(self, robot: "SimulatedRobot", camera_on: Callable[[], bool]) -> bool:
        """Likewise the object and the cameras of the table that was laid."""

    def serve(self, emulator: Emulator, greeting: str) -> dict[str, Any]:
        """Run it until a signal, or for `--seconds`. Returns its counts and peak torques."""
