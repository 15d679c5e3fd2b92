"""Robots beyond the field ranges, to see how a policy copes with what it has not met."""

from dataclasses import replace

import numpy as np

from sim2real.robot.profile_schema import SHARES
from sim2real.sim.parameters import DRAWN
from sim2real.sim.twin import Twin, bounds_of

STRETCH = 1.5
LEAST = 0.1  # share of its lower end that a quantity keeps, if it cannot be negative
_SIGNED = ("com_shift", "encoder_offset", "gyro_bias", "accelerometer_bias")


def beyond(twin: Twin) -> Twin:
    """With each end of each range STRETCH times as far from the robot's own value, and pushes
    STRETCH times as hard. A numbered robot keeps its place within every range.
    """
    stretched: dict[str, object] = {"push": STRETCH * twin.ranges.push}
    for name in DRAWN:
        centre = getattr(twin.parameters, name)
        bounds = bounds_of(twin.ranges, name, centre)
        wider = centre[..., None] + STRETCH * (bounds - centre[..., None])
        least = -np.inf if name in _SIGNED else LEAST * bounds[..., :1]
        stretched[name] = np.clip(wider, least, 1 if name in SHARES else np.inf).tolist()
    return replace(twin, ranges=twin.ranges.model_copy(update=stretched), text="")
