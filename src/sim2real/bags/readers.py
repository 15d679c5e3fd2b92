"""Robots' own messages in a bag. A driver brings the reader of its robot's."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

from sim2real.bags.segment import Columns
from sim2real.registry import Registry
from sim2real.robot.profile import Profile

Read = Callable[[npt.NDArray[np.uint8], Profile], Columns]
"""From (messages, bytes) to columns, or a ValueError that says why not."""


@dataclass(frozen=True)
class LogReader:
    """For messages of one size without stamps, whose state holds the joints and the IMU."""

    state_type: str
    states: Read
    command_type: str
    commands: Read
    command_topic: str  # which is meant, if several have that type
    slow_copy: str  # in the name of a topic that only repeats some of the states


READERS = Registry(
    "sim2real.log_readers", LogReader, "log reader", "hardware/*/log_reader.py:READER"
)
