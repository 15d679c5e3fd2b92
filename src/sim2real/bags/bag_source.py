"""A bag's topics, aligned by stamp with its joint states. A value is held, never interpolated."""

import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sim2real.bags.bag import Bag
from sim2real.bags.decoders import decode
from sim2real.bags.options import LogOptions
from sim2real.bags.publishers import Publishers
from sim2real.bags.roles import assign_roles
from sim2real.bags.segment import Columns, blank, join, length, take
from sim2real.bags.source import Block, Source, Timeline, longest_interval
from sim2real.errors import Refusal
from sim2real.resources import DEFAULT_ROBOT
from sim2real.robot.profile import Profile
from sim2real.robot.state import NANOSECONDS

SLACK = 12 * NANOSECONDS  # by which a busy recorder may get one topic later than another
REORDERING = NANOSECONDS // 20  # A stamp further back than this means that the clock was set back.
OTHER_CLOCK = NANOSECONDS  # between two topics' stamps of the same moment
FEWEST_ROWS = 500  # in a block, so that the first tells the sample period
LIFETIMES = {  # s for which a message holds; for other roles, until the next one is overdue
    "safety/mode": math.inf,
    "cmd_vel": math.inf,
    "battery_state": math.inf,
    "motor_temperatures": 2.0,
}
EVENTS = ("safety/mode", "diagnostics")
_CLOCKS = ("received", "stamps")


