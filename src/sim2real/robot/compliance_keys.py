"""The keys of an arm that gives way. docs/contact.md describes each; units are SI."""

from typing import Annotated, Literal

from pydantic import model_validator

from sim2real.robot.units import NEWTONS, STIFFNESS, TORQUE, of_joint, within
from sim2real.schema import Positive, PositiveNumber, Section

IMPACT = 160.0
"""N that a blow adds for each m/s of `hand.speed`: that of 10 kg on 12 kN/m, at the 45% of it at
which targets move.
"""
SWEEP = 0.45
"""With this, no link moves faster than `hand.speed`, though the hand turn about its tip."""
STEADY = 600.0, 10.0
"""The damping with which a wrench that comes 30 ms late does not shake a contact of 20 kN/m."""

Load = tuple[
    Annotated[float, Positive, within(0, 500, NEWTONS)],
    Annotated[float, Positive, within(0, 100, TORQUE)],
]


class ComplianceKeys(Section):
    """Each pair is for the hand's place and for its orientation."""

    control: Literal["impedance", "admittance"] = "impedance"
    stiffness: tuple[
        Annotated[float, within(50, 5000, of_joint(STIFFNESS, True))],
        Annotated[float, within(2, 300, STIFFNESS)],
    ]
    damping: tuple[PositiveNumber, PositiveNumber]
    pull: Load  # the most that the spring gives
    limit: Load  # at which the monitor stops the arm

    @model_validator(mode="after")
    def _pulls_less(self) -> "ComplianceKeys":
        if any(pull >= limit for pull, limit in zip(self.pull, self.limit, strict=True)):
            raise ValueError("pull must be less than limit, which has to hold a blow on top of it")
        if self.control == "admittance" and any(map(float.__lt__, self.damping, STEADY)):
            raise ValueError(
                f"under admittance, a damping below {list(STEADY)} makes a tool hammer. Raise it"
            )
        return self

    @property
    def fastest(self) -> float:
        """The `hand.speed` at which a blow and the spring together stay within the limit."""
        return (self.limit[0] - self.pull[0]) / IMPACT
