"""What the tests of work by feel share."""

from pathlib import Path

import numpy as np

from sim2real.robot.contact.part import Part
from sim2real.sim.contact.fixture import Fixture

UR5 = Path(__file__).parents[1] / "examples" / "ur5_admittance.yaml"
PEG = Part(
    diameter=0.008, clearance=0.0005, face=0.04, bore=0.029, depth=0.02, error=(0.004, 0.004),
    seconds=10,
)  # fmt: skip
SCREW = Part(
    diameter=0.005, clearance=0.0001, face=0.01, bore=0.0033, depth=0.002, error=(0.002, 0.002),
    seconds=20, thread={"pitch": 0.001, "turns": 3, "torque": 3, "tolerance": 0.5},
)  # fmt: skip


def fixture_at(place, part=PEG, turns=0.0):
    """Upright, and giving 1 mm to 10 N."""
    return Fixture(part, np.array(place, float), np.zeros(2), *np.array([1e4, turns, 1]))


def shifted(profile, way, q=None):
    """The joints that have the hand so many m from where these, or the standing ones, have it."""
    q = profile.keys.poses.stand if q is None else q
    place = profile.hand.position(q) + way
    for _ in range(5):
        pose, jacobian = profile.hand.motion(q)
        q = q + np.linalg.pinv(jacobian) @ np.append(place - pose[:3, 3], [0, 0, 0])
    return q
