"""Whether a picture is news. A sensor's noise never gives the same one twice, however still."""

import math
import zlib
from collections import deque

BUFFERS = 8  # A driver that has lost its camera may go round the frames that it still has.
FROZEN = (
    "the picture is frozen: frames repeat to the last bit. Restart the camera's driver, and check "
    "that the lens is neither covered nor dazzled"
)


class Repeats:
    def __init__(self) -> None:
        self._recent: deque[int] = deque(maxlen=BUFFERS)
        self._since = math.inf
        self.count = 0

    def take(self, data: bytes | memoryview, now: float) -> float | None:
        """For how many seconds pictures have only repeated, or None if this one is new."""
        digest = zlib.crc32(data)
        if digest not in self._recent:
            self._recent.append(digest)
            self._since = math.inf
            return None
        self.count, self._since = self.count + 1, min(self._since, now)
        return now - self._since
