"""Noticing that a disk is about to fill, while there is still room to close the bag."""

import shutil
from pathlib import Path

RESERVE = 500_000  # bytes for metadata.yaml, which holds the profile and the description
INDEX_SHARE = 0.02  # of a bag, for its index


class DiskSpace:
    def __init__(self, folder: Path):
        self._folder = folder
        self._size = self._measure()

    def runs_out(self) -> bool:
        """Whether the bag may not fit by the next call, if it grows twice as fast until then."""
        before, self._size = self._size, self._measure()
        disk = shutil.disk_usage(self._folder)
        needed = RESERVE + INDEX_SHARE * self._size + 2 * (self._size - before)
        return disk.total > 0 and disk.free < needed  # Some remote file systems tell no size.

    def _measure(self) -> int:
        return sum(file.stat().st_size for file in self._folder.glob("*.mcap"))
