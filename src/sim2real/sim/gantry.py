"""A biped's gantry, and the person at its winch, who does what the policy node's phase asks."""

import math

import numpy as np

from sim2real.policy.phase import Phase
from sim2real.robot import rotations
from sim2real.robot.hand import Chain
from sim2real.robot.profile import Profile
from sim2real.robot.state import GRAVITY, Array
from sim2real.sim.engine import BaseState, Force

# In standing heights, and those a second:
CLEARANCE = 0.12  # of the feet, when it hangs
SPREAD = 0.12  # from the middle to each of the two hooks
LOWERING, HOISTING = 0.15, 0.3

BOUNCE = 12.0  # rad/s of the robot on its ropes
STEADYING = 0.2  # of their stiffness, with which a hand keeps it from swinging
KEPT = 0.08  # share of the weight that is left on the ropes until the policy runs
LETTING_GO = 0.4  # s
COMING = {Phase.SITTING_DOWN: 0.5, Phase.PASSIVE: 3.0, Phase.STANDING_UP: 0.0}
"""Seconds until a free robot is hooked on again."""


class Gantry:
    """It lowers a robot that stands, unhooks one that runs, and hoists one that sits or is limp.

    So it never catches a fall, as a real one should: a run's falls are the robot's own.
    """

    def __init__(self, profile: Profile):
        description, stand = profile.description, profile.keys.poses.stand
        self._body, self._mass = profile.trunk, description.mass
        self._size = profile.base_height(stand)
        trunk = description.bodies[self._body]
        poses = description.poses(dict(zip(profile.joints, stand, strict=True)))
        parts = zip(description.bodies, poses, strict=True)
        x, y, _ = np.sum([b.inertia.mass * b.inertia.moved(p).centre for b, p in parts], 0)
        x, y = x / self._mass, y / self._mass
        pose = poses[self._body]
        top = pose[2, 3] + max((shape.reach(pose[2, :3]) for shape in trunk.shapes), default=0)
        top = max(top, trunk.inertia.moved(pose).centre[2] + 0.2 * self._size)
        hooks = [(x, y + side * SPREAD * self._size, top, 1) for side in (1, -1)]
        self._hooks = np.linalg.solve(pose, np.transpose(hooks))
        self._chain = Chain(description, profile.joints, trunk.name, np.eye(4))
        self._highest = (1 + CLEARANCE) * self._size + top
        self._anchors: Array | None = None  # (2, 3) m, where the ropes would put the hooks
        self._last = np.zeros((2, 3))
        self._phase, self._waited, self._grip = Phase.PASSIVE, math.inf, 1.0
        self.carrying = 0.0
        """The share of the robot's weight."""

    def attend(self, phase: str) -> None:
        if phase != self._phase and phase in set(Phase):
            self._phase, self._waited = Phase(phase), 0.0

    def step(self, base: BaseState, joints: Array, ground: float, dt: float) -> list[Force] | None:
        """The ropes' forces for the next `dt` seconds, or None if they have not changed."""
        phase = self._phase
        self._waited += dt
        if self._anchors is None and self._waited <= COMING.get(phase, math.inf):
            return None
        local = (self._chain.pose(joints) @ self._hooks)[:3]
        hooks = base.position + (rotations.matrix(base.orientation) @ local).T
        if self._anchors is None:
            self._hook_on(hooks)
        anchors = self._anchors
        assert anchors is not None
        if phase in (Phase.RUNNING, Phase.STOPPING) or self._grip < 1:
            self._grip -= dt / LETTING_GO
        elif phase is Phase.STANDING:
            anchors[:, 2] -= LOWERING * self._size * dt * min(4 * (self.carrying - KEPT), 1)
        else:
            anchors[:, 2] += HOISTING * self._size * dt
        anchors[:, 2] = np.minimum(anchors[:, 2], ground + self._highest + GRAVITY / BOUNCE**2)
        if self._grip <= 0:
            self._anchors, self.carrying = None, 0.0
            return []
        velocities, self._last = (hooks - self._last) / dt, hooks
        pulls = self._grip * self._mass / 2 * BOUNCE * (BOUNCE * (anchors - hooks) - velocities)
        pulls[:, :2] *= STEADYING
        pulls[:, 2] = np.maximum(pulls[:, 2], 0)
        self.carrying = float(pulls[:, 2].sum()) / (self._mass * GRAVITY)
        return [Force(self._body, *each) for each in zip(self._hooks[:3].T, pulls, strict=True)]

    def _hook_on(self, hooks: Array) -> None:
        """At the start the ropes are already stretched by the robot's weight."""
        self._anchors, self._last, self._grip = hooks.copy(), hooks, 1.0
        self._anchors[:, 2] = hooks[:, 2].mean() + (self._waited == math.inf) * GRAVITY / BOUNCE**2
