"""The named parts of an observation, and the registry through which users add their own."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeVar

import numpy as np

from sim2real.errors import Refusal, suggest
from sim2real.policy.motion import Reference
from sim2real.registry import import_plugins
from sim2real.robot import rotations
from sim2real.robot.flight.track import Ahead
from sim2real.robot.state import Array

ENTRY_POINT_GROUP = "sim2real.observation_terms"

_UNSENSED = {
    r"(base|root)_(pos|height)|foot_height": "its own position or height in the world",
    r"depth|lidar|point_?cloud|ray_?cast": "depths or ranges",
    r"privileged|friction|mass|wrench|external_force": "what only a simulator knows",
}


@dataclass(frozen=True, slots=True)
class Inputs:
    """What a term may read, with a row for each robot. Joints are in the contract's order."""

    joint_positions: Array  # (robots, joints) rad
    joint_velocities: Array  # (robots, joints) rad/s
    orientation: Array  # (robots, 4) base to world
    angular_velocity: Array  # (robots, 3) rad/s, base frame
    linear_velocity: Array | None  # (robots, 3) m/s, base frame
    goal: Array  # (robots, 3) vx, vy, yaw rate; for a hand, a position in m
    last_action: Array  # (robots, actions) clipped, unfiltered, zero after a reset
    time: Array  # (robots,) s since the reset; one period at the first step
    default_pose: Array  # (joints,) rad
    task: Array = field(default_factory=lambda: np.zeros((1, 0)))  # (robots, tasks) one-hot
    last_target: Array = field(default_factory=lambda: np.zeros((1, 0)))  # (robots, joints) rad
    joint_names: tuple[str, ...] = ()
    height_scan: Array | None = None  # (robots, points) m, ground less base, with no holes
    reference: Reference | None = None  # of the contract's motion
    depth_rays: Array | None = None  # (robots, rays) m
    visits: Array | None = None  # (robots, places), as `Visits.around` gives them
    position: Array | None = None  # (robots, 3) m, of one that flies
    track: Ahead | None = None
    wrench: Array | None = None  # (robots, 6) N and N·m on the tool, along the base's axes

    def of(self, joints: Sequence[str], values: Array) -> Array:
        """The columns of these joints, or all if none is named."""
        for name in joints:
            if name not in self.joint_names:
                fix = suggest(name, self.joint_names)
                raise Refusal(f"A term observes '{name}', which is not among the joints. {fix}")
        return values[:, [self.joint_names.index(name) for name in joints]] if joints else values


JOINT_TERMS = ("joint_position", "joint_offset", "joint_velocity", "last_target", "target_error")
"""Those that have a value for each joint, or for each that their option `joints` names."""
CLOCKS = ("gait_clock", "gait_phase", "gait_wave")
TermFunction = Callable[..., Array]
F = TypeVar("F", bound=TermFunction)
_TERMS: dict[str, TermFunction] = {}


def observation_term(function: F) -> F:
    """Register `function(inputs, **options) -> (robots, size)` under its own name."""
    if _TERMS.setdefault(function.__name__, function) is not function:
        raise Refusal(f"An observation term '{function.__name__}' exists already. Rename yours.")
    return function


def find_term(name: str) -> TermFunction:
    """A built-in or registered term, or one that an installed package offers."""
    if name not in _TERMS:
        import_plugins(ENTRY_POINT_GROUP, "observation terms")
    if name not in _TERMS:
        refuse_unsensed(name)
        raise Refusal(
            f"The observation term '{name}' is unknown. {suggest(name, _TERMS)} "
            "docs/policies.md shows how to register your own."
        )
    return _TERMS[name]


def refuse_unsensed(name: str) -> None:
    """Refuse the name of an input that training tools offer and a real robot lacks."""
    for pattern, what in _UNSENSED.items():
        if re.search(pattern, name, re.IGNORECASE):
            raise Refusal(
                f"The policy observes '{name}', but the robot cannot sense {what}. "
                "Train it without that input, or distil it into a policy that needs none."
            )
    if re.search(r"height_?(scan|map)|(measured|terrain)_heights", name, re.IGNORECASE):
        raise Refusal(
            f"The policy observes '{name}', whose points are unknown. Give 'observation' with the "
            "term 'height_scan', and its grid, in a contract; docs/height-scan.md shows how."
        )
    if re.search("image|camera|pixels|rgb", name, re.IGNORECASE):
        raise Refusal(
            f"The policy observes '{name}', but an image is no observation term. Export it as a "
            "second input, and describe it under the contract's key 'camera'."
        )


@observation_term
def angular_velocity(inputs: Inputs) -> Array:
    return inputs.angular_velocity


@observation_term
def linear_velocity(inputs: Inputs) -> Array:
    if inputs.linear_velocity is None:
        raise Refusal("This policy observes the base velocity. Give RobotState a linear_velocity.")
    return inputs.linear_velocity


@observation_term
def projected_gravity(inputs: Inputs) -> Array:
    return rotations.projected_gravity(inputs.orientation)


