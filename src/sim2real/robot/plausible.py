"""The plausible range of each physical value in a profile, drawn from the robot where it can be.

A range is wide enough for any real machine of that size and weight, and narrow enough that a usual
value in another unit falls outside it.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

from sim2real.errors import Refusal
from sim2real.robot import units
from sim2real.robot.description import Description
from sim2real.robot.profile_schema import Hazards, Mount, ProfileKeys, Ranges, Velocity
from sim2real.robot.ratings import JointRatings
from sim2real.robot.state import GRAVITY, Array, Mask
from sim2real.robot.units import Quantity, Span, keys_of

TURN = 6.3  # rad: a whole one, however it is rounded
FASTEST_JOINT = 100.0  # rad/s
FASTEST_SERVO = 25.0  # rad/s, which is 60° in 0.04 s
FASTEST_SLIDE = 10.0  # m/s
CONTACT_TIME = Span(0, 0.5, units.SECONDS)
_LONGEST = 10.0  # m
_DENSEST = 3000.0  # kg/m³, in a cube of the robot's size


@dataclass(frozen=True)
class Build:
    """A robot's size, weight and motors, and the spans that follow from them."""

    joints: Sequence[str]
    size: float  # m from the base's origin to the farthest point, with every limb stretched
    mass: float  # kg
    motors: JointRatings
    servos: bool
    slides: Mask

    @staticmethod
    def of(keys: ProfileKeys, description: Description, motors: JointRatings) -> "Build":
        """The description is the URDF's own, so that no typed shape widens its own range."""
        reached: list[float] = []
        ends = [0.05]
        for body in description.bodies:
            offset = np.linalg.norm(body.joint.pose[:3, 3]) if body.joint else 0.0
            if body.joint and body.joint.slides:
                j = keys.joints.index(body.joint.motor)
                # Stops that were typed in mm must not make the robot seem large enough for them.
                offset += min(max(-motors.lower[j], motors.upper[j]), 1)
            reached.append(float(offset) + (reached[body.parent] if body.joint else 0.0))
            own = [np.linalg.norm(s.pose[:3, 3]) + s.extents.max() / 2 for s in body.shapes]
            ends.append(reached[-1] + float(max([np.linalg.norm(body.inertia.centre), *own])))
        frames = description.frames.values()
        ends += [reached[frame.body] + float(np.linalg.norm(frame.pose[:3, 3])) for frame in frames]
        sliding = {name for name, joint in description.joints.items() if joint.slides}
        slides = np.array([name in sliding for name in keys.joints])
        servos = bool(keys.actuators.servo)
        return Build(keys.joints, max(ends), description.mass, motors, servos, slides)

    @property
    def lever(self) -> Array:
        return self.motors.lever(self.slides)

    def each(self, low: npt.ArrayLike, high: npt.ArrayLike, unit: units.Unit) -> Span:
        """Of a value for each joint, in that joint's own unit."""
        return Span(low, high, unit, self.slides)

    @property
    def moment(self) -> float:
        """N·m: the robot's whole weight, at arm's length."""
        return self.mass * GRAVITY * self.size

    @property
    def time(self) -> float:
        """s, in which it falls by half its size."""
        return math.sqrt(self.size / GRAVITY)

    @property
    def longest_move(self) -> Array:
        """(joints,) rad from stop to stop. One figure often serves all joints, so at least 2."""
        travel = self.motors.upper - self.motors.lower
        return np.where(self.slides, travel, np.clip(travel, 2, TURN))

    def longest_step(self, period: float) -> Array:
        """(joints,) rad that a target may be moved from the last one."""
        return np.clip(5 * self.motors.speed * period, self.lever, self.longest_move)

    @property
    def joint_speed(self) -> Span:
        turning = FASTEST_SERVO if self.servos else FASTEST_JOINT
        return self.each(0, np.where(self.slides, FASTEST_SLIDE, turning), units.TURNING)

    @property
    def hand_speed(self) -> Span:
        return Span(0, 2 * self.size / self.time, units.SPEED)

    @property
    def kp(self) -> Span:
        """Of a joint that is to carry the robot."""
        return self._gain(0.02, 200, units.STIFFNESS)

    @property
    def kd(self) -> Span:
        return self._gain(0, 10 * self.time, units.DAMPING)

    @property
    def braking(self) -> Span:
        """Of the damping that alone slows a fall or a joint."""
        return self._gain(0.01 * self.time, 10 * self.time, units.DAMPING)

    def _gain(self, low: float, high: float, unit: units.Unit) -> Span:
        """A weak joint may be soft and a strong one stiff. A servo's gains are not ours to set."""
        torque, lever, arm = self.motors.torque, self.lever, np.where(self.slides, self.size, 1)
        least = 0 if self.servos else low * np.minimum(torque, self.moment / arm) / arm
        # A wheel carries nothing by its gains.
        least = np.where(np.isinf(self.motors.upper), 0, least)
        return self.each(least, high * np.maximum(torque, self.moment / lever) / lever, unit)

    def place(self, reach: float = 1.0) -> Span:
        """Of a coordinate within `reach` times the robot's size."""
        return Span.around_zero(reach * self.size, units.METRES)

    def goal(self, key: str, goal: Velocity | Sequence[float] | None) -> Iterator[Quantity]:
        if goal is not None:
            yield Quantity(key, goal[:2], Span(0, 4 * self.size / self.time, units.SPEED))
            yield Quantity(key, goal[2:], Span(0, 3 / self.time, units.TURNING))

    def losses(self) -> dict[str, Span]:
        """They hold all that `identify` can find."""
        torque = self.motors.torque
        slope = torque / self.motors.speed
        load = self.moment / np.where(self.slides, self.size, 1)
        inertia, damping = load / self.lever * self.time**2, load / self.lever * self.time
        return {
            "armature": self.each(0, np.maximum(2 * slope, 0.1 * inertia), units.INERTIA),
            "damping": self.each(0, np.maximum(6 * slope, 0.1 * damping), units.DAMPING),
            "dry_friction": self.each(0, np.maximum(torque / 2, 0.02 * load), units.TORQUE),
        }

    def ranges(self, ranges: Ranges, prefix: str) -> Iterator[Quantity]:
        """Of a profile's field, a twin or a task. `Ranges` itself bounds delays and shares."""
        factor = Span(0, 5, units.SHARE)
        yield from keys_of(
            ranges,
            prefix,
            payload=Span(0, 6 * self.mass, units.KILOGRAMS),
            com_shift=self.place(),
            ground_friction=factor,
            gyro_bias=Span.around_zero(0.3, units.TURNING),
            accelerometer_bias=Span.around_zero(3, units.ACCELERATION),
            link_mass=Span(0.1, 5, units.SHARE),
            link_inertia=Span(0.1, 10, units.SHARE),
            gravity=Span(1.5, 25, units.ACCELERATION),
            contact_time=CONTACT_TIME,
            action_noise=Span(0, 0.5, units.RADIANS),
            noise_factor=Span(0, 20, units.SHARE),
            encoder_step=Span(0, 0.05, units.RADIANS),
            push=Span(0, 3 * self.size / self.time, units.SPEED),
        )
        yield from keys_of(
            ranges,
            prefix,
            self.joints,
            strength=factor,
            encoder_offset=self.each(-0.5 * self.lever, 0.5 * self.lever, units.RADIANS),
            **self.losses(),
            joint_stiffness=self._gain(0, 10, units.STIFFNESS),
            kp_factor=factor,
            kd_factor=factor,
            backlash=self.each(0, 0.2 * self.lever, units.RADIANS),
        )
        yield from keys_of(
            ranges.noise,
            f"{prefix}noise.",
            **_NOISE,
            joint_position=Span(0, 0.05, units.RADIANS),
            joint_effort=Span(0, self.motors.torque.max(), units.TORQUE),
            foot_force=Span(0, self.mass * GRAVITY, units.NEWTONS),
        )


