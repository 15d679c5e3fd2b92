"""Climbing a trouble's levels, to find where a policy gives out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from sim2real.evaluate.scenario import Progress, play_all
from sim2real.evaluate.tally import Episode, Tally
from sim2real.evaluate.workers import Workers
from sim2real.tasks.velocity.troubles.trouble import Trouble

L = TypeVar("L", bound="Ladder")


@dataclass(frozen=True)
class Ladder:
    """One policy along one trouble. It bisects, and so takes a harder level to be no safer."""

    trouble: Trouble
    tallies: dict[float, Tally[Any]]  # by level, as far as they have been played

    @classmethod
    def start(cls: type[L], trouble: Trouble, everyday: Tally[Any], runs: int | None = None) -> L:
        """Other levels get the same scenario, and as many runs."""
        return cls(
            trouble, {trouble.everyday: replace(everyday, episodes=everyday.episodes[:runs])}
        )

    @property
    def everyday(self) -> Tally[Any]:
        return self.tallies[self.trouble.everyday]

    def fails(self, episode: Episode) -> bool:
        return episode.stopped

    @property
    def held(self) -> int:
        """How many levels lie below the first at which a run is known to fail."""
        levels = self.trouble.levels
        failed = (v for v, tally in self.tallies.items() if any(map(self.fails, tally.episodes)))
        return min(map(levels.index, failed), default=len(levels))

    @property
    def limit(self) -> float | None:
        """That first level."""
        return next(iter(self.trouble.levels[self.held :]), None)

    def wanted(self) -> list[float]:
        """The levels to play next."""
        below = self.trouble.levels[: self.held]
        passed = max((i for i, level in enumerate(below) if level in self.tallies), default=-1)
        unknown = below[passed + 1 :]
        return [unknown[len(unknown) // 2]] if unknown else []

    def describe(self) -> str:
        shown, held = list(map(self.trouble.show, self.trouble.levels)), self.held
        if self.limit is None:
            return f"holds at {shown[-1]}, the hardest tried"
        if not held:
            return f"{self._failure()} at {shown[0]}, the mildest tried"
        return f"holds at {shown[held - 1]}, {self._failure()} at {shown[held]}"

    def _failure(self) -> str:
        return "falls" if self.tallies[self.trouble.levels[self.held]].falls else "faults"

    def to_json(self) -> dict[str, Any]:
        played = {v: self.tallies[v] for v in self.trouble.levels if v in self.tallies}
        return {
            "unit": self.trouble.unit,
            "values": list(played),
            "scores": [tally.score for tally in played.values()],
            "fell": [bool(tally.falls) for tally in played.values()],
            "breaks_at": self.limit,
        }


class Curve(Ladder):
    """A sweep: every level is played once, and a poor score fails too."""

    @property
    def walks(self) -> list[Episode]:
        return [self.tallies[level].episodes[0] for level in self.trouble.levels]

    def fails(self, episode: Episode) -> bool:
        return not episode.passes

    def wanted(self) -> list[float]:
        return [level for level in self.trouble.levels if level not in self.tallies]

    def describe(self) -> str:
        return super().describe() if self.held else "fails on the nominal robot"

    def _failure(self) -> str:
        return "breaks"


def climb(ladders: Sequence[Ladder], workers: Workers, progress: Progress) -> None:
    """Play what they want, round by round. The progress is that of each round."""
    while wanted := [(ladder, level) for ladder in ladders for level in ladder.wanted()]:
        asked = [
            (
                replace(ladder.everyday.scenario, trouble=ladder.trouble, level=level),
                range(len(ladder.everyday.episodes)),
            )
            for ladder, level in wanted
        ]
        for (ladder, level), tally in zip(wanted, play_all(asked, workers, progress), strict=True):
            ladder.tallies[level] = tally
