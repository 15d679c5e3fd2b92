"""Take a learned control policy from simulation to a robot and back."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sim2real.errors import Refusal
    from sim2real.policy.runner import Policy
    from sim2real.robot.state import JointCommand, RobotState

# ONNX Runtime starts its uploader and stores a device identifier as it is imported, which is before
# disable_telemetry_events() can be called (its Privacy.md). Every module of ours comes after this.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__version__ = "0.1.0"
__all__ = ["JointCommand", "Policy", "Refusal", "RobotState"]

# Resolved on first use, so that a node without a policy never loads ONNX Runtime.
_HOMES = {
    "JointCommand": "sim2real.robot.state",
    "Policy": "sim2real.policy.runner",
    "Refusal": "sim2real.errors",
    "RobotState": "sim2real.robot.state",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sim2real' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
