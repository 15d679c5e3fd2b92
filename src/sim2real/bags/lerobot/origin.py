"""meta/sim2real.json: what a dataset of ours says beyond LeRobot's own files."""

from typing import Any, Literal

import numpy as np
from pydantic import model_validator

from sim2real.robot.lerobot_units import Conversion, Units
from sim2real.robot.workplace import Workplace
from sim2real.schema import Names, PerJoint, Section

PATH = "meta/sim2real.json"
FORMAT = 1


class Origin(Section):
    """radians = scale * value + offset, for each of `joints`."""

    format: Literal[1] = 1
    robot: str
    joints: Names
    units: Units
    scale: PerJoint
    offset: PerJoint
    simulated: bool = False  # whether a teacher made it in simulation, and not from bags
    task: str | None = None  # as a contract names it
    goal: dict[str, Any] | None = None  # a contract's
    workplace: Workplace | None = None

    @model_validator(mode="after")
    def _can_be_undone(self) -> "Origin":
        if not np.all(self.scale):
            raise ValueError("a scale is zero. Restore the file")
        return self

    def conversion(self, order: list[int]) -> Conversion:
        """For the joints at those places."""
        return Conversion(self.units, self.scale[order], self.offset[order])
