"""How many cores one training process may fill."""

import contextlib
import os
from collections.abc import Iterator

from sim2real.evaluate import workers

SHARING = "LOCAL_WORLD_SIZE"
"""The variable in which `torchrun` says how many processes share this machine."""


def cores() -> int:
    return max(1, workers.cores() // int(os.environ.get(SHARING, "1")))


@contextlib.contextmanager
def sharing(processes: int) -> Iterator[None]:
    """Within, this process and those that it starts each take their share of the cores."""
    before = os.environ.get(SHARING)
    os.environ[SHARING] = str(processes)
    try:
        yield
    finally:
        del os.environ[SHARING]
        os.environ.update({SHARING: before} if before else {})
