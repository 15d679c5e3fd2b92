"""The physical parameters of one particular robot: nominal, or drawn from ranges."""

# ruff: noqa: RUF009 (`_usually` gives a field with a factory)

import dataclasses
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sim2real.robot.profile import Profile
from sim2real.robot.profile_schema import Noise, Ranges
from sim2real.robot.state import GRAVITY, Array

# Seeds are drawn from separate streams, so that nothing is trained or tuned on a reported robot.
EVALUATION, TRAINING, TUNING = 1, 2, 3


def _usually(value: float) -> Any:
    return dataclasses.field(default_factory=lambda: np.array(value))


@dataclass(frozen=True)
class Parameters:
    """In a batch from `draw`, each value but `push` and `noise` has a leading (robots,) axis."""

    payload: Array  # () kg, at the trunk's centre of mass
    com_shift: Array  # (3,) m, of the trunk's centre of mass
    ground_friction: Array  # ()
    strength: Array  # (joints,) factor on the motor's torque
    encoder_offset: Array  # (joints,) rad, measured minus true
    armature: Array  # (joints,) kg·m²
    dry_friction: Array  # (joints,) N·m
    damping: Array  # (joints,) N·m·s
    delay: Array  # () s, from a command to the motors
    gyro_bias: Array  # (3,) rad/s
    accelerometer_bias: Array  # (3,) m/s²
    push: float  # m/s, the largest shove in x and in y
    noise: Noise
    link_mass: Array = _usually(1.0)  # () factor on every link's mass and inertia
    link_inertia: Array = _usually(1.0)  # () further factor on the inertias
    gravity: Array = _usually(GRAVITY)  # () m/s²
    restitution: Array = _usually(0.0)  # () share of the speed that a bounce keeps
    contact_time: Array = _usually(0.02)  # () s, the time constant of the ground's softness
    joint_stiffness: Array = _usually(0.0)  # (joints,) N·m/rad, of a spring to the standing pose
    kp_factor: Array = _usually(1.0)  # (joints,)
    kd_factor: Array = _usually(1.0)  # (joints,)
    backlash: Array = _usually(0.0)  # (joints,) rad of play about the target
    saturation: Array = _usually(1.0)  # (joints,) share of the peak torque that is available
    warmth: Array = _usually(0.0)  # () at the start: 0 is ambient, 1 the stop temperature
    derating: Array = _usually(0.0)  # () share of the peak torque that is lost at warmth 1
    action_noise: Array = _usually(0.0)  # () rad, the σ of each new target's error
    noise_factor: Array = _usually(1.0)  # () on every σ in `noise`
    encoder_step: Array = _usually(0.0)  # () rad between readable angles
    dropout: Array = _usually(0.0)  # () share of the time in which the sensors repeat themselves
    sensor_delay: Array = _usually(0.0)  # () s
    rotor_lag: Array = _usually(1.0)  # () factor on the profile's
    drag: Array = _usually(1.0)  # () likewise
    charge: Array = _usually(1.0)  # () of the battery, at the start
    residual: Array | None = None  # (8, 3) m/s² for each of a multirotor's `airflow_terms`


DRAWN = tuple(
    name for name in Parameters.__annotations__ if name not in ("push", "noise", "residual")
)
"""New quantities go last, so that each numbered robot keeps the values that it has."""
AIRBORNE = "rotor_lag", "drag", "charge"


def nominal(profile: Profile) -> Parameters:
    """The robot of the data sheet: no payload, no delay, no noise."""
    motors, joints = profile.keys.actuators, len(profile.joints)
    return Parameters(
        payload=np.array(0.0),
        com_shift=np.zeros(3),
        ground_friction=np.array(1.0),
        strength=np.ones(joints),
        encoder_offset=np.zeros(joints),
        armature=motors.armature,
        dry_friction=motors.dry_friction,
        damping=motors.damping,
        delay=np.array(0.0),
        gyro_bias=np.zeros(3),
        accelerometer_bias=np.zeros(3),
        push=0.0,
        noise=Noise(),
        joint_stiffness=np.zeros(joints),
        kp_factor=np.ones(joints),
        kd_factor=np.ones(joints),
        backlash=np.zeros(joints),
        saturation=np.ones(joints),
    )


def draw(
    profile: Profile, ranges: Ranges, random: np.random.Generator, robots: int | None = None
) -> Parameters:
    """One robot, or a batch of them, drawn uniformly and independently from the ranges."""
    centre = nominal(profile)
    values = {}
    for name in DRAWN:
        value = getattr(centre, name)
        shape = value.shape if robots is None else (robots, *value.shape)
        # Drawn even when unused, so that leaving one range out changes no other quantity.
        share = random.random(shape) if profile.rotors or name not in AIRBORNE else np.zeros(shape)
        bounds = getattr(ranges, name)
        low, high = (value, value) if bounds is None else np.asarray(bounds).T
        values[name] = np.asarray(low + share * (high - low))
    return replace(centre, **values, push=ranges.push, noise=ranges.noise)


def field(profile: Profile, seed: int, stream: int = EVALUATION) -> Parameters:
    """The field robot with this number."""
    return draw(profile, profile.keys.field, np.random.default_rng([stream, seed]))
