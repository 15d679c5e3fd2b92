"""A classical planner: a search of a grid for the way, and a dynamic window along it."""

import math

import numpy as np

from sim2real.robot import rotations
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array
from sim2real.runtime.navigation.backing import Backing
from sim2real.runtime.navigation.cost_to_go import CostToGo
from sim2real.runtime.navigation.window import BATCHES, TIMES, goals_within
from sim2real.safety.braking import Brake, arcs

SEARCH_EVERY = 3  # steps
LOOK_AHEAD = 0.8  # m along the way, which the robot turns to face
ROOM = 0.12  # m beyond the brake's margins, which it likes to keep
# What each is worth in m of way: a radian off that heading, having no room left, and a change.
FACING, CROWDED, JERK = 0.7, 0.35, (0.1, 0.2, 0.05)


class Planner:
    """It knows the brake's rule, and asks only for what that allows."""

    def __init__(self, profile: Profile, cap: Array):
        """`cap` is the (3,) largest goal."""
        self._brake, self._steps = Brake(profile), 0
        self._choices = goals_within(cap)
        self._last, self._shunned = np.zeros(3), np.zeros((0, 3))
        self.backing = Backing(profile, cap)

    def step(self, obstacles: Array, base: Array, goal: complex, now: float) -> Array:
        """(3,) vx, vy and yaw rate, for a base at this (4, 4) pose among (n, 3) points."""
        brake, choices = self._brake, self._choices
        place, yaw = complex(*base[:2, 3]), rotations.heading(base)
        if self._steps % SEARCH_EVERY == 0:
            known = np.vstack([obstacles, self._shunned])
            self._field = CostToGo(known, place, goal, brake.half_width)
        self._steps += 1
        brake.see(obstacles, 0)
        brake.place(base, 0)
        times = brake.horizon * TIMES
        chords, turns = arcs(choices, times[-1:])
        ends = place + np.exp(1j * yaw) * chords[:, 0]
        ahead = self._field.way_from(place, LOOK_AHEAD) - place
        faces = abs(np.angle(ahead * np.exp(-1j * yaw))) < math.pi / 3
        if self.backing.begins(obstacles) and faces and abs(goal - place) > 2 * LOOK_AHEAD:
            gap = place + ahead  # The grid may pass what the brake does not.
            self._shunned = np.vstack([self._shunned, (gap.real, gap.imag, 0)])
        if (back := self.backing.goal(obstacles)) is not None:
            self.backing.sent(brake.allowed(back))
            return back
        off = np.abs(np.angle(ahead * np.exp(-1j * (yaw + turns[:, 0])))) * abs(ahead) / LOOK_AHEAD
        # In units of the price here, so that a tight place does not drown the other terms.
        price = max(
            1.0, float(np.ptp(self._field.at(np.array([place, place + ahead])))) / LOOK_AHEAD
        )
        costs = self._field.at(ends) / price + FACING * off + np.abs(choices - self._last) @ JERK
        best = math.inf
        for batch in np.array_split(costs.argsort(), BATCHES):
            if costs[batch[0]] >= best:  # Obstacles are dear to look at, and only add to a cost.
                break
            gaps, barred = brake.along(choices[batch], times)
            crowding = (1 - gaps[:, 3:] / ROOM).clip(0).mean(axis=1)
            own = np.where(barred.any(axis=1), math.inf, costs[batch] + CROWDED * crowding)
            if own.min() < best:
                best, self._last = own.min(), choices[batch[own.argmin()]]
        self.backing.sent(brake.allowed(self._last))
        return self._last
