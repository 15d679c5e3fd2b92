"""The packets of server version 10, as libfranka-common (d96c221) declares them.

Only the emulator needs these. All are packed and little-endian, and matrices go column by column.
"""

import struct
from enum import IntEnum

import numpy as np

from sim2real.robot.profile import Profile

PORT, VERSION, PANDA_VERSION = 1337, 10, 5
HEADER = struct.Struct("<III")  # the request, its number, and the size with this header
HELLO = struct.Struct("<HH")  # the client's version, and its port for states
WELCOME = struct.Struct("<BH")  # whether the versions differ, and the server's
TORQUE_CONTROL = struct.pack("<II", 2, 4)  # how a Move begins that has no motion generator
THRESHOLDS = np.dtype([("joints", "<f8", (4, 7)), ("hand", "<f8", (4, 6))])
"""The rows are for contact and for collision while it accelerates, and then the same otherwise."""


class Request(IntEnum):
    CONNECT = 0
    MOVE = 1
    STOP_MOVE = 2
    SET_COLLISION_BEHAVIOR = 3
    AUTOMATIC_ERROR_RECOVERY = 10
    GET_ROBOT_MODEL = 11


SUCCESS, NOT_POSSIBLE = 0, 1  # in reply to all but a Move


class Move(IntEnum):
    """A Move has one reply as it starts, and one as it ends."""

    SUCCESS = 0
    STARTED = 1
    PREEMPTED = 2
    NOT_POSSIBLE = 5
    INVALID_ARGUMENT = 7
    REFLEX_ABORTED = 8
    EMERGENCY_ABORTED = 9


class Error(IntEnum):
    """Places among a state's errors."""

    JOINT_POSITION_LIMITS_VIOLATION = 0
    JOINT_VELOCITY_VIOLATION = 3
    JOINT_REFLEX = 6
    CARTESIAN_REFLEX = 7
    COMMUNICATION_CONSTRAINTS_VIOLATION = 25
    CONTROLLER_TORQUE_DISCONTINUITY = 32
    TAU_J_RANGE_VIOLATION = 34


HOLDING, CONTROLLED = (0, 0), (5, 2)  # the motion generator's mode, and the controller's

_FLOATS = (
    "O_T_EE:16 O_T_EE_d:16 F_T_EE:16 EE_T_K:16 F_T_NE:16 NE_T_EE:16 end_effector:13 load:13 "
    "elbows:4 tau_J:7 tau_J_d:7 dtau_J:7 q:7 q_d:7 dq:7 dq_d:7 ddq_d:7 contacts:13 collisions:13 "
    "tau_ext_hat_filtered:7 O_F_ext_hat_K:6 K_F_ext_hat_K:6 O_dP_EE_d:6 O_ddP_O:3 "
    "commanded_elbow:6 commanded_pose:28 theta:7 dtheta:7 accelerometers:36"
)
STATE = np.dtype(
    [
        ("message_id", "<u8"),
        *((name, "<f4", int(size)) for name, size in (f.split(":") for f in _FLOATS.split())),
        ("generator_and_controller", "u1", 2),
        ("errors", "?", 41),
        ("reflex_reason", "?", 41),
        ("robot_mode", "u1"),
        ("control_command_success_rate", "<f4"),
    ]
)
COMMAND = np.dtype(
    [("message_id", "<u8"), ("motion", "V306"), ("tau_J_d", "<f8", 7), ("finished", "?")]
)
"""Its `message_id` is that of the state which it answers."""


def model(profile: Profile) -> bytes:
    """As much of a URDF as libfranka reads when it connects, which is the joints' limits."""
    allowed = profile.allowed
    joints = (
        f'<joint name="joint{number}"><limit lower="{lower}" upper="{upper}" velocity="{speed}"/>'
        '<position_based_velocity_limits velocity_offset="0" deceleration_limit="10"/></joint>'
        for number, (lower, upper, speed) in enumerate(
            zip(allowed.lower, allowed.upper, allowed.speed, strict=True), 1
        )
    )
    return f'<robot name="emulated">{"".join(joints)}</robot>'.encode()
