"""An independent witness of the moments at which a core ran none of our processes.

One small process sleeps on each core, ahead of all of ours. If it wakes late, the cause is outside
them: a hypervisor, firmware, the kernel, or a program of a still higher priority.
"""

import contextlib
import os
import select
import signal
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

from sim2real.hardware import priority

SHORTEST = 0.03  # s
_SLEEP = 0.005  # s
_REAL_TIME = "real-time"


class Stall(NamedTuple):
    """Times are `time.monotonic`'s."""

    start: float
    seconds: float
    core: int

    def overlaps(self, start: float, end: float) -> bool:
        return self.start <= end and start <= self.start + self.seconds


class Witness(contextlib.ExitStack):
    """Use it in a `with`."""

    def __enter__(self) -> "Witness":
        self._log = self.enter_context(tempfile.TemporaryFile("a+b"))
        self.processes = [
            self.enter_context(
                subprocess.Popen(
                    [sys.executable, "-m", __name__, str(core)],
                    stdin=subprocess.PIPE,  # It ends when this closes, however we die.
                    stdout=subprocess.PIPE,
                    stderr=self._log,
                    text=True,
                )
            )
            for core in sorted(os.sched_getaffinity(0))
        ]
        said = [process.stdout.readline().strip() for process in self.processes if process.stdout]
        self.real_time = set(said) == {_REAL_TIME}
        """Without that priority, a stall may also be our own processes' doing."""
        return self

    def stalls(self) -> list[Stall]:
        """All so far, in order."""
        size, found = os.fstat(self._log.fileno()).st_size, []
        for line in os.pread(self._log.fileno(), size, 0).splitlines():
            with contextlib.suppress(ValueError):
                start, seconds, core = line.split()
                found.append(Stall(float(start), float(seconds), int(core)))
        return sorted(found)


def stolen_seconds() -> float:
    """How long a hypervisor has kept this computer's cores waiting, in all, by its own account."""
    with open("/proc/stat") as times:
        return int(times.readline().split()[8]) / os.sysconf("SC_CLK_TCK")


def main(core: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.sched_setaffinity(0, {core})
    real_time = priority.raise_priority(priority.WITNESS)
    woke = time.monotonic()
    print(_REAL_TIME if real_time else "ordinary", flush=True)
    while not select.select([sys.stdin], [], [], _SLEEP)[0]:
        due, woke = woke + _SLEEP, time.monotonic()
        if woke - due > SHORTEST:
            os.write(sys.stderr.fileno(), f"{due} {woke - due} {core}\n".encode())


if __name__ == "__main__":
    main(int(sys.argv[1]))
