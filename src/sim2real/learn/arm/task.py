"""An arm's task: its file and its robot, checked against each other."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sim2real.errors import Refusal
from sim2real.learn.arm import rewards
from sim2real.learn.arm.task_schema import ArmKeys
from sim2real.learn.randomization import training_ranges
from sim2real.learn.rewards import Rewards
from sim2real.learn.task_file import TaskFile, merge
from sim2real.learn.task_schema import Randomization
from sim2real.policy.contract import Camera, Contract
from sim2real.policy.runner import Policy
from sim2real.robot import units
from sim2real.robot.hand import Chain, Hand
from sim2real.robot.plausible import TURN
from sim2real.robot.profile import Profile
from sim2real.robot.profile_schema import Ranges
from sim2real.robot.state import Array
from sim2real.robot.units import Quantity, Span, keys_of
from sim2real.sim import tabletop
from sim2real.sim.twin import Twin

LARGEST_ACTION = 2.0
LONGEST_TIMESTEP = 0.01  # s of physics; with more, the jaws sink into the cube
MAX_BYTES = 4_000_000_000  # of frames in memory
MAX_ROLLOUT = 5_000_000  # steps


@dataclass(frozen=True, eq=False)
class ArmTask:
    """All that decides what is learned, apart from the seed and the budget."""

    arguments: tuple[str, ...]  # those of `sim2real train` that name it, without any folder
    keys: ArmKeys
    profile: Profile
    contract: Contract
    ranges: Ranges
    rewards: Rewards
    teacher: Policy | None  # the policy whose teacher is taken over

    @staticmethod
    def load(
        task: str | Path,
        robot: str | Path | None = None,
        twin: str | Path | None = None,
        changes: dict[str, Any] | None = None,
    ) -> "ArmTask":
        """The arguments are those of `Task.load`."""
        return ArmTask._checked(TaskFile.read(task, robot, twin, changes), twin)

    @staticmethod
    def of(
        policy: Policy, changes: dict[str, Any] | None = None, robot: str | Path | None = None
    ) -> "ArmTask":
        """The task that a policy was trained on, with `changes` merged in."""
        provenance = policy.contract.provenance
        data = provenance.get("task")
        if not (policy.contract.goal.for_hand and isinstance(data, dict)):
            raise Refusal(
                f"{policy.source} does not say how it was trained. "
                "Name a policy that 'sim2real train' made for an arm."
            )
        own: dict[str, Any] = {"robot": str(robot or policy.contract.robot)}
        own |= {"randomization": {"field": False, "widen": 0, "ranges": provenance.get("ranges")}}
        name = Path(policy.source).name
        file = TaskFile(merge(merge(data, own), changes or {}), policy.source, (name,))
        return ArmTask._checked(file, None)

    @staticmethod
    def _checked(file: TaskFile, twin: str | Path | None) -> "ArmTask":
        keys, profile = file.validate(ArmKeys)
        own = Twin.load(twin, profile) if twin else None
        units.require_within(_quantities(keys, profile), file.source)
        try:
            _check(keys, profile)
            contract = _contract(keys, profile)
            contract.require_fit(profile, "policy.period")
            chosen = keys.randomization
            wanted = Randomization(field=chosen.field, widen=chosen.widen, ranges=chosen.ranges)
            ranges = training_ranges(profile, wanted, own)
            terms = Rewards(keys.rewards, rewards.TERMS)
            teacher = _teacher(keys.teacher.policy, contract) if keys.teacher.policy else None
        except Refusal as refusal:
            raise Refusal(f"{file.source}: {refusal}") from None
        return ArmTask(file.arguments, keys, profile, contract, ranges, terms, teacher)

    @property
    def minutes(self) -> float:
        return self.keys.minutes

    @property
    def places(self) -> bool:
        return self.keys.kind == "pick_place"

    @property
    def hand(self) -> Hand:
        assert self.profile.hand
        return self.profile.hand

    @property
    def lens(self) -> Chain:
        assert self.profile.camera
        return self.profile.camera

    @property
    def camera(self) -> Camera:
        return self.keys.policy.camera

    @property
    def view(self) -> Array:
        """(2,) x and y over depth at the edges of what the policy sees."""
        lens = self.profile.keys.camera
        assert lens
        whole = np.array([lens.width, lens.height]) / (2 * lens.matrix.diagonal()[:2])
        size = np.array(self.camera.size)
        return whole if self.camera.crop == "none" else size * (whole / size).min()

    def data(self) -> dict[str, Any]:
        """Its keys as plain data with no path in it."""
        paths: Any = {"extends": True, "robot": True, "teacher": {"policy"}}
        return self.keys.model_dump(mode="json", exclude=paths)

    def settings(self) -> dict[str, Any]:
        data = self.data()
        del data["minutes"]
        data["teacher"]["policy"] = self.teacher and self.teacher.sha256
        data["rewards"]["names"] = self.rewards.names
        contract, ranges = json.loads(self.contract.to_json()), self.ranges.model_dump(mode="json")
        return {**data, "robot": {"contract": contract, "ranges": ranges}}

    def processes(self, asked: int | None, device: str) -> int:
        if asked not in (None, 1) or device != "cpu":
            raise Refusal(
                "An arm's task trains in one process, with a thread for each core. "
                "Leave --processes and --device out."
            )
        return 1


def _contract(keys: ArmKeys, profile: Profile) -> Contract:
    policy, servo = keys.policy, profile.keys.actuators.servo
    assert servo and profile.hand
    targets = np.column_stack([profile.allowed.lower, profile.allowed.upper])
    targets[profile.hand.gripper] = policy.jaws
    observation = ["joint_offset", "target_error"]
    goal: dict[str, Any] = {"kind": keys.kind}
    if keys.kind == "pick_place":
        resting, angle = tabletop.OBJECT_SIZE / 2, round(math.degrees(tabletop.REGION_ANGLE), 6)
        middle = tabletop.REGION_CENTRE[0] + sum(tabletop.REGION_RADII) / 2, 0.0
        observation.append("goal")
        goal["default"] = [*(policy.goal or middle), resting]
        goal["region"] = {
            "centre": tabletop.REGION_CENTRE,
            "radius": tabletop.REGION_RADII,
            "bearing_degrees": (-angle, angle),
            "height": resting,
        }
    action = {"scale": policy.step, "reach": policy.reach, "target_range": targets.tolist()}
    data = {
        "robot": profile.name,
        "period": policy.period,
        "joints": profile.joints,
        "default_pose": profile.keys.poses.stand,
        "kp": servo.kp,
        "kd": servo.kd,
        "observation": observation,
        "camera": policy.camera.model_dump(),
        "action": {**action, "relative": True, "clip": LARGEST_ACTION},
        "goal": goal,
    }
    return Contract.parse(data, "policy")


def _quantities(keys: ArmKeys, profile: Profile) -> Iterator[Quantity]:
    build, chosen = profile.build, keys.randomization
    step = Span(0, build.longest_step(keys.policy.period), units.RADIANS)
    reach, near = Span(0, build.longest_move, units.RADIANS), build.place(0.5)
    yield from keys_of(keys.policy, "policy.", profile.joints, step=step, reach=reach)
    turn = Span.around_zero(TURN, units.RADIANS)
    yield from keys_of(keys.policy, "policy.", jaws=turn, goal=build.place(2))
    yield from keys_of(keys.script, "script.", speed=build.hand_speed, grip=turn, aside=near)
    pitch = keys.script.pitch_degrees or None
    yield Quantity("script.pitch_degrees", pitch, Span(2, 90, units.DEGREES))
    yield from keys_of(keys.teacher.tolerance, "teacher.tolerance.", start=near, end=near)
    factor = Span(0, 10, units.SHARE)
    yield from keys_of(chosen, "randomization.", grip_friction=factor, cube_mass=factor)
    yield from build.ranges(chosen.ranges, "randomization.ranges.")


def _check(keys: ArmKeys, profile: Profile) -> None:
    tabletop.require_table(profile)
    if not (profile.hand and profile.camera):
        raise Refusal(f"'{profile.name}' has no camera. Add the key 'camera' to its profile.")
    policy, ppo, student, gripper = keys.policy, keys.ppo, keys.student, profile.hand.gripper
    low, high = profile.allowed.lower[gripper], profile.allowed.upper[gripper]
    if not low <= policy.jaws[0] <= policy.jaws[1] <= high:
        raise Refusal(f"policy.jaws is beyond the gripper's limits. Choose {low:g} to {high:g}.")
    if keys.kind == "pick_place" and not policy.jaws[0] < keys.script.grip < policy.jaws[1]:
        raise Refusal("script.grip must lie inside policy.jaws, or the jaws cannot take the cube.")
    if keys.kind == "reach" and (policy.goal or keys.episode.again):
        raise Refusal("A reach has no goal. Remove policy.goal and episode.again.")
    fewest = math.ceil(policy.period / LONGEST_TIMESTEP - 1e-9)
    if keys.physics.substeps < fewest:
        raise Refusal(f"physics.substeps is too few for policy.period. Choose at least {fewest}.")
    if any(side % 4 or side < 16 for side in policy.camera.size):
        raise Refusal("policy.camera.size must be multiples of 4, from 16 up, such as [64, 64].")
    if not isinstance(policy.camera.crop, str):
        raise Refusal("policy.camera.crop must be centre or none for training.")
    if keys.teacher.tolerance.end > keys.teacher.tolerance.start:
        raise Refusal("teacher.tolerance only tightens. Choose an end no larger than its start.")
    if not (keys.teacher.policy or keys.teacher.cloning or keys.teacher.steps):
        raise Refusal("The teacher would learn nothing. Raise teacher.cloning or teacher.steps.")
    if not ppo.batches <= ppo.robots * ppo.horizon <= MAX_ROLLOUT:
        raise Refusal(f"ppo.robots × ppo.horizon must be from ppo.batches to {MAX_ROLLOUT:,}.")
    if student.memory * 3 * math.prod(policy.camera.size) > MAX_BYTES:
        raise Refusal("The frames would take over 4 GB. Lower student.memory or the camera's size.")
    if student.memory < student.robots:
        raise Refusal(f"student.memory must hold a frame of each robot: {student.robots} or more.")


def _teacher(name: str, own: Contract) -> Policy:
    policy = Policy.load(name)
    theirs, ours = policy.contract.to_data(), own.to_data()
    for key in ("robot", "period", "joints", "default_pose", "observation", "action"):
        if theirs[key] != ours[key]:
            raise Refusal(
                f"teacher.policy has another '{key}' in its contract than this task. "
                "Name a policy of the same kind, robot and 'policy' section, or remove the key."
            )
    return policy