_NOISE = {
    "gyro": Span(0, 1, units.TURNING),
    "accelerometer": Span(0, 5, units.ACCELERATION),
    "attitude": Span(0, 0.3, units.RADIANS),
    "joint_velocity": Span(0, 5, units.TURNING),
}


def require_plausible(keys: ProfileKeys, build: Build, allowed: JointRatings, source: str) -> None:
    """Refuse a profile, or its URDF, with a value that is likely in another unit."""
    if build.size > _LONGEST:
        raise Refusal(
            f"{source}: by its URDF the robot reaches {build.size:.4g} m from its base. "
            "If the URDF's lengths are in mm, write them in m."
        )
    if build.mass > max(_DENSEST * build.size**3, 5):
        raise Refusal(
            f"{source}: by its URDF the robot weighs {build.mass:.5g} kg, and reaches only "
            f"{build.size:.2g} m from its base. If its masses are in grams, write them in kg."
        )
    units.require_within(_motors(keys, build, allowed), source)
    units.require_within(_geometry(keys, build), source)
    # A few degrees are within a turn as radians too, but nobody means 4, 5 or 6 rad.
    if whole := [angle for angle in keys.imu.rpy if abs(angle) > 3 and angle.is_integer()]:
        raise Refusal(
            f"{source}: imu.rpy is in radians, and {whole[0]:g} would be "
            f"{math.degrees(whole[0]):.0f}°. If it is in degrees, write "
            f"{math.radians(whole[0]):.3g}. Otherwise give it to more digits."
        )
    units.require_within(_limits(keys, build), source)
    units.require_within(_hazards(keys.hazards, build), source)
    estimator = keys_of(
        keys.estimator,
        "estimator.",
        **_NOISE,
        gyro_bias=Span(0, 0.3, units.TURNING),
        accelerometer_bias=Span(0, 3, units.ACCELERATION),
        drift=Span(0, 0.2, units.SHARE),
    )
    units.require_within([*estimator, *build.ranges(keys.field, "field.")], source)


