"""The seam between the stack and one kind of robot. docs/extending.md builds a driver on it.

Every command loads each driver's `Driver`, so its module imports what is slow inside the methods.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from sim2real.errors import Refusal
from sim2real.registry import Registry

if TYPE_CHECKING:
    from sim2real.hardware.connection import Connection, Host
    from sim2real.hardware.emulation import Stage
    from sim2real.hardware.findings import Finding
    from sim2real.robot.profile import Profile
    from sim2real.robot.units import Quantity

Settings = Mapping[str, Any]
"""The value of each of a driver's options and parameters, by name."""


@dataclass(frozen=True)
class Option:
    """A flag of `run`, `excite` and `doctor`, and a launch argument: text, empty if left out."""

    name: str
    help: str
    exclusive: bool = True  # whether another backend refuses it, or else ignores it


PORT = Option("port", "the servos' serial port")


@dataclass(frozen=True)
class Setup:
    """What a user has chosen for a run on a robot."""

    profile: "Profile"
    settings: Settings
    namespace: str  # absolute
    recovers: bool = False
    excites: bool = False


class Driver:
    """Only `connect` is required."""

    robot = ""
    """The shipped profile that `doctor` and `emulate` assume."""
    flies = False
    """Whether it takes a thrust and body rates, and no joint's command."""
    options: tuple[Option, ...] = ()
    """The first says where the robot is. Given that one, `doctor` knows the backend."""
    parameters: Mapping[str, Any] = MappingProxyType({})
    """Defaults of what a params file may set under `hardware_driver`."""
    emulator_flags: Mapping[str, Mapping[str, Any]] = MappingProxyType({})
    """Its own flags of `sim2real emulate`, each with the keywords of `add_argument`."""
    node = ""
    """For a robot that is itself on ROS, in place of `connect`: a BackendNode, as module:Class."""

    def connect(self, setup: Setup, host: "Host") -> "Connection":
        """Reach the robot, in the driver's process, and move nothing. Or raise a Refusal."""
        raise NotImplementedError

    def plan(self, setup: Setup) -> Settings:
        """Refuse what cannot work, before any process starts. Returns settings to replace."""
        return {}

    def quantities(self, settings: Settings, profile: "Profile") -> Iterable["Quantity"]:
        """The parameters that are physical values, each with its plausible range."""
        return ()

    def claim(self, settings: Settings, namespace: str) -> str:
        """The robot, under its one name: only one graph at a time gets it. Load nothing heavy."""
        return ""

    def examine(self, setup: Setup, seconds: float) -> Iterable["Finding"]:
        """For `doctor`: listen for that long, and send no command."""
        return ()

    def sources(self, settings: Settings) -> tuple[list[str], str] | None:
        """For `doctor`: the robot's joint topics and its IMU's, if it is itself on ROS."""
        return None

    def emulates(self, profile: "Profile") -> bool:
        """Whether this is the driver that `sim2real emulate PROFILE` means."""
        return False

    def emulate(self, stage: "Stage") -> dict[str, Any]:
        """Be the robot, behind its own protocol. Returns what `Stage.serve` does."""
        raise Refusal("This driver has no emulator. Rehearse with: sim2real run --backend mujoco")


def require_damping(profile: "Profile", backend: str) -> None:
    if not profile.has_imu or profile.safe_state != "damp":
        raise Refusal(
            f"The {backend} backend needs an IMU and does not hold an arm up, so it cannot "
            f"drive '{profile.name}'. An SO-101's backend is feetech, a LEAP hand's dynamixel, "
            "and another arm's ros2_control."
        )


DRIVERS = Registry("sim2real.drivers", Driver, "hardware backend", "hardware/*/plugin.py:DRIVER")
