"""What the safety monitor and the policy node did, and when."""

from dataclasses import dataclass

import numpy as np

from sim2real.bags.segment import Columns, length, take
from sim2real.bags.source import Block


@dataclass
class Span:
    start: float
    end: float
    label: str


class Events:
    def __init__(self) -> None:
        self.spans: dict[str, list[Span]] = {"modes": [], "phases": []}
        self.gaps: list[Span] = []
        self.faults: list[tuple[float, str]] = []
        self.hazards: list[tuple[float, str]] = []  # when each appeared, without being the fault
        self.clamps: dict[str, list[tuple[float, int]]] = {}  # counts since the status before
        self.totals: dict[str, int] = {}  # of each of the monitor's counters
        self._status: Columns = {}
        self._present: set[str] = set()
        self._time: float | None = None

    def add(self, block: Block, max_gap: float) -> None:
        times = block.samples["times"]
        anew = self._time is None or "episodes" in block.samples
        edges = np.append(times[0] if anew else self._time or 0.0, times)
        self._time = float(times[-1])
        self.gaps += [
            Span(edges[i], edges[i + 1], "gap") for i in np.flatnonzero(np.diff(edges) > max_gap)
        ]
        for name, spans in self.spans.items():
            labels = block.samples.get(name, np.full(len(times), "", object))
            starts = np.flatnonzero(np.append(True, labels[1:] != labels[:-1]))
            for start, end in zip(starts, [*starts[1:], -1], strict=True):
                if spans and spans[-1].label == labels[start]:
                    spans[-1].end = times[end]
                else:
                    spans.append(Span(times[start], times[end], labels[start]))
        statuses = block.tracks.get("diagnostics", {})
        for row in range(length(statuses)):
            self._take(take(statuses, row))
        modes = block.tracks.get("safety/mode", {})
        if "diagnostics" not in block.tracks and modes:
            cause = "its cause is not in the bag"
            self.faults += [(time, cause) for time in modes["times"][modes["modes"] == "fault"]]

    def seconds_in(self, name: str, *labels: str) -> float:
        return float(sum(s.end - s.start for s in self.spans[name] if s.label in labels))

    @property
    def clamped_share(self) -> float | None:
        armed = self.totals.get("armed_states")
        return self.totals.get("clamped_states", 0) / armed if armed else None

    def _take(self, status: Columns) -> None:
        time, before, self._status = max(float(status["times"]), 0.0), self._status, status
        fault = str(status["fault"])
        if fault and _name(fault) != _name(str(before.get("fault", ""))):
            self.faults.append((time, fault))
        # A cause may hold a semicolon too, but then no name stands before a colon.
        hazards = {_name(h): h for h in str(status["hazards"]).split("; ") if " " not in _name(h)}
        if status["mode"] in ("disarmed", "fault"):  # All is stale as a graph starts and ends.
            hazards = {name: h for name, h in hazards.items() if not name.startswith("stale_")}
        known = {"", _name(fault), *self._present}
        self.hazards += [(time, text) for name, text in hazards.items() if name not in known]
        self._present = set(hazards)
        for key, count in status.items():
            if (key.startswith("clamps/") or key.endswith("_states")) and np.isfinite(count):
                last = np.nan_to_num(before.get(key, 0))
                new = int(count - last if count >= last else count)  # It may have restarted.
                self.totals[key] = self.totals.get(key, 0) + new
                if new and key.startswith("clamps/"):
                    self.clamps.setdefault(key.removeprefix("clamps/"), []).append((time, new))


def _name(hazard: str) -> str:
    return hazard.partition(":")[0]
