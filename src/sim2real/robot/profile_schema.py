"""The keys of a robot profile. docs/profiles.md describes each; units are SI unless named."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from sim2real.robot import rotations
from sim2real.robot.compliance_keys import ComplianceKeys
from sim2real.robot.flight_keys import FlightKeys, RotorKeys, implied
from sim2real.robot.region import Area
from sim2real.robot.state import Array
from sim2real.robot.units import DEGREES, HERTZ, METRES, NEWTONS, SECONDS, SHARE, within
from sim2real.schema import (
    AxesRange,
    Names,
    NotNegative,
    NotNegativeNumber,
    Number,
    PerJoint,
    PerJointRange,
    Positive,
    PositiveNumber,
    Range,
    Section,
)

FORMAT = 1

Amounts = Annotated[PerJoint, NotNegative]
PositiveAmounts = Annotated[PerJoint, Positive]
Fraction = Annotated[float, within(0, 1, SHARE)]
Share = Annotated[Fraction, Positive]
Window = Annotated[float, Positive, within(0, 5, SECONDS)]
Duration = Annotated[float, Positive, within(0, 30, SECONDS)]
Velocity = tuple[NotNegativeNumber, NotNegativeNumber, NotNegativeNumber]
"""vx, vy, yaw rate."""
Vector = tuple[Number, Number, Number]
Length = Annotated[float, Positive, within(0, 10, METRES)]

Actuator = Literal["pd", "servo"]
"""A motor that takes gains and a torque, or a servo that closes its own loop on a position."""
Limiting = Literal["torque", "position"]
"""What the limiter bounds: the torque that a command asks for, or the path of its target."""
Resting = Literal["damp", "brake", "hold", "grip"]
"""The safe state. A joint that grips keeps its target and its torque limit, and may stall.

One that brakes is a wheel: it has no stops, and takes a velocity and never a position.
"""


class GroupKeys(Section):
    joints: Names  # or patterns
    actuator: Actuator | None = None  # by default as `actuators` implies
    limiter: Limiting | None = None  # by default as the safe state needs
    safe_state: Resting


class Poses(Section):
    stand: PerJoint
    rest: PerJoint


class Standing(Section):
    """How the robot moves between its poses when no policy runs."""

    kp: Amounts  # Only a wheel's may be 0.
    kd: PositiveAmounts
    seconds: Window = 1.5


class Feet(Section):
    links: Names
    radius: NotNegativeNumber
    sensed: bool = True  # whether a simulated robot reports their forces


class Mount(Section):
    """A pose in a link's frame."""

    position: Vector = (0.0, 0.0, 0.0)
    rpy: Vector = (0.0, 0.0, 0.0)

    @property
    def pose(self) -> Array:
        """(4, 4)."""
        return rotations.pose(self.position, rotations.from_rpy(*self.rpy))


class ShapeKeys(Mount):
    box: tuple[Length, Length, Length] | None = None
    cylinder: tuple[Length, Length] | None = None  # radius, and length along z
    sphere: Length | None = None  # radius

    @model_validator(mode="after")
    def _one_kind(self) -> "ShapeKeys":
        if [self.box, self.cylinder, self.sphere].count(None) != 2:
            raise ValueError("give exactly one of box, cylinder and sphere")
        return self


class HandKeys(Mount):
    """The point between the jaws, and where the safety monitor lets it go, in the base frame."""

    link: str
    gripper: str | None = None  # a joint
    opening: Literal[1, -1] = 1  # −1 if the gripper closes as its position grows
    workspace: tuple[Range, Range, Range]
    table: Number = 0.0  # the height of its top
    speed: PositiveNumber
    area: Area = Area()  # where a task lays its objects, unless it says otherwise

    @model_validator(mode="after")
    def _roomy(self) -> "HandKeys":
        if any(low == high for low, high in self.workspace) or self.table >= self.workspace[2][1]:
            raise ValueError("the workspace leaves no room. Give [low, high] for x, y and z")
        return self


