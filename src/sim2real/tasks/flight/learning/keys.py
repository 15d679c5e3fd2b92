"""The keys of a multirotor's task file. docs/crazyflie.md describes each; units are SI."""

from typing import Annotated

from pydantic import Field

from sim2real.learn.keys import MethodKeys
from sim2real.policy.contract import History, Term
from sim2real.robot.profile_schema import Fraction
from sim2real.robot.units import PERIOD, within
from sim2real.schema import Section


class PolicyKeys(Section):
    """The part of the contract that a task chooses."""

    period: Annotated[float, within(0.005, 0.05, PERIOD)]
    observation: Annotated[tuple[Term, ...], Field(min_length=1, max_length=64)]
    history: History = History()
    agility: Annotated[float, Field(gt=0, le=1)] = 1.0  # the share of the limit on its rates


class FlightKeys(MethodKeys):
    policy: PolicyKeys
    generated: Fraction = 0.5  # of the races, which are not on the standard track
