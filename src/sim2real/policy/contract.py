"""The contract: all that is needed to run a network as a policy. docs/policies.md has each key."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    field_validator,
    model_validator,
)

from sim2real import schema
from sim2real.errors import Refusal, suggest
from sim2real.policy.depth_rays import DepthRays
from sim2real.policy.motion import Motion
from sim2real.robot.contact.part import HAND_AXES, Part
from sim2real.robot.contact.room import require_room
from sim2real.robot.flight_keys import AXES
from sim2real.robot.profile import Profile
from sim2real.robot.profile_schema import Amounts, PositiveAmounts, Share, Velocity
from sim2real.robot.region import Region
from sim2real.robot.scan_grid import ScanGrid
from sim2real.robot.state import Array, states_in
from sim2real.robot.units import PERIOD, SECONDS, within
from sim2real.robot.workplace import MOST_CAMERAS, USUAL, CameraName, Workplace
from sim2real.schema import (
    Names,
    Number,
    PerJoint,
    PerJointRange,
    Positive,
    PositiveNumber,
    Range,
    Section,
)

FORMAT = 6
METADATA_KEY = "sim2real.contract"
CONTACT_KINDS = ("in_hand", "assembly")
POSITION_KINDS = ("reach", "pick_place", "demonstrated", *CONTACT_KINDS)
FLIGHT_KINDS = ("hover", "race")
ONE_ATTEMPT_KINDS = ("race", "assembly")  # They end by themselves, within seconds.
_NAMESAKES = ("velocity", "recovery", "motion", "demonstrated", "navigation")
USUAL_TASKS = dict.fromkeys(POSITION_KINDS, "tabletop") | {
    kind: kind for kind in (*_NAMESAKES, *FLIGHT_KINDS, *CONTACT_KINDS)
}
"""By goal.kind, the task of a contract that names none."""
PLANAR = ("x", "y", "yaw")
"""The joints of a policy that navigates: the base's place in `odom`, driven in its own frame."""
_SINCE_2 = {
    "": ("inputs", "state"),
    "action": ("joints", "velocity_joints"),
    "goal": ("range",),
}
"""By section, the keys that format 2 adds."""
TaskName = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,39}$")]


def _scale(value: Any) -> float | list[float]:
    if isinstance(value, list | tuple):
        return [schema.number(entry) for entry in value]
    return schema.number(value)


class Term(Section):
    """One part of the observation: clip(value × scale). Further keys are the term's options."""

    model_config = ConfigDict(extra="allow")

    term: str
    scale: Annotated[Any, PlainValidator(_scale)] = 1.0
    clip: Annotated[Any, PlainValidator(_scale), Positive] | None = None
    frames: Annotated[int, Field(ge=1)] | None = None  # if it keeps fewer than the history has

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"term": value} if isinstance(value, str) else value


class History(Section):
    length: Annotated[int, Field(ge=1, le=200)] = 1
    layout: Literal["frames", "terms"] = "frames"
    order: Literal["newest_first", "oldest_first"] = "newest_first"
    fill: Literal["zeros", "repeat"] = "zeros"


Terms = Annotated[tuple[Term, ...], Field(min_length=1, max_length=64)]


class Input(Section):
    """A further input of the network. Without terms of its own, it has the contract's."""

    observation: Terms | None = None
    history: History = History()

    @model_validator(mode="before")
    @classmethod
    def _from_terms(cls, value: Any) -> Any:
        return {"observation": value} if isinstance(value, list) else value


class Action(Section):
    """target = default_pose + scale × (filter × a[t] + (1 − filter) × a[t − 1]), with a clipped.

    If it is relative, the last target takes the default pose's place. For a joint that is driven
    by velocity, zero does, and the target is in rad/s.
    """

    scale: PerJoint
    relative: bool = False
    clip: PositiveNumber | None = None
    filter: Share = 1.0
    target_range: PerJointRange | None = None  # rad; the target is clipped to it
    reach: PositiveAmounts | None = None  # rad; and then to this far from the measured position
    joints: Names | None = None  # those that the network drives, in its order; the rest hold
    velocity_joints: tuple[str, ...] = ()
    effort_joints: tuple[str, ...] = ()  # Their target is a force: a multirotor's thrust.


