"""A dataset as a log. Its episodes follow one another, with a pause between each two."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sim2real.bags.lerobot.angles import Angles
from sim2real.bags.lerobot.dataset import Dataset
from sim2real.bags.lerobot.episodes import Episode
from sim2real.bags.options import LogOptions
from sim2real.bags.source import Block, Source, plain_commands
from sim2real.errors import Refusal
from sim2real.robot.lerobot_units import counts_steps
from sim2real.robot.profile import Profile
from sim2real.robot.state import NANOSECONDS, Array

PAUSE = 1.0  # s
GRIP_SHARE = 0.5  # of its torque, to which LeRobot limits an SO arm's gripper


class DatasetSource(Source):
    def __init__(self, path: Path, profile: Profile | None, options: LogOptions):
        if options.topics:
            raise Refusal(f"{path} is a dataset, which has no topics. Leave --topic out.")
        self.dataset = Dataset(path)
        self.angles = Angles(self.dataset, profile, options)
        super().__init__(path, self.angles.profile, options)
        self.period = 1 / self.dataset.fps
        self.warnings += self.angles.doubts
        if options.camera:
            self.dataset.camera(options.camera)

    def timed(self) -> Iterator[tuple[Episode, Array]]:
        """Each episode, with the times of its rows. No --max-gap bridges the pauses."""
        start = 0.0
        for episode in self.dataset.episodes:
            rows = np.arange(len(self.dataset.rows(episode).states))  # Its length is then checked.
            yield episode, (times := start + rows * self.period)
            start = times[-1] + max(PAUSE, 2 * self.max_gap)

    def _read(self) -> Iterator[Block]:
        for episode, times in self.timed():
            rows = self.angles.rows(episode)
            samples = {
                "times": times,
                "stamps": np.rint(times * NANOSECONDS).astype(np.int64),
                "episodes": np.full(len(times), episode.index),
                "positions": rows.states,
                "commands": self._commands(rows.actions),
            }
            yield Block(samples | ({} if rows.goals is None else {"goals": rows.goals}))

    def _commands(self, targets: Array) -> Array:
        """Position servos keep their own gains, which the profile knows."""
        commands, profile = plain_commands(targets), self.profile
        if profile.has_servos:
            for row, name in ((3, "kp"), (4, "kd")):
                if getattr(self.options, name) is None:
                    commands[:, row] = getattr(profile.servo, name)
        if self.dataset.origin:
            commands[:, 5] = profile.allowed.torque
        elif counts_steps(profile):
            commands[:, 5] = np.where(profile.grips, GRIP_SHARE, 1) * profile.motors.torque
        return commands
