"""The gate of a driver whose motors have a thread of their own."""

import threading
from collections.abc import Callable
from typing import Any

from sim2real.safety.gate import Gate

_LOCK = threading.RLock()


def _locked(method: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any, **options: Any) -> Any:
        with _LOCK:
            return method(*arguments, **options)

    return call


class LockedGate(Gate):
    """For two threads: without the lock, a command could slip in behind a `close`, and stay."""


for _name, _member in vars(Gate).items():
    if callable(_member) and not _name.startswith("_"):
        setattr(LockedGate, _name, _locked(_member))
