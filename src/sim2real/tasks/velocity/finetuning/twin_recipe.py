"""The task on which a parent goes on learning: its own contract and gait, on one robot's twin."""

from dataclasses import replace
from typing import Any

import numpy as np
import numpy.typing as npt

from sim2real import resources, schema
from sim2real.envs.environment import Environment
from sim2real.envs.keys import Reward
from sim2real.envs.script import Script, without_own_terms
from sim2real.learn.task_file import merge
from sim2real.policy.contract import Contract
from sim2real.policy.observation import Observer
from sim2real.policy.runner import Policy
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, RobotState
from sim2real.sim.twin import Twin
from sim2real.tasks.velocity.keys import VelocityKeys
from sim2real.tasks.velocity.recipe import VelocityRecipe

INHERITED = ("gait", "rewards", "goals", "terrain", "terminations", "events", "commands")
"""The sections of a task that a child takes from its parent's provenance."""
ESTIMATE_NOISE = 0.04  # m/s, of the base velocity that a policy may observe
LARGEST_NOISE = 0.3  # rad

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
ON_TWO_FEET: dict[str, Any] = {
    "critic": [*SETTINGS["critic"], "gravity", "foot_places"],
    "episode": {"pose_noise": 0.08},
    "physics": {"implicit_damping": True, "welded": True},
    "ppo": {"noise": 6.0, "discount": 0.98, "advantage_clip": 5},
}
ADDED = {"track_linearly": {"weight": 10.0}, "sagging": {"weight": -30.0}}
# Nothing says when another's policy lifts its feet, or how high it stands.
_UNCLOCKED = {"foot_lift": 0, "foot_drag": -0.5, "crouching": 0}


def inherited_keys(
    policy: Policy, profile: Profile, scripts: tuple[Script, ...] = ()
) -> dict[str, Any]:
    """What the policy's provenance says that it was trained for, or else what suits any gait.

    Its author's own terms are left out, unless there are `scripts` to hold them.
    """
    own = policy.contract.provenance.get("task")
    if isinstance(own, dict) and "rewards" in own:
        own = own if scripts else without_own_terms(own, policy.source)
        physics = own.get("physics")  # Its terms may ask what the links touch.
        whole = {"whole_body": isinstance(physics, dict) and physics.get("whole_body", False)}
        kept = {name: own[name] for name in INHERITED if name in own}
        return kept | {"terms": scripts, "physics": _settings(profile)["physics"] | whole}
    usual = _usual_keys(profile)
    # A change of action is penalized by the change of target that it stands for.
    units = np.mean(policy.contract.action.scale**2) / usual["policy"]["action"]["scale"] ** 2
    rate = {"action_rate": float(usual["rewards"]["action_rate"] * units)}
    return {"rewards": usual["rewards"] | _UNCLOCKED | rate}


class TwinRecipe(VelocityRecipe):
    """The robots' joints are in the profile's order; observations and actions, in the parent's."""

    def __init__(self, policy: Policy, twin: Twin, scripts: tuple[Script, ...] = ()):
        self._parent, source = policy.contract, f"The provenance of {policy.source}"
        profile = twin.profile
        data = _usual_keys(profile) | _settings(profile) | inherited_keys(policy, profile, scripts)
        keys = schema.validate(VelocityKeys, data, source, twin.profile.joints)
        tasks = keys.gait.tasks[: len(policy.tasks) or 1]
        changes = {
            "critic": (*keys.critic, "terrain") if keys.terrain.uneven else keys.critic,
            # The parent's graph holds its primer already.
            "gait": keys.gait.model_copy(update={"primer": 0.0, "tasks": tasks}),
            "rewards": keys.rewards | {name: Reward(**term) for name, term in ADDED.items()},
        }
        super().__init__(keys.model_copy(update=changes), twin.profile, twin)

    def make_contract(self) -> Contract:
        """With what the motors need in the profile's order. It cannot build the observation."""
        parent, joints = self._parent, self.profile.joints
        order = parent.positions_in(joints).argsort()
        values = {n: getattr(parent, n) for n in ("default_pose", "kp", "kd", "torque_limit")}
        moved = {name: value[order] for name, value in values.items() if value is not None}
        return parent.model_copy(update={"joints": joints, **moved})

    @property
    def noise(self) -> Array:
        """It is the same torque at each joint, so a weak motor's target explores further."""
        parent = self._parent
        strength = self.centre.strength[parent.positions_in(self.profile.joints)]
        angle = np.minimum(self.keys.ppo.noise / np.maximum(parent.kp * strength, 1), LARGEST_NOISE)
        return np.asarray(angle / np.maximum(np.abs(parent.action.scale), 1e-3))[parent.driven]

    def observer(self, robots: int, random: np.random.Generator) -> Observer:
        return _Reordering(self._parent, robots, self.profile.joints, random)

    def environment(
        self, random: np.random.Generator, robots: int | None = None, **options: Any
    ) -> Environment[Any]:
        """On the hardest terrain that the parent reached."""
        reached = self._parent.provenance.get("curriculum")
        named = reached.items() if isinstance(reached, dict) else ()
        options["shares"] = {name: share for name, share in named if name.startswith("terrain/")}
        return super().environment(random, robots, **options)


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


def _usual_keys(profile: Profile) -> dict[str, Any]:
    name = "g1_walk" if len(profile.feet) == 2 else "go2_flat"
    return schema.load_yaml(resources.share() / "config" / "tasks" / f"{name}.yaml", "task")


def _settings(profile: Profile) -> dict[str, Any]:
    return merge(SETTINGS, ON_TWO_FEET) if len(profile.feet) == 2 else SETTINGS
