"""What the backend's gate does by itself, for one kind of joint."""

from abc import ABC, abstractmethod
from dataclasses import replace

import numpy as np

from sim2real.robot.flight.fusion import Fusion
from sim2real.robot.flight.motion import CUT
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, JointCommand, Reading
from sim2real.safety.fallback import Bridge, Fallback
from sim2real.safety.flight import Landing
from sim2real.safety.force import Yield
from sim2real.safety.hold import Hold
from sim2real.safety.limits import Limits

CATCH_UP = 1.0  # s in which an arm makes up the way that the monitor went during a gap
FADE = 0.8  # of the difference between two holds, which is left after each step of an arm


class SafeState(ABC):
    """`fallback` has the monitor's last command. It is None until the first of an arming."""

    lowers: bool
    """Whether a gentle descent comes before it."""
    flies = False
    """Whether it would fall in the safe state."""
    deed: str

    def __init__(self, profile: Profile, limits: Limits):
        self._profile, self._limits = profile, limits

    def bridge(self, command: JointCommand) -> Bridge:
        """For an arming, from its first command."""
        return Fallback(self._profile, self._limits, command)

    @abstractmethod
    def observe(self, reading: Reading, fallback: Bridge | None) -> None:
        """Take a believable state."""

    @abstractmethod
    def begin(self) -> None:
        """At each arming."""

    @abstractmethod
    def take(self, command: JointCommand, fallback: Bridge | None, now: float) -> JointCommand:
        """A valid command of the monitor's, as it is to be followed."""

    @abstractmethod
    def command(self, fallback: Bridge | None, now: float) -> JointCommand:
        """What the motors get."""


class Damped(SafeState):
    def __init__(self, profile: Profile, limits: Limits):
        super().__init__(profile, limits)
        self.lowers = True
        self.deed = "damps the robot" if profile.lifecycle == "gantry" else "lowers the robot"
        self._state = profile.keys.poses.rest, np.zeros(len(profile.joints))

    def observe(self, reading: Reading, fallback: Bridge | None) -> None:
        self._state = reading.joint_positions, reading.joint_velocities

    def begin(self) -> None:
        """It keeps nothing."""

    def take(self, command: JointCommand, fallback: Bridge | None, now: float) -> JointCommand:
        return command

    def command(self, fallback: Bridge | None, now: float) -> JointCommand:
        return fallback.command(now) if fallback else self._limits.safe_state(*self._state)


class Held(SafeState):
    holds, deed = Hold, "holds the arm"
    _offered: Array
    _offset: Array
    _caught_up: float

    def __init__(self, profile: Profile, limits: Limits):
        super().__init__(profile, limits)
        self.lowers, self.hold = False, self.holds(profile, limits)
        self._behind = np.zeros(len(profile.joints))

    def observe(self, reading: Reading, fallback: Bridge | None) -> None:
        self.hold.observe(reading, holding=fallback is None)

    def begin(self) -> None:
        self.hold.latch()

    def take(self, command: JointCommand, fallback: Bridge | None, now: float) -> JointCommand:
        """A monitor that began later holds the pose to which the arm had sagged, and knows of no
        grip, or of one that has since been lost. So the gate's own target stands, and gives way
        only as the arm moves.
        """
        hold, target = self.hold, command.position
        if fallback is None:
            near = (np.abs(target - hold.positions) <= hold.sag) | hold.gripper
            self._offset, self._caught_up = np.where(near, hold.target - target, 0), now
        elif (target != self._offered).any():
            self._offset = FADE * self._offset
        self._offered = target
        if fallback and fallback.braced:
            self._behind, self._caught_up = hold.target - target - self._offset, now + CATCH_UP
        target = target + self._offset + self._behind * max(self._caught_up - now, 0) / CATCH_UP
        hold.drive(target, command.limit)
        return replace(command, position=target)

    def command(self, fallback: Bridge | None, now: float) -> JointCommand:
        return self.hold.command(holding=fallback is None)


class Yielded(Held):
    holds, deed = Yield, "lets the arm yield"


class Landed(SafeState):
    """With its motors off. The way there is flown."""

    lowers, flies, deed = True, True, "lands the robot"

    def __init__(self, profile: Profile, limits: Limits):
        super().__init__(profile, limits)
        self._fusion = Fusion(profile)

    def bridge(self, command: JointCommand) -> Bridge:
        return Landing(self._profile, self._fusion, command)

    def observe(self, reading: Reading, fallback: Bridge | None) -> None:
        self._fusion.update(reading)

    def begin(self) -> None:
        """It keeps its estimate."""

    def take(self, command: JointCommand, fallback: Bridge | None, now: float) -> JointCommand:
        """A lower limit on its thrust would only keep it from braking."""
        return replace(command, limit=np.minimum(command.effort, self._profile.allowed.torque))

    def command(self, fallback: Bridge | None, now: float) -> JointCommand:
        return fallback.command(now) if fallback else CUT
