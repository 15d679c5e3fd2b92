"""What the way in which a node has ended says about the run."""

import signal

from sim2real.nodes.signals import ORDERED, URGENT

REFUSED = 2
"""The exit status of a node that has said why it cannot start."""
CUT_SHORT = 3
"""That of a recorder which has said why its bag ends early."""
FAULTED = 4
"""That of an autopilot which has printed an outcome with a fall or a fault."""


def fault_of(name: str, status: int, early: bool) -> str | None:
    """`early` is whether it ended while the graph was meant to go on."""
    if status == CUT_SHORT:
        return "recording_stopped: the bag ends before the run did"
    # A node that is still being imported has no handlers, and nothing to put in order.
    if not early and (status == 0 or -status in (*ORDERED, *URGENT)):
        return None
    if status < 0:
        return f"node_died: {name} was ended by signal {-status} ({signal.strsignal(-status)})"
    return f"node_died: {name} ended unexpectedly, with status {status}"
