"""Which joints a fit shows to be unlike both the robot's field ranges and its other joints."""

from dataclasses import dataclass

import numpy as np

from sim2real.adapt.identification.unknowns import unknown
from sim2real.evaluate.bag_report.joints import like_joints
from sim2real.robot import units
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array
from sim2real.sim.twin import Twin

# How far all of an interval must be from the field range's middle, in half widths, and which way.
_FAULTS = (
    ("weak", "strength", -1, 1.7),
    ("sticky", "dry_friction", 1, 3.0),
    ("sticky", "damping", 1, 4.0),
    ("offset", "encoder_offset", 1, 3.0),
    ("offset", "encoder_offset", -1, 3.0),
)


@dataclass(frozen=True)
class OddJoint:
    joint: str
    kind: str  # weak, sticky or offset
    sentence: str


def odd_joints(
    profile: Profile, estimates: dict[str, Array], intervals: dict[str, Array]
) -> tuple[OddJoint, ...]:
    """Each by its plainest fault.

    What most joints share, or most thighs, is an error of the gains or of the model.
    """
    usual, found = Twin.load_or_nominal(None, profile), dict[str, tuple[float, OddJoint]]()
    for kind, name, sign, threshold in _FAULTS:
        prior = unknown(name, usual)
        middle, *ends = sign * (np.array([estimates[name], *intervals[name].T]) - prior.centre)
        for index, joint in enumerate(profile.joints):
            groups = np.arange(len(middle)) != index, like_joints(profile, index)
            shared = max([0.0, *(np.median((middle / prior.scale)[g]) for g in groups if g.any())])
            excess = (min(ends[0][index], ends[1][index]) / prior.scale[index] - shared) / threshold
            # A gripper stalls on what it holds.
            if excess > max(1, found.get(joint, (0,))[0]) and not profile.grips[index]:
                text = _describe(profile, index, name, estimates[name][index], prior.centre[index])
                found[joint] = excess, OddJoint(joint, kind, f"{joint} {text}.")
    return tuple(odd for _, odd in sorted(found.values(), key=lambda pair: -pair[0]))


def _describe(profile: Profile, joint: int, name: str, value: float, usual: float) -> str:
    if name == "strength":
        return f"is weak or loose: it gives {value:.0%} of what its commands ask for"
    if name == "encoder_offset":
        unit = profile.unit(joint, units.RADIANS).symbol
        return f"has a wrong zero: it reads {value:+.2g} {unit} from where it is"
    unit = profile.unit(joint, units.TORQUE if name == "dry_friction" else units.DAMPING).symbol
    what = name.replace("_", " ")
    return f"is sticky: it moves as with {what} of {value:.2g} {unit}, where {usual:.2g} is usual"
