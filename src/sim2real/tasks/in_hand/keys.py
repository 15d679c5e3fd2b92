"""The keys of a hand's task file. docs/leap.md describes each; units are SI."""

from typing import Annotated

from sim2real.learn.keys import MethodKeys
from sim2real.policy.contract import History, Terms
from sim2real.robot.profile_schema import PositiveAmounts
from sim2real.robot.units import PERIOD, within
from sim2real.schema import PerJoint, PerJointRange, Section
from sim2real.sim.cubes import Cubes


class PolicyKeys(Section):
    """The part of the contract that a task chooses."""

    period: Annotated[float, within(0.01, 0.2, PERIOD)]
    observation: Terms
    history: History = History()
    default_pose: PerJoint | None = None  # about which it works; by default poses.stand
    step: PositiveAmounts  # rad by which an action of 1 moves a target
    reach: PositiveAmounts  # rad by which a target may lead its joint
    target_range: PerJointRange | None = None


class InHandKeys(MethodKeys):
    policy: PolicyKeys
    cubes: Cubes = Cubes()
