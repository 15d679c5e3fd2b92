"""How often each topic came, and how long after the state that it answers."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from sim2real.bags.bag_source import OTHER_CLOCK
from sim2real.bags.segment import Columns, join, length, take
from sim2real.bags.source import Block
from sim2real.evaluate.policy_replay import UNDER_POLICY
from sim2real.policy.step_rows import image_rows
from sim2real.robot.state import NANOSECONDS, Array

ANSWERS = ("odom", "policy/command", "joint_commands")
UNTIMED = ("safety/mode", "diagnostics", "policy/step")


@dataclass(frozen=True)
class Rate:
    messages: int
    hertz: float  # on the robot's clock
    intervals: Array  # (3,) s between arrivals: the median, the 99th percentile and the longest
    delays: Array | None  # (3,) s from a state's arrival to that of its answer, likewise


class Timing:
    def __init__(self) -> None:
        self._intervals: dict[str, list[np.ndarray]] = defaultdict(list)
        self._delays: dict[str, list[np.ndarray]] = defaultdict(list)
        self._first: dict[str, float] = {}
        self._last: dict[str, Columns] = {}

    def add(self, block: Block) -> None:
        if "episodes" in block.samples:  # A dataset's times are counted, and not measured.
            return
        times = block.samples["times"]
        table = {"times": times, "received": np.rint(times * NANOSECONDS).astype(np.int64)}
        tracks = block.tracks or {"samples": table}
        # The last state of the block before may be answered in this one.
        states = join([self._last.get("joint_states", {}), tracks.get("joint_states", {})])
        for role, track in tracks.items():
            if role in UNTIMED or not length(track):
                continue
            self._first.setdefault(role, float(track["times"][0]))
            received = join([self._last.get(role, {}), track])["received"]
            self._intervals[role].append(np.diff(received).astype(np.float32))
            self._last[role] = take(track, [-1])
            if role in ANSWERS:
                rows = np.searchsorted(states["stamps"], track["stamps"]) % length(states)
                same = states["stamps"][rows] == track["stamps"]
                delays = track["received"][same] - states["received"][rows[same]]
                self._delays[role].append(delays.astype(np.float32))

    def rates(self) -> dict[str, Rate]:
        found = {}
        for role, parts in self._intervals.items():
            intervals = np.concatenate(parts)
            seconds = float(self._last[role]["times"][0]) - self._first[role]
            if seconds > 0:
                delays = np.concatenate(self._delays.get(role) or [np.zeros(0)])
                timed = len(delays) > len(intervals) / 2 and delays.any()
                found[role] = Rate(
                    len(intervals) + 1,
                    len(intervals) / seconds,
                    _percentiles(intervals),
                    _percentiles(delays) if timed else None,
                )
        return found


def frame_ages(steps: Columns, camera: str = "") -> Array:
    """In s, of the frame that each step of a policy with a camera had."""
    if f"extra/{image_rows(camera)[0]}" not in steps:
        return np.zeros(0)
    seconds, nanoseconds = (steps.get(f"extra/{row}", np.nan) for row in image_rows(camera))
    whole, part = np.divmod(steps["stamps"], NANOSECONDS)
    ages = whole - seconds + (part - nanoseconds) / NANOSECONDS
    # A camera with a clock of its own gives no age.
    return ages[np.isin(steps["phases"], UNDER_POLICY) & (np.abs(ages) < OTHER_CLOCK / NANOSECONDS)]


def _percentiles(nanoseconds: np.ndarray) -> Array:
    return np.percentile(nanoseconds, (50, 99, 100)).astype(float) / NANOSECONDS
