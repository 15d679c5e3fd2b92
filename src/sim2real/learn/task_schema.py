"""The keys of a task file. docs/tasks.md describes each; units are SI unless named."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, ConfigDict, Field

from sim2real.policy.contract import Action, History, Term
from sim2real.robot.profile import Profile
from sim2real.robot.profile_schema import (
    Amounts,
    Fraction,
    PositiveAmounts,
    Ranges,
    Share,
    Velocity,
)
from sim2real.robot.state import Array
from sim2real.robot.units import METRES, PERIOD, RADIANS, SECONDS, within
from sim2real.schema import (
    NotNegativeNumber,
    Number,
    PerJoint,
    Positive,
    PositiveNumber,
    Range,
    Section,
)

FORMAT = 1

PositiveRange = Annotated[Range, Positive]
Rate = Annotated[float, Field(gt=0, le=1)]
Substeps = Annotated[int, Field(ge=1, le=100)]
Width = Annotated[int, Field(ge=2, le=2048, multiple_of=2)]
Layers = Annotated[tuple[Width, ...], Field(min_length=1, max_length=8)]


class PolicyKeys(Section):
    """The part of the contract that a task chooses."""

    period: Annotated[float, within(0.001, 0.2, PERIOD)]
    default_pose: PerJoint | None = None
    kp: PositiveAmounts
    kd: Amounts
    observation: Annotated[tuple[Term, ...], Field(min_length=1, max_length=64)]
    history: History = History()
    action: Action


class GaitKeys(Section):
    frequency: Annotated[float, Field(gt=0, le=10)]
    lift: Share  # share of the standing height
    idle_below: NotNegativeNumber = 0.05
    primer: Annotated[float, Field(ge=0, le=2)] = 0.0
    tasks: Annotated[tuple[Literal["trot", "pace", "stand"], ...], Field(min_length=1)] = ("trot",)


class Reward(Section):
    """Further keys are the term's options."""

    model_config = ConfigDict(extra="allow")

    weight: Number


def _weight_alone(value: Any) -> Any:
    return value if isinstance(value, dict) else {"weight": value}


Weights = dict[str, Annotated[Reward, BeforeValidator(_weight_alone)]]


class GoalKeys(Section):
    seconds: PositiveRange = (1.5, 5.0)
    zero_axis: Fraction = 0.35
    standing: Fraction = 0.08
    limit: Velocity | None = None  # where it is below the profile's

    def limit_for(self, profile: Profile) -> Array:
        return np.minimum(profile.keys.limits.goal, self.limit or np.inf)


class Episode(Section):
    seconds: Annotated[float, within(0.2, 3600, SECONDS)] = 12.0
    pose_noise: Annotated[float, within(0, 1, RADIANS)] = 0.15
    push_every: PositiveRange = (2.0, 6.0)


class TorqueCap(Section):
    """In `share` of the episodes, torque limits and goals are scaled by a factor from `range`."""

    share: Fraction = 0.0
    range: PositiveRange = (1.0, 1.0)


class Automatic(Section):
    """Each bound moves out, up to `reach` times as far from the nominal value as it is given."""

    reach: Annotated[float, Field(ge=1, le=5)] = 1.5
    share: Annotated[float, Field(gt=0, le=1)] = 0.4  # of the episodes, which test one bound
    rate: Rate = 0.1


class Randomization(Section):
    field: bool = True
    widen: Fraction = 0.0
    ranges: Ranges = Ranges()
    automatic: Automatic | None = None
    near_nominal: Fraction = 0.0
    armature_in_links: Fraction = 0.0
    torque_cap: TorqueCap = TorqueCap()


class Curriculum(Section):
    """Ranges, pushes and penalties grow from the share `start` to their full size."""

    start: Fraction = 1.0
    steps: Annotated[int, Field(ge=1)] = 1
    goals: Rate = 1.0  # share of the goal limits at the start; it then follows success
    coping: Fraction = 0.5  # the tracking that an episode needs to count as a success
    success: Annotated[float, Field(gt=0, lt=1)] = 0.7  # the share of them that is aimed at


class TerrainKeys(Section):
    """The hardest ground of each kind, and the share of the episodes on flat ground."""

    rough: Annotated[float, within(0, 0.3, METRES)] = 0.0  # m
    slope: Annotated[float, Field(ge=0, le=40)] = 0.0  # degrees
    steps: Annotated[float, within(0, 0.3, METRES)] = 0.0  # m
    flat: Annotated[float, Field(ge=0, lt=1)] = 0.15
    start: Rate = 0.2  # share of those sizes at the start; each then follows success


class PhysicsKeys(Section):
    """Physics steps to a policy step. The first `coarse_share` of a run takes the coarse ones."""

    substeps: Substeps = 4
    coarse_substeps: Substeps = 2
    coarse_share: Fraction = 0.0


class NetworkKeys(Section):
    actor: Layers
    critic: Layers
    mirror: bool = True


class PpoKeys(Section):
    """A pair is the value at the start of a run and at its end."""

    robots: Annotated[int, Field(ge=2, le=65536)]
    horizon: Annotated[int, Field(ge=1, le=1000)]
    epochs: Annotated[int, Field(ge=1, le=100)]
    batches: Annotated[int, Field(ge=1, le=1000)]
    discount: Annotated[float, Field(gt=0, lt=1)]
    gae_lambda: Fraction
    noise: PositiveNumber
    entropy: tuple[NotNegativeNumber, NotNegativeNumber]
    kl: tuple[PositiveNumber, PositiveNumber]
    optimizer: Literal["adam", "muon"] = "adam"


class SacKeys(Section):
    updates: Annotated[float, Field(gt=0, le=64)] = 1.0  # for each step of all robots
    batch: Annotated[int, Field(ge=2, le=65536)] = 1024
    memory: Annotated[int, Field(ge=1000)] = 200_000  # transitions
    learning_rate: Rate = 0.002
    discount: Annotated[float, Field(gt=0, lt=1)] = 0.94
    action_limit: PositiveNumber = 1.6
    noise: PositiveNumber = 0.25  # the standard deviation that the entropy is held at


class TeacherKeys(Section):
    share: Annotated[float, Field(gt=0, lt=1)] = 0.75  # of the budget
    polish: Annotated[float, Field(ge=0, lt=1)] = 0.0  # the last share, of PPO on what is deployed
    latent: Width = 16
    encoder: Layers = (64,)
    learning_rate: tuple[Rate, Rate] = (0.002, 0.0001)  # of what learns from the teacher


class TaskKeys(Section):
    format: Literal[1] = 1
    extends: str | None = None
    kind: Literal["velocity", "recovery"] = "velocity"  # walking, or getting up after a fall
    robot: str
    minutes: PositiveNumber
    method: Literal["ppo", "sac", "student", "adaptation"] = "ppo"
    policy: PolicyKeys
    gait: GaitKeys = GaitKeys(frequency=2, lift=0.22)
    critic: tuple[str, ...] = ()
    rewards: Weights
    goals: GoalKeys = GoalKeys()
    episode: Episode = Episode()
    randomization: Randomization = Randomization()
    curriculum: Curriculum = Curriculum()
    terrain: TerrainKeys = TerrainKeys()
    physics: PhysicsKeys = PhysicsKeys()
    network: NetworkKeys
    ppo: PpoKeys
    sac: SacKeys = SacKeys()
    teacher: TeacherKeys = TeacherKeys()
