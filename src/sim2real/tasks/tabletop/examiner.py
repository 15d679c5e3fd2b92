"""`check` for an arm's policy at its table, and finding the one change that makes it succeed."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from sim2real.errors import Refusal
from sim2real.evaluate.check.examiner import Examiner, Remedy
from sim2real.evaluate.check.inspection import Finding
from sim2real.evaluate.scenario import usual_engine
from sim2real.evaluate.tabletop import Setting
from sim2real.evaluate.tally import Tally
from sim2real.policy.contract import Contract
from sim2real.policy.runner import Policy
from sim2real.robot.profile import Profile
from sim2real.sim.renderer import find_renderer

GLANCE = 1.5  # s in which a sound policy has brought its hand most of the way to the object
KEPT = (8, 3)  # after a glance at one episode, and after three whole ones
_LIKELIEST = ("channel order", "image normalization", "crop", "joint order", "kind of action")


class TabletopExaminer(Examiner):
    periods, may_be_relative = (0.05, 0.02, 0.1), True

    @staticmethod
    def doubts(contract: Contract, profile: Profile) -> Iterator[Finding]:
        order = contract.positions_in(profile.joints)
        warning = functools.partial(Finding, "ranges", "warn")
        if profile.has_servos and not np.allclose(contract.kp, profile.servo.kp[order], rtol=0.2):
            yield warning("kp differs from that of the servos, which keep their own gains")
        hand, default = profile.hand, contract.goal.default
        if hand and default and (np.clip(default, hand.low, hand.high) != default).any():
            yield warning("goal.default lies outside the profile's hand.workspace")
        rates = [contract.workplace.camera(profile, name).rate for name in contract.all_cameras]
        if rates and not contract.chunk and (rate := min(rates)) * contract.period < 0.99:
            yield warning(f"it steps faster than the camera's {rate:g} Hz, and sees frames twice")

    def engine_for(self, policy: Policy, profile: Profile) -> str:
        engine = usual_engine()
        if engine == "mujoco" and policy.contract.all_cameras:
            try:
                find_renderer(engine)(profile, None, None, None, policy.contract.workplace).close()
            except Refusal:  # There is no OpenGL here.
                return "pybullet"
        return engine

    @property
    def subject(self) -> str:
        return str(self.scenario.task)

    def search(self, tally: Tally[Any], in_range: bool) -> tuple[Finding | None, Remedy | None]:
        """Episodes are slow, so the likeliest mistakes come first, and the rest only after them."""
        if self.passes(tally):  # So few episodes could not show that a change makes it better.
            return None, None
        setting, contract, tried = self.scenario, self.scenario.policy.contract, 0
        if contract.chunk:  # Its episodes are too slow for a search, and its mistakes are others.
            text = "--against its DATASET looks for a mistake. Without one, it needs more training"
            return Finding("search", "warn", text), None
        changes = list(filter(self.is_allowed, self.changes()))
        for likely in (True, False):
            field = [change for change in changes if (change.cause in _LIKELIEST) == likely]
            tried += len(field)
            for trial, count in zip((_glance, _look), KEPT, strict=True):
                contracts = [change.apply(contract) for change in field]
                misses = list(self.workers.map(functools.partial(trial, setting), contracts))
                best = np.argsort(misses, kind="stable")[:count]
                field = [field[i] for i in best if misses[i] < 1]
            found: list[Any] = [
                Remedy(c, self.play(setting.under(c.apply(contract)), range(self.episodes)))
                for c in field
            ]
            if found := [remedy for remedy in found if self.passes(remedy.tally)]:
                return self.conclude(
                    max(found, key=lambda r: (r.tally.score, -r.tally.error)), tried
                )
        return self.conclude(None, tried)


def _glance(setting: Setting, contract: Contract) -> float:
    """m from the hand to the object at the nearest, or 1 after a fault."""
    with np.errstate(all="ignore"):  # A wrong contract can drive a network to infinity.
        episode = setting.under(contract).play(0, GLANCE)
    return 1.0 if episode.fault else episode.nearest


def _look(setting: Setting, contract: Contract) -> float:
    """Lower is better, and 1 or more is two failures in three."""
    changed, failures, error = setting.under(contract), 0, 0.0
    for number in range(3):
        episode = changed.play(number)
        failures, error = failures + bool(episode.failure), error + episode.error
        if failures == 2:
            break
    return failures / 2 + error / 10
