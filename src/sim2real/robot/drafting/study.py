"""Working out from a robot's links and joints all that its profile needs."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sim2real.errors import Refusal
from sim2real.robot.description import Description
from sim2real.robot.drafting import yaml_text
from sim2real.robot.drafting.arm_stance import Station, find_station
from sim2real.robot.drafting.arms import find_wrist, study_arm
from sim2real.robot.drafting.feet import Feet, let_roll, place_feet
from sim2real.robot.drafting.fitting import box_like
from sim2real.robot.drafting.given import Given
from sim2real.robot.drafting.legs import Leg, find_legs, find_wheels, spokes
from sim2real.robot.drafting.masses import mend_masses
from sim2real.robot.drafting.motors import Motor, draft_motors, forget_placeholders
from sim2real.robot.drafting.names import LEG, ROTOR, listing
from sim2real.robot.drafting.scale import Scale
from sim2real.robot.drafting.stance import Stance, find_stance, hold_stance
from sim2real.robot.drafting.upright import hips_are_level, upright
from sim2real.robot.state import level


@dataclass(frozen=True)
class Findings:
    """All that was read from a description or worked out from it."""

    description: Description
    given: Given
    legs: list[Leg]
    wheels: list[str]
    feet: Feet
    stance: Stance
    scale: Scale
    motors: dict[str, Motor]  # in the description's own order
    station: Station | None  # of an arm

    def per_joint(self, value: Callable[[str], Any]) -> str:
        legs = [[*leg.joints, *filter(None, [leg.wheel])] for leg in self.legs]
        return yaml_text.per_joint({name: value(name) for name in self.motors}, legs)

    def values(self, key: str) -> str:
        return self.per_joint(lambda name: self.motors[name].values[key])

    def ranges(self, key: str) -> str:
        return self.per_joint(lambda name: self.motors[name].ranges[key])

    def lacking(self, key: str) -> list[str]:
        return [name for name, motor in self.motors.items() if key in motor.guessed]


def study(
    description: Description, order: list[str], given: Given, source: str, notes: list[str]
) -> Findings:
    """`order` has the joints' names as the file lists them."""
    description, legs, wheels = _limbs(description, given, source, notes)
    joints, station = description.joints, None
    mimics = {name: tie for name, tie in given.mimics.items() if {name, tie[0]} <= set(joints)}
    wrist = None if legs else find_wrist(description, mimics)
    if mimics and wrist:
        description = description.following(mimics)
        notes.append(f"These follow another joint, and get no command: {listing(mimics)}.")
    elif mimics:
        notes.append(
            f"These follow another joint, but are taken to have motors: {listing(mimics)}. "
            "If the driver cannot command them, --weld them."
        )
    if legs:
        description, feet = place_feet(let_roll(description, wheels), legs, notes)
        description = mend_masses(description, _reach(description) / 2, notes)
        description = _with_solid_base(description, notes)
        description, stance = find_stance(description, legs, feet, given.keyframes, source, notes)
        if len(legs) == 2 and not wheels:
            notes.append("On 2 legs it starts on a gantry, and only a policy keeps it up.")
        elif len(legs) < 4:
            notes.append(f"On {len(legs)} legs it may topple until a policy balances it.")
    else:
        _require_arm(description, wheels, given, source)
        feet, stance = Feet(), hold_stance(description, given.keyframes, _reach(description))
        description = mend_masses(description, stance.length, notes)
        if station := find_station(description, study_arm(description, wrist)) if wrist else None:
            stance = _at(station, stance, description, notes)
        else:
            notes.append(
                "It has no legs, so its base is fixed and its joints hold. Until the profile has a "
                "'hand', the safety monitor knows of no workspace or table."
            )
        limbs = replace(description.bodies[0], shapes=())
        if (
            any(b.shapes for b in description.bodies[1:])
            and description.with_body(0, limbs).lowest(stance.stand, level()) > 0.005
        ):
            given.doubts.append("it reaches below its root link, where a simulator has the floor")
    scale = Scale(description.mass, stance.length, len(legs))
    description = forget_placeholders(description, scale, notes)
    radii = {}
    for index, name in wheels.items():
        body, axis = description.bodies[index], description.joints[name].axis
        radii[name] = max((max(spokes(s, axis)) for s in body.shapes), default=feet.radius)
    motors = draft_motors(
        description, legs, radii, stance, scale, given, station.arm if station else None
    )
    motors = {name: motors[name] for name in order if name in motors}
    return Findings(description, given, legs, list(radii), feet, stance, scale, motors, station)


def _at(station: Station, stance: Stance, description: Description, notes: list[str]) -> Stance:
    """A keyframe seldom looks at the table, and so none is taken."""
    arm, pose = station.arm, stance.stand | station.pose
    if arm.jaws:
        hand = f"jaws that open {1000 * arm.jaws.widths[-1]:.0f} mm"
    elif arm.fingers:
        hand = "fingers in which no two jaws were found, so it can reach and not pick"
    else:
        hand = "no fingers"
    notes.append(f"It is an arm that ends at '{description.bodies[arm.wrist].name}', with {hand}.")
    return Stance(pose, pose, stance.length, {})


def _limbs(
    description: Description, given: Given, source: str, notes: list[str]
) -> tuple[Description, list[Leg], dict[int, str]]:
    """The robot standing upright, its legs, and its wheels' joints by body."""
    wheels = find_wheels(description)
    if not (legs := find_legs(description, wheels)):
        return description, [], wheels
    named = wheels or LEG.search(" ".join([*description.joints, *description.frames]))
    if not (named or given.floats or hips_are_level(description, legs)):
        return description, [], wheels  # They are fingers.
    description = upright(description, legs, given, notes)
    legs = find_legs(description, wheels := find_wheels(description))
    if not (legs and hips_are_level(description, legs)):
        raise Refusal(
            f"{source} has no hips side by side on one level. If it is a legged robot, add a root "
            "link with x forward, y left and z up, and fix the base to it."
        )
    return description, legs, wheels


def _with_solid_base(description: Description, notes: list[str]) -> Description:
    """Models for training often collide only at their feet, and fall through the floor."""
    base = description.bodies[0]
    if base.shapes or not (box := box_like(base.inertia, base.name)):
        return description
    notes.append("The base has no collision shape, so it has a box of the same inertia.")
    return description.with_body(0, replace(base, shapes=(box,)))


def _reach(description: Description) -> float:
    """m along the longest chain, to its last link's centre of mass."""
    ends = [
        sum(np.linalg.norm(joint.pose[:3, 3]) for joint in description.chain(body.name))
        + np.linalg.norm(body.inertia.centre)
        for body in description.bodies
    ]
    return float(max(0.05, *ends))


def _require_arm(
    description: Description, wheels: dict[int, str], given: Given, source: str
) -> None:
    """Without legs, only a robot that is bolted down has a profile."""
    joints = " ".join(description.joints)
    flies = sum(bool(ROTOR.search(link)) for link in description.frames) >= 3
    if not joints or wheels or flies or given.floats or LEG.search(joints):
        raise Refusal(
            f"{source} looks like neither a legged robot nor one that is bolted down: it has "
            f"{len(description.joints)} moving joint(s), {len(wheels)} wheel(s) and no legs. "
            "A leg is a chain of two or more joints, which may end in a wheel. If it has legs, "
            "put 'foot' in the name of each last link."
        )
