"""Round tools against their holes, many at once, for small tilts.

Arrays have the robots last, and a complex number is x + iy. A tool can touch with the lowest point
of its rim, with the two at which that crosses the mouth's edge, with its side on the lip, and on
the bottom.
"""

from typing import Any

import numpy as np

from sim2real.robot.contact.part import Part

FIRM, STICKING = 2e5, 4e4  # N/m of each contact, and of the friction before it slips
TINY, NEAR = 1e-9, 1e-6  # m
Floats = Any  # of single precision, which is nearly twice as fast


class Touch:
    """A tool has no mass. It comes to rest between its contacts and its spring to the hand."""

    def __init__(self, part: Part, robots: int):
        self._part = part
        self.bend, self._friction, self._last = np.zeros((3, 3, robots), np.float32)
        """(3, robots) m from each hand to its tool's tip."""

    def reset(self, robots: np.ndarray) -> None:
        self.bend[:, robots] = self._friction[:, robots] = 0

    def step(self, hand: Floats, lean: Floats, give: Floats, friction: Floats) -> Floats:
        """The (6, robots) wrench on hands that are (3, robots) from their mouths.

        `lean` is how far each tool's axis goes sideways for each m up.
        """
        tip = hand + self.bend
        depths, normals, points = self._contacts(tip[0] + 1j * tip[1], tip[2], lean)
        pressing = FIRM * np.maximum(depths, 0)
        forces, touching = normals * pressing, depths > 0
        main = np.take_along_axis(normals, pressing.argmax(axis=0)[None, None], axis=1)[:, 0]
        drag = self._friction - STICKING * (tip - self._last)
        drag -= main * (drag * main).sum(axis=0)
        most = friction * pressing.sum(axis=0)
        drag *= most / np.maximum(np.sqrt((drag * drag).sum(axis=0)), most + TINY)
        self._friction, self._last = drag, tip
        # One of Newton's steps towards rest, with a stiffness that errs on the high side.
        firmness = 1.5 * FIRM * (normals * normals * touching).sum(axis=1) + STICKING * (most > 0)
        self.bend += (forces.sum(axis=1) + drag - give * self.bend) / (firmness + give)
        (x, y, z), (u, v, w) = points, forces
        moments = (y * w - z * v).sum(axis=0), (z * u - x * w).sum(axis=0), 0 * most
        return np.concatenate([give * self.bend, moments])

    def _contacts(self, place: Floats, height: Floats, lean: Floats) -> tuple[Floats, ...]:
        """(5, robots) depths, and (3, 5, robots) normals and points from the tip."""
        part = self._part
        radius, edge, off = part.diameter / 2, part.radius + part.chamfer, np.abs(place) + TINY
        cosine = ((edge**2 - radius**2 - off * off) / (2 * radius * off)).clip(-1, 1)
        crossing, outwards = cosine + 1j * np.sqrt(1 - cosine * cosine), (place + TINY) / off
        lowest = (lean + TINY) / np.abs(lean + TINY)
        rim = np.array([lowest, outwards * crossing, outwards * crossing.conj()])
        points = place + radius * rim
        far = np.abs(points) + TINY
        away, leaning, outside = points / far, lean.conj() * rim, far - edge
        # Where two edges cross, the normal is at right angles to both.
        slope = (-leaning.imag / ((away.conj() * rim).imag + TINY)).clip(0, 1)
        slope = np.where(np.abs(outside) < NEAR, slope, outside < 0)
        up = 1 / np.sqrt(1 + slope * slope)
        top, wall = (
            up * (np.minimum(outside, 0) - height + radius * leaning.real),
            far - part.radius,
        )
        walled, sunk = wall < top, -part.chamfer - height
        side = place + lean * sunk
        aside = np.abs(side) + TINY
        depths, normals, at = (
            np.zeros((5, len(off)), np.float32),
            *np.zeros((2, 3, 5, len(off)), np.float32),
        )
        depths[:3], depths[4] = np.minimum(top, wall), -part.bore - height
        depths[3] = np.minimum(aside - part.clearance / 2, sunk)
        inwards = -away * np.where(walled, 1, slope * up)
        normals[:, :3], normals[2, 4] = (inwards.real, inwards.imag, up * ~walled), 1
        normals[:2, 3] = -side.real / aside, -side.imag / aside
        at[:2, :3], at[2, 3] = (radius * rim.real, radius * rim.imag), sunk
        return depths, normals, at
