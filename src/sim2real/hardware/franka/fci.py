"""What the Franka Control Interface asks of a controller, as libfranka 0.21's manual has it."""

import ipaddress
from enum import IntEnum

from sim2real.errors import Refusal

PERIOD = 0.001  # s between two states, each of which must be answered before the next
MOST_LOST = 20  # commands in a row, at which the robot stops by itself
BUDGET = 300e-6  # s of each period that the network leaves a controller
TORQUE = (87.0, 87.0, 87.0, 87.0, 12.0, 12.0, 12.0)  # N·m, with the arm's weight
TORQUE_RATE = 1000.0  # N·m/s
FLANGE = 0.107  # m along the last joint's axis, from the origin of its link

SERVES = (
    "pylibfranka serves a Franka Research 3 with system 5.9.0 or later (server version 10). "
    "Update an older FR3 in Desk. The original Panda (system 4 or older) needs libfranka 0.9 or "
    "older, which has no pylibfranka: drive it with --backend ros2_control."
)


class Mode(IntEnum):
    OTHER = 0
    IDLE = 1
    MOVE = 2
    GUIDING = 3
    REFLEX = 4
    USER_STOPPED = 5
    RECOVERING = 6


def parse_address(text: str) -> ipaddress.IPv4Address:
    """A name would not do: two of them could stand for one robot."""
    try:
        address = ipaddress.IPv4Address(text.strip())
    except ValueError:
        address = None
    if not address or address.is_unspecified or address.is_multicast or address.is_reserved:
        raise Refusal(
            f"address is {text!r:.60}. Give --address the IPv4 address of the robot's control "
            "box, which Desk shows in its network settings, or the emulator's 127.0.0.1."
        )
    return address
