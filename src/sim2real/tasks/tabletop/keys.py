"""The keys of an arm's task file. docs/manipulation.md describes each; units are SI."""

from typing import Annotated, Any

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
from sim2real.robot.units import METRES, PERIOD, RADIANS, SECONDS, within
from sim2real.schema import (
    Number,
    PositiveNumber,
    Range,
    Section,
    number,
)
from sim2real.sim.looks import LookRanges

Point = tuple[Number, Number, Number]
Steps = Annotated[int, BeforeValidator(number), Field(ge=0)]
Channels = Annotated[int, Field(ge=2, le=256)]


class PolicyKeys(Section):
    """The part of the contract that a task chooses."""

    period: Annotated[float, within(0.01, 0.2, PERIOD)]
    step: PositiveAmounts  # rad that an action of 1 moves a target
    reach: PositiveAmounts  # rad that a target may be from its joint
    jaws: Range  # rad, of the gripper's target: closed and open
    camera: Camera
    goal: tuple[Number, Number] | None = None  # m; where to place until the user says


class ScriptKeys(Section):
    speed: PositiveNumber = 0.25  # m/s
    gain: PositiveNumber = 3.5  # m/s for each metre that is left
    pitch_degrees: Annotated[float, Field(ge=0, le=90)] = 70  # of the fingers, below the horizon
    grip: Number = 0.0  # rad, of the gripper on the cube
    aside: Point = (0, 0, 0)  # m, from the hand's point to the middle of the open jaws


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