class BagSource(Source):
    def __init__(self, path: Path, profile: Profile | None, options: LogOptions):
        self.bag = bag = Bag(path)
        self.roles = assign_roles(bag, options.topics)
        about = bag.provenance
        if profile is None and about:
            profile = Profile.parse(about.profile, about.urdf, f"The profile in {path}")
        super().__init__(path, profile or Profile.load(DEFAULT_ROBOT), options)
        if not self.profile.compliance:  # It would be in a frame that nothing knows.
            self.roles.pop("wrench", None)
        self.provenance = about
        self._tracks: dict[str, Columns] = {}
        self._unread: Counter[tuple[str, str]] = Counter()
        self._by_arrival: dict[str, bool] = {}
        self._timeline, self._publishers = Timeline(), Publishers(self.profile)
        self._last_stamp: int | None = None
        self._reported = -1  # the receive time up to which tracks were handed on
        self._rows = self._repeats = 0

    def _read(self) -> Iterator[Block]:
        for batch in self.bag.batches(set(self.roles.values())):
            for role, topic in self.roles.items():
                if topic in batch:
                    columns, causes = decode(role, self.bag.types[topic], batch[topic], self)
                    self._unread.update((topic, cause) for cause in causes if cause)
                    if joined := join([self._tracks.get(role, {}), columns]):
                        self._tracks[role] = joined
            yield from self._ripe(final=False)
        yield from self._ripe(final=True)
        self.lost += self.bag.lost
        for (topic, cause), count in self._unread.most_common(8):
            if topic == self.roles["joint_states"] and not self._rows:
                raise Refusal(
                    f"The messages on {topic} in {self.path} cannot be used: {cause}. Check "
                    "--robot, or map the names with --joint OURS=THEIRS."
                )
            self.warn(f"Left out {count} of the messages on {topic}: {cause}.")
        topic, own_period = self.roles["joint_states"], self.period if self.provenance else None
        if sign := self._publishers.sign(self.bag.offers.get(topic, 1), own_period):
            self.warn(
                f"{topic} seems to have two publishers: {sign}. Stop one, such as a "
                "joint_state_publisher or a second driver."
            )
        self._warn_of_order(self._repeats, self._timeline.setbacks)

    def _ripe(self, final: bool) -> Iterator[Block]:
        """The states for which every other topic's messages must have been read by now."""
        newest = max((track["received"][-1] for track in self._tracks.values()), default=0)
        while states := self._tracks.get("joint_states"):
            received, count = states["received"], length(states)
            if "joint_states" not in self._by_arrival:
                if count < FEWEST_ROWS and not final:
                    break
                self._by_arrival["joint_states"] = bool(np.ptp(states["stamps"]) == 0)
            if self._by_arrival["joint_states"]:
                states = {**states, "stamps": received}
            setbacks = np.flatnonzero(np.diff(states["stamps"]) < -REORDERING) + 1
            if len(setbacks) > max(10, count / 20):
                raise Refusal(
                    f"The stamps on {self.roles['joint_states']} keep going backwards, as if two "
                    "nodes with different clocks published it. Record one alone."
                )
            if len(setbacks):
                end = setbacks[0]
                until = limit = int(received[end - 1] // 2 + received[end] // 2)
            elif final:
                end, until, limit = count, newest, newest
            else:  # One is kept back, so that the events after the last state have a block.
                end = min(int((received <= newest - SLACK).sum()), count - 1)
                if end < FEWEST_ROWS:
                    break
                until, limit = int(received[end - 1]), newest
            self._tracks["joint_states"] = take(states, slice(end, None)) if end < count else {}
            if block := self._align(take(states, slice(end)), until, limit):
                yield block
            self._reported = until
            if len(setbacks):
                self._last_stamp = None
                self._forget(until, keep=0)
        waiting = self._tracks.get("joint_states")
        self._forget((waiting["received"][0] if waiting else newest) - SLACK, keep=1)

    def _forget(self, before: int, keep: int) -> None:
        for role, track in list(self._tracks.items()):
            if role != "joint_states":
                last = min(before, self._reported) if role in EVENTS else before
                start = int((track["received"] <= last).sum()) - (keep or role in LIFETIMES)
                self._tracks[role] = take(track, slice(max(start, 0), None))
            if not length(self._tracks[role]):
                del self._tracks[role]

    def _align(self, arrived: Columns, until: int, limit: int) -> Block | None:
        """Messages received after `limit` are on another clock; those to `until` are handed on."""
        self._publishers.add(arrived)
        stamps, rows = np.unique(arrived["stamps"], return_index=True)
        after = self._last_stamp
        if after is not None:
            rows = rows[stamps > after]
        self._rows, self._repeats = (
            self._rows + len(rows),
            self._repeats + length(arrived) - len(rows),
        )
        if not len(rows):
            return None
        samples = take(arrived, rows)
        stamps = samples["stamps"]
        samples["times"] = times = self._timeline.times(stamps)
        self._last_stamp = int(stamps[-1])
        handed = {"joint_states": {name: samples[name] for name in (*_CLOCKS, "times")}}
        del samples["received"]
        tracks = {}
        for role, whole in self._tracks.items():
            if role == "joint_states" or not (whole["received"] <= limit).any():
                continue
            track = take(whole, slice(int((whole["received"] <= limit).sum())))
            track["stamps"] = self._stamps(role, track, arrived)
            track["times"] = times[0] + (track["stamps"] - stamps[0]) / NANOSECONDS
            new = (track["received"] > self._reported) & (track["received"] <= until)
            names = track if role in EVENTS else (*_CLOCKS, "times")
            handed[role] = {name: track[name][new] for name in names}
            in_order = (np.diff(track["stamps"]) >= 0).all()
            tracks[role] = (
                track if in_order else take(track, track["stamps"].argsort(kind="stable"))
            )
        steps, asked = tracks.pop("policy/step", None), tracks.pop("policy/command", None)
        tracks.pop("diagnostics", None)
        if "policy/step" in self.roles:
            tracks.pop("cmd_vel", None)
        if commands := tracks.get("joint_commands"):
            commands["command_times"] = commands["times"]
        for role, track in tracks.items():
            samples |= _held(track, stamps, LIFETIMES.get(role))
        if "cmd_vel" in self.roles and "policy/step" not in self.roles:
            samples["goals"] = np.nan_to_num(samples.get("goals", np.zeros((len(stamps), 3))))
        if "safety/mode" in self.roles:
            samples.setdefault("modes", np.full(len(stamps), "", object))
        if steps is None:
            return Block(samples, {}, handed)
        lasts = _step_lifetime(steps)
        samples |= _held({k: steps[k] for k in ("stamps", "goals", "phases")}, stamps, lasts)
        first = stamps[0] if after is None else after + 1
        steps = take(steps, (steps["stamps"] >= first) & (steps["stamps"] <= stamps[-1]))
        del steps["received"]
        steps["rows"] = np.maximum(np.searchsorted(stamps, steps["stamps"], "right") - 1, 0)
        steps["commands"] = np.full((length(steps), 6, len(self.names)), np.nan)
        if asked and length(steps):
            steps |= _held(asked, steps["stamps"], 0.0)
        return Block(samples, steps if length(steps) else {}, handed)

    def _stamps(self, role: str, track: Columns, states: Columns) -> np.ndarray:
        """A track's own stamps if they are on the states' clock, and else those of its arrival."""
        received, stamps = states["received"], states["stamps"]
        before = np.maximum(np.searchsorted(received, track["received"], "right") - 1, 0)
        guess = stamps[before] + (track["received"] - received[before])
        # A simulator's clock runs slower or faster than the recorder's.
        guess = np.minimum(guess, np.append(stamps[1:] - 1, np.iinfo(np.int64).max)[before])
        if role in EVENTS or not track["stamps"].any():
            return guess
        during = (track["received"] >= received[0]) & (track["received"] <= received[-1])
        if role not in self._by_arrival and during.any() and self.provenance is None:
            apart = float(np.median(np.abs(track["stamps"] - guess)[during]))
            self._by_arrival[role] = apart > OTHER_CLOCK
            if apart > OTHER_CLOCK:
                self.warn(
                    f"The stamps on {self.roles[role]} are {apart / NANOSECONDS:.3g} s from the "
                    "joint states', so it was aligned by when it was recorded."
                )
        return guess if self._by_arrival.get(role) else track["stamps"]


def _lifetime(intervals: np.ndarray) -> float:
    """In s, of a message on a topic that has these intervals, in ns."""
    usual = np.percentile(intervals, 90) / NANOSECONDS if len(intervals) else math.inf
    return longest_interval(float(usual))


def _step_lifetime(steps: Columns) -> float:
    """Of several policies, the slowest sets it."""
    intervals = np.diff(steps["stamps"])
    whose = np.nan_to_num(steps.get("extra/policy", np.zeros(length(steps))))[:-1]
    return max((_lifetime(intervals[whose == i]) for i in np.unique(whose)), default=math.inf)


def _held(track: Columns, stamps: np.ndarray, lifetime: float | None) -> Columns:
    """For each stamp, the message of that very stamp, or else the one in force around it."""
    own = track["stamps"]
    if lifetime is None:
        lifetime = _lifetime(np.diff(own))
    exact = np.searchsorted(own, stamps, "right") - 1
    # What answers a state is recorded just after it, and belongs to it.
    reach = int(np.median(np.diff(stamps))) // 2 if len(stamps) > 1 and lifetime else 0
    rows = np.where(own[exact] == stamps, exact, np.searchsorted(own, stamps + reach, "right") - 1)
    missing = (rows < 0) | (stamps - own[rows] > lifetime * NANOSECONDS)
    held = {name: track[name][rows] for name in track if name not in (*_CLOCKS, "times")}
    for column in held.values():
        column[missing] = blank(column, 1)
    return held
