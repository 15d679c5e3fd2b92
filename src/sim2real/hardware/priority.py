"""Running ahead of other programs, where the system allows it."""

import contextlib
import os

NODE, GUARDIAN, EMULATOR = 10, 11, 12
"""Real-time priorities, all far below the kernel's own interrupt threads."""


def raise_priority(priority: int = NODE) -> bool:
    """Raise every present thread of this process. Returns whether it is now real-time.

    That takes root, CAP_SYS_NICE or an `rtprio` limit. A low `nice` is the second best, since
    Linux shares time between sessions first, and heeds `nice` only within one.
    """
    real_time = False
    for thread in map(int, os.listdir("/proc/self/task")):
        with contextlib.suppress(OSError):
            policy = os.SCHED_RR | os.SCHED_RESET_ON_FORK
            os.sched_setscheduler(thread, policy, os.sched_param(priority))
            real_time = True
        with contextlib.suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, thread, -19)
    return real_time
