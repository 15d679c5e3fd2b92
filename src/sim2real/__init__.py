"""Take a learned control policy from simulation to a robot and back."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sim2real.errors import Refusal
    from sim2real.policy.runner import Policy
    from sim2real.robot.state import JointCommand, RobotState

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
