"""What the shipped policies and tasks do, in a few numbers, so that a redesign can be held to it.

After a change that is meant, such as a retrained policy, record anew: python test/behaviour.py
"""

import json
from contextlib import closing
from pathlib import Path

import numpy as np

from sim2real import Policy, RobotState
from sim2real.learn.recipe import Recipe
from sim2real.robot.profile import Profile
from sim2real.robot.state import Image
from sim2real.runtime.loop import ControlLoop
from sim2real.sim.engine import find_engine
from sim2real.sim.parameters import TUNING, field
from sim2real.sim.simulated_robot import SimulatedRobot
from sim2real.sim.tabletop import layout

RECORD = Path(__file__).with_suffix(".json")
SHIPPED = (
    "go2_walk",
    "go2_stairs",
    "go2_flat",
    "go2_rough",
    "go2_gaits",
    "go2_recover",
    "g1_walk",
    "so101_reach",
    "so101_pick_place",
)


def actions(name):
    """The targets after 12 seeded states, which fill any history."""
    policy, random = Policy.load(name), np.random.default_rng(0)
    for step in range(12):
        q, dq = random.normal([[0], [0]], [[0.1], [0.5]], (2, len(policy.default_pose)))
        turn, gyro, speed = random.normal([0, 0, 0, 1], 0.03), *random.normal(0, 0.2, (2, 3))
        pixels = random.integers(256, size=(96, 96, 3), dtype=np.uint8)
        image = Image(step, pixels) if policy.contract.camera else None
        turn /= np.linalg.norm(turn)
        scan = random.normal(-0.3, 0.03, g.size) if (g := policy.contract.height_scan) else None
        state = RobotState(policy.default_pose + q, dq, turn, gyro, speed, image, scan)
        command = policy.act(state, (0.24, 0.05, 0))
    return command.position


def rollout(name, engine):
    """A field robot's joints after 80 states of its policy, through the estimator and monitor."""
    policy = Policy.load(name)
    profile = Profile.load(policy.contract.robot)
    scene = {}
    if policy.contract.goal.is_position:
        scene = {"pose": profile.keys.poses.stand, "layout": layout(policy.contract.goal.kind, 0)}
    robot = SimulatedRobot(find_engine(engine), profile, field(profile, 0, TUNING), **scene)
    with closing(robot):
        loop = ControlLoop(robot, policy)
        assert loop.start()
        for _ in range(80):
            loop.step((0.24, 0.05, 0))
        return robot.joint_positions


def training(name):
    """Each reward term's mean over 10 steps of seeded actions, and then the observation's size."""
    task, random = Recipe.load(name), np.random.default_rng(0)
    environment = task.environment(random, robots=8)
    moves = np.random.default_rng(1).normal(0, 0.3, (10, 8, len(task.contract.driven)))
    terms = np.mean([environment.step(move.astype(np.float32)).terms for move in moves], axis=0)
    return np.append(terms, np.linalg.norm(environment.actor_input, axis=1).mean())


CASES = {
    **{f"actions {name}": (actions, name) for name in SHIPPED},
    "rollout go2_walk mujoco": (rollout, "go2_walk", "mujoco"),
    "rollout go2_walk pybullet": (rollout, "go2_walk", "pybullet"),
    "rollout g1_walk mujoco": (rollout, "g1_walk", "mujoco"),
    "rollout so101_reach pybullet": (rollout, "so101_reach", "pybullet"),
    **{f"training {name}": (training, name) for name in SHIPPED},
}

if __name__ == "__main__":
    lines = [
        f"{json.dumps(name)}: {json.dumps(np.float64(measure(*given)).round(6).tolist())}"
        for name, (measure, *given) in CASES.items()
    ]
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")
