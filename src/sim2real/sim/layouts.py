"""The numbered layouts that a simulator sets up around a robot with a fixed base."""

import numpy as np

from sim2real.robot.profile import Profile
from sim2real.robot.workplace import USUAL, Workplace
from sim2real.sim import tabletop
from sim2real.sim.cubes import Cubes, has_palm, palm_of
from sim2real.sim.parameters import EVALUATION
from sim2real.sim.tabletop import IN_HAND, Layout


def kinds_for(profile: Profile) -> tuple[str, ...]:
    """The usual one comes first."""
    if has_palm(profile):
        return (IN_HAND,)
    return ("pick_place", "reach") if profile.grips.any() else tabletop.KINDS


def layout_for(
    profile: Profile, kind: str, n: int, stream: int = EVALUATION, workplace: Workplace = USUAL
) -> Layout:
    """That of the episode with this number."""
    if kind != IN_HAND:
        return tabletop.layout(kind, n, stream, workplace)
    return Cubes().draw(palm_of(profile), np.random.default_rng([stream, n, 1]))
