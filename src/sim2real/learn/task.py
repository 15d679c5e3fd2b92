"""A task: a YAML file, the files that it extends and a robot, checked against each other."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sim2real.errors import Refusal
from sim2real.learn import privileged, recovery_rewards  # noqa: F401 (it registers its terms)
from sim2real.learn.cores import cores
from sim2real.learn.gait import Gait
from sim2real.learn.randomization import training_ranges
from sim2real.learn.rewards import Rewards
from sim2real.learn.task_file import TaskFile
from sim2real.learn.task_schema import TaskKeys
from sim2real.policy.contract import Contract
from sim2real.policy.observation import Observer
from sim2real.policy.plausible import require_plausible
from sim2real.robot import units
from sim2real.robot.profile import Profile
from sim2real.robot.profile_schema import Ranges
from sim2real.robot.units import Quantity, Span
from sim2real.sim.parameters import Parameters, nominal
from sim2real.sim.twin import Twin

MAX_ROLLOUT_VALUES = 500_000_000  # 2 GB of observations
FEWEST_ROBOTS = 128  # for each process; with fewer, numpy's overhead takes over


@dataclass(frozen=True, eq=False)
class Task:
    """All that decides what is learned, apart from the seed and the budget."""

    arguments: tuple[str, ...]  # those of `sim2real train` that name it, without any folder
    keys: TaskKeys
    profile: Profile
    contract: Contract
    ranges: Ranges
    gait: Gait
    rewards: Rewards
    centre: Parameters  # the robot that ranges grow from: the nominal one, or a twin

    @staticmethod
    def load(
        task: str | Path,
        robot: str | Path | None = None,
        twin: str | Path | None = None,
        changes: dict[str, Any] | None = None,
    ) -> "Task":
        """Read a shipped task by name, or any other by path.

        `robot` replaces the task's own, a `twin` replaces its ranges, and `changes` are merged in.
        """
        file = TaskFile.read(task, robot, twin, changes)
        if file.for_an_arm:
            raise Refusal(f"{file.source} is an arm's task. Name one for legs, such as go2_walk.")
        keys, profile = file.validate(TaskKeys)
        own = Twin.load(twin, profile) if twin else None
        units.require_within(_quantities(keys, profile), file.source)
        try:
            contract = _contract(keys, profile)
            require_plausible(contract, profile, "policy")
            _check(keys, profile, contract)
            ranges = training_ranges(profile, keys.randomization, own)
            gait = Gait(keys.gait, profile, contract.default_pose)
            rewards = Rewards(keys.rewards)
        except Refusal as refusal:
            raise Refusal(f"{file.source}: {refusal}") from None
        centre = own.parameters if own else nominal(profile)
        return Task(file.arguments, keys, profile, contract, ranges, gait, rewards, centre)

    @property
    def minutes(self) -> float:
        return self.keys.minutes

    def processes(self, asked: int | None, device: str) -> int:
        robots = self.keys.ppo.robots
        usual = max(1, min(cores(), robots // FEWEST_ROBOTS)) if device == "cpu" else 1
        if 2 * (processes := asked or usual) > robots:
            raise Refusal(f"ppo.robots is too few for {processes} processes. Lower --processes.")
        return processes

    def settings(self) -> dict[str, Any]:
        """The task as plain data with no path in it, to tell whether two runs learn the same."""
        unused = {"ppo": {"sac", "teacher"}, "sac": {"teacher"}}.get(self.keys.method, {"sac"})
        keys = self.keys.model_dump(mode="json", exclude={"extends", "robot", "minutes", *unused})
        return {
            **keys,
            "rewards": {**keys["rewards"], "names": self.rewards.names},
            "robot": {
                "name": self.profile.name,
                "joints": list(self.profile.joints),
                "mass": round(self.profile.description.mass, 6),
                "contract": json.loads(self.contract.to_json()),
                "ranges": self.ranges.model_dump(mode="json"),
            },
        }


def _contract(keys: TaskKeys, profile: Profile) -> Contract:
    data = keys.policy.model_dump(mode="json", exclude_none=True)
    clock = {"frequency": keys.gait.frequency, "idle_below": keys.gait.idle_below}
    for term in data["observation"]:
        if term["term"] == "gait_clock":
            if clock.keys() & term.keys():
                raise Refusal("gait_clock follows the 'gait' section. Set its options there.")
            term.update(clock)
    data.setdefault("default_pose", profile.keys.poses.stand.tolist())
    goal: dict[str, Any] = {"kind": keys.kind, "limit": keys.goals.limit_for(profile).tolist()}
    if len(keys.gait.tasks) > 1:
        goal["tasks"] = keys.gait.tasks
        if all(term["term"] != "task" for term in data["observation"]):
            data["observation"].append({"term": "task"})
    data.update(robot=profile.name, joints=profile.joints, goal=goal)
    return Contract.parse(data, "policy")


def _quantities(keys: TaskKeys, profile: Profile) -> Iterator[Quantity]:
    build, chosen = profile.build, keys.randomization
    yield from build.goal("goals.limit", keys.goals.limit)
    yield from build.ranges(chosen.ranges, "randomization.ranges.")
    yield Quantity("goals.seconds", keys.goals.seconds, Span(0, 600, units.SECONDS))
    yield Quantity("episode.push_every", keys.episode.push_every, Span(0, 1000, units.SECONDS))
    yield Quantity("gait.idle_below", keys.gait.idle_below, Span(0, 1, units.SPEED))
    yield Quantity("terrain.slope", keys.terrain.slope or None, Span(1, 40, units.DEGREES))


def _check(keys: TaskKeys, profile: Profile, contract: Contract) -> None:
    contract.require_fit(profile, "policy.period")
    limits, allowed, zero = profile.keys.limits, profile.allowed, np.zeros(len(profile.joints))
    for key, lows, highs in (
        ("kp", zero, limits.kp),
        ("kd", zero, limits.kd),
        ("default_pose", allowed.lower, allowed.upper),
    ):
        values = getattr(contract, key)
        for name, value, low, high in zip(profile.joints, values, lows, highs, strict=True):
            if not low <= value <= high:
                raise Refusal(
                    f"policy.{key} of '{name}' is {value:g}, outside the profile's limits. "
                    f"Choose a value from {low:g} to {high:g}."
                )
    for name in keys.critic:
        privileged.find(name)
    samples = keys.ppo.robots * keys.ppo.horizon
    if keys.ppo.batches > samples:
        raise Refusal(f"ppo.batches is more than robots × horizon. Choose at most {samples}.")
    if samples * Observer(contract).size > MAX_ROLLOUT_VALUES:
        raise Refusal("One rollout would take over 2 GB. Lower ppo.robots or ppo.horizon.")
    if keys.method == "sac" and 2 * keys.sac.memory * Observer(contract).size > MAX_ROLLOUT_VALUES:
        raise Refusal("SAC's memory would take over 2 GB. Lower sac.memory.")
    if keys.method == "sac" and keys.sac.memory < 2 * samples:
        raise Refusal(f"sac.memory must hold two rollouts. Choose at least {2 * samples}.")
    if keys.method in ("student", "adaptation") and not keys.critic:
        raise Refusal("A teacher sees the terms under 'critic', and there are none. List some.")
    if keys.kind == "recovery" and (keys.terrain.rough or keys.terrain.slope or keys.terrain.steps):
        raise Refusal("A recovery is trained on flat ground. Remove the 'terrain' section.")
    if keys.teacher.share + keys.teacher.polish >= 1:
        raise Refusal("teacher.share and teacher.polish leave no time to teach. Lower one.")
    if keys.randomization.torque_cap.range[1] > 1:
        raise Refusal("randomization.torque_cap.range is a share of the limit. Keep it within 1.")
