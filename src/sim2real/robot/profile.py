"""A robot profile: a YAML file and the URDF that it names, checked against each other."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from sim2real import resources, schema
from sim2real.errors import Refusal, suggest
from sim2real.files import read_text
from sim2real.robot import airframe, rotations, units, urdf, wheels
from sim2real.robot.clearance import gaps
from sim2real.robot.compliance_keys import SWEEP, ComplianceKeys
from sim2real.robot.description import Description, Shape
from sim2real.robot.flight_keys import AXES, FlightKeys, RotorKeys
from sim2real.robot.groups import JointGroup, joint_groups, joints_that, require_served
from sim2real.robot.hand import Chain, Hand
from sim2real.robot.jaws import Jaws
from sim2real.robot.kinematics import Legs
from sim2real.robot.outline import Outline
from sim2real.robot.plausible import Build, require_plausible
from sim2real.robot.profile_schema import (
    FORMAT,
    CameraKeys,
    Limiting,
    ProfileKeys,
    Resting,
    Servo,
    Standing,
)
from sim2real.robot.ratings import JointRatings
from sim2real.robot.state import Array, Mask, level


@dataclass(frozen=True, eq=False)
class Profile:
    """All that the stack knows about one model of robot."""

    keys: ProfileKeys  # the YAML file's own values
    description: Description
    motors: JointRatings  # what the mechanism can do: the URDF's, or `actuators`
    allowed: JointRatings  # what the safety monitor lets it do
    build: Build  # what is plausible for a robot like this
    yaml_text: str
    urdf_text: str
    urdf_folder: Path | None = None  # from which it names its meshes, if it was read from a file
    path: Path | None = None  # of that file

    @staticmethod
    def load(robot: str | Path) -> "Profile":
        """Read a shipped profile by name, or any other by path."""
        path = resources.locate(robot, "config/robots", ".yaml", "robot")

        def find_urdf(name: str) -> Path:
            if name.startswith("package://"):
                return resources.in_package(name)
            # A copy of a shipped profile still finds the shipped description.
            own, shipped = path.parent / name, resources.share() / "models" / name
            return shipped if shipped.is_file() and not own.exists() else own

        def read_urdf(name: str) -> tuple[str, str]:
            return read_text(found := find_urdf(name), "URDF", urdf.MAX_BYTES), str(found)

        profile = _build(read_text(path, "profile"), str(path), read_urdf, typed=True)
        return replace(profile, path=path, urdf_folder=find_urdf(profile.keys.urdf).parent)

    @staticmethod
    def parse(yaml_text: str, urdf_text: str, source: str, *, typed: bool = False) -> "Profile":
        """Build a profile from the two texts, as a bag stores them.

        A run with a wrong unit must still be readable, so only a `typed` one has to be plausible.
        """
        return _build(yaml_text, source, lambda _: (urdf_text, f"The URDF of {source}"), typed)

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
    def fixed_base(self) -> bool:
        """Whether the base is bolted down, so that it neither moves nor falls."""
        return self.keys.base == "fixed"

    @property
    def walks(self) -> bool:
        """Whether it goes over the ground, at a velocity that it is given."""
        return not (self.fixed_base or self.rotors)

    @property
    def rotors(self) -> RotorKeys | None:
        """With them, its `joints` are its thrust and its three body rates."""
        return self.keys.rotors

    @property
    def flight(self) -> FlightKeys | None:
        return self.keys.flight

    @property
    def compliance(self) -> ComplianceKeys | None:
        """With it, a spring leads the hand to where the joints' targets would put it."""
        return self.keys.compliance

    @property
    def hinges(self) -> tuple[str, ...]:
        """The joints that an engine simulates."""
        return () if self.rotors else self.joints

    @property
    def trunk(self) -> int:
        """The index among the description's bodies of the one that carries a payload."""
        return self.description.frames[self.keys.trunk].body if self.keys.trunk else 0

    @property
    def lifecycle(self) -> str:
        """How it starts and stops: `lying`, `gantry`, `holding` or `flying`."""
        if self.rotors:
            return "flying"
        if self.safe_state == "hold":
            return "holding"
        biped = len(self.feet) == 2 and not self.wheels.any()
        return self.keys.lifecycle or ("gantry" if biped else "lying")

    @property
    def sit_timeout(self) -> float:
        """On a gantry, it includes the time that a person takes to hoist the robot."""
        return self.keys.hazards.sit_timeout or (120.0 if self.lifecycle == "gantry" else 5.0)

    @cached_property
    def has_soles(self) -> bool:
        """Whether its legs have ankles, and so flat feet."""
        return bool(self.feet) and self.legs.joints.shape[1] > 3 and self.lifecycle == "gantry"

    @cached_property
    def self_colliding(self) -> list[int]:
        """The description's bodies that collide with each other, unless one joint joins them."""
        frames, patterns = self.description.frames, self.keys.self_collision
        links = (link for link in frames if any(fnmatchcase(link, p) for p in patterns))
        return sorted({frames[link].body for link in links})

    @cached_property
    def in_legs(self) -> Mask:
        """(joints,) those between the base and a foot."""
        chains = map(self.description.chain, self.feet)
        return np.isin(self.joints, [joint.name for chain in chains for joint in chain])

    @property
    def has_imu(self) -> bool:
        return not self.fixed_base

    @cached_property
    def groups(self) -> tuple[JointGroup, ...]:
        return joint_groups(self.keys)

    @property
    def has_servos(self) -> bool:
        """Whether the motors are given only a position and a torque limit.

        Servos that damp are not: they get a whole command, whose torque their driver turns into
        a position, as that for ros2_control does.
        """
        return self.limiter == "position" and all(g.actuator == "servo" for g in self.groups)

    @property
    def limiter(self) -> Limiting | Literal["flight"]:
        """The groups have the same."""
        return "flight" if self.rotors else self.groups[0].limiter

    @property
    def safe_state(self) -> Resting | Literal["land"]:
        """Of the robot as a whole: `damp`, `hold` or `land`."""
        if self.rotors:
            return "land"
        return "hold" if joints_that("hold", self.groups) else "damp"

    @cached_property
    def wheels(self) -> Mask:
        """(joints,) those that roll without end. Their angles may grow or wrap."""
        return wheels.named(self.keys)

    @cached_property
    def on_wheels(self) -> Mask:
        """(joints,) the wheels, and the joints of their legs."""
        chains = (self.description.chain(body.name) for body in self.description.bodies[1:])
        legs = [chain for chain in chains if self.wheels[self.joints.index(chain[-1].name)]]
        return np.isin(self.joints, [joint.name for leg in legs for joint in leg])

    def unwound(self, positions: Array) -> Array:
        """(..., joints) with each wheel at zero, as it is in the profile's poses."""
        return np.where(self.wheels, 0.0, positions)

    @property
    def slides(self) -> Mask:
        """(joints,) the prismatic ones, which have m and N where others have rad and N·m."""
        return self.build.slides

    def unit(self, joint: int, turning: units.Unit) -> units.Unit:
        return units.of_joint(turning, self.slides[joint])

    @cached_property
    def lever(self) -> Array:
        """(joints,) the factor on a figure in rad that serves all joints: 1, or a slide's m/rad."""
        return self.build.lever

    @cached_property
    def stop_margin(self) -> Array:
        """(joints,)."""
        return self.keys.limits.stop_margin * self.lever

    @cached_property
    def grips(self) -> Mask:
        """(joints,) those of a gripper."""
        return np.isin(self.joints, joints_that("grip", self.groups))

    @cached_property
    def hand(self) -> Hand | None:
        """The end effector."""
        keys, sweep = self.keys.hand, SWEEP if self.compliance else 0.0
        return Hand(self.description, self.joints, keys, self.grips, sweep) if keys else None

    @cached_property
    def jaws(self) -> Jaws | None:
        """Those of a hand with one joint that grips, if its shapes show two."""
        if not (self.hand and self.keys.hand and self.grips.sum() == 1):
            return None
        frame, joint = self.description.frames[self.keys.hand.link], self.joints[self.hand.gripper]
        return Jaws.measure(self.description, frame.body, frame.pose @ self.keys.hand.pose, joint)

    @property
    def compensates(self) -> bool:
        """Whether its servos carry the links' weight without sagging."""
        return bool((servo := self.keys.actuators.servo) and servo.gravity_compensation)

    def sag(self, positions: Array) -> Array:
        """(..., joints) rad by which the links' weight keeps the joints from their targets."""
        return 0 * positions if self.compensates else self.outline.load(positions) / self.servo.kp

    @cached_property
    def outline(self) -> Outline:
        return Outline(self.description, self.joints)

    @property
    def servo(self) -> Servo | Standing:
        """The gains with which joints that hold always run."""
        return self.keys.actuators.servo or self.keys.standing

    def sample_poses(self, count: int) -> Array:
        """(count, joints) from all over the joints' range, the same at each call."""
        return self.draw_poses(np.random.default_rng(0), count)

    def draw_poses(self, random: np.random.Generator, *counts: int) -> Array:
        """(*counts, joints), uniform in the joints' range, with the wheels at zero."""
        lower, upper = self.unwound(self.allowed.lower), self.unwound(self.allowed.upper)
        return random.uniform(lower, upper, (*counts, len(lower)))

    @cached_property
    def heaviest_load(self) -> Array:
        """(joints,) N·m: about the most that the links' weight asks of each joint."""
        return np.abs(self.outline.load(self.sample_poses(400))).max(axis=0)

    @cached_property
    def camera(self) -> Chain | None:
        """The camera's optical frame."""
        keys = self.keys.camera
        return Chain(self.description, self.joints, keys.link, keys.pose) if keys else None

    def looking_through(self, camera: CameraKeys) -> "Profile":
        """The same robot with that camera for its own."""
        if camera.link not in (links := self.description.frames):
            fix = suggest(camera.link, links)
            raise Refusal(f"A camera is on the link '{camera.link}', which the robot lacks. {fix}")
        if camera == self.keys.camera:
            return self
        return replace(self, keys=self.keys.model_copy(update={"camera": camera}))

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
        """The height of a level base in a pose, with the lowest foot on the ground.

        A fixed base has one height, over its table.
        """
        if self.fixed_base:
            return 0.0 - self.hand.table if self.hand else 0.0
        if not self.feet:
            return self.description.lowest({}, level())
        return self.keys.feet.radius - float(self.legs.motion(pose).positions[:, 2].min())


