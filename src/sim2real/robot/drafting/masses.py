"""Giving every moving body a mass and an inertia that an engine accepts."""

from dataclasses import replace

import numpy as np

from sim2real.robot.description import Description, Inertia, Shape
from sim2real.robot.drafting.names import listing

DENSITY = 1000.0  # kg/m³. Metal parts with air between them come to about that of water.
_BLOB = 0.04  # of a leg's length: the radius of a body that has no shape


def mend_masses(description: Description, leg_length: float, notes: list[str]) -> Description:
    weightless, pointlike, impossible = [], [], []
    for index, body in enumerate(description.bodies):
        own = body.inertia
        shapes = body.shapes or (Shape("sphere", (_BLOB * leg_length,), np.eye(4), body.name),)
        solid = sum((s.solid(DENSITY * s.volume) for s in shapes), Inertia.point(0, np.zeros(3)))
        if own.mass <= 0:
            inertia = solid
            weightless.append(body.name)
        elif np.trace(own.tensor) < 0.01 * np.trace(solid.tensor) * own.mass / solid.mass:
            inertia = replace(own, tensor=solid.tensor * own.mass / solid.mass)
            pointlike.append(body.name)
        elif (inertia := own.physical()) is not own:
            impossible.append(body.name)
        description = description.with_body(index, replace(body, inertia=inertia))
    if weightless:
        notes.append(
            f"No mass is given, so their shapes weigh as much as water: {listing(weightless)}."
        )
    if pointlike:
        notes.append(
            f"Little or no inertia is given, so it is their shapes': {listing(pointlike)}."
        )
    if impossible:
        notes.append(f"Mended inertias that no rigid body can have: {listing(impossible)}.")
    return description
