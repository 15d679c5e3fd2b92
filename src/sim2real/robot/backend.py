"""The seam between the control stack and whatever holds the motors."""

from abc import ABC, abstractmethod

from sim2real.robot.state import JointCommand, Reading


class Backend(ABC):
    """A simulated or physical robot. Joints are in the profile's order."""

    @abstractmethod
    def read(self) -> Reading | None:
        """The newest reading, or None if none has come since the last call. Never blocks."""

    @abstractmethod
    def write(self, command: JointCommand) -> None:
        """Have the motors follow a command that has passed the safety monitor."""

    @abstractmethod
    def engage(self) -> None:
        """Take control of the motors, or raise a Refusal. Until then `write` moves nothing.

        It is called at each arming and may take seconds, while another thread reads and writes.
        """

    @abstractmethod
    def close(self) -> None:
        """Leave the robot safe and let go of it."""

    def hazards(self) -> dict[str, str]:
        """What only the backend can see and is wrong now: a cause for each hazard's name."""
        return {}
