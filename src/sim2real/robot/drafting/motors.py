"""Each joint's ratings, gains and losses: the description's where it has them, or else a guess.

Each guess is a ratio times one of the robot's own units. The ratios are those of the shipped
quadruped's profile, which is known to stand, walk and train.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from sim2real.robot.description import Description, Inertia, Joint
from sim2real.robot.drafting.arms import Arm
from sim2real.robot.drafting.given import Given
from sim2real.robot.drafting.legs import Leg
from sim2real.robot.drafting.names import listing
from sim2real.robot.drafting.scale import Scale, lever
from sim2real.robot.drafting.stance import Stance
from sim2real.robot.plausible import FASTEST_JOINT, FASTEST_SLIDE
from sim2real.robot.state import GRAVITY

RATINGS = {"lower": "lower", "upper": "upper", "torque": "effort", "speed": "velocity"}
"""A profile's keys, and a joint's attributes."""
_STEP = 0.005  # s: the longest with which an engine applies the gains
_SPREADS = {"armature": (0.2, 1.5), "damping": (0.5, 3), "dry_friction": (0.5, 3)}
_GEARED_SPREADS = _SPREADS | {"armature": (1, 4.1), "dry_friction": (3, 9)}  # of a knee
_ARM_SPREADS = _SPREADS | {"armature": (0.7, 1.5)}
INDUSTRIAL = 8.0  # kg; lighter arms have hobby servos, which give and sag
GRIP = 20.0  # N at the jaws, which holds a kilogram and spares a finger
JAW_SPEED = 0.15  # m/s, of the gap between them
STIFF = 0.03  # rad from its target, at which an industrial arm's joint gives its full torque


@dataclass(frozen=True)
class Motor:
    values: dict[str, float]  # by the keys of `limits` and `actuators`, and `kp`, `kd` and others
    ranges: dict[str, list[float]]  # by the keys of `field`
    guessed: set[str]  # of the ratings and the losses


def forget_placeholders(description: Description, scale: Scale, notes: list[str]) -> Description:
    """An effort of 1000 on a small robot would leave the safety monitor nothing to limit."""
    doubted = []
    for index, body in enumerate(description.bodies):
        if joint := body.joint:
            if joint.slides and 3 * scale.length < joint.upper - joint.lower < math.inf:
                joint = replace(joint, lower=-math.inf, upper=math.inf)
            if not joint.slides and 4 * math.pi + 0.02 < max(-joint.lower, joint.upper) < math.inf:
                joint = replace(joint, lower=-math.inf, upper=math.inf)
            if (10 if scale.legs else 5) * scale.torque < joint.effort * lever(joint) < math.inf:
                joint = replace(joint, effort=math.inf)
            if (FASTEST_SLIDE if joint.slides else FASTEST_JOINT) <= joint.velocity < math.inf:
                joint = replace(joint, velocity=math.inf)
            if joint is not body.joint:
                doubted.append(joint.name)
                description = description.with_body(index, replace(body, joint=joint))
    if doubted:
        notes.append(f"Took a huge limit for a placeholder: {listing(doubted)}.")
    return description


def draft_motors(
    description: Description,
    legs: list[Leg],
    wheels: dict[str, float],
    stance: Stance,
    scale: Scale,
    given: Given,
    arm: Arm | None = None,
) -> dict[str, Motor]:
    """By joint. `wheels` has their radii."""
    in_legs = {
        joint.name for leg in legs for joint in description.chain(description.bodies[leg.end].name)
    }
    knees = {leg.joints[-1] for leg in legs if not leg.has_ankle}
    motors = {}
    for body, carried in zip(description.bodies, _carried(description), strict=True):
        if not (joint := body.joint) or joint.leader:
            continue
        name, radius = joint.name, wheels.get(joint.name)
        # No pose puts the load farther out than its radius of gyration, give or take.
        spread = np.trace(carried.tensor) / 2 + carried.mass * carried.centre @ carried.centre
        weight = GRAVITY * (
            carried.mass * lever(joint) if joint.slides else math.sqrt(spread * carried.mass)
        )
        share = 0.5 if name in in_legs else min(max(3 * weight / scale.torque, 0.02), 2)
        torque = share * scale.torque
        speed = (4.2 if name in knees else 6.3) / scale.time if scale.legs else 3
        if radius:
            torque, speed = scale.load * radius, 1.25 * scale.speed / radius
        values, guessed = _ratings(
            joint, stance, torque, min(speed, 0.9 * FASTEST_JOINT), bool(radius)
        )
        ranges, gearing = {}, 0.0
        if arm and arm.jaws and name in arm.fingers:  # A gripper's rating is often a placeholder.
            gearing = float(np.ptp(arm.jaws.widths) / np.ptp(arm.jaws.positions))
            values["torque"] = min(values["torque"], 3 * GRIP * gearing)
        spreads = _GEARED_SPREADS if name in knees else _ARM_SPREADS if arm else _SPREADS
        for key, (guess, most) in _losses(joint, values, scale).items():
            low, high = (guess * share for share in spreads[key])
            value = given.losses[key].get(name, 0)
            if 0 < value <= most:
                low, high = min(value, max(low, value / 2)), max(high, 1.5 * value)
            else:
                value = rounded(guess)
                guessed.add(key)
            values[key], ranges[key] = value, [rounded(low), rounded(high)]
        own = values["armature"] + _about(joint, body.inertia)
        give = STIFF if arm and name not in arm.fingers and scale.mass > INDUSTRIAL else 0.15
        inertias = own, _about(joint, carried)
        values |= _gains(joint, values, scale, *inertias, name in in_legs, radius, give)
        if gearing:
            values["torque"] = min(values["torque"], rounded(GRIP * gearing))
            free = values["torque"] / (2 * ranges["damping"][1])  # The jaws must keep up.
            values["target_rate"] = rounded(min(values["speed"] / 2, JAW_SPEED / gearing, free))
            guessed.add("torque")
        motors[name] = Motor(values, ranges, guessed)
    return motors


def rounded(value: float) -> float:
    """To two digits, which is all that a guess deserves."""
    return float(f"{value:.2g}")


def _ratings(
    joint: Joint, stance: Stance, torque: float, speed: float, rolls: bool
) -> tuple[dict[str, float], set[str]]:
    """Guessed `torque` and `speed` are those of a joint that turns."""
    arm, poses = lever(joint), (stance.stand[joint.name], stance.rest[joint.name])
    room = 0.8 * arm if poses[0] != poses[1] or joint.slides else 3.14
    guesses = {
        "lower": 0.0 if rolls else round(min(poses) - room, 2),
        "upper": 0.0 if rolls else round(max(poses) + room, 2),
        "torque": rounded(torque / arm),
        "speed": rounded(min(speed * arm, 0.9 * FASTEST_SLIDE) if joint.slides else speed),
    }
    # As the clean URDF prints them, so that none comes out looser than it is there.
    rated = {key: float(f"{getattr(joint, name):.12g}") for key, name in RATINGS.items()}
    lacking = {key for key, value in rated.items() if not math.isfinite(value)}
    return rated | {key: guesses[key] for key in lacking}, lacking - (
        {"lower", "upper"} if rolls else set()
    )


def _losses(joint: Joint, rated: dict[str, float], scale: Scale) -> dict[str, tuple[float, float]]:
    """A guess, and the most that is believed of a description.

    A guess goes by the motor's ratings. With legs the robot's size caps it, since theirs are quick.
    """
    torque, slope, arm = rated["torque"], rated["torque"] / rated["speed"], lever(joint)
    share = min(scale.legs, 4) / 4 or math.inf
    return {
        "armature": (
            min(0.07 * slope * scale.time, 0.0034 * share * scale.inertia / arm**2),
            slope,
        ),
        "damping": (
            min(0.14 * slope, 0.007 * share * scale.damping / arm**2),
            slope * (1 if math.isfinite(joint.velocity) else 3.8),
        ),
        "dry_friction": (min(0.0045 * torque, 0.0015 * share * scale.torque / arm), torque / 4),
    }


def _gains(
    joint: Joint,
    rated: dict[str, float],
    scale: Scale,
    own: float,
    carried: float,
    in_leg: bool,
    radius: float | None,
    give: float,
) -> dict[str, float]:
    """`own` is the inertia of the joint's rotor and link, and `carried` that of all its links."""
    arm, steadiest = lever(joint), 1.5 * own / _STEP
    most = scale.torque / arm**2
    if radius:
        kd = min(scale.load / GRAVITY * radius**2 / 4 / 0.05, steadiest)  # stops it in 50 ms
        gains = {"kp": 0, "kd": kd, "safe_kd": kd, "most_kp": 0, "most_kd": 4 * kd}
    elif scale.legs:
        unit = most if in_leg else min(most, 3 * rated["torque"] / arm)
        kd, safe_kd = (min(ratio * unit * scale.time, steadiest) for ratio in (0.14, 0.21))
        gains = {"kp": 0.9 * unit, "kd": kd, "safe_kd": safe_kd, "most_kp": 1.5 * most}
        gains["most_kd"] = 0.57 * most * scale.time
    else:  # It holds its full load so many rad from its target.
        kp = min(rated["torque"] / (give * arm), own / _STEP**2)
        kd = min(1.4 * math.sqrt(kp * (carried + rated["armature"])), steadiest)
        gains = {"kp": kp, "kd": kd, "safe_kd": kd, "most_kp": 2 * kp, "most_kd": 2 * kd}
    gains["brake_kp"] = gains["most_kp"] or 1.5 * most
    gains["target_rate"] = 21 * arm / scale.time if scale.legs else min(rated["speed"] / 2, 2 * arm)
    return {key: rounded(value) for key, value in gains.items()}


def _carried(description: Description) -> list[Inertia]:
    """Of each body with all that hangs on it, in its own frame."""
    carried = [body.inertia for body in description.bodies]
    for index, body in reversed(list(enumerate(description.bodies))):
        if body.joint:
            carried[body.parent] += carried[index].moved(body.joint.pose)
    return carried


def _about(joint: Joint, inertia: Inertia) -> float:
    """What the joint feels of it."""
    if joint.slides:
        return inertia.mass
    arm = np.cross(inertia.centre, joint.axis)
    return float(joint.axis @ inertia.tensor @ joint.axis + inertia.mass * arm @ arm)
