"""A dataset that is small enough to write in a test, and a policy that does just what it shows."""

import numpy as np

from sim2real.bags.lerobot.demonstrations import Demonstrations, Moment
from sim2real.bags.lerobot.writer import write_dataset
from sim2real.robot.lerobot_units import Conversion
from tiny_policies import contract, model, policy

STEPS, KEPT = 8, 0.9  # in a chunk; the share of the way to the goal that is left after each
START = np.array([0.0, -1.0, 0.9, 0.9, -1.2, 0.4])  # rad
RED, BLUE = np.array([0.5, 0.4, 0, 0, 0, 0.5]), np.array([0, 0, -0.5, 0.3, 0.4, 0])
"""rad that the goal moves for a fully red `front` frame, and a fully blue `wrist` one."""


class Approaches(Demonstrations):
    fps, count, instruction = 30, 12, "Go where the colours say."

    def __init__(self, profile, spoil):
        self.profile, self._spoil = profile, spoil

    def episodes(self):
        random = np.random.default_rng(0)
        for front, wrist in random.integers(0, 256, (self.count, 2, 3), np.uint8):
            goal = START + RED * front[0] / 255 + BLUE * wrist[2] / 255
            path = goal + (START - goal) * KEPT ** np.arange(17)[:, None]
            pixels = {"front": np.tile(front, (16, 16, 1)), "wrist": np.tile(wrist, (16, 16, 1))}
            yield [self._spoil(Moment(path[i], path[i + 1], pixels)) for i in range(16)]


def dataset(folder, profile, spoil=lambda moment: moment):
    write_dataset(folder, Approaches(profile, spoil), Conversion.of(profile, "degrees"), False)
    return folder


def imitator(profile, units="degrees", **keys):
    """Its network is in degrees, and its contract takes it to be in `units`."""
    own, told = Conversion.of(profile, "degrees"), Conversion.of(profile, units)
    left = KEPT ** np.arange(1, STEPS + 1)[:, None]
    constants = {"start": own.from_radians(START), "left": left, "gone": 1 - left}
    nodes = []
    for name, channel, moves in (("front", 0, RED), ("wrist", 2, BLUE)):
        constants[f"{name}_gain"] = np.outer(np.eye(3)[channel], moves / own.scale)
        nodes += [
            ("GlobalAveragePool", [name], [f"{name}_mean"]),
            ("Flatten", [f"{name}_mean"], [f"{name}_colour"]),
            ("MatMul", [f"{name}_colour", f"{name}_gain"], [f"{name}_move"]),
        ]
    nodes += [
        ("Sum", ["start", "front_move", "wrist_move"], ["goal"]),
        ("Mul", ["goal", "gone"], ["there"]),
        ("Mul", ["obs", "left"], ["here"]),
        ("Add", ["here", "there"], ["actions"]),
    ]
    shapes = (
        {"obs": [1, 6], "front": [1, 3, 16, 16], "wrist": [1, 3, 16, 16]},
        {"actions": [STEPS, 6]},
    )
    rules = {
        "robot": profile.name,
        "period": 1 / 30,
        "joints": list(profile.joints),
        "default_pose": told.offset.tolist(),
        "observation": [{"term": "joint_offset", "scale": (1 / told.scale).tolist()}],
        "cameras": {name: {"size": [16, 16]} for name in ("front", "wrist")},
        "chunk": {"length": STEPS, "delay": 1},
        "action": {"scale": told.scale.tolist()},
        "goal": {"kind": "demonstrated"},
        "kp": profile.servo.kp.tolist(),
        "kd": profile.servo.kd.tolist(),
    }
    return policy(model(nodes, *shapes, constants), contract(**rules | keys))