def _build(
    text: str, source: str, read_urdf: Callable[[str], tuple[str, str]], typed: bool
) -> Profile:
    data = (schema.parse_typed if typed else schema.parse_yaml)(text, source)
    schema.require_format(data, FORMAT, source)
    keys = schema.validate(ProfileKeys, data, source, AXES if "rotors" in data else None)
    urdf_text, urdf_source = read_urdf(keys.urdf)
    description = urdf.parse_urdf(urdf_text, urdf_source)
    try:
        if keys.rotors:
            ratings = airframe.ratings(keys, description)
            build = Build.of(keys, description, ratings)
            airframe.require_plausible(keys, build, source)
            return Profile(keys, description, ratings, ratings, build, text, urdf_text)
        _check_names(keys, description)
        if unlisted := _unlisted(keys, description):
            mimics = urdf.mimics(urdf.parse_xml(urdf_text))
            tied = {n: mimics[n] for n in unlisted if n in mimics and mimics[n][0] in keys.joints}
            welded = [name for name in unlisted if name not in tied]
            description = urdf.parse_urdf(urdf_text, urdf_source, welded).following(tied)
        _check_bodies(keys, description)
        require_served(keys, description)
        keys, description = wheels.without_angles(keys, description)
        amended = _amended(keys, description)
        motors, allowed = _ratings(keys, amended)
        build = Build.of(keys, description, motors)
        if typed:
            require_plausible(keys, build, allowed, source)
        profile = Profile(keys, amended, motors, allowed, build, text, urdf_text)
        _check_values(profile)
        _check_hand(profile)
        _check_self_collision(profile)
    except ValueError as error:
        raise Refusal(f"{source}: {error}") from None
    return profile


