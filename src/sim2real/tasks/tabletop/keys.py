"""The keys of an arm's task file. docs/manipulation.md describes each; units are SI."""

from typing import Annotated, Any, TypeVar

from pydantic import BeforeValidator, Field

from sim2real.envs.keys import (
    EpisodeKeys,
    PhysicsKeys,
    PositiveRange,
    RandomizationKeys,
    Rate,
    Substeps,
)
from sim2real.learn.keys import Layers, LearningKeys, NetworkKeys
from sim2real.policy.contract import Camera
from sim2real.robot.profile_schema import Fraction, PositiveAmounts
from sim2real.robot.thing import Thing
from sim2real.robot.units import DEGREES, METRES, PERIOD, RADIANS, SECONDS, within
from sim2real.robot.workplace import MOST_CAMERAS, CameraName
from sim2real.schema import (
    Number,
    PositiveNumber,
    Range,
    Section,
    number,
)
from sim2real.sim.looks import LookRanges
from sim2real.tasks.tabletop.mesh_file import with_mesh_read

Point = tuple[Number, Number, Number]
Steps = Annotated[int, BeforeValidator(number), Field(ge=0)]
Channels = Annotated[int, Field(ge=2, le=256)]


T = TypeVar("T")
Auto = Annotated[T | None, BeforeValidator(lambda value: None if value == "auto" else value)]
"""None is worked out from the robot and the object."""


class AreaKeys(Section):
    """Those left out are the profile's `hand.area`."""

    centre: tuple[Number, Number] | None = None
    radius: Annotated[Range, within(0, 5, METRES)] | None = None
    bearing_degrees: Annotated[Range, within(-360, 360, DEGREES)] | None = None
    height: Annotated[Range, within(0, 2, METRES)] | None = None
    goal: tuple[Number, Number] | None = None


class TaskCamera(Section):
    link: str | None = None
    position: Point | None = None
    rpy: Point | None = None
    look_at: Point | None = None  # m, in the link's frame; the picture is then upright
    fov_degrees: Number | None = None
    width: int | None = None
    height: int | None = None
    rate: Number | None = None


class PolicyKeys(Section):
    """The part of the contract that a task chooses."""

    period: Annotated[float, within(0.01, 0.2, PERIOD)]
    step: Auto[PositiveAmounts] = None  # rad that an action of 1 moves a target
    reach: Auto[PositiveAmounts] = None  # rad that a target may be from its joint
    jaws: Auto[Range] = None  # rad, the ends of the gripper's target
    camera: Camera
    goal: tuple[Number, Number] | None = None  # m; where to place until the user says


class ScriptKeys(Section):
    speed: PositiveNumber = 0.25  # m/s
    gain: PositiveNumber = 3.5  # m/s for each metre that is left
    pitch_degrees: Auto[Annotated[float, Field(ge=0, le=90)]] = None  # of the fingers, downwards
    grip: Auto[Number] = None  # rad, of the gripper on the object
    aside: Auto[Point] = None  # m, from the hand's point to the middle of the open jaws


class Tolerance(Section):
    start: PositiveNumber  # m
    end: PositiveNumber  # m
    success: Annotated[float, Field(gt=0, lt=1)] = 0.8  # the share at which it tightens


class TeacherKeys(Section):
    policy: str | None = None  # whose teacher to take, instead of training one
    cloning: Steps
    steps: Steps  # of PPO
    share: Annotated[float, Field(gt=0, lt=1)] = 0.8  # of the budget that both may take at most
    error: Annotated[float, within(0, 0.2, METRES)] = 0.03  # of what it is told of the object
    tolerance: Tolerance


class StudentKeys(Section):
    robots: Annotated[int, Field(ge=2, le=4096)] = 128
    memory: Annotated[int, BeforeValidator(number), Field(ge=64)] = 40_000  # frames
    batch: Annotated[int, Field(ge=2, le=4096)] = 128
    reuse: Annotated[float, Field(gt=0, le=64)] = 4  # times that each frame is learned from
    learning_rate: tuple[Rate, Rate] = (0.003, 0.00005)
    frame_age: Annotated[Range, within(0, 1, SECONDS)] = (0, 0.1)  # s
    jitter: Annotated[float, Field(ge=0, le=0.5)] = 0.15  # of brightness and contrast


class TableEpisodeKeys(EpisodeKeys):
    pose_noise: Annotated[float, within(0, 1, RADIANS)] = 0.1
    again: Fraction = 0.0  # the share of successes after which the arm gets a new goal


class TableRandomizationKeys(RandomizationKeys):
    grip_friction: PositiveRange = (1.0, 1.0)
    cube_mass: PositiveRange = (1.0, 1.0)  # factor


class TablePhysicsKeys(PhysicsKeys):
    substeps: Substeps = 10


class VisualNetworkKeys(NetworkKeys):
    encoder: Annotated[tuple[Channels, ...], Field(min_length=2, max_length=8)]
    locator: Layers


def _none_in_words(value: Any) -> Any:
    return None if value == "none" else value


class TabletopKeys(LearningKeys):
    object: Annotated[Thing, BeforeValidator(with_mesh_read)] = Thing()
    area: AreaKeys = AreaKeys()
    cameras: Annotated[dict[CameraName, TaskCamera], Field(max_length=MOST_CAMERAS)] = Field(
        default={}
    )
    policy: PolicyKeys
    script: ScriptKeys = ScriptKeys()
    critic: tuple[str, ...] = ("progress",)
    episode: TableEpisodeKeys
    randomization: TableRandomizationKeys = TableRandomizationKeys()
    looks: Annotated[LookRanges | None, BeforeValidator(_none_in_words)] = LookRanges()
    physics: TablePhysicsKeys = TablePhysicsKeys()
    network: VisualNetworkKeys
    teacher: TeacherKeys
    student: StudentKeys = StudentKeys()