class CameraKeys(Mount):
    """A pinhole with square pixels. Its frame is optical: x right, y down and z ahead."""

    link: str
    fov_degrees: Annotated[float, within(10, 150, DEGREES)]  # from the left edge to the right
    width: Annotated[int, Field(ge=8, le=2048)]
    height: Annotated[int, Field(ge=8, le=2048)]
    rate: Annotated[float, within(1, 200, HERTZ)]

    @property
    def matrix(self) -> Array:
        """(3, 3) K of a CameraInfo, in which the first pixel's centre is (0, 0)."""
        focal = self.width / 2 / np.tan(np.radians(self.fov_degrees) / 2)
        x, y = (self.width - 1) / 2, (self.height - 1) / 2
        return np.array([[focal, 0, x], [0, focal, y], [0, 0, 1]])


class Servo(Section):
    """The fixed gains of a motor that takes only a position and a torque limit."""

    kp: PositiveAmounts
    kd: PositiveAmounts
    gravity_compensation: bool = False  # whether it carries the links' weight without sagging


def _below_one(share: float) -> float:
    if share == 1:
        raise ValueError("must be less than 1")
    return share


class Actuators(Section):
    """The nominal motors. Peak torque and top speed are the URDF's, unless given."""

    peak_torque: PositiveAmounts | None = None
    top_speed: PositiveAmounts | None = None
    servo: Servo | None = None
    armature: Amounts
    damping: Amounts
    dry_friction: Amounts
    fade_start: Annotated[float, within(0, 1, SHARE), AfterValidator(_below_one)] = 0.45


class LimitKeys(Section):
    """Those left out are the URDF's, and none may be looser than the URDF's."""

    torque: Amounts | None = None
    speed: PositiveAmounts | None = None
    lower: PerJoint | None = None
    upper: PerJoint | None = None
    kp: Amounts  # Only a wheel's may be 0.
    kd: PositiveAmounts
    target_rate: PositiveAmounts
    stop_margin: NotNegativeNumber = 0.04
    brake_kp: PositiveAmounts
    brake_kd: PositiveAmounts
    goal: Velocity
    goal_acceleration: tuple[PositiveNumber, PositiveNumber, PositiveNumber] = (4.0, 4.0, 8.0)


class SafeState(Section):
    mode: Literal["damp", "hold"] = "damp"  # Left out, `groups` may say otherwise.
    kd: PositiveAmounts


class Heat(Section):
    """Thresholds in °C, and the model that stands in where temperatures are not measured."""

    warn: Number = 80.0
    sit: Number = 85.0
    stop: Number = 90.0
    ambient: Number = 30.0
    continuous_torque: Share = 0.45  # share of the peak torque
    time_constant: PositiveNumber = 120.0

    @model_validator(mode="after")
    def _rising(self) -> "Heat":
        if not self.ambient < self.warn <= self.sit <= self.stop:
            raise ValueError(
                "the temperatures must rise from ambient through warn and sit to stop. "
                "Give all in °C, not °F"
            )
        return self


class Battery(Section):
    warn: Fraction = 0.2
    sit: Fraction = 0.1


class Tracking(Section):
    """A joint fails to follow if it stays still after its target has travelled, or stays far."""

    travel: PositiveNumber = 0.7
    motion: PositiveNumber = 0.03
    error: PositiveNumber = 1.2
    window: Window = 0.5


class Hazards(Section):
    state_timeout: Window = 0.08
    command_timeout: Window = 0.06  # beyond the policy's period
    image_timeout: Window = 0.3
    scan_timeout: Window = 0.5
    ride_out: Annotated[float, within(0, 1, SECONDS)] = 0.4  # s of silence in a pose that holds
    frozen_window: Window = 0.1
    clock_jump: Window = 0.25
    tilt_degrees: Annotated[float, Field(gt=0, le=180)] = 50.0
    sit_timeout: Annotated[float, Positive, within(0, 600, SECONDS)] | None = None
    tracking: Tracking = Tracking()
    heat: Heat = Heat()
    battery: Battery = Battery()


class Recovery(Section):
    """What the safety monitor allows a fallen robot while it gets up."""

    torque_share: Share = 0.6  # of limits.torque
    speed: PositiveAmounts = Field(default=8.0)  # type: ignore[arg-type]
    seconds: Duration = 10.0


