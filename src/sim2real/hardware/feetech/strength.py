"""What an STS3215 can give at its supply's voltage.

Both of its kinds have one model number. Their makers' figures lie nearly on one line, so the
voltage alone tells the strength: 16.5 kg·cm at 6 V and 19.5 at 7.4 V for the standard servo, and 30
for the one of 12 V.
"""

import statistics
from collections.abc import Iterable

import numpy as np

from sim2real.hardware.feetech import registers as reg
from sim2real.hardware.feetech.bus import Reply

_VOLTS = 0.0, 6.0, 7.4, 12.0, 24.0
_STALL = 0.01, 1.62, 1.91, 2.94, 5.88  # N·m, in proportion beyond the figures, and never zero


def supply(replies: Iterable[Reply]) -> float:
    """In V. The servos share it, so one wild reading counts for nothing."""
    return statistics.median(reply.value(reg.VOLTAGE) for reply in replies) / 10


def stall_torque(volts: float) -> float:
    """In N·m."""
    return float(np.interp(volts, _VOLTS, _STALL))


def volts_for(torque: float) -> float:
    return float(np.interp(torque, _STALL, _VOLTS))
