"""The task on which a parent goes on learning: its own contract and gait, on one robot's twin."""

from dataclasses import replace
from typing import Any

import numpy as np
import numpy.typing as npt

from sim2real import resources, schema
from sim2real.learn.environment import Environment
from sim2real.learn.gait import Gait
from sim2real.learn.randomization import training_ranges
from sim2real.learn.rewards import Outcome, Rewards, course_norm, reward_term
from sim2real.learn.task import Task
from sim2real.learn.task_schema import Reward, TaskKeys
from sim2real.policy.contract import Contract
from sim2real.policy.observation import Observer
from sim2real.policy.runner import Policy
from sim2real.robot.state import Array, RobotState
from sim2real.sim.twin import Twin

INHERITED = ("gait", "rewards", "goals", "terrain")
"""The sections of a task that a child takes from its parent's provenance."""
ESTIMATE_NOISE = 0.04  # m/s, of the base velocity that a policy may observe

SETTINGS: dict[str, Any] = {
    "method": "ppo",
    "critic": [
        "base_velocity",
        "base_rotation",
        "mean_error",
        "base_height",
        "foot_heights",
        "ground",
    ],
    "episode": {"seconds": 12, "pose_noise": 0.15, "push_every": [3, 8]},
    # A twin's intervals hold the error of its fit, and not that of the model.
    "randomization": {"widen": 0.25, "ranges": {"contact_time": [0.012, 0.025]}},
    "curriculum": {},
    "physics": {"substeps": 4, "coarse_substeps": 2, "coarse_share": 0.75},
    "network": {"actor": [2], "critic": [96, 96], "mirror": False},
    "ppo": {
        "robots": 256,
        "horizon": 16,
        "epochs": 2,
        "batches": 4,
        "discount": 0.97,
        "gae_lambda": 0.9,
        "noise": 3.0,  # here in N·m, since an action's units are the parent's
        "entropy": [0.0, 0.0],
        "kl": [0.05, 0.01],
    },
}
ADDED = {"track_linearly": {"weight": 10.0}, "sagging": {"weight": -30.0}}
# Nothing says when another's policy lifts its feet, or how high it stands.
_UNCLOCKED = {"foot_lift": 0, "foot_drag": -0.5, "crouching": 0}


@reward_term
def foot_drag(outcome: Outcome, height: float = 0.04) -> Array:
    """The speed of feet that are lower than `height`, so that a gait does not become a shuffle."""
    low = np.clip(1 - outcome.truth.foot_heights / height, 0, 1)
    return np.sum(low * np.linalg.norm(outcome.foot_velocities[..., :2], axis=2), axis=1)


@reward_term
def track_linearly(outcome: Outcome, width: float = 1.0) -> Array:
    """Pays as well far from the goal, where a parent that does not fit starts, as near it."""
    return np.maximum(1 - course_norm(outcome.mean_error) / width, 0)


@reward_term
def sagging(outcome: Outcome, height: float = 0.8) -> Array:
    """Only feet collide in training, so nothing else tells a loaded robot that its knees drag."""
    return np.maximum(height - outcome.truth.height / outcome.gait.height, 0)


def inherited_keys(policy: Policy) -> dict[str, Any]:
    """What the policy's provenance says that it was trained for, or else what suits any gait."""
    own = policy.contract.provenance.get("task")
    if isinstance(own, dict) and "rewards" in own:
        return {name: own[name] for name in INHERITED if name in own}
    usual = _usual_keys()
    # A change of action is penalized by the change of target that it stands for.
    units = np.mean(policy.contract.action.scale**2) / usual["policy"]["action"]["scale"] ** 2
    rate = {"action_rate": float(usual["rewards"]["action_rate"] * units)}
    return {"rewards": usual["rewards"] | _UNCLOCKED | rate}


def twin_task(policy: Policy, twin: Twin) -> Task:
    profile, source = twin.profile, f"The provenance of {policy.source}"
    data = _usual_keys() | inherited_keys(policy) | SETTINGS
    keys = schema.validate(TaskKeys, data, source, profile.joints)
    uneven = keys.terrain.rough or keys.terrain.slope or keys.terrain.steps
    tasks = keys.gait.tasks[: len(policy.tasks) or 1]
    changes = {
        "critic": (*keys.critic, "terrain") if uneven else keys.critic,
        # The parent's graph holds its primer already.
        "gait": keys.gait.model_copy(update={"primer": 0.0, "tasks": tasks}),
        "rewards": keys.rewards | {name: Reward(**term) for name, term in ADDED.items()},
    }
    keys = keys.model_copy(update=changes)
    contract = _in_order(policy.contract, profile.joints)
    return Task(
        arguments=(),
        keys=keys,
        profile=profile,
        contract=contract,
        ranges=training_ranges(profile, keys.randomization, twin),
        gait=Gait(keys.gait, profile, contract.default_pose),
        rewards=Rewards(keys.rewards),
        centre=twin.parameters,
    )


class TwinEnvironment(Environment):
    """The robots' joints are in the profile's order; observations and actions, in the parent's."""

    def __init__(
        self, task: Task, contract: Contract, random: np.random.Generator, robots: int | None = None
    ):
        self._contract = contract
        reached = contract.provenance.get("curriculum")
        shares = {
            name: share
            for name, share in (reached.items() if isinstance(reached, dict) else ())
            if name.startswith("terrain/")
        }
        super().__init__(task, random, robots=robots, shares=shares)
        self.goals.limit = np.minimum(self.goals.limit, contract.goal.limit or np.inf)

    def make_observer(self, robots: int) -> Observer:
        return _Reordering(self._contract, robots, self.task.profile.joints, self._random)


class _Reordering(Observer):
    def __init__(
        self, contract: Contract, robots: int, joints: tuple[str, ...], random: np.random.Generator
    ):
        super().__init__(contract, robots)
        self._order, self._random = contract.positions_in(joints), random

    def observe(self, state: RobotState, goal: Array) -> npt.NDArray[np.float32]:
        assert state.linear_velocity is not None
        own = replace(
            state,
            joint_positions=state.joint_positions[:, self._order],
            joint_velocities=state.joint_velocities[:, self._order],
            linear_velocity=self._random.normal(state.linear_velocity, ESTIMATE_NOISE),
        )
        return super().observe(own, goal)

    def targets(self, action: npt.NDArray[Any]) -> Array:
        return super().targets(action)[:, self._order.argsort()]


def _usual_keys() -> dict[str, Any]:
    return schema.load_yaml(resources.share() / "config" / "tasks" / "go2_walk.yaml", "task")


def _in_order(contract: Contract, joints: tuple[str, ...]) -> Contract:
    """With what the motors need put in that order. It can no longer build an observation."""
    order = contract.positions_in(joints).argsort()
    values = {
        name: getattr(contract, name) for name in ("default_pose", "kp", "kd", "torque_limit")
    }
    moved = {name: value[order] for name, value in values.items() if value is not None}
    return contract.model_copy(update={"joints": joints, **moved})
