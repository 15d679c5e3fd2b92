"""Which joint is odd: the part of a log to fit, and a comparison for where that cannot be done."""

from dataclasses import dataclass, field

import numpy as np

from sim2real.bags.segment import Columns, join, length, take
from sim2real.evaluate.bag_report.motion import Motion
from sim2real.robot import units
from sim2real.robot.profile import Profile
from sim2real.robot.state import Mask

SECONDS = 30.0
MOVING = 0.02  # rad within a second
SLACK = 1.5  # times as far that a policy may move a weak joint's target
LEAST_ERROR = 0.03  # rad
# Times the error of the worst other joint. Those of healthy field robots reach 1.2 among four legs.
AMONG_LEGS, AGAINST_ONE_LEG, AMONG_UNLIKE = 1.4, 2.0, 3.0


@dataclass(frozen=True)
class Diagnosis:
    kinds: dict[str, str] = field(default_factory=dict)  # of each odd joint
    sentences: tuple[str, ...] = ()
    obstacle: str | None = None  # why the joints were not fitted


class LastMotion:
    """The last `SECONDS` in which joints were driven and moved. What breaks, stays broken."""

    def __init__(self, profile: Profile):
        self._profile = profile
        self.samples: Columns = {}
        self.span: tuple[float, float] | None = None  # s, of all such motion

    def add(self, samples: Columns, period: float) -> None:
        if "commands" not in samples or not period:
            return
        _, starts, counts = np.unique(samples["times"] // 1, return_index=True, return_counts=True)
        angles = self._profile.unwound(samples["positions"]) / self._profile.lever
        spans = np.fmax.reduceat(angles, starts) - np.fmin.reduceat(angles, starts)
        lively = np.repeat((spans > MOVING).any(axis=1), counts)
        lively &= (samples["commands"][:, 3] != 0).any(axis=1)
        if "modes" in samples:
            lively &= samples["modes"] == "armed"
        if len(times := samples["times"][lively]):
            self.span = (self.span or times)[0], times[-1]
        most = round(SECONDS / period)
        both = join([self.samples, take(samples, np.flatnonzero(lively)[-most:])])
        self.samples = take(both, slice(-most, None)) if length(both) else {}


def like_joints(profile: Profile, index: int) -> Mask:
    """(joints,) those that have this one's place in the other legs."""
    chains = [[joint.name for joint in profile.description.chain(foot)] for foot in profile.feet]
    places = {name: (len(chain), place) for chain in chains for place, name in enumerate(chain)}
    own = profile.joints[index]
    return np.isin(profile.joints, [n for n in places if n != own and places[n] == places.get(own)])


def compared(motion: Motion, profile: Profile, obstacle: str) -> Diagnosis:
    """Joints that miss their targets by far more than those do that are asked to move as much."""
    errors, asked = motion.errors.rms / profile.lever, motion.asked / profile.lever
    judged = np.isfinite(errors) & ~profile.grips & ~motion.stuck
    found = {}
    for index, joint in enumerate(profile.joints):
        like = like_joints(profile, index)
        peers = like if like.any() else np.arange(len(like)) != index
        peers = peers & judged & (asked >= asked[index] / 2)
        if not judged[index] or not peers.any() or errors[index] < LEAST_ERROR:
            continue
        usual = float((errors * np.fmax(asked[index] / (SLACK * asked + 1e-9), 1))[peers].max())
        factor = AMONG_LEGS if peers.sum() > 1 else AGAINST_ONE_LEG
        if errors[index] > usual * (factor if like.any() else AMONG_UNLIKE):
            unit, lever = profile.unit(index, units.RADIANS).symbol, profile.lever[index]
            found[joint] = (
                f"{joint} may be weak, sticky or loose: it misses its target by "
                f"{errors[index] * lever:.2g} {unit} RMS, and the joints like it by up to "
                f"{errors[peers].max() * lever:.2g}."
            )
    return Diagnosis(dict.fromkeys(found, "tracking"), tuple(found.values()), obstacle)
