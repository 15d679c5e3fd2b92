"""An arm's bags as a dataset's episodes: each stretch in which a policy ran, or it was driven."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sim2real.bags import images
from sim2real.bags.bag import Bag
from sim2real.bags.bag_source import BagSource
from sim2real.bags.lerobot.demonstrations import USUAL_CAMERA, Demonstrations, Moment, at_rate
from sim2real.bags.lerobot.info import is_dataset
from sim2real.bags.log import Log, open_log, read_log
from sim2real.bags.options import CAMERA_ROLE, LogOptions
from sim2real.bags.segment import Columns, join, length, take
from sim2real.errors import Refusal
from sim2real.evaluate.frames import Frame, read_frames
from sim2real.evaluate.provenance import recorded_contract
from sim2real.policy.contract import Contract
from sim2real.policy.phase import Phase
from sim2real.robot.profile import Profile
from sim2real.robot.state import Pixels

SHORTEST = 0.5  # s, of an episode
STALE = 0.5  # s, beyond which a frame no longer shows what a row says


@dataclass(frozen=True)
class _Plan:
    """What one bag gives."""

    path: Path
    cameras: dict[str, LogOptions]  # with which each one's frames are read
    episodes: list[Columns]  # positions, targets, goals, and frames/<camera> with their numbers


class RecordedEpisodes(Demonstrations):
    """The bags' joints are read at once, and their frames only as they are written."""

    instruction = "Do as the recorded arm did."

    def __init__(
        self,
        paths: Sequence[Path],
        profile: Profile | None,
        options: LogOptions,
        fps: int,
        cameras: Mapping[str, str],
    ):
        """`cameras` has a topic for each name. Without any, the bags' own are found."""
        self.fps, self._plans, contracts = fps, list[_Plan](), []
        self.warnings: list[str] = []
        for path in paths:
            if is_dataset(path):
                raise Refusal(f"{path} is a dataset already. Give a bag.")
            log = read_log(path, profile, options)
            self.profile = profile = log.profile
            if profile.lifecycle != "holding":
                raise Refusal(
                    f"A dataset holds an arm's joints and cameras, and {path} is read as "
                    f"'{profile.name}'. Give an arm's bag, or name its robot with --robot."
                )
            self.warnings += [f"{path}: {text}" for text in (*log.lost, *log.warnings)]
            contracts.append(recorded_contract(log.provenance, str(path)))
            self._plans.append(self._plan(path, log, options, cameras, contracts[-1]))
            if (own := self._plans[-1].cameras.keys()) != (first := self._plans[0].cameras.keys()):
                raise Refusal(
                    f"{path} has the cameras [{', '.join(own)}], and {paths[0]} has "
                    f"[{', '.join(first)}]. Write a dataset for each, or choose with --camera."
                )
        self.count = sum(len(plan.episodes) for plan in self._plans)
        self._goals_vary = False
        scenes = [c and (c.task_name, c.goal, c.workplace) for c in contracts]
        if contracts[0] and all(scene == scenes[0] for scene in scenes):
            self._describe(contracts[0])

    def episodes(self) -> Iterator[Iterable[Moment]]:
        shapes: dict[str, tuple[int, ...]] = {}

        def moments(path: Path, rows: Columns, reels: dict[str, _Reel]) -> Iterator[Moment]:
            for row in (take(rows, index) for index in range(length(rows))):
                pixels = {name: reels[name].at(int(row[f"frames/{name}"])) for name in reels}
                for name, frame in pixels.items():
                    if (first := shapes.setdefault(name, frame.shape)) != frame.shape:
                        raise Refusal(
                            f"{path} has frames of {frame.shape[1]} × {frame.shape[0]} for {name}, "
                            f"after others of {first[1]} × {first[0]}. Write a dataset for each."
                        )
                goal = row["goals"] if self._goals_vary else None
                yield Moment(row["positions"], row["targets"], pixels, goal)

        for plan in self._plans:
            reels = {
                name: _Reel(read_frames(plan.path, self.profile, options))
                for name, options in plan.cameras.items()
            }
            for rows in plan.episodes:
                yield moments(plan.path, rows, reels)

    def _plan(
        self,
        path: Path,
        log: Log,
        options: LogOptions,
        given: Mapping[str, str],
        contract: Contract | None,
    ) -> _Plan:
        if not (stretches := list(_stretches(log, self.fps))):
            raise Refusal(
                f"In {path} no policy runs, or no target is sent to every joint, for {SHORTEST:g} "
                "s. Leave it out, or name its targets with --topic joint_commands=TOPIC."
            )
        source, topics = open_log(path, log.profile, options), dict(given)
        if isinstance(source, BagSource) and not topics:
            topics = _cameras(source.bag, options.topics.get(CAMERA_ROLE), contract)
            if not topics and images.seen_topic(source.bag):
                self.warnings.append(
                    f"{path} has only the shrunk frames that its policy got, which were left out. "
                    f"To use them, add --camera {USUAL_CAMERA}={images.seen_topic(source.bag)}"
                )
        cameras = {
            name: replace(options, topics={**options.topics, CAMERA_ROLE: topic})
            for name, topic in topics.items()
        }
        rows = join([own | {"stretch": np.full(length(own), n)} for n, own in enumerate(stretches)])
        fresh = np.ones(length(rows), bool)
        for name, own in cameras.items():
            times = [-np.inf, *(frame.time for frame in read_frames(path, log.profile, own))]
            taken = np.maximum.accumulate(times)
            newest = np.searchsorted(taken, rows["times"] + 1e-6) - 1
            fresh &= rows["times"] - taken[newest] <= STALE
            rows[f"frames/{name}"] = newest - 1
            if (rate := len(np.unique(newest)) / len(newest) * self.fps) < self.fps / 2:
                self.warnings.append(
                    f"{path} has only {rate:.1f} frames a second of {name}, so each is repeated. "
                    "Lower --fps, or record with a larger image_budget."
                )
        cuts = np.flatnonzero(np.diff(np.where(fresh, rows["stretch"], -1))) + 1
        episodes = [
            take(rows, slice(start, end))
            for start, end in itertools.pairwise([0, *cuts, len(fresh)])
            if fresh[start] and end - start >= SHORTEST * self.fps
        ]
        if left := len(fresh) - sum(map(length, episodes)):
            self.warnings.append(f"{path}: rows left out for want of a recent frame: {left}.")
        return _Plan(path, cameras, episodes)

    def _describe(self, contract: Contract) -> None:
        """A goal that never changes becomes the workplace's, since no row will tell it."""
        goal, workplace = contract.goal, contract.workplace
        goals = [rows["goals"] for plan in self._plans for rows in plan.episodes]
        if goal.region and goals and np.isfinite(asked := np.concatenate(goals)).all():
            self._goals_vary = bool(np.ptp(asked, axis=0).max() > 1e-6)
            if not self._goals_vary:
                goal = goal.model_copy(update={"default": tuple(asked[0].tolist())})
                area = workplace.area.model_copy(update={"goal": tuple(asked[0, :2].tolist())})
                workplace = workplace.model_copy(update={"area": area})
        self.task, self.goal = contract.task_name, goal.model_dump(mode="json")
        self.workplace = workplace


