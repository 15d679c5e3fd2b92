"""A task's arm at its workplace: what its camera sees, and how its hand gets to the object."""

import functools
from dataclasses import replace

import numpy as np

from sim2real.errors import Refusal
from sim2real.policy.contract import Contract
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array
from sim2real.safety.servo_limiter import LEAD
from sim2real.sim import tabletop
from sim2real.tasks.tabletop import surroundings
from sim2real.tasks.tabletop.grasp import Grasp, plan_grasp
from sim2real.tasks.tabletop.keys import TabletopKeys

REACH = 0.25  # rad that a target may be from its joint, on servos that give so much
HOVER = 0.05  # m over the object, to which the hand must get as well


class Workbench:
    """The geometry of a recipe, which gives it its `contract`."""

    contract: Contract

    def __init__(self, keys: TabletopKeys, profile: Profile):
        self.places, self.camera = keys.kind == "pick_place", keys.policy.camera
        self.workplace = surroundings.workplace_of(keys, profile)
        profile = profile.looking_through(lens := self.workplace.camera(profile))
        assert profile.hand and profile.camera
        self.hand, self.lens, self.keys, self.profile = profile.hand, profile.camera, keys, profile
        self.shape = tabletop.object_shape(keys.kind, self.workplace)
        self.grasp = self.plan_grasp()
        whole = np.array([lens.width, lens.height]) / (2 * lens.matrix.diagonal()[:2])
        size = np.array(self.camera.size)
        self.view = whole if self.camera.crop == "none" else size * (whole / size).min()
        """(2,) x and y over depth at the edges of what the policy sees."""

    def plan_grasp(self) -> Grasp | None:
        """With what the task file says in place of what the geometry does."""
        keys, hand = self.keys, self.hand
        if not self.places:
            return None
        grasp = plan_grasp(self.profile, self.shape)
        closed, opened = (keys.policy.jaws or ())[:: hand.opening] or (grasp.closed, grasp.opened)
        grip = grasp.grip if keys.script.grip is None else keys.script.grip
        if not (opened - grip) * hand.opening > 0 < (grip - closed) * hand.opening:
            raise Refusal(
                f"The jaws are on the object at {grip:.3g} (script.grip), which must lie inside "
                "policy.jaws. Widen that, or set both to auto."
            )
        aside = grasp.aside if keys.script.aside is None else grasp.held + keys.script.aside
        return replace(grasp, closed=closed, grip=grip, opened=opened, aside=aside)

    def jaw_range(self) -> Array:
        """(joints that grip, 2), of their targets. Without a grasp they stay as the arm stands."""
        if grasp := self.grasp:
            return np.sort([[grasp.closed, grasp.opened]])
        return np.tile(self.profile.keys.poses.stand[self.profile.grips, None], 2)

    @property
    def leads(self) -> Array:
        """(joints,) rad by which a target may usefully run ahead of its joint."""
        profile = self.profile
        return np.minimum(REACH * profile.lever, LEAD * profile.motors.torque / profile.servo.kp)

    @property
    def across(self) -> Array:
        """(3,) the way that the jaws close, in the hand's frame."""
        return jaws.across if (jaws := self.profile.jaws) else np.eye(3)[0]

    @functools.cached_property
    def pitch_degrees(self) -> float:
        """Of the script's fingers. It refuses an area that the arm cannot see or cannot reach."""
        area, middle = self.workplace.area, self.shape.extents[2] / 2
        heights = (middle, middle) if self.places else area.height
        surroundings.require_in_view(self.profile, surroundings.corners(area, heights), self.view)
        points = surroundings.corners(area, (middle, middle + HOVER) if self.places else heights)
        steepest = surroundings.steepest_pitch(self.profile, area, points)
        return steepest if (own := self.keys.script.pitch_degrees) is None else own