class EstimatorKeys(Section):
    """What the state estimator expects of the sensors, as standard deviations."""

    gyro: PositiveNumber = 0.05  # this and the next three: of one sample
    accelerometer: PositiveNumber = 0.2
    attitude: PositiveNumber = 0.01
    joint_velocity: PositiveNumber = 0.3
    gyro_bias: PositiveNumber = 0.02
    accelerometer_bias: PositiveNumber = 0.2
    drift: Fraction = 0.008  # share of the distance walked, on each axis
    dropout: Window = 0.1  # s without a usable IMU sample that are bridged
    level_ground: bool = True  # hold the height while the footholds are level


class Noise(Section):
    """Standard deviations of each sample's error."""

    joint_position: NotNegativeNumber = 0.0
    joint_velocity: NotNegativeNumber = 0.0
    joint_effort: NotNegativeNumber = 0.0
    gyro: NotNegativeNumber = 0.0
    attitude: NotNegativeNumber = 0.0
    accelerometer: NotNegativeNumber = 0.0
    foot_force: NotNegativeNumber = 0.0
    position: Annotated[float, within(0, 0.1, METRES)] = 0.0  # of a motion capture
    force: Annotated[float, within(0, 20, NEWTONS)] = 0.0  # of a wrench
    force_bias: Annotated[float, within(0, 20, NEWTONS)] = 0.0  # of each robot's, and no sample's
    force_drift: Annotated[float, within(0, 5, NEWTONS)] = 0.0  # of that, after 1 s


SHARES = ("restitution", "saturation", "warmth", "derating", "dropout", "charge")
"""The quantities of `Ranges` that end at 1."""
Shares = Annotated[Range, within(0, 1, SHARE)]
Delay = Annotated[Range, within(0, 1, SECONDS)]


class Ranges(Section):
    """How robots of one model differ. A quantity left out keeps its nominal value."""

    payload: Annotated[Range, NotNegative] | None = None
    com_shift: AxesRange | None = None
    ground_friction: Annotated[Range, Positive] | None = None
    strength: Annotated[PerJointRange, NotNegative] | None = None
    encoder_offset: PerJointRange | None = None
    armature: Annotated[PerJointRange, NotNegative] | None = None
    dry_friction: Annotated[PerJointRange, NotNegative] | None = None
    damping: Annotated[PerJointRange, NotNegative] | None = None
    delay: Delay | None = None
    gyro_bias: AxesRange | None = None
    accelerometer_bias: AxesRange | None = None
    link_mass: Annotated[Range, Positive] | None = None
    link_inertia: Annotated[Range, Positive] | None = None
    gravity: Annotated[Range, Positive] | None = None
    restitution: Shares | None = None
    contact_time: Annotated[Range, Positive] | None = None
    joint_stiffness: Annotated[PerJointRange, NotNegative] | None = None
    kp_factor: Annotated[PerJointRange, NotNegative] | None = None
    kd_factor: Annotated[PerJointRange, NotNegative] | None = None
    backlash: Annotated[PerJointRange, NotNegative] | None = None
    saturation: Annotated[PerJointRange, within(0, 1, SHARE)] | None = None
    warmth: Shares | None = None
    derating: Shares | None = None
    action_noise: Annotated[Range, NotNegative] | None = None
    noise_factor: Annotated[Range, NotNegative] | None = None
    encoder_step: Annotated[Range, NotNegative] | None = None
    dropout: Shares | None = None
    sensor_delay: Delay | None = None
    rotor_lag: Annotated[Range, within(0.05, 10, SHARE)] | None = None
    drag: Annotated[Range, within(0, 10, SHARE)] | None = None
    charge: Shares | None = None
    push: NotNegativeNumber = 0.0
    noise: Noise = Noise()


