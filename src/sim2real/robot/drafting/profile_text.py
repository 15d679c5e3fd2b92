"""The first profile of a robot, as commented YAML.

Each guess is a ratio times one of the robot's own units. The ratios are those of the shipped
quadruped's profile, which is known to stand, walk and train.
"""

import fnmatch
import itertools
import json
import math
import re
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sim2real.robot.description import Description
from sim2real.robot.drafting.names import listing
from sim2real.robot.drafting.scale import Scale
from sim2real.robot.drafting.stance import Stance
from sim2real.robot.profile_schema import FORMAT
from sim2real.robot.urdf_elements import rpy

_TEMPLATE = """\
# Drafted by 'sim2real robot init'. Units are SI. docs/profiles.md describes every key.
# A value marked GUESS is good enough to simulate and to train. Confirm it before motors move.
#
{notes}
format: {format}
name: {name}
urdf: {urdf}
joints:
{joints}
state_rate: 200  # GUESS: how often the driver reports, in Hz

# GUESS: each foot below its hip. At rest the legs fold as far as their stops and the ground allow.
poses:
  stand:{stand}
  rest:{rest}
standing: {{kp: {kp}, kd: {kd}, seconds: 1.5}}  # GUESS; a walking policy wants about 60% of this kp

feet:
  links: {feet}
  radius: {radius}
imu:  # {imu_remark}
  position: {imu_position}
  rpy: {imu_rpy}

# GUESS: see the motor's data sheet. Armature is the rotor's inertia times the gear ratio squared.
actuators:
  armature: {armature}
  damping: {damping}
  dry_friction: {dry_friction}
  fade_start: 0.45  # driving torque fades from this share of top speed to zero at top speed

# torque, speed, lower and upper are the URDF's unless they are given here. The rest is a GUESS.
limits:{ratings}
  kp: {most_kp}
  kd: {most_kd}
  target_rate: {target_rate}
  stop_margin: 0.04
  brake_kp: {most_kp}
  brake_kd: {safe_kd}
  goal: {goal}  # vx, vy, yaw rate

safe_state: {{mode: damp, kd: {safe_kd}}}  # GUESS: the robot should sink, not drop

hazards:
  tilt_degrees: 50
  heat: {{warn: 80, sit: 85, stop: 90}}  # GUESS, in °C

# For scoring: a base below this height has fallen. It stands at {height} m.
fall_height: {fall_height}

# GUESS: how real robots of this model differ. Training covers these ranges, and eval draws on them.
field:
  payload: {payload}
  com_shift: {com_shift}
  ground_friction: [0.4, 1.2]
  strength: [0.8, 1.05]
  encoder_offset: [-0.03, 0.03]
  armature:{armatures}
  dry_friction:{dry_frictions}
  damping: {dampings}
  delay: [0.004, 0.024]
  push: {push}
  noise:
    joint_position: 0.002
    joint_velocity: 0.3
    gyro: 0.05
    attitude: 0.01
    accelerometer: 0.2
    joint_effort: {effort_noise}
    foot_force: {force_noise}
"""


def profile_text(
    description: Description,
    urdf_name: str,
    feet: Sequence[str],
    radius: float,
    stance: Stance,
    scale: Scale,
    notes: list[str],
) -> str:
    """The profile, headed by all the notes, to which this adds its own."""
    legs = [[joint.name for joint in description.chain(foot)] for foot in feet]
    knees = {leg[-1] for leg in legs}
    foot = description.frames[feet[0]]
    height = radius - (description.poses(stance.stand)[foot.body] @ foot.pose)[2, 3]
    imu_remark, imu = _imu(description, notes)
    ratings = _missing_ratings(description, stance, scale, notes)
    notes.append(
        "Guessed the poses from the legs' geometry, and the gains, motor losses, goal limits, "
        f"fall height and field ranges from {scale.mass:.3g} kg on legs of {scale.length:.2g} m."
    )

    def ranges(unit: float, usual: list[float], knee: list[float]) -> str:
        """Knees have a further gear or linkage."""
        values = {j: _times(unit, knee if j in knees else usual) for j in description.joints}
        return _per_joint(values, legs)

    guesses = {
        "kp": (scale.torque, 0.9),
        "kd": (scale.damping, 0.14),
        "armature": (scale.inertia, 0.0034),
        "damping": (scale.damping, 0.007),
        "dry_friction": (scale.torque, 0.0015),
        "most_kp": (scale.torque, 1.5),
        "most_kd": (scale.damping, 0.57),
        "safe_kd": (scale.damping, 0.21),
        "target_rate": (1 / scale.time, 21),
        "goal": (1, [0.59 * scale.speed, 0.29 * scale.speed, 0.25 / scale.time]),
        "height": (height, 1),
        "fall_height": (height, 0.39),
        "payload": (scale.mass, [0, 0.25]),
        "com_shift": (scale.length, [-0.094, 0.094]),
        "dampings": (scale.damping, [0.0036, 0.021]),
        "push": (scale.speed, 0.29),
        "effort_noise": (scale.torque, 0.0045),
        "force_noise": (scale.load, 0.019),
    }
    return _TEMPLATE.format(
        **{key: _times(*guess) for key, guess in guesses.items()},
        notes="\n".join(
            textwrap.fill(_printable(note), 100, initial_indent="# - ", subsequent_indent="#   ")
            for note in notes
        ),
        format=FORMAT,
        name=_quoted(description.name),
        urdf=_quoted(urdf_name),
        joints="  [" + ",\n   ".join(", ".join(map(_quoted, leg)) for leg in legs) + "]",
        stand=_per_joint(stance.stand, legs),
        rest=_per_joint(stance.rest, legs),
        feet=f"[{', '.join(map(_quoted, feet))}]",
        radius=round(radius, 4),
        imu_remark=imu_remark,
        imu_position=(imu[:3, 3].round(5) + 0.0).tolist(),
        imu_rpy=(rpy(imu).round(5) + 0.0).tolist(),
        ratings="".join(
            f"\n  {key}:  # GUESS where the URDF has none{_per_joint(values, legs)}"
            for key, values in ratings.items()
        ),
        armatures=ranges(scale.inertia, [0.0007, 0.005], [0.0034, 0.014]),
        dry_frictions=ranges(scale.torque, [0.00075, 0.0045], [0.0045, 0.0134]),
    )


