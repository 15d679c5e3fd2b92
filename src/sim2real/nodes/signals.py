"""What each signal means. None that can be caught suspends or kills a process of the graph."""

import contextlib
import math
import signal
import time
from collections.abc import Callable, Iterable, Iterator

ORDERED = (signal.SIGINT, signal.SIGTSTP, signal.SIGTERM, signal.SIGHUP)
"""Ctrl-C, Ctrl-Z, `kill` and a closed terminal: the robot comes to rest first."""
URGENT = (signal.SIGQUIT, signal.SIGUSR1)
"""Ctrl-\\, and a launcher's word to its nodes: straight to the safe state."""
BOUNCE = 0.1  # s: tools such as `timeout` deliver one signal twice


@contextlib.contextmanager
def catching_signals(patient: bool = False, more: Iterable[int] = ()) -> Iterator[list[int]]:
    """For work outside the graph, which is to end in order. It yields the signals so far.

    After the first, Ctrl-C interrupts at once, unless `patient`.
    """
    caught: list[int] = []

    def note(number: int, _: object) -> None:
        caught.append(number)
        if not patient:
            signal.signal(signal.SIGINT, signal.default_int_handler)

    numbers = [signal.SIGINT, signal.SIGTERM, *more]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        numbers.append(signal.SIGHUP)
    with contextlib.ExitStack() as stack:
        for number in numbers:
            stack.callback(signal.signal, number, signal.signal(number, note))
        yield caught


class StopSignals:
    """Takes over the signals of this process."""

    def __init__(self) -> None:
        self.first: int | None = None
        """What has asked for a shutdown, if anything has."""
        self.urgent = False
        self.insisted = False
        """Whether a Ctrl-C has come after that."""
        self.listeners: list[Callable[[], None]] = []
        """Called from the signal handler, after each signal."""
        self._since = math.inf
        for number in (*ORDERED, *URGENT):
            signal.signal(number, self._take)
        # These suspend a background job that uses its terminal.
        for number in (signal.SIGTTIN, signal.SIGTTOU):
            signal.signal(number, signal.SIG_IGN)

    def at_once(self, patient: bool) -> bool:
        """Whether the safe state is due. A second Ctrl-C asks for it, unless `patient`."""
        return self.urgent or (self.insisted and not patient)

    def for_nodes(self, patient: bool = False) -> int:
        """The signal with which a launcher passes on all that it has heard."""
        return signal.SIGUSR1 if self.at_once(patient) else signal.SIGTERM

    def _take(self, number: int, _: object) -> None:
        now = time.monotonic()
        self.first, self._since = self.first or number, min(self._since, now)
        self.urgent |= number in URGENT
        self.insisted |= number == signal.SIGINT and now > self._since + BOUNCE
        for listener in self.listeners:
            listener()
