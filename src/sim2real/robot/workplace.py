"""An arm's workplace: the object, where it lies, and the cameras that see it.

A task file sets it and the policy's contract keeps it, so that every simulation of that policy
lays the same table. Positions are in the base frame, whose origin is on the table.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from sim2real.errors import Refusal, suggest
from sim2real.robot.profile_schema import CameraKeys
from sim2real.robot.region import Area
from sim2real.robot.thing import Thing
from sim2real.schema import Section

if TYPE_CHECKING:
    from sim2real.robot.profile import Profile

CameraName = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]{0,39}$")]
MOST_CAMERAS = 4


class Workplace(Section):
    object: Thing = Thing()
    area: Area = Area()
    cameras: Annotated[dict[CameraName, CameraKeys], Field(max_length=MOST_CAMERAS)] = Field(
        default={}
    )
    """Without any, there is only the profile's."""

    @property
    def first_camera(self) -> str:
        """The name of the one that a contract's `camera` looks through. The profile's has none."""
        return next(iter(self.cameras), "")

    def camera(self, profile: "Profile", name: str = "") -> CameraKeys:
        """The mount and lens of that one, or else of the first."""
        if name and name not in self.cameras:
            fix = suggest(name, self.cameras) if self.cameras else "Add it to the task's 'cameras'."
            raise Refusal(f"The simulated workplace has no camera '{name}'. {fix}")
        found = self.cameras[name] if name else next(iter(self.cameras.values()), None)
        if not (found := found or profile.keys.camera):
            raise Refusal(f"'{profile.name}' has no camera. Add the key 'camera' to its profile.")
        return found

    def standing_in(self, profile: "Profile", names: Iterable[str]) -> "Workplace":
        """For a rehearsal: each of those cameras that has no mount here gets the first one's."""
        lacking = {
            name: self.camera(profile) for name in names if name and name not in self.cameras
        }
        return self.model_copy(update={"cameras": self.cameras | lacking})


USUAL = Workplace()
"""The SO-101's benchmark: a red cube or ball of 25 mm."""
