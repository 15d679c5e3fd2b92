"""Keeping a camera's frames from filling the disk, or holding up the recorder's other topics."""

BURST = 0.2  # s of unused budget that may be spent at once
TIME_SHARE = 0.2  # of the recorder's wall time


class RateLimit:
    """Lets through `rate` bytes a second, and fewer if they are slow to write."""

    def __init__(self, rate: float):
        self.rate = rate
        self.refused = 0
        self._spent_until = 0.0

    def allows(self, now: float) -> bool:
        allowed = now >= self._spent_until
        self.refused += not allowed
        return allowed

    def spend(self, size: int, began: float, ended: float) -> None:
        """Count a frame of `size` bytes, which was written between those two times."""
        cost = max(size / self.rate, (ended - began) / TIME_SHARE)
        self._spent_until = max(self._spent_until, began - BURST) + cost