def _crop(value: Any) -> str | tuple[float, ...]:
    if value in ("centre", "center", "none"):
        return "none" if value == "none" else "centre"
    if isinstance(value, list | tuple) and len(value) == 4:
        left, top, right, bottom = map(schema.number, value)
        if 0 <= left <= right - 0.01 <= 0.99 and 0 <= top <= bottom - 0.01 <= 0.99:
            return left, top, right, bottom
    raise ValueError(
        "expected centre, none, or [left, top, right, bottom] as shares of the frame "
        f"from 0 to 1, not {value!r:.60}"
    )


Side = Annotated[int, BeforeValidator(schema.number), Field(ge=1, le=2048)]
PerChannel = Annotated[Any, PlainValidator(_scale)]


class Camera(Section):
    """image = (the cropped and resized frame / 255 − mean) / std."""

    size: tuple[Side, Side]  # width, height
    crop: Annotated[Any, PlainValidator(_crop)] = "centre"
    channels: Literal["rgb", "bgr", "mono"] = "rgb"
    mean: PerChannel = 0.0
    std: PerChannel = 1.0

    @property
    def shape(self) -> tuple[int, int, int]:
        """Of the network's input, without the batch's axis."""
        return 1 if self.channels == "mono" else 3, self.size[1], self.size[0]

    @model_validator(mode="after")
    def _usable(self) -> "Camera":
        for key, values in (("mean", self.mean), ("std", self.std)):
            if np.size(values) not in (1, self.shape[0]):
                raise ValueError(f"give one {key} for each {self.channels} channel, or one for all")
            if np.abs(values).max() > 1:
                raise ValueError(f"{key} is for pixels from 0 to 1. Divide it by 255")
        if np.min(self.std) < 1e-3:
            raise ValueError("std must be 0.001 or more. For pixels from 0 to 255 it is 0.0039216")
        return self


class Chunk(Section):
    """The network gives the actions of `length` steps at once, from that of its observation on."""

    length: Annotated[int, Field(ge=1, le=1000)]
    every: Annotated[int, Field(ge=1)] | None = None  # steps of each that are played, if not all
    delay: Annotated[float, within(0, 30, SECONDS)] = 0.1  # that an inference takes in simulation
    timeout: Annotated[float, within(0.1, 60, SECONDS)] = 5.0  # after which one has hung

    @property
    def played(self) -> int:
        return self.every or self.length

    @model_validator(mode="after")
    def _consistent(self) -> "Chunk":
        if self.played > self.length:
            raise ValueError("'every' is more than 'length'. No more can be played than there are")
        if self.delay >= self.timeout:
            raise ValueError("'delay' reaches 'timeout', so every inference would fail. Raise that")
        return self


class Goal(Section):
    kind: Literal[
        "velocity",
        "recovery",
        "motion",
        "navigation",
        "hover",
        "race",
        "reach",
        "pick_place",
        "demonstrated",
        "in_hand",
        "assembly",
    ] = "velocity"
    default: tuple[Number, Number, Number] | None = None  # m; the position until one is asked for
    region: Region | None = None  # the positions that the policy was trained for
    limit: Velocity | None = None  # the largest goal that the policy was trained for
    range: tuple[Range, Range, Range] | None = None  # its two ends, where they are not ± the limit
    tasks: Annotated[tuple[TaskName, ...], Field(max_length=32)] = ()  # the first is the default

    @field_validator("tasks")
    @classmethod
    def _each_once(cls, tasks: tuple[str, ...]) -> tuple[str, ...]:
        if len(set(tasks)) < len(tasks):
            raise ValueError("a task is listed twice. List each once")
        return tasks

    @property
    def is_position(self) -> bool:
        """Whether the goal is a position, which the policy moves a hand or an object to."""
        return self.kind in POSITION_KINDS

    def bound(self, velocities: Array) -> Array:
        """(..., 3) goals that the policy was trained for, and none faster than was asked.

        Zero is always allowed, since a robot must stop. A goal short of the range becomes zero.
        """
        if self.range is None:
            return velocities
        nearest = np.clip(velocities, *np.transpose(self.range))
        allowed = (nearest * velocities > 0) & (np.abs(nearest) <= np.abs(velocities))
        return np.where(allowed, nearest, 0.0)

    @model_validator(mode="after")
    def _of_its_kind(self) -> "Goal":
        for key in ("limit", "range") if self.is_position else ("default", "region"):
            if getattr(self, key) is not None:
                raise ValueError(
                    f"'{key}' means nothing for the kind '{self.kind}'. Remove it or set 'kind'"
                )
        if (
            self.kind not in ("pick_place", "assembly")
            and self.default is None
            and self.region is None
        ):
            return self
        if self.default is None or self.region is None:
            raise ValueError("give both 'default' and 'region': where a goal starts, and may be")
        if np.abs(self.region.bound(np.array(self.default)) - self.default).max() > 1e-4:
            raise ValueError("'default' lies outside 'region'. Move it inside")
        return self


