"""Whether a profile is a Franka's, and the thresholds of the robot's reflex that follow from it."""

from typing import NamedTuple

import numpy as np

from sim2real.errors import Refusal
from sim2real.hardware.franka import fci
from sim2real.robot.profile import Profile
from sim2real.safety.force import LARGEST_BIAS

BACKSTOP = 1 + LARGEST_BIAS
"""Times the monitor's limit. The monitor tares the wrench, and the robot does not."""


class Thresholds(NamedTuple):
    joints: list[float]  # (7,) N·m
    hand: list[float]  # (6,) N and N·m, along the base's axes


def misfit(profile: Profile) -> str:
    """Why the driver cannot take this profile, with the fix; or nothing."""
    keys, hand, count = profile.compliance, profile.hand, len(fci.TORQUE)
    if not (keys and hand and hand.joints.tolist() == list(range(count))):
        lack = "needs 'compliance', and a hand at the end of seven joints"
    elif len(profile.joints) != count:
        lack = "drives no gripper, and takes only the arm's seven joints"
    elif keys.control != "impedance":
        lack = "sends torques, and needs compliance.control to be impedance"
    elif profile.state_period < fci.PERIOD:
        lack = "has no more than 1000 states a second for state_rate"
    else:
        return ""
    return (
        f"The franka backend {lack}, so it cannot drive '{profile.name}'. "
        "Give --robot panda, or a copy of that profile."
    )


def require_fit(profile: Profile) -> None:
    if cause := misfit(profile):
        raise Refusal(cause)


def thresholds(profile: Profile, factor: float) -> Thresholds:
    """What that many times `compliance.limit` can amount to, anywhere in the workspace.

    libfranka does not say about which point the robot judges a moment, so the base is allowed for.
    """
    keys, hand = profile.compliance, profile.hand
    assert keys
    assert hand
    reach = float(np.linalg.norm(np.maximum(np.abs(hand.low), np.abs(hand.high))))
    force, moment = factor * keys.limit[0], factor * (keys.limit[1] + reach * keys.limit[0])
    return Thresholds([min(moment, most) for most in fci.TORQUE], [force] * 3 + [moment] * 3)