def _motors(keys: ProfileKeys, build: Build, allowed: JointRatings) -> Iterator[Quantity]:
    """First, because the other spans rest on them."""
    motors, joints = keys.actuators, keys.joints
    # Each of fewer legs carries more, and an arm need not jump.
    strongest = 10 * max(1, 4 / len(keys.feet.links)) if keys.feet.links else 5
    torque = build.each(0, strongest * build.moment / build.lever, units.TORQUE)
    yield from keys_of(
        motors, "actuators.", joints, peak_torque=torque, top_speed=build.joint_speed
    )
    far = np.where(
        np.isinf(allowed.upper), np.inf, np.where(build.slides, 3 * build.size, 2 * TURN)
    )
    turns = build.each(-far, far, units.RADIANS)
    spans = {"torque": torque, "speed": build.joint_speed, "lower": turns, "upper": turns}
    for key, span in spans.items():
        origin = " (left out, so the URDF's)" if getattr(keys.limits, key) is None else ""
        yield Quantity(f"limits.{key}{origin}", getattr(allowed, key), span, joints)
    if motors.servo:
        yield from keys_of(motors.servo, "actuators.servo.", joints, kp=build.kp, kd=build.kd)
    yield from keys_of(motors, "actuators.", joints, **build.losses())


def _geometry(keys: ProfileKeys, build: Build) -> Iterator[Quantity]:
    mounts: dict[str, Mount | None] = {"imu": keys.imu, "hand": keys.hand, "camera": keys.camera}
    length = Span(0, 2 * build.size, units.METRES)
    for link, shapes in keys.shapes.items():
        for index, shape in enumerate(shapes):
            mounts[key := f"shapes.{link}[{index}]"] = shape
            yield from keys_of(shape, f"{key}.", box=length, cylinder=length, sphere=length)
    turn = Span.around_zero(TURN, units.RADIANS)
    for key, mount in mounts.items():
        if mount:
            yield from keys_of(mount, f"{key}.", position=build.place(), rpy=turn)
    yield Quantity("feet.radius", keys.feet.radius, Span(0, build.size / 2, units.METRES))
    yield Quantity("fall_height", keys.fall_height, Span(0, build.size, units.METRES))
    if keys.hand:
        room, table = build.place(5), build.place(3)
        yield from keys_of(keys.hand, "hand.", workspace=room, table=table, speed=build.hand_speed)


def _limits(keys: ProfileKeys, build: Build) -> Iterator[Quantity]:
    limits, joints = keys.limits, keys.joints
    # Gaits step their targets far faster than the joints follow.
    leaping = 50 / build.time if keys.feet.links else 0
    rate = build.each(0, np.maximum(20 * build.motors.speed, leaping), units.TURNING)
    yield from keys_of(keys.standing, "standing.", joints, kp=build.kp, kd=build.kd)
    yield from keys_of(
        limits,
        "limits.",
        joints,
        kp=build.kp,
        kd=build.kd,
        target_rate=rate,
        brake_kp=build.kp,
        brake_kd=build.braking,
    )
    yield Quantity("limits.stop_margin", limits.stop_margin, Span(0, 0.5, units.RADIANS))
    yield from build.goal("limits.goal", limits.goal)
    key, acceleration = "limits.goal_acceleration", limits.goal_acceleration
    yield Quantity(key, acceleration[:2], Span(0, 5 * GRAVITY, units.ACCELERATION))
    yield Quantity(key, acceleration[2], Span(0, 100, units.TURNING_FASTER))
    yield Quantity("safe_state.kd", keys.safe_state.kd, build.braking, joints)
    yield Quantity("recovery.speed", keys.recovery.speed, build.joint_speed, joints)
    yield Quantity("standing.seconds", keys.standing.seconds, Span(build.time, 5, units.SECONDS))


def _hazards(hazards: Hazards, build: Build) -> Iterator[Quantity]:
    yield Quantity("hazards.tilt_degrees", hazards.tilt_degrees, Span(5, 180, units.DEGREES))
    # A threshold that no joint can reach is no watch at all.
    far = Span(0, (build.longest_move / build.lever).max(), units.RADIANS)
    motion = Span(0, 0.5, units.RADIANS)
    yield from keys_of(hazards.tracking, "hazards.tracking.", travel=far, motion=motion, error=far)
    # Magnets weaken for good above 130 °C, and 130 °F is a motor that is only warm.
    hot = Span(30, 130, units.CELSIUS)
    yield from keys_of(
        hazards.heat,
        "hazards.heat.",
        warn=Span(30, 120, units.CELSIUS),
        sit=hot,
        stop=hot,
        ambient=Span(-30, 55, units.CELSIUS),
        time_constant=Span(5, 3600, units.LONG_SECONDS),
    )
