"""An SO-101 policy with two cameras and chunks, whose every action can be worked by hand."""

import numpy as np

from sim2real.robot.state import Image
from tiny_policies import contract, model, policy

LENGTH, SIZE = 30, (16, 12)
RISE = 0.004  # rad a step


def frames(front, wrist):
    """Grey ones, of these levels."""
    levels = {"front": front, "wrist": wrist}
    return {name: Image(0, np.full((24, 32, 3), level, np.uint8)) for name, level in levels.items()}


def ramp(profile, size=SIZE, rise=RISE, **keys):
    """Action i is the measured pose, with shoulder_pan further by (i + 1) × `rise` for a white
    `front` frame, and wrist_flex back by as much for a white `wrist` one.
    """
    steps = np.arange(1, LENGTH + 1)[None, :, None] * rise
    nodes = [
        *(("ReduceMean", [name], [f"{name}_mean"]) for name in ("front", "wrist")),
        ("Mul", ["front_mean", "pan"], ["panned"]),
        ("Mul", ["wrist_mean", "flex"], ["flexed"]),
        ("Sum", ["obs", "panned", "flexed"], ["actions"]),
    ]
    constants = {"pan": steps * np.eye(6)[0], "flex": -steps * np.eye(6)[3]}
    frame = [1, 3, size[1], size[0]]
    shapes = {"obs": [1, 6], "front": frame, "wrist": frame}, {"actions": [1, 1, LENGTH, 6]}
    own = {
        "robot": profile.name,
        "period": 1 / 30,
        "joints": list(profile.joints),
        "default_pose": 0,
        "kp": profile.servo.kp.tolist(),
        "kd": profile.servo.kd.tolist(),
        "observation": ["joint_offset"],
        "cameras": {name: {"size": list(size), "crop": "none"} for name in ("front", "wrist")},
        "chunk": {"length": LENGTH, "delay": 0.2},
        "action": {"scale": 1},
        "goal": {"kind": "demonstrated"},
    }
    return policy(model(nodes, *shapes, constants), contract(**own | keys))