def _imu(description: Description, notes: list[str]) -> tuple[str, Any]:
    for name, frame in description.frames.items():
        if frame.body == 0 and re.search(r"(?<![a-z])imu", name, re.IGNORECASE):
            return f"from the URDF's link {_quoted(name)}", frame.pose
    notes.append("No link on the base is named 'imu', so the IMU is put at the base's origin.")
    return "GUESS: a wrong rpy makes the robot fall", np.eye(4)


def _missing_ratings(
    description: Description, stance: Stance, scale: Scale, notes: list[str]
) -> dict[str, dict[str, float]]:
    """For each kind of limit that some joint lacks, a value for every joint."""
    joints, ratings = description.joints, {}
    spans = {name: sorted([stance.stand[name], stance.rest[name]]) for name in joints}
    for key, attribute, guesses in (
        ("lower", "lower", {name: round(span[0] - 0.8, 2) for name, span in spans.items()}),
        ("upper", "upper", {name: round(span[1] + 0.8, 2) for name, span in spans.items()}),
        ("torque", "effort", dict.fromkeys(joints, _times(scale.torque, 0.5))),
        ("speed", "velocity", dict.fromkeys(joints, _times(1 / scale.time, 4.2))),
    ):
        # As the clean URDF prints them, so that none comes out looser than it is there.
        rated = {name: float(f"{getattr(j, attribute):.12g}") for name, j in joints.items()}
        if lacking := [name for name in joints if not math.isfinite(rated[name])]:
            ratings[key] = rated | {name: guesses[name] for name in lacking}
            notes.append(f"Guessed limits.{key}, which the URDF lacks, for {listing(lacking)}.")
    return ratings


def _times(unit: float, ratio: Any) -> Any:
    """To two digits, which is all that a guess deserves."""
    if isinstance(ratio, list):
        return [_times(unit, entry) for entry in ratio]
    value = float(f"{unit * ratio:.2g}")
    return int(value) if value.is_integer() else value


def _per_joint(values: Mapping[str, Any], legs: list[list[str]]) -> str:
    """The lines of a map, with one pattern for joints that are alike in name and in value."""
    entries, left = {}, dict(values)
    for names in zip(*legs, strict=False):
        pattern = f"{_shared_start(names)}*{_shared_start([n[::-1] for n in names])[::-1]}"
        alike = all(values[name] == values[names[0]] for name in names)
        if alike and set(fnmatch.filter(values, pattern)) == set(names):
            entries[pattern] = values[names[0]]
            left = {name: value for name, value in left.items() if name not in names}
    return "".join(f"\n    {_quoted(key)}: {value}" for key, value in (entries | left).items())


def _shared_start(names: Sequence[str]) -> str:
    columns = itertools.takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))
    return "".join(letters[0] for letters in columns)


def _quoted(name: str) -> str:
    plain = re.fullmatch(r"[A-Za-z][\w.-]*", name, re.ASCII)
    keyword = name.lower() in ("null", "true", "false")
    return name if plain and not keyword else json.dumps(name, ensure_ascii=not name.isprintable())


def _printable(note: str) -> str:
    return "".join(character if character.isprintable() else " " for character in note)
