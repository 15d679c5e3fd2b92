"""The numbers that a fit looks for, as one vector, and what is believed of them beforehand."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sim2real.adapt.identification.trace import LONGEST_DELAY
from sim2real.robot.state import Array
from sim2real.sim.parameters import nominal
from sim2real.sim.twin import Twin, bounds_of

JOINT = ("strength", "armature", "damping", "dry_friction", "encoder_offset")
FITTED = ("delay", "payload", "com_shift", *JOINT)


class Unknown(NamedTuple):
    """Each is shaped like the quantity."""

    centre: Array  # of the prior, whose tails are heavy enough for any robot
    scale: Array
    lowest: Array
    highest: Array
    step: Array  # for finite differences


def unknown(name: str, known: Twin) -> Unknown:
    """One of FITTED, believed to be within the ranges of `known` until the log says otherwise."""
    profile = known.profile
    centre = getattr(nominal(profile), name)
    mass, torque, speed = profile.description.mass, profile.motors.torque, profile.motors.speed
    size = profile.base_height(profile.keys.poses.stand)
    # How far robots differ, for a profile that does not say, and then the bounds.
    table: dict[str, tuple[Any, Any, Any]] = {
        "delay": (0.01, 0.0, LONGEST_DELAY),
        "payload": (0.15 * mass, 0.0, 5 * mass),
        "com_shift": (0.12 * size, -size, size),
        "strength": (0.12, 0.02, 2.0),
        "armature": (0.01 * torque / speed, 0.0, torque / speed),
        "damping": (0.15 * torque / speed, 0.0, 5 * torque / speed),
        "dry_friction": (0.008 * torque, 0.0, 0.3 * torque),
        "encoder_offset": (0.03 * profile.lever, -0.3 * profile.lever, 0.3 * profile.lever),
    }
    usual, lowest, highest = table[name]
    low, high = np.moveaxis(bounds_of(known.ranges, name, centre), -1, 0)
    scale = (
        usual if getattr(known.ranges, name) is None else np.maximum((high - low) / 2, usual / 50)
    )
    return Unknown(*np.broadcast_arrays((low + high) / 2, scale, lowest, highest, usual / 50))


@dataclass(frozen=True)
class Unknowns:
    entries: dict[str, Unknown]

    @staticmethod
    def of(names: Sequence[str], known: Twin) -> "Unknowns":
        return Unknowns({name: unknown(name, known) for name in names})

    def flat(self, field: str) -> Array:
        """(unknowns,) one field of every `Unknown`."""
        return np.concatenate([np.ravel(getattr(entry, field)) for entry in self.entries.values()])

    def split(self, vector: np.ndarray) -> dict[str, np.ndarray]:
        """Views of (..., unknowns) by name, each shaped (..., *quantity)."""
        ends = np.cumsum([entry.centre.size for entry in self.entries.values()])
        parts = np.split(vector, ends[:-1], axis=-1)
        return {
            name: part.reshape(vector.shape[:-1] + entry.centre.shape)
            for (name, entry), part in zip(self.entries.items(), parts, strict=True)
        }
