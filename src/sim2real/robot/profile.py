"""A robot profile: a YAML file and the URDF that it names, checked against each other."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from sim2real import resources, schema
from sim2real.errors import Refusal, suggest
from sim2real.files import read_text
from sim2real.robot import rotations, urdf
from sim2real.robot.description import Description
from sim2real.robot.kinematics import Legs
from sim2real.robot.profile_schema import FORMAT, ProfileKeys
from sim2real.robot.state import Array


@dataclass(frozen=True)
class JointRatings:
    """Each (joints,), in the profile's order."""

    lower: Array  # rad
    upper: Array  # rad
    torque: Array  # N·m
    speed: Array  # rad/s


@dataclass(frozen=True, eq=False)
class Profile:
    """All that the stack knows about one model of robot."""

    keys: ProfileKeys  # the YAML file's own values
    description: Description
    motors: JointRatings  # what the mechanism can do: the URDF's figures
    allowed: JointRatings  # what the safety monitor lets it do
    yaml_text: str
    urdf_text: str

    @staticmethod
    def load(robot: str | Path) -> "Profile":
        """Read a shipped profile by name, or any other by path."""
        path = resources.locate(robot, "config/robots", ".yaml", "robot")

        def read_urdf(name: str) -> tuple[str, str]:
            # A copy of a shipped profile still finds the shipped description.
            own, shipped = path.parent / name, resources.share() / "models" / name
            found = shipped if shipped.is_file() and not own.exists() else own
            return read_text(found, "URDF", urdf.MAX_BYTES), str(found)

        return _build(read_text(path, "profile"), str(path), read_urdf)

    @staticmethod
    def parse(yaml_text: str, urdf_text: str, source: str) -> "Profile":
        """Build a profile from the two texts, as a bag stores them."""
        return _build(yaml_text, source, lambda _: (urdf_text, f"The URDF of {source}"))

    @property
    def name(self) -> str:
        return self.keys.name

    @property
    def joints(self) -> tuple[str, ...]:
        return self.keys.joints

    @property
    def feet(self) -> tuple[str, ...]:
        return self.keys.feet.links

    @property
    def state_period(self) -> float:
        return 1 / self.keys.state_rate

    @cached_property
    def legs(self) -> Legs:
        return Legs(self.description, self.joints, self.feet)

    @cached_property
    def imu_orientation(self) -> Array:
        """(4,) IMU to base."""
        return rotations.from_rpy(*self.keys.imu.rpy)

    @cached_property
    def fade_slope(self) -> Array:
        """(joints,) N·m of driving torque that a motor loses for each rad/s near its top speed."""
        return self.motors.torque / (self.motors.speed * (1 - self.keys.actuators.fade_start))

    def base_orientation(self, imu_orientation: Array) -> Array:
        """Base to world, given IMU to world."""
        return rotations.multiply(imu_orientation, self.imu_orientation * (-1, -1, -1, 1))

    def base_height(self, pose: Array) -> float:
        """The height of a level base in a pose, with the lowest foot on the ground."""
        return self.keys.feet.radius - float(self.legs.motion(pose).positions[:, 2].min())


def _build(text: str, source: str, read_urdf: Callable[[str], tuple[str, str]]) -> Profile:
    data = schema.parse_yaml(text, source)
    schema.require_format(data, FORMAT, source)
    keys = schema.validate(ProfileKeys, data, source)
    urdf_text, urdf_source = read_urdf(keys.urdf)
    description = urdf.parse_urdf(urdf_text, urdf_source)
    try:
        _check_names(keys, description)
        motors, allowed = _ratings(keys, description)
        _check_values(keys, allowed)
    except ValueError as error:
        raise Refusal(f"{source}: {error}") from None
    return Profile(keys, description, motors, allowed, text, urdf_text)


def _check_names(keys: ProfileKeys, description: Description) -> None:
    joints = description.joints
    if description.bodies[0].name == "world":
        raise ValueError("the URDF holds the base to a link 'world'. Remove it and its joint.")
    for name in keys.joints:
        if name not in joints:
            raise ValueError(f"the URDF has no moving joint '{name}'. {suggest(name, joints)}")
    if left := [name for name in joints if name not in keys.joints]:
        raise ValueError(f"joints lacks {', '.join(left)}. List them, or fix them in the URDF.")
    for name in keys.feet.links:
        if name not in description.frames:
            raise ValueError(f"the URDF has no link '{name}'. {suggest(name, description.frames)}")
        if not description.chain(name):
            raise ValueError(f"the foot '{name}' is fixed to the base. Name the end of a leg.")
    for body in description.bodies:
        if body.inertia.mass <= 0:
            raise ValueError(f"the link '{body.name}' has no mass. Give it an <inertial>.")


def _ratings(keys: ProfileKeys, description: Description) -> tuple[JointRatings, JointRatings]:
    joints = [description.joints[name] for name in keys.joints]
    motors, allowed = {}, {}
    for key, attribute, sign in (
        ("lower", "lower", -1),
        ("upper", "upper", 1),
        ("torque", "effort", 1),
        ("speed", "velocity", 1),
    ):
        rated = np.array([getattr(joint, attribute) for joint in joints])
        chosen = getattr(keys.limits, key)
        chosen = rated if chosen is None else chosen
        for name, mine, theirs in zip(keys.joints, chosen, rated, strict=True):
            if not np.isfinite(mine):
                raise ValueError(f"the URDF gives '{name}' no {attribute} limit. Set limits.{key}.")
            if sign * mine > sign * theirs:
                raise ValueError(
                    f"limits.{key} of '{name}' is {mine:g}, beyond the URDF's {theirs:g}. "
                    "A profile can only tighten a limit."
                )
        motors[key], allowed[key] = np.where(np.isfinite(rated), rated, chosen), chosen
    return JointRatings(**motors), JointRatings(**allowed)


def _check_values(keys: ProfileKeys, allowed: JointRatings) -> None:
    zero, margin = np.zeros(len(keys.joints)), keys.limits.stop_margin
    for key, values, lows, highs in (
        ("poses.stand", keys.poses.stand, allowed.lower + margin, allowed.upper - margin),
        ("poses.rest", keys.poses.rest, allowed.lower, allowed.upper),
        ("standing.kp", keys.standing.kp, zero, keys.limits.kp),
        ("standing.kd", keys.standing.kd, zero, keys.limits.kd),
        ("safe_state.kd", keys.safe_state.kd, zero, keys.limits.kd),
    ):
        for name, value, low, high in zip(keys.joints, values, lows, highs, strict=True):
            if not low <= value <= high:
                raise ValueError(
                    f"{key} of '{name}' is {value:g}, outside its limits. "
                    f"Choose a value from {low:g} to {high:g}."
                )
