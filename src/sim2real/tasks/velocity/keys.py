"""The keys of a legged robot's task file. docs/tasks.md describes each; units are SI."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from sim2real.envs.keys import CurriculumKeys, EpisodeKeys, PhysicsKeys, PositiveRange, Rate
from sim2real.learn.keys import MethodKeys, NetworkKeys
from sim2real.policy.contract import Action, History, Term
from sim2real.robot.profile import Profile
from sim2real.robot.profile_schema import Amounts, Fraction, PositiveAmounts, Share, Velocity
from sim2real.robot.scan_grid import ScanGrid
from sim2real.robot.state import Array
from sim2real.robot.units import METRES, PERIOD, within
from sim2real.schema import NotNegativeNumber, PerJoint, Section

GaitName = Literal["trot", "pace", "walk", "stand"]


class PolicyKeys(Section):
    """The part of the contract that a task chooses."""

    period: Annotated[float, within(0.001, 0.2, PERIOD)]
    default_pose: PerJoint | None = None
    drives: Literal["all", "legs"] = "all"  # The others hold their pose, and are not observed.
    kp: PositiveAmounts | None = None
    kd: Amounts | None = None
    observation: Annotated[tuple[Term, ...], Field(min_length=1, max_length=64)]
    history: History = History()
    height_scan: ScanGrid | None = None
    action: Action


class GaitKeys(Section):
    frequency: Annotated[float, Field(gt=0, le=10)]
    lift: Share  # share of the standing height
    idle_below: NotNegativeNumber = 0.05
    primer: Annotated[float, Field(ge=0, le=2)] = 0.0
    stance: Annotated[float, Field(ge=0.5, le=0.8)] = 0.5  # share of a cycle with a foot down
    tasks: Annotated[tuple[GaitName, ...], Field(min_length=1)] = ("trot",)


class GoalKeys(Section):
    seconds: PositiveRange = (1.5, 5.0)
    zero_axis: Fraction = 0.35
    standing: Fraction = 0.08
    limit: Velocity | None = None  # where it is below the profile's

    def limit_for(self, profile: Profile) -> Array:
        return np.minimum(profile.keys.limits.goal, self.limit or np.inf)


class TerrainKeys(Section):
    """The hardest ground of each kind, and the share of the episodes on flat ground."""

    rough: Annotated[float, within(0, 0.3, METRES)] = 0.0  # m
    slope: Annotated[float, Field(ge=0, le=40)] = 0.0  # degrees
    steps: Annotated[float, within(0, 0.3, METRES)] = 0.0  # m
    flat: Annotated[float, Field(ge=0, lt=1)] = 0.15
    start: Rate = 0.2  # share of those sizes at the start; each then follows success

    @property
    def uneven(self) -> bool:
        return bool(self.rough or self.slope or self.steps)


class PushedEpisodeKeys(EpisodeKeys):
    push_every: PositiveRange = (2.0, 6.0)


class GoalCurriculumKeys(CurriculumKeys):
    goals: Rate = 1.0  # share of the goal limits at the start; it then follows success
    coping: Fraction = 0.5  # the tracking that an episode needs to count as a success


class LeggedPhysicsKeys(PhysicsKeys):
    whole_body: bool = False  # whether more than the feet collide, which is slower


class SymmetricNetworkKeys(NetworkKeys):
    mirror: bool = True


class VelocityKeys(MethodKeys):
    policy: PolicyKeys
    gait: GaitKeys = GaitKeys(frequency=2, lift=0.22)
    goals: GoalKeys = GoalKeys()
    episode: PushedEpisodeKeys = PushedEpisodeKeys()
    curriculum: GoalCurriculumKeys = GoalCurriculumKeys()
    terrain: TerrainKeys = TerrainKeys()
    physics: LeggedPhysicsKeys = LeggedPhysicsKeys()
    network: SymmetricNetworkKeys