def _check_names(keys: ProfileKeys, description: Description) -> None:
    joints = description.joints
    if description.bodies[0].name == "world" and keys.base != "fixed":
        raise ValueError("the URDF holds the base to a link 'world'. Remove it and its joint.")
    for name in keys.joints:
        if name not in joints:
            raise ValueError(f"the URDF has no moving joint '{name}'. {suggest(name, joints)}")
    mounts = [part.link for part in (keys.hand, keys.camera) if part]
    mounts += [keys.trunk] if keys.trunk else []
    for name in (*keys.feet.links, *keys.shapes, *mounts):
        if name not in description.frames:
            raise ValueError(f"the URDF has no link '{name}'. {suggest(name, description.frames)}")


def _check_self_collision(profile: Profile) -> None:
    description = profile.description
    for pattern in profile.keys.self_collision:
        if not any(fnmatchcase(link, pattern) for link in description.frames):
            fix = suggest(pattern, description.frames)
            raise ValueError(f"self_collision: the URDF has no link '{pattern}'. {fix}")
    if listed := profile.self_colliding:
        angles = dict(zip(profile.joints, profile.keys.poses.stand, strict=True))
        apart = gaps(description, [angles], listed)[0]
        if apart.min() < 0:
            first, second = (description.bodies[b].name for b in divmod(apart.argmin(), len(apart)))
            raise ValueError(
                f"self_collision: '{first}' and '{second}' overlap in poses.stand, so they would "
                "jam. Leave one out, or make its shapes smaller."
            )


