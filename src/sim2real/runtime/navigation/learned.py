"""A policy that navigates, in the planner's place."""

import cmath
import math

import numpy as np

from sim2real.errors import Refusal
from sim2real.policy.runner import Policy
from sim2real.robot import rotations
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, RobotState
from sim2real.runtime.navigation.window import BATCHES, TIMES, apart, goals_within
from sim2real.safety.braking import Brake


def walker_for(policy: Policy) -> str:
    """The name of the shipped policy that this one commands, unless the user names another."""
    if not policy.contract.walker:
        raise Refusal(
            f"{policy.source} commands a policy that walks, and names none. Give one with "
            "--walker to eval, or as a second --policy to run; or set its task's policy.walker."
        )
    return policy.contract.walker


class Learned:
    def __init__(self, policy: Policy, profile: Profile, cap: Array):
        """`cap` is the (3,) largest goal. The policy forgets its last journey."""
        assert policy.contract.depth_rays
        self._policy, self._rays, self._cap = policy, policy.contract.depth_rays, cap
        self._brake, choices = Brake(profile), goals_within(cap)
        self._choices = choices[choices.any(axis=1)]
        self.forget()

    def forget(self) -> None:
        self._last: tuple[complex, float, float] | None = None
        self._policy.reset()

    def step(self, obstacles: Array, base: Array, goal: complex, now: float) -> Array:
        """(3,) vx, vy and yaw rate, for a base at this (4, 4) pose among (n, 3) points."""
        place, yaw = complex(*base[:2, 3]), rotations.heading(base)
        back = cmath.exp(-1j * yaw)
        (rays,) = self._rays.of((obstacles[:, :2] @ (1, 1j) - place) * back)
        pose, goal = np.array([place.real, place.imag, yaw]), (goal - place) * back
        state = RobotState(pose, self._velocity(place, yaw, now), depth_rays=rays)
        wanted = self._policy.act(state, (goal.real, goal.imag, 0)).velocity
        if not np.isfinite(wanted).all():
            return np.zeros(3)
        wanted[0] = max(wanted[0], 0)  # Whatever it was trained for: the camera looks ahead.
        # All axes alike, so that a slower robot takes the same curve.
        wanted /= max(1, *np.abs(wanted) / np.maximum(self._cap, 1e-9))
        self._brake.see(obstacles, 0)
        self._brake.place(base, 0)
        return self._allowed(wanted)

    def _allowed(self, wanted: Array) -> Array:
        """Where the brake would stop it, the nearest goal that it allows.

        A robot that stands sees the same again, and so its policy would ask the same for ever.
        """
        brake = self._brake
        if not wanted.any() or brake.allowed(wanted).any():
            return wanted
        distances = apart(self._choices, wanted)
        for batch in np.array_split(self._choices[distances.argsort()], BATCHES):
            barred = brake.along(batch, brake.horizon * TIMES)[1].any(axis=1)
            if not barred.all():
                return np.asarray(batch[barred.argmin()])
        return wanted

    def _velocity(self, place: complex, yaw: float, now: float) -> Array:
        """The mean since the last step, in the base's frame, in which a stride's sway cancels."""
        (before, faced, then), self._last = self._last or (place, yaw, now), (place, yaw, now)
        turned = math.remainder(yaw - faced, math.tau)
        moved = (place - before) * cmath.exp(-1j * (faced + turned / 2))
        return np.array([moved.real, moved.imag, turned]) / max(now - then, self._policy.period)
