"""Ending this process on time, even from a deadlock in C that holds Python's lock."""

import ctypes
import os
import time

_SIGEV_THREAD = 2


class _Event(ctypes.Structure):
    """`struct sigevent` of timer_create(2), which is 64 bytes long."""

    _fields_ = (
        ("value", ctypes.c_long),
        ("signal", ctypes.c_int),
        ("notify", ctypes.c_int),
        ("function", ctypes.c_void_p),
        ("rest", ctypes.c_byte * 48),
    )


def exit_within(seconds: int, status: int) -> None:
    """A thread of the C library's calls `_exit(status)` then. It cannot be called off."""
    libc, timer = ctypes.CDLL("librt.so.1", use_errno=True), ctypes.c_void_p()
    event = _Event(status, 0, _SIGEV_THREAD, ctypes.cast(libc._exit, ctypes.c_void_p))
    once = (ctypes.c_long * 4)(0, 0, seconds, 0)  # struct itimerspec
    if libc.timer_create(
        time.CLOCK_MONOTONIC, ctypes.byref(event), ctypes.byref(timer)
    ) or libc.timer_settime(timer, 0, once, None):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
