"""Independent simulations on all cores."""

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import TypeVar

from sim2real.errors import Refusal

T = TypeVar("T")
R = TypeVar("R")


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Workers:
    """A context in which `map` runs on `jobs` processes, or in this one if that is 1."""

    def __init__(self, jobs: int | None = None):
        self.jobs = jobs or cores()
        self._pool: ProcessPoolExecutor | None = None

    def __enter__(self) -> "Workers":
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def map(self, function: Callable[[T], R], tasks: Iterable[T]) -> Iterator[R]:
        """The results in the tasks' order. Functions, tasks and results must pickle."""
        tasks = list(tasks)
        if self.jobs == 1 or len(tasks) <= 1:
            yield from map(function, tasks)
            return
        # Spawned, since a fork would copy the locks of ONNX Runtime's and torch's threads.
        self._pool = self._pool or ProcessPoolExecutor(
            self.jobs, multiprocessing.get_context("spawn"), start_worker
        )
        try:
            # One task too many would leave all cores but one idle at the end, so it starts here.
            own = int(self.jobs == cores() and len(tasks) % self.jobs == 1)
            theirs = self._pool.map(function, tasks[own:])
            yield from map(function, tasks[:own])
            yield from theirs
        except BrokenProcessPool:
            raise Refusal(
                "A simulation's process died, perhaps for lack of memory. Try --jobs 1."
            ) from None


def start_worker() -> None:
    gc.set_threshold(50_000)  # A control loop makes many small objects and no cycles.
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it at once, without a traceback.
    end_with_parent()


def end_with_parent() -> None:
    """Call this in a spawned process, so that it does not outlive a parent that is killed."""
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
