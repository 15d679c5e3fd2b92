"""The keys of a task file that shape its environment. docs/tasks.md describes each."""

from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, Field, InstanceOf, field_validator

from sim2real.envs.script import Script
from sim2real.errors import suggest
from sim2real.robot.profile_schema import Fraction, Ranges
from sim2real.robot.units import RADIANS, SECONDS, within
from sim2real.schema import NotNegative, Number, Positive, Range, Section
from sim2real.sim.parameters import DRAWN
from sim2real.sim.scan_errors import ScanErrors

PositiveRange = Annotated[Range, Positive]
Rate = Annotated[float, Field(gt=0, le=1)]
Substeps = Annotated[int, Field(ge=1, le=100)]
Listed = dict[str, dict[str, Any] | None]
"""Terms by name, each with its keys. None takes a term off the list."""


class Term(Section):
    """Further keys are the term's options."""

    model_config = ConfigDict(extra="allow")


class Reward(Term):
    weight: Number


class Termination(Term):
    time_out: bool = False  # It is no failure, and the episode would have gone on earning.


class Event(Term):
    every: Annotated[Range, NotNegative] | None = None  # s; without it, at each episode's start


def _weight_alone(value: Any) -> Any:
    return value if isinstance(value, dict) else {"weight": value}


class EpisodeKeys(Section):
    seconds: Annotated[float, within(0.2, 3600, SECONDS)] = 12.0
    pose_noise: Annotated[float, within(0, 1, RADIANS)] = 0.15


class TorqueCap(Section):
    """In `share` of the episodes, torque limits and goals are scaled by a factor from `range`."""

    share: Fraction = 0.0
    range: PositiveRange = (1.0, 1.0)


class Automatic(Section):
    """Each bound moves out, up to `reach` times as far from the nominal value as it is given."""

    reach: Annotated[float, Field(ge=1, le=5)] = 1.5
    share: Annotated[float, Field(gt=0, le=1)] = 0.4  # of the episodes, which test one bound
    rate: Rate = 0.1


class Rare(Section):
    """In `share` of the episodes each named quantity lies beyond its range, at up to `reach` times
    as far from the nominal value."""

    share: Fraction = 0.0
    reach: dict[str, Annotated[float, Field(ge=1, le=20)]] = Field(default={})

    @field_validator("reach")
    @classmethod
    def _known(cls, reach: dict[str, float]) -> dict[str, float]:
        for name in reach.keys() - set(DRAWN):
            raise ValueError(f"there is no quantity '{name}'. {suggest(name, DRAWN).rstrip('.')}")
        return reach


class RandomizationKeys(Section):
    field: bool = True
    widen: Fraction = 0.0
    ranges: Ranges = Ranges()
    automatic: Automatic | None = None
    rare: Rare = Rare()
    near_nominal: Fraction = 0.0
    armature_in_links: Fraction = 0.0
    torque_cap: TorqueCap = TorqueCap()
    height_scan: ScanErrors = ScanErrors()


class CurriculumKeys(Section):
    """Ranges, pushes and penalties grow from the share `start` to their full size."""

    start: Fraction = 1.0
    steps: Annotated[int, Field(ge=1)] = 1
    faults: Annotated[Range, NotNegative] = (0, 0)  # the steps at which they begin, and are full
    success: Annotated[float, Field(gt=0, lt=1)] = 0.7  # the share of episodes that is aimed at


class PhysicsKeys(Section):
    """Physics steps to a policy step. The first `coarse_share` of a run takes the coarse ones."""

    substeps: Substeps = 4
    coarse_substeps: Substeps = 2
    coarse_share: Fraction = 0.0
    implicit_damping: bool = False  # lets light joints with much kd take long steps
    welded: bool = False  # whether limbs that only hold their pose are rigid, which is faster


class EnvironmentKeys(Section):
    terms: tuple[InstanceOf[Script], ...] = Field(default=(), exclude=True)
    critic: tuple[str, ...] = ()
    rewards: dict[str, Annotated[Reward, BeforeValidator(_weight_alone)]]
    terminations: Listed = Field(default={})
    events: Listed = Field(default={})
    commands: Listed = Field(default={})
    episode: EpisodeKeys = EpisodeKeys()
    randomization: RandomizationKeys = RandomizationKeys()
    curriculum: CurriculumKeys = CurriculumKeys()
    physics: PhysicsKeys = PhysicsKeys()