class ProfileKeys(Section):
    format: Literal[1] = 1
    name: Annotated[str, Field(min_length=1)]
    urdf: str
    visuals: str | None = None  # another URDF, whose links of the same names lend their looks
    base: Literal["floating", "fixed"] = "floating"
    joints: Names
    state_rate: Annotated[float, within(20, 1000, HERTZ)] = 200.0
    actuators: Actuators  # before the keys that a servo implies, so that its errors come first
    groups: dict[str, GroupKeys] = Field(default={})
    trunk: str | None = None  # the link that carries a payload and a rope, if not the base
    lifecycle: Literal["lying", "gantry"] | None = None  # by default a gantry for two feet
    self_collision: tuple[str, ...] = ()  # links, or patterns
    poses: Poses
    standing: Standing
    shapes: dict[str, Annotated[tuple[ShapeKeys, ...], Field(max_length=32)]] = Field(default={})
    feet: Feet
    rotors: RotorKeys | None = None
    flight: FlightKeys | None = None
    hand: HandKeys | None = None
    compliance: ComplianceKeys | None = None
    camera: CameraKeys | None = None
    imu: Mount = Mount()  # in the base frame
    estimator: EstimatorKeys = EstimatorKeys()
    limits: LimitKeys
    safe_state: SafeState
    hazards: Hazards = Hazards()
    recovery: Recovery = Field(default={})  # type: ignore[assignment]
    fall_height: NotNegativeNumber
    field: Ranges = Ranges()

    @model_validator(mode="before")
    @classmethod
    def _implied(cls, data: Any) -> Any:
        """A fixed base never walks, a gantry needs no rest pose, and a servo has its own gains."""
        if not isinstance(data, dict):
            return data
        data, footless = dict(data), Feet.model_construct(links=(), radius=0.0)
        if "rotors" in data:
            return {**implied(data), "feet": footless}

        def imply(section: str, **values: Any) -> None:
            if isinstance(given := data.get(section, {}), dict):
                data[section] = values | given

        if data.get("base") == "fixed":
            data = {"feet": footless, "fall_height": 0, **data}
            imply("limits", goal=(0, 0, 0))
        if data.get("lifecycle") == "gantry" and isinstance(poses := data.get("poses"), dict):
            imply("poses", rest=poses.get("stand", 0))
        motors = data.get("actuators")
        if isinstance(motors, dict) and isinstance(servo := motors.get("servo"), dict):
            kp, kd = servo.get("kp", 1), servo.get("kd", 1)  # `Servo` refuses a missing one.
            imply("standing", kp=kp, kd=kd)
            imply("limits", kp=kp, kd=kd, brake_kp=kp, brake_kd=kd)
            imply("safe_state", kd=kd)
        return data

    @model_validator(mode="after")
    def _gives_way(self) -> "ProfileKeys":
        if not (keys := self.compliance):
            return self
        if not (self.hand and (servo := self.actuators.servo) and servo.gravity_compensation):
            raise ValueError(
                "compliance needs the key 'hand', and actuators.servo with gravity_compensation"
            )
        if self.hand.gripper or self.groups or len(self.joints) < 6:
            raise ValueError(
                "compliance needs six or more joints that all carry the hand. Leave out "
                "hand.gripper, its joint and 'groups'"
            )
        if self.hand.speed > keys.fastest:
            raise ValueError(
                f"at a hand.speed of {self.hand.speed:g} m/s a blow would pass compliance.limit. "
                f"Lower it to {keys.fastest:.3g}, or raise that limit"
            )
        return self

    @model_validator(mode="after")
    def _consistent(self) -> "ProfileKeys":
        if bool(self.flight) != bool(self.rotors):
            raise ValueError("give both 'rotors' and 'flight', or neither")
        if self.base == "fixed" and self.feet.links:
            raise ValueError("a robot with 'base: fixed' has no feet. Remove one of the two keys")
        if self.base != "fixed" and self.hand:
            raise ValueError("a hand needs 'base: fixed'. Add that, or remove the hand")
        if self.base == "fixed" and self.lifecycle:
            raise ValueError("'base: fixed' leaves no lifecycle to choose. Remove it")
        if self.groups:
            return self
        holds = self.safe_state.mode == "hold"
        if self.actuators.servo and "mode" not in self.safe_state.model_fields_set:
            raise ValueError(
                "position servos need safe_state.mode. Set it to hold, or to damp if they may sink"
            )
        if self.hand and not holds:
            raise ValueError("a hand's joints cannot damp. Set safe_state.mode to hold")
        if holds and self.base != "fixed":
            raise ValueError("joints can hold only on 'base: fixed'. Set safe_state.mode to damp")
        return self
