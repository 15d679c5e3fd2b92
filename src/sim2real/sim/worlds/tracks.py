"""The benchmark's track, generated ones, and how far a real one stands from its plan."""

import numpy as np

from sim2real.robot.flight.track import Track, clearance
from sim2real.robot.state import Array

STANDARD = Track(
    np.array(
        [
            (0.5, 0.25, 0.7, -0.78),
            (1.05, 0.75, 1.2, 2.35),
            (-1, -0.25, 0.7, 3.14),
            (0, -0.75, 1.2, 0),
        ]
    ),
    np.array([(0, 0.75), (1, 0.25), (-1.5, -0.25), (-0.5, -0.75)]),
    np.array([-1.5, 0.75, 0]),
)
"""After level 2 of TU Munich's lsy_drone_racing."""
GATE_ERROR, POLE_ERROR = np.array([0.15, 0.15, 0.1, 0.2]), 0.15  # at most, each way
SIGHT = 0.7  # m, seen from above, within which a true place is told
AREA, RUN = np.array([1.7, 0.85]), 0.55  # m: where gates stand; and the free way through each


def misplaced(plan: Track, random: np.random.Generator) -> Track:
    gates, poles = (random.uniform(-1, 1, each.shape) for each in plan[:2])
    return Track(plan.gates + GATE_ERROR * gates, plan.poles + POLE_ERROR * poles, plan.start)


def reveal(told: Track, true: Track, place: Array) -> bool:
    """Correct in `told` what is in sight. Returns whether that has changed anything."""
    changed = False
    for own, real in zip(told[:2], true[:2], strict=True):
        near = np.square(real[..., :2] - place[..., None, :2]).sum(axis=-1) < SIGHT**2
        changed |= bool((own[near] != real[near]).any())
        own[near] = real[near]
    return changed


def generate(random: np.random.Generator) -> Track:
    """Four gates and four poles in the standard room. Each gate faces about along the way."""
    while True:
        places = random.uniform(-1, 1, (64, 5, 2)) * AREA @ (1, 1j)
        legs = np.diff(places)
        legs /= np.abs(legs)
        facing = legs + np.hstack([legs[:, 1:], legs[:, -1:]]) + 1e-6
        facing *= np.exp(1j * random.uniform(-0.6, 0.6, legs.shape)) / np.abs(facing)
        ends = places[:, 1:] + RUN * facing * np.array([-1, 1, 1.6])[:, None, None]
        ends[2, :, :-1] = 0  # Only after the last does it need room to stop.
        apart = np.abs(places[:, :, None] - places[:, None]) + 9 * np.eye(5)
        inside = (np.abs(ends.real) < 2.1) & (np.abs(ends.imag) < 1.15)
        for row in np.flatnonzero((apart.min(axis=(1, 2)) > 0.95) & inside.all(axis=(0, 2))):
            (start, *own), heights = places[row], random.choice((0.7, 1.2), 4)
            gates = np.column_stack([np.real(own), np.imag(own), heights, np.angle(facing[row])])
            runs = np.array([*own, *ends[:2, row].ravel(), ends[2, row, -1]])
            points = np.column_stack([runs.real, runs.imag, np.resize(heights, 13)])
            points[-1, 2] = heights[-1]
            poles = random.uniform(-1, 1, (48, 2)) * (AREA + 0.15)
            free = np.abs((poles @ (1, 1j))[:, None] - [start, *runs]).min(axis=1) > 0.42
            if free.sum() >= 4 and clearance(gates, poles[:0], points[4:]).min() > 0.38:
                yaw = random.uniform(-np.pi, np.pi)
                return Track(gates, poles[free][:4], np.array([start.real, start.imag, yaw]))
