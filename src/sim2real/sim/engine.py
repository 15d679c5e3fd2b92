"""What a physics engine has to offer. Motors, sensors and delay are modelled above it."""

import ctypes
import importlib
import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sim2real.errors import Refusal, installing, suggest
from sim2real.robot.description import Description, Joint
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, level
from sim2real.sim.parameters import Parameters
from sim2real.sim.tabletop import Layout, TabletopState
from sim2real.sim.terrain import FLAT, Surface

ENGINES = {"pybullet": "PyBulletEngine", "mujoco": "MuJoCoEngine", "gazebo": "GazeboEngine"}
"""The class in the module `<name>_engine`."""


@dataclass(frozen=True)
class Scene:
    """One robot, still, over the ground."""

    profile: Profile
    parameters: Parameters
    timestep: float
    pose: Array  # (joints,) rad, at the start
    height: float  # m, of the base at the start
    fixed_base: bool = False
    gui: bool = False
    terrain: Surface = FLAT
    orientation: Array = field(default_factory=level)  # (4,) base to world, at the start
    place: tuple[float, float] = (0.0, 0.0)  # m, x and y of the base at the start
    layout: Layout | None = None

    def __post_init__(self) -> None:
        require_solid_feet(self.profile)
        if self.layout:
            self.layout.require_fit(self.profile)

    @property
    def position(self) -> Array:
        """(3,) m, of the base at the start."""
        return np.array([*self.place, self.height], dtype=float)


@dataclass(frozen=True, slots=True)
class BaseState:
    """Ground truth for the origin of the base's frame. It is for scoring, never for control."""

    position: Array  # (3,) m, world
    orientation: Array  # (4,) base to world
    linear_velocity: Array  # (3,) m/s, world frame
    angular_velocity: Array  # (3,) rad/s, world frame


@dataclass(frozen=True, slots=True)
class Force:
    """From outside, on one point of the robot."""

    body: int  # index into Description.bodies
    point: Array  # (3,) m, in that body's frame
    vector: Array  # (3,) N, world frame
    torque: Array | None = None  # (3,) N·m beside it, world frame; Gazebo takes none


class Engine(ABC):
    """Joints and feet are in the profile's order."""

    name = ""
    """As in ENGINES."""
    armature_in_links = False
    """Whether it knows no armature, so that on a floating base the links carry it."""

    @abstractmethod
    def __init__(self, scene: Scene): ...

    @staticmethod
    def require(gui: bool) -> None:
        """Refuse, quickly and with the fix, if the engine cannot start on this machine."""
        require_screen(gui)

    @abstractmethod
    def step(self, torque: Array) -> None:
        """Advance one timestep with these (joints,) motor torques."""

    def set_timestep(self, seconds: float) -> bool:
        """For the steps from now on. False if the engine must keep the scene's."""
        return False

    @abstractmethod
    def joints(self) -> tuple[Array, Array]:
        """True positions and velocities."""

    @abstractmethod
    def base(self) -> BaseState: ...

    @abstractmethod
    def foot_forces(self) -> Array:
        """(feet,) N, normal to the ground."""

    def cube(self) -> TabletopState:
        """Of a scene whose layout has one. An engine without this refuses such a scene."""
        raise NotImplementedError

    @abstractmethod
    def push(self, velocity: Array) -> None:
        """Add this (3,) world-frame velocity to the whole robot."""

    @abstractmethod
    def exert(self, forces: Sequence[Force]) -> None:
        """These act in every step, until the next call."""

    @abstractmethod
    def close(self) -> None: ...


def bodies_of(profile: Profile, own: Parameters) -> Description:
    """The profile's description with this robot's masses, inertias and payload."""
    scaled = profile.description.scaled(float(own.link_mass), float(own.link_inertia))
    return scaled.loaded(float(own.payload), own.com_shift, profile.trunk)


def gearing(profile: Profile, follower: Joint) -> float:
    """The armature of a joint that follows another: a solver cannot tie a feather to a flywheel."""
    leader = profile.keys.actuators.armature[profile.joints.index(follower.leader)]
    return float(0.3 * leader / follower.ratio**2)


def damping_ratio(restitution: ArrayLike) -> Array:
    """Of a spring and damper that give back this share of an impact's speed. It broadcasts."""
    with np.errstate(divide="ignore"):
        decrement = np.log(np.minimum(restitution, 0.99))  # An engine needs some damping.
    return np.asarray(1 / np.hypot(1, np.pi / decrement))


def require_screen(gui: bool) -> None:
    """Without one, an engine's window would end the process or hang it."""
    if not gui:
        return
    if not (display := os.environ.get("DISPLAY")):
        raise Refusal("The GUI needs a screen, and DISPLAY is not set. Run without the GUI.")
    try:
        x11 = ctypes.CDLL("libX11.so.6")
    except OSError:
        raise Refusal("The GUI needs libX11. Install it, or run without the GUI.") from None
    x11.XOpenDisplay.restype = ctypes.c_void_p
    if not (connection := x11.XOpenDisplay(display.encode())):
        raise Refusal(f"The GUI cannot open DISPLAY={display}. Correct it, or run without the GUI.")
    x11.XCloseDisplay(ctypes.c_void_p(connection))


def require_solid_feet(profile: Profile) -> None:
    """Refuse a robot that would sink into the ground."""
    for foot in profile.feet:
        if not profile.description.shapes(foot):
            raise Refusal(
                f"The foot '{foot}' has no sphere, box or cylinder to collide with, and meshes are "
                f"not simulated. Add one, or let 'sim2real robot init {profile.keys.urdf}' fit it."
            )


def find_engine(name: str, gui: bool = False) -> type[Engine]:
    """The engine of that name, if it can run here."""
    if name not in ENGINES:
        raise Refusal(f"There is no engine '{name}'. {suggest(name, ENGINES)}")
    engine: type[Engine] = engine_part(name, "engine", ENGINES[name])
    engine.require(gui)
    return engine


def engine_part(name: str, part: str, member: str) -> Any:
    """A member of the module `<name>_<part>`, if the engine of that name is installed."""
    try:
        return getattr(importlib.import_module(f"sim2real.sim.{name}_{part}"), member)
    except ModuleNotFoundError as error:
        raise Refusal(
            f"The {name} engine needs '{error.name}', which is not installed. {installing(name)}"
        ) from error
