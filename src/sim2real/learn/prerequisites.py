"""What must hold before any training starts."""

import os

from sim2real.errors import require


def prepare() -> None:
    """Call this before torch is imported."""
    for module in ("mujoco", "torch", "rsl_rl", "onnx", "tensorboard", "scipy"):
        require(module, "train", "Training")
    # Spinning threads would take the cores that the simulator needs next.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