class Contract(Section):
    format: Literal[1, 2, 3, 4, 5, 6] = 1
    robot: str
    task: TaskName | None = None  # what `eval`, `check` and a course score it by
    period: Annotated[float, within(0.001, 1, PERIOD)]
    joints: Names
    default_pose: PerJoint
    kp: Amounts
    kd: Amounts
    observation: Terms
    history: History = History()
    inputs: Annotated[dict[str, Input], Field(max_length=16)] = Field(default={})
    state: dict[str, str] = Field(default={})  # each recurrent input, and the output that feeds it
    camera: Camera | None = None
    cameras: Annotated[dict[CameraName, Camera], Field(max_length=MOST_CAMERAS)] = Field(default={})
    chunk: Chunk | None = None
    start_pose: PerJoint | None = None  # where an arm begins its work, if not where it stands
    height_scan: ScanGrid | None = None
    depth_rays: DepthRays | None = None
    walker: TaskName | None = None  # the shipped policy that it commands, unless another is given
    motion: Motion | None = None
    part: Part | None = None  # what it assembles
    workplace: Workplace = USUAL  # what a simulator lays out for an arm
    action: Action
    goal: Goal = Goal()
    torque_limit: Amounts | None = None
    provenance: dict[str, Any] = Field(default={})  # how the policy was made; never used to run it

    @model_validator(mode="after")
    def _drives_its_own_joints(self) -> "Contract":
        action = self.action
        for key in ("joints", "velocity_joints"):
            for name in getattr(action, key) or ():
                if name not in self.joints:
                    fix = suggest(name, self.joints)
                    raise ValueError(f"action.{key}: '{name}' is not among the joints. {fix}")
        if action.velocity_joints and (action.relative or action.reach is not None):
            raise ValueError("action.velocity_joints go with neither 'relative' nor 'reach'")
        if stiff := np.compress(self.by_velocity & (self.kp > 0), self.joints).tolist():
            raise ValueError(f"{', '.join(stiff)} take a velocity, so set their kp to 0")
        return self

    @model_validator(mode="after")
    def _keys_go_together(self) -> "Contract":
        if self.camera and self.cameras:
            raise ValueError("give 'camera' for one without a name, or 'cameras', but not both")
        if self.chunk and (self.action.relative or self.action.velocity_joints or self.state):
            raise ValueError(
                "a chunk holds positions, of which some may be skipped. So it goes with none of "
                "action.relative, action.velocity_joints and 'state'"
            )
        return self

    @model_validator(mode="after")
    def _has_its_motion(self) -> "Contract":
        if (self.goal.kind == "motion") != bool(self.motion):
            raise ValueError("give both 'motion' and 'goal: {kind: motion}', or neither")
        if self.motion and (lacking := set(self.joints) - set(self.motion.joints)):
            raise ValueError(f"motion.joints lacks {', '.join(sorted(lacking))}. Add their columns")
        return self

    @model_validator(mode="after")
    def _navigates_a_base(self) -> "Contract":
        if not self.navigates:
            if self.depth_rays or self.walker:
                raise ValueError("'depth_rays' and 'walker' need 'goal: {kind: navigation}'")
        elif not self.depth_rays:
            raise ValueError("a policy that navigates needs the key 'depth_rays'. Add it")
        elif self.joints != PLANAR or not self.by_velocity.all():
            raise ValueError(
                "a policy that navigates gives the base's velocity. Set both 'joints' and "
                "action.velocity_joints to [x, y, yaw]"
            )
        elif self.all_cameras or self.height_scan:
            raise ValueError("a policy that navigates is given no camera or height_scan. Remove it")
        return self

    @model_validator(mode="after")
    def _flies_by_thrust_and_rates(self) -> "Contract":
        action = self.action
        own = self.joints, action.effort_joints, action.velocity_joints, action.joints
        if (self.flies or action.effort_joints) and (
            own != (AXES, AXES[:1], AXES[1:], None) or not self.flies
        ):
            raise ValueError(
                "a policy that flies has goal.kind hover or race, the joints [thrust, roll, pitch, "
                "yaw], the first as action.effort_joints and the rest as action.velocity_joints"
            )
        return self

    @model_validator(mode="after")
    def _moves_a_tool(self) -> "Contract":
        if (self.goal.kind == "assembly") != bool(self.part):
            raise ValueError("give both 'part' and 'goal: {kind: assembly}', or neither")
        if self.part and (self.joints != HAND_AXES or self.action.target_range is None):
            raise ValueError(
                "a policy that assembles has the joints [x, y, z, roll, pitch, yaw] of its tool, "
                "and an action.target_range for them"
            )
        unused = self.all_cameras, self.chunk, self.action.velocity_joints
        if self.part and (
            any(unused) or self.torque_limit is not None or self.start_pose is not None
        ):
            raise ValueError(
                "a policy that assembles has no camera, chunk, torque_limit, start_pose or "
                "action.velocity_joints. Remove those keys"
            )
        return self

    @staticmethod
    def parse(data: dict[str, Any], source: str) -> "Contract":
        schema.require_format(data, FORMAT, source)
        return schema.validate(Contract, data, source)

    @staticmethod
    def load(path: Path) -> "Contract":
        """Read a contract that a user typed."""
        return Contract.parse(schema.load_yaml(path, "contract"), str(path))

    @property
    def task_name(self) -> str:
        return self.task or USUAL_TASKS[self.goal.kind]

    @property
    def navigates(self) -> bool:
        """Whether it drives no motor, but gives its goal to a policy that walks."""
        return self.goal.kind == "navigation"

    @property
    def flies(self) -> bool:
        return self.goal.kind in FLIGHT_KINDS

    @property
    def all_cameras(self) -> dict[str, Camera]:
        """By name, which is empty for `camera`."""
        return {"": self.camera} if self.camera else self.cameras

    @property
    def driven(self) -> np.ndarray:
        """(actions,): the place among the joints of each of the network's outputs."""
        return np.array([self.joints.index(name) for name in self.action.joints or self.joints])

    @property
    def by_velocity(self) -> np.ndarray:
        """(joints,): whether each one's target is a velocity."""
        return np.array([name in self.action.velocity_joints for name in self.joints])

    @property
    def origin(self) -> Array:
        """(joints,): the targets that an action of zero asks for."""
        return np.where(self.by_velocity, 0.0, self.default_pose)

    def one_frame(self) -> "Contract":
        """Whose input is the newest frame of the observation alone."""
        return self.model_copy(update={"history": History(), "inputs": {}})

    def to_data(self) -> dict[str, Any]:
        """Plain values, which `parse` turns into this contract again."""
        data = self.model_dump(mode="json", exclude_none=True)
        # Without the keys that it has no use for, releases that lack them can read it too.
        data["format"] = 2 if any(term.frames for term in self.observation) else 1
        for name, keys in _SINCE_2.items():
            section = data[name] if name else data
            for key in keys:
                if section.get(key):
                    data["format"] = 2
                else:
                    section.pop(key, None)
        if self.height_scan:
            data["format"] = 3
        if self.motion:
            data["format"] = 4
        if self.workplace == USUAL:
            del data["workplace"]
        else:
            data["format"] = 5
        if not self.cameras:
            del data["cameras"]
        if data.keys() & {"cameras", "chunk", "start_pose"} or self.goal.kind == "demonstrated":
            data["format"] = 5
        if self.navigates or self.flies or self.goal.kind in CONTACT_KINDS:
            data["format"] = 6
        if not self.flies:
            del data["action"]["effort_joints"]
        if self.task == USUAL_TASKS[self.goal.kind]:
            del data["task"]
        if not self.goal.tasks:
            del data["goal"]["tasks"]
        if not self.action.relative:
            del data["action"]["relative"]
        return data

    def to_json(self) -> str:
        """The text that is embedded in a policy under METADATA_KEY."""
        return json.dumps(self.to_data())

    def positions_in(self, joints: Sequence[str]) -> np.ndarray:
        """Indices that put values which follow `joints` into the contract's order."""
        return np.array([joints.index(name) for name in self.joints])

    def require_kind(self, kind: str, source: str) -> None:
        """Refuse a policy for getting up as the one that walks, and the other way round."""
        if self.goal.kind != kind:
            fix = "Give it as the policy, and one that gets up as the recovery."
            if self.goal.kind == "recovery":
                fix = "Pass it as recovery:= or --recovery, or try it: sim2real bench recovery"
            elif self.navigates:
                fix = f"It commands a policy that walks. Give one, such as {self.robot}_walk."
            elif self.goal.is_position:
                fix = f"It is for an arm. Give one for a robot that walks, not for '{self.robot}'."
            raise Refusal(f"{source} has goal.kind '{self.goal.kind}', not '{kind}'. {fix}")

    def require_fit(self, profile: Profile, source: str) -> None:
        """Refuse a policy that was made for another robot, or for a rate that this one lacks."""
        if self.robot != profile.name:
            raise Refusal(
                f"{source} is for the robot '{self.robot}', not '{profile.name}'. "
                f"Choose that robot's profile, or a policy for '{profile.name}'."
            )
        if self.navigates:
            if not profile.feet:
                raise Refusal(f"{source} navigates a robot that walks. Choose one with feet.")
            return
        if self.part:
            require_room(self.part, self.goal.region, profile, source)
            return
        if profile.compliance:
            raise Refusal(
                f"{source} drives joints, and those of '{profile.name}' give way. Give --robot "
                "the profile that it was made for, or one without the key 'compliance'."
            )
        if self.flies != bool(profile.rotors):
            raise Refusal(
                f"{source} has goal.kind '{self.goal.kind}'. A robot with rotors takes "
                f"{' or '.join(FLIGHT_KINDS)}, and no other does. Correct that key."
            )
        if different := sorted(set(self.joints) ^ set(profile.joints)):
            raise Refusal(
                f"{source} and the robot '{profile.name}' disagree on the joints "
                f"{', '.join(different)}. The contract must name exactly the profile's joints."
            )
        wheels = np.compress(profile.wheels, profile.joints).tolist()
        if not self.flies and (different := sorted(set(wheels) ^ set(self.action.velocity_joints))):
            raise Refusal(
                f"{source} and the robot '{profile.name}' disagree on whether "
                f"{', '.join(different)} are wheels. The contract's action.velocity_joints must be "
                "the joints of the profile's groups that brake."
            )
        if self.goal.is_position and self.goal.kind != "in_hand" and profile.hand is None:
            raise Refusal(
                f"{source} has goal.kind '{self.goal.kind}', and '{profile.name}' has no hand. "
                "Correct goal.kind, or add the key 'hand' to the profile."
            )
        if profile.fixed_base and not self.goal.is_position:
            raise Refusal(
                f"{source} has goal.kind '{self.goal.kind}', and '{profile.name}' has a fixed "
                f"base. Set goal.kind in its contract to {' or '.join(POSITION_KINDS)}."
            )
        if self.height_scan and not profile.feet:
            raise Refusal(
                f"{source} reads a height scan, and '{profile.name}' has no feet on the ground. "
                "Remove the key 'height_scan' from its contract."
            )
        if (self.chunk or self.start_pose is not None) and profile.lifecycle != "holding":
            raise Refusal(
                f"{source} has a chunk or a start_pose, which need a robot that can hold still "
                f"while it waits, and '{profile.name}' cannot. Remove those keys from its contract."
            )
        if self.camera and profile.camera is None and not self.workplace.cameras:
            raise Refusal(
                f"{source} looks through a camera, and '{profile.name}' has none. "
                "Add the key 'camera' to the profile."
            )
        if states_in(self.period, profile.state_period) < 1:
            raise Refusal(
                f"{source} steps every {self.period:g} s, which is faster than the robot's "
                f"states come, at {profile.keys.state_rate:g} Hz. Raise state_rate in the profile."
            )
