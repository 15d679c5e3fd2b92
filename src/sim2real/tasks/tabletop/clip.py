"""Filming an arm's episode: from outside, and as its policy saw it."""

from sim2real.evaluate.judge import Judge
from sim2real.evaluate.report.clip import Reel, Take
from sim2real.evaluate.tabletop import Setting, TableEpisode
from sim2real.robot.state import Pixels


class TableTake(Take):
    def highlights(self, reel: Reel) -> list[int]:
        return [index for index, time in enumerate(reel.times) if time > -self.clip_period]

    def readout(self, reel: Reel, index: int) -> list[tuple[str, ...]]:
        shot, judge = reel.shots[index], Judge(reel.episode.layout)
        assert shot.table
        judge.add(0.0, shot.table, self.scenario.profile.hand.position(shot.joint_positions))
        return [(f"{judge.error * 100:.1f} cm off",)]

    def ending(self, episode: TableEpisode) -> str:
        return f"{super().ending(episode)}, {episode.error * 100:.1f} cm off"


def first_sights(setting: Setting, count: int) -> list[Pixels]:
    """What the policy saw at its first step, in each of the first episodes."""
    sights = []
    for number in range(count):
        with setting.episode(number, quick=True) as loop:
            if loop.start() and setting.policy.pixels is not None:
                sights.append(setting.policy.pixels)
    return sights
