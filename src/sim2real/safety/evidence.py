"""Evidence that no single sample can sway: means over short windows, and a tally of their votes."""

from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

from sim2real.robot.state import NANOSECONDS, Array

WINDOW = 100_000_000  # ns: long against noise and a sensor's lag, short against a stride
GAP = 45_000_000  # ns between samples, beyond which a rate does not tell what happened meanwhile
MEMORY = 30  # windows after which votes that proved nothing are forgotten
HUGE = 1e6  # a larger value is as useless as NaN


@dataclass(frozen=True, slots=True)
class Span:
    """Two windows in a row. Each array has one entry for each column of the samples."""

    before: Array  # the first window's mean
    after: Array  # the second's
    swept: Array  # how far the integral's mean moved: for a rate, `after - before` of its value


class Windows:
    """A gap, a stamp that does not advance or an unusable value starts them afresh."""

    def __init__(self) -> None:
        self._rows: list[Array] = []
        self._steps: list[int] = []
        self._stamp: int | None = None
        self._last: tuple[Array, Array] | None = None

    def add(self, stamp: int, row: Array) -> Span | None:
        """Take a sample. Whenever it ends a window that follows another, return the two."""
        before, self._stamp = self._stamp, stamp
        if before is None or not 0 < stamp - before <= GAP:
            self._rows, self._steps, self._last = [], [], None
            return None
        self._rows.append(row)
        self._steps.append(stamp - before)
        if sum(self._steps) < WINDOW:
            return None
        rows, seconds, last = np.array(self._rows), np.array(self._steps) / NANOSECONDS, self._last
        self._rows, self._steps, self._last = [], [], None
        if not np.abs(rows).max() < HUGE:
            return None
        # A sample counts towards the integral at its own and every later sample of the window.
        earlier = np.arange(len(rows)) / len(rows)
        mean, head = rows.mean(axis=0), (seconds * (1 - earlier)) @ rows
        self._last = mean, (seconds * earlier) @ rows
        return None if last is None else Span(last[0], mean, last[1] + head)


class Tally:
    """For each suspicion, the windows that spoke for it less those that spoke against it.

    It is upheld once that count reaches `proof`, and dropped when it is back at zero. The count
    goes no higher than `proof`, and no lower than `-trust`: a sensor earns the benefit of doubt.
    """

    def __init__(self, size: int, proof: int, trust: int):
        self._counts, self._proof, self._trust = np.zeros(size), proof, trust
        self._quiet = np.zeros(size)
        self.upheld: npt.NDArray[np.bool_] = np.zeros(size, bool)

    def vote(self, pro: npt.ArrayLike, contra: npt.ArrayLike) -> None:
        counts = self._counts + np.subtract(pro, contra, dtype=float)
        self._quiet = np.where(pro, 0, self._quiet + 1)
        # Otherwise an IMU that finds north now and then would add up to a mistake.
        ceiling = self._proof * (self.upheld | (self._quiet < MEMORY))
        self._counts = np.maximum(np.minimum(counts, ceiling), -self._trust)
        self.upheld = (counts >= self._proof) | (self.upheld & (counts > 0))