def _unlisted(keys: ProfileKeys, description: Description) -> list[str]:
    """Joints that follow another or are welded, such as a gripper's with its own controller.

    On a base that can fall, a limb that nothing drives or watches is no detail.
    """
    left = [name for name in description.joints if name not in keys.joints]
    links = [b.name for b in description.bodies if b.joint and b.joint.name in keys.joints]
    links += [part.link for part in (keys.hand, keys.camera) if part]
    carrying = {joint.name for link in links for joint in description.chain(link)}
    if needed := [name for name in left if name in carrying or keys.base != "fixed"]:
        raise ValueError(f"joints lacks {', '.join(needed)}. List them, or fix them in the URDF.")
    return left


def _check_bodies(keys: ProfileKeys, description: Description) -> None:
    for name in keys.feet.links:
        if not description.chain(name):
            raise ValueError(f"the foot '{name}' is fixed to the base. Name the end of a leg.")
    if keys.hand and not description.chain(link := keys.hand.link):
        raise ValueError(f"the hand '{link}' is fixed to the base. Name the arm's end.")
    for body in description.bodies:
        if body.inertia.mass <= 0:
            raise ValueError(f"the link '{body.name}' has no mass. Give it an <inertial>.")


def _amended(keys: ProfileKeys, description: Description) -> Description:
    """With the profile's own shapes and motor ratings in place of the URDF's."""
    for link, entries in keys.shapes.items():
        frame = description.frames[link]
        body = description.bodies[frame.body]
        shapes = [shape for shape in body.shapes if shape.link != link]
        for entry in entries:
            kind = "box" if entry.box else "cylinder" if entry.cylinder else "sphere"
            size = tuple(np.ravel(getattr(entry, kind)).tolist())
            shapes.append(Shape(kind, size, frame.pose @ entry.pose, link))
        description = description.with_body(frame.body, replace(body, shapes=tuple(shapes)))
    torque, speed = keys.actuators.peak_torque, keys.actuators.top_speed
    for index, body in enumerate(description.bodies):
        if (joint := body.joint) and not joint.leader:
            j = keys.joints.index(joint.name)
            effort = joint.effort if torque is None else float(torque[j])
            velocity = joint.velocity if speed is None else float(speed[j])
            joint = replace(joint, effort=effort, velocity=velocity)
            description = description.with_body(index, replace(body, joint=joint))
    return description