class _Reel:
    """One camera's frames, asked for by rising numbers."""

    def __init__(self, frames: Iterator[Frame]):
        self._frames, self._number = frames, -1

    def at(self, number: int) -> Pixels:
        while self._number < number:
            self._frame, self._number = next(self._frames), self._number + 1
        return self._frame.pixels


def _stretches(log: Log, fps: int) -> Iterator[Columns]:
    """Standing up and folding are no part of the work, where the log tells them from it."""
    phased = any(segment.phases is not None for segment in log.segments)
    for segment in log.segments:
        if not (commands := segment.commands) or (phased and segment.phases is None):
            continue
        wanted = np.isfinite(commands.position).all(axis=1) & (commands.kp != 0).any(axis=1)
        if phased:
            wanted &= segment.phases == Phase.RUNNING.value
        goals = np.full((len(segment), 3), np.nan) if segment.goals is None else segment.goals
        own = {"positions": segment.positions, "targets": commands.position, "goals": goals}
        edges = np.flatnonzero(np.diff(wanted, prepend=False, append=False))
        for start, end in edges.reshape(-1, 2):
            if len(rows := start + at_rate(segment.times[start:end], fps)) >= SHORTEST * fps:
                yield take(own | {"times": segment.times}, rows)


def _cameras(bag: Bag, given: str | None, contract: Contract | None) -> dict[str, str]:
    """The topic of each, by name."""
    if not given and (named := images.named_cameras(bag)):
        return named
    own = (contract and contract.workplace.first_camera) or USUAL_CAMERA
    return {own: topic} if (topic := images.camera_topic(bag, given)) else {}
