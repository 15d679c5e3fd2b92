"""What Linux tells of a running process."""

import os
from pathlib import Path
from typing import NamedTuple


class Usage(NamedTuple):
    suspended: bool
    cpu_seconds: float
    resident_mb: float


def usage_of(pid: int) -> Usage:
    """Raises OSError once it has gone. proc_pid_stat(5) numbers these fields from 3."""
    fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    seconds = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    return Usage(fields[0] == b"T", seconds, int(fields[21]) * os.sysconf("SC_PAGE_SIZE") / 1e6)
