"""Learning to reach, or to pick and place, through a camera."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from sim2real.envs.environment import Environment
from sim2real.envs.keys import Listed
from sim2real.envs.script import without_own_terms
from sim2real.errors import Refusal
from sim2real.learn.recipe import Recipe
from sim2real.learn.task_file import TaskFile, merge
from sim2real.policy.contract import Contract
from sim2real.policy.runner import Policy
from sim2real.robot import units
from sim2real.robot.plausible import TURN
from sim2real.robot.profile import Profile
from sim2real.robot.units import Quantity, Span, keys_of
from sim2real.sim import tabletop
from sim2real.sim.twin import Twin
from sim2real.tasks.tabletop.command import TableCommand
from sim2real.tasks.tabletop.hindsight import Hindsight, Motion, of_a_pick, of_a_reach
from sim2real.tasks.tabletop.keys import TabletopKeys
from sim2real.tasks.tabletop.restraint import top_rates
from sim2real.tasks.tabletop.script import PickScript, Script
from sim2real.tasks.tabletop.terms import TERMS
from sim2real.tasks.tabletop.workbench import Workbench

LARGEST_ACTION = 2.0
LONGEST_TIMESTEP = 0.01  # s of physics; with more, the jaws sink into the object
STEP = 0.05  # rad, of a target in a step, on an arm that is quick enough
MAX_BYTES = 4_000_000_000  # of frames in memory


class TabletopRecipe(Workbench, Recipe):
    schema, terms = TabletopKeys, TERMS
    method = "sim2real.tasks.tabletop.learning.stages:Stages"
    keys: TabletopKeys

    def __init__(self, keys: TabletopKeys, profile: Profile, twin: Twin | None = None):
        _check(keys, profile)
        Workbench.__init__(self, keys, profile)
        Recipe.__init__(self, keys, self.profile, twin)
        self.teacher = _teacher(name, self.contract) if (name := keys.teacher.policy) else None
        """The policy whose teacher is taken over."""

    def script(self) -> Script:
        """What the teacher imitates first."""
        return (PickScript if self.places else Script)(self)

    def hindsight(self, motion: Motion) -> Hindsight | None:
        """Where the object was during a demonstration. None if that does not show the task."""
        return (of_a_pick if self.places else of_a_reach)(self.profile, motion)

    @classmethod
    def of(
        cls, policy: Policy, profile: Profile | None = None, changes: dict[str, Any] | None = None
    ) -> "TabletopRecipe":
        """The one that a policy was trained by, with `changes` merged in."""
        provenance = policy.contract.provenance
        if not (isinstance(data := provenance.get("task"), dict) and "student" in data):
            raise Refusal(
                f"{policy.source} does not say how it was trained. "
                "Name a policy that 'sim2real train' made for an arm."
            )
        own: dict[str, Any] = {"robot": policy.contract.robot}
        reached = {"field": False, "widen": 0, "automatic": None}
        own["randomization"] = reached | {"ranges": provenance.get("ranges")}
        data = merge(merge(without_own_terms(data, policy.source), own), changes or {})
        return cls.from_file(TaskFile(data, policy.source, (Path(policy.source).name,)), profile)

    @classmethod
    def quantities(cls, keys: TabletopKeys, profile: Profile) -> Iterator[Quantity]:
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
        yield from super().quantities(keys, profile)

    def make_contract(self) -> Contract:
        keys, profile = self.keys, self.profile
        policy, servo, area = keys.policy, profile.keys.actuators.servo, self.workplace.area
        assert servo
        targets = np.column_stack([profile.allowed.lower, profile.allowed.upper])
        targets[profile.grips] = policy.jaws or self.jaw_range()
        observation = ["joint_offset", "target_error"]
        goal: dict[str, Any] = {"kind": keys.kind}
        if self.places:
            resting = self.shape.extents[2] / 2
            observation.append("goal")
            goal["default"] = [*(policy.goal or area.goal or area.middle), resting]
            goal["region"] = area.model_dump(exclude={"goal"}) | {"height": resting}
        # A gripper goes from open to closed in 14 steps or more, and its target may lead by half.
        stroke = np.where(profile.grips, np.ptp(targets, axis=1), 0)
        rates = top_rates(profile)
        closing = np.minimum(stroke / 14, rates * policy.period)
        step = np.where(stroke, closing, STEP * np.minimum(profile.lever, rates / 2))
        reach = np.where(stroke, stroke / 2, self.leads)
        action = {
            "scale": step.round(6) if policy.step is None else policy.step,
            "reach": reach.round(6) if policy.reach is None else policy.reach,
            "target_range": targets.tolist(),
        }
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
            "workplace": self.workplace,
        }
        return Contract.parse(data, "policy")

    def command(self, env: Environment[Any]) -> TableCommand:
        return TableCommand(env, self)

    def usual_terminations(self) -> Listed:
        return super().usual_terminations() | {"finished": {"time_out": True}, "object_lost": {}}

    def usual_events(self) -> Listed:
        cube: Listed = {"randomize_object": {}, "nudge": {"every": (0, 10)}}
        return super().usual_events() | (cube if self.places else {}) | {"lay_table": {}}

    def scene(self, random: np.random.Generator) -> dict[str, Any]:
        layout = tabletop.draw_layout(self.keys.kind, random, self.workplace)
        return {"whole_body": True, "layout": layout}

    def processes(self, asked: int | None, device: str) -> int:
        if asked not in (None, 1) or device != "cpu":
            raise Refusal(
                "An arm's task trains in one process on the CPU, with a thread for each core. "
                "Leave --processes, --device and --physics out."
            )
        # An area that is out of sight or reach, or too small, is refused before a run begins.
        self.script()
        if self.places:
            area = self.workplace.area
            tabletop.draw_away(
                np.append(area.goal or area.middle, 0), np.random.default_rng(0), area
            )
        return 1

    def data(self) -> dict[str, Any]:
        data = super().data()
        del data["teacher"]["policy"]
        return data

    def settings(self) -> dict[str, Any]:
        settings = super().settings()
        settings["teacher"]["policy"] = self.teacher and self.teacher.sha256
        return settings


def _check(keys: TabletopKeys, profile: Profile) -> None:
    tabletop.require_table(profile)
    if not profile.keys.actuators.servo:
        raise Refusal(
            f"An arm learns on position servos, and '{profile.name}' has none. Give its profile "
            "actuators.servo, or draft one with 'sim2real robot init'."
        )
    policy, student, grips = keys.policy, keys.student, profile.grips
    if policy.jaws and grips.any():
        low, high = profile.allowed.lower[grips].max(), profile.allowed.upper[grips].min()
        if not low <= policy.jaws[0] <= policy.jaws[1] <= high:
            raise Refusal(
                f"policy.jaws is beyond the gripper's limits. Choose {low:g} to {high:g}."
            )
    if keys.kind == "reach" and (policy.goal or keys.area.goal or keys.episode.again):
        raise Refusal("A reach has no goal. Remove policy.goal, area.goal and episode.again.")
    fewest = math.ceil(policy.period / LONGEST_TIMESTEP - 1e-9)
    for key in ("substeps", "coarse_substeps")[: 2 if keys.physics.coarse_share else 1]:
        if getattr(keys.physics, key) < fewest:
            raise Refusal(f"physics.{key} is too few for policy.period. Choose at least {fewest}.")
    if any(side % 4 or side < 16 for side in policy.camera.size):
        raise Refusal("policy.camera.size must be multiples of 4, from 16 up, such as [64, 64].")
    if not isinstance(policy.camera.crop, str):
        raise Refusal("policy.camera.crop must be centre or none for training.")
    if keys.teacher.tolerance.end > keys.teacher.tolerance.start:
        raise Refusal("teacher.tolerance only tightens. Choose an end no larger than its start.")
    if not (keys.teacher.policy or keys.teacher.cloning or keys.teacher.steps):
        raise Refusal("The teacher would learn nothing. Raise teacher.cloning or teacher.steps.")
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