@observation_term
def height_scan(inputs: Inputs, offset: float = 0.0) -> Array:
    """How far the base is above the ground at each point, less `offset`."""
    if inputs.height_scan is None:
        raise Refusal(
            "The observation has the term 'height_scan', but no grid. Give its x and y under the "
            "key 'height_scan'; docs/height-scan.md shows how."
        )
    return -offset - inputs.height_scan


@observation_term
def depth_rays(inputs: Inputs) -> Array:
    """The logarithm of each, so that a centimetre counts where it is near."""
    return np.log(_navigating(inputs.depth_rays, "depth_rays"))


@observation_term
def visits(inputs: Inputs) -> Array:
    return np.log1p(_navigating(inputs.visits, "visits"))


@observation_term
def goal_bearing(inputs: Inputs, farthest: float = 4.0) -> Array:
    """The cosine and the sine of its bearing, and its distance up to `farthest`."""
    x, y = inputs.goal[:, :2].T
    bearing = np.arctan2(y, x)
    return np.column_stack([np.cos(bearing), np.sin(bearing), np.minimum(np.hypot(x, y), farthest)])


def _navigating(values: Array | None, term: str) -> Array:
    if values is None:
        raise Refusal(f"The term '{term}' is for a policy that navigates: see docs/navigation.md.")
    return values


@observation_term
def tool_wrench(inputs: Inputs) -> Array:
    if inputs.wrench is None:
        raise Refusal(
            "The term 'tool_wrench' is for a policy that assembles, whose RobotState has a "
            "wrench: see docs/contact.md."
        )
    return inputs.wrench


@observation_term
def motion_position(inputs: Inputs) -> Array:
    return _reference(inputs).joint_positions


@observation_term
def motion_velocity(inputs: Inputs) -> Array:
    return _reference(inputs).joint_velocities


@observation_term
def motion_orientation(inputs: Inputs) -> Array:
    """The first two columns of the turn from the motion's anchor link to the robot's, by rows."""
    return _reference(inputs).turn[:, :, :2].reshape(-1, 6)


def _reference(inputs: Inputs) -> Reference:
    if inputs.reference is None:
        raise Refusal("The observation follows a motion. Give one under the key 'motion'.")
    return inputs.reference


@observation_term
def goal(inputs: Inputs, axes: Sequence[Literal[0, 1, 2]] = ()) -> Array:
    return inputs.goal[:, list(axes)] if axes else inputs.goal


@observation_term
def task(inputs: Inputs) -> Array:
    if not inputs.task.shape[1]:
        raise Refusal("The observation has the term 'task'. Name the tasks under goal.tasks.")
    return inputs.task


@observation_term
def joint_position(inputs: Inputs, joints: Sequence[str] = ()) -> Array:
    return inputs.of(joints, inputs.joint_positions)


@observation_term
def joint_offset(inputs: Inputs, joints: Sequence[str] = ()) -> Array:
    return inputs.of(joints, inputs.joint_positions - inputs.default_pose)


@observation_term
def joint_velocity(inputs: Inputs, joints: Sequence[str] = ()) -> Array:
    return inputs.of(joints, inputs.joint_velocities)


@observation_term
def last_action(inputs: Inputs) -> Array:
    return inputs.last_action


@observation_term
def last_target(inputs: Inputs, joints: Sequence[str] = ()) -> Array:
    return inputs.of(joints, inputs.last_target - inputs.default_pose)


@observation_term
def target_error(inputs: Inputs, joints: Sequence[str] = ()) -> Array:
    """How far each joint is short of its target. On a position servo this tells its load."""
    return inputs.of(joints, inputs.last_target - inputs.joint_positions)


@observation_term
def gait_phase(
    inputs: Inputs,
    frequency: float,
    offsets: Sequence[float] = (0.0,),
    idle_below: float = 0.0,
    idle_value: float = -1.0,
) -> Array:
    """A phase in [0, 1) for each offset, or `idle_value` while the goal's norm is small."""
    # Rounding keeps a whole number of cycles from landing just under the wrap.
    phase = np.round(inputs.time[:, None] * frequency + np.asarray(offsets), 9) % 1.0
    return np.where(_idle(inputs, idle_below), idle_value, phase)


@observation_term
def gait_clock(inputs: Inputs, frequency: float, idle_below: float = 0.0) -> Array:
    """The sine and cosine of the gait's phase, or zeros while the goal's norm is small."""
    angle = 2 * np.pi * frequency * inputs.time
    return np.where(_idle(inputs, idle_below), 0.0, np.array([np.sin(angle), np.cos(angle)]).T)


@observation_term
def gait_wave(
    inputs: Inputs,
    frequency: float,
    offsets: Sequence[float] = (0.0,),
    idle_below: float = 0.0,
    idle_value: float = 0.0,
) -> Array:
    """The sine of each offset's phase. A quarter of a cycle more gives its cosine."""
    angles = 2 * np.pi * (inputs.time[:, None] * frequency + np.asarray(offsets))
    return np.where(_idle(inputs, idle_below), idle_value, np.sin(angles))


def _idle(inputs: Inputs, threshold: float) -> np.ndarray:
    return np.square(inputs.goal).sum(axis=-1, keepdims=True) < threshold**2
