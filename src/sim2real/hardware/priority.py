"""Running ahead of other programs, where the system allows it."""

import contextlib
import ctypes
import os

CAMERA, NODE, GUARDIAN, EMULATOR, WITNESS = 9, 10, 11, 12, 13
"""Real-time priorities, all far below the kernel's own interrupt threads."""
_MCL_CURRENT, _MCL_ONFAULT = 1, 4


def raise_priority(priority: int = NODE, inherited: bool = True) -> bool:
    """Raise every present thread of this process. Returns whether it is now real-time.

    Later threads inherit it, for one that lags while it holds Python's lock stalls all the rest.
    A process that starts others turns `inherited` off, or their imports would hog the computer.

    It takes root, CAP_SYS_NICE or an `rtprio` limit. A low `nice` is the second best, since
    Linux shares time between sessions first, and heeds `nice` only within one.
    """
    # Pages in use stay in memory, since reading one back from a disk can outlast a hazard's window.
    ctypes.CDLL(None).mlockall(_MCL_CURRENT | _MCL_ONFAULT)
    real_time, policy = False, os.SCHED_RR | (0 if inherited else os.SCHED_RESET_ON_FORK)
    for thread in map(int, os.listdir("/proc/self/task")):
        with contextlib.suppress(OSError):
            os.sched_setscheduler(thread, policy, os.sched_param(priority))
            real_time = True
        with contextlib.suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, thread, -19)
    return real_time
