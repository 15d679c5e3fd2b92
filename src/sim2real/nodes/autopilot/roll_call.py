"""Who in the graph is still heard."""

from collections.abc import Iterable

SILENT = 1.5  # s: three of a node's reports, so that one which pauses for 0.5 s is not missed
LONGEST_TICK = 0.1  # s


class RollCall:
    """Silence is counted only while the listener itself runs, since its own pause is nobody's."""

    def __init__(self, names: Iterable[str], now: float):
        self._heard: dict[str, float | None] = dict.fromkeys(names)
        self._now, self._awake = now, 0.0

    def tick(self, now: float) -> None:
        """Call it many times a second."""
        self._awake += min(now - self._now, LONGEST_TICK)
        self._now = now

    def hear(self, name: str) -> None:
        if name in self._heard:
            self._heard[name] = self._awake

    def silence(self, name: str) -> float:
        """In seconds, and 0 for one that has never been heard."""
        heard = self._heard[name]
        return 0.0 if heard is None else self._awake - heard

    @property
    def awaited(self) -> list[str]:
        return [name for name, heard in self._heard.items() if heard is None]

    @property
    def silent(self) -> list[str]:
        return [name for name in self._heard if self.silence(name) > SILENT]
