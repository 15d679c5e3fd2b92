"""The keys of an assembly's task file. docs/contact.md describes each; units are SI."""

from typing import Annotated

from pydantic import Field

from sim2real.learn.keys import MethodKeys
from sim2real.policy.contract import History, Term
from sim2real.robot.contact.part import Part
from sim2real.robot.units import DEGREES, PERIOD, within
from sim2real.schema import Section


class PolicyKeys(Section):
    """The part of the contract that a task chooses."""

    period: Annotated[float, within(0.01, 0.1, PERIOD)]
    observation: Annotated[tuple[Term, ...], Field(min_length=1, max_length=64)]
    history: History = History()
    lean_degrees: Annotated[float, within(1, 15, DEGREES)] = 8.0  # the most of the tool


class AssemblyKeys(MethodKeys):
    policy: PolicyKeys
    part: Part