def _check_hand(profile: Profile) -> None:
    if not (hand := profile.hand):
        return
    for name, pose in profile.keys.poses:
        point = hand.position(pose)
        if (point < hand.low).any() or (point > hand.high).any() or point[2] < hand.table:
            raise ValueError(
                f"poses.{name} puts the hand at {point.round(3).tolist()}, outside hand.workspace "
                "or under hand.table. Change the pose or those."
            )


def _ratings(keys: ProfileKeys, description: Description) -> tuple[JointRatings, JointRatings]:
    joints = [description.joints[name] for name in keys.joints]
    motors, allowed, rolling = {}, {}, wheels.named(keys)
    for key, attribute, sign, unit in (
        ("lower", "lower", -1, units.RADIANS),
        ("upper", "upper", 1, units.RADIANS),
        ("torque", "effort", 1, units.TORQUE),
        ("speed", "velocity", 1, units.TURNING),
    ):
        rated = np.array([getattr(joint, attribute) for joint in joints])
        chosen = getattr(keys.limits, key)
        endless = rolling & (unit is units.RADIANS)
        chosen = rated if chosen is None else np.where(endless, rated, chosen)
        for joint, mine, theirs, free in zip(joints, chosen, rated, endless, strict=True):
            name, own = joint.name, units.of_joint(unit, joint.slides)
            if not (np.isfinite(mine) or free):
                wheel = " If it is a wheel, put it in a group that brakes." * (own is units.RADIANS)
                raise ValueError(
                    f"the URDF gives '{name}' no {attribute} limit. Set limits.{key}.{wheel}"
                )
            if sign * mine > sign * theirs:
                low, high = sorted((theirs, -sign * np.inf))
                raise ValueError(
                    f"limits.{key} of '{name}' is {mine:g}, beyond the URDF's {theirs:g}. "
                    f"A profile can only tighten a limit.{own.guesses(mine, low, high)}"
                )
        motors[key], allowed[key] = np.where(np.isfinite(rated), rated, chosen), chosen
    return JointRatings(**motors), JointRatings(**allowed)


def _check_values(profile: Profile) -> None:
    keys, allowed = profile.keys, profile.allowed
    zero, margin = np.zeros(len(keys.joints)), profile.stop_margin
    for key, kp in (("limits.kp", keys.limits.kp), ("standing.kp", keys.standing.kp)):
        if (limp := (kp == 0) & ~profile.wheels).any():
            name = keys.joints[limp.argmax()]
            raise ValueError(f"{key} of '{name}' must be greater than 0, since it is no wheel.")
    for key, values, lows, highs in (
        ("poses.stand", keys.poses.stand, allowed.lower + margin, allowed.upper - margin),
        ("poses.rest", keys.poses.rest, allowed.lower, allowed.upper),
        ("standing.kp", keys.standing.kp, zero, keys.limits.kp),
        ("standing.kd", keys.standing.kd, zero, keys.limits.kd),
        ("safe_state.kd", keys.safe_state.kd, zero, keys.limits.kd),
    ):
        rows = zip(keys.joints, values, lows, highs, strict=True)
        for j, (name, value, low, high) in enumerate(rows):
            if not low <= value <= high:
                unit = profile.unit(j, units.RADIANS)
                slip = unit.guesses(value, low, high) if key.startswith("poses") else ""
                raise ValueError(
                    f"{key} of '{name}' is {value:g}, outside its limits. "
                    f"Choose a value from {low:g} to {high:g}.{slip}"
                )
