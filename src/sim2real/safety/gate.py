"""The backend's side of safety: it obeys the armed monitor alone, and only while that speaks."""

import math
import secrets

import numpy as np

from sim2real.robot.profile import Profile
from sim2real.robot.state import NANOSECONDS, Array, JointCommand, Reading
from sim2real.safety import validity
from sim2real.safety.fallback import Bridge, is_limp
from sim2real.safety.hazards import Events, outlasts
from sim2real.safety.limits import Limits
from sim2real.safety.parts import safe_state_for
from sim2real.safety.safe_states import Held
from sim2real.safety.watches import TiltWatch

FIRST_COMMAND = 1.0  # s that a new token waits for its first command


class Gate:
    """A token reaches the monitor in a service's reply, which no bag holds or can replay.

    Without commands the gate braces the robot, or keeps an arm's target, for the profile's
    `ride_out`. Then it lowers the robot, or holds the arm, until the next arming.
    """

    def __init__(self, profile: Profile, limits: Limits):
        self._profile, self._limits = profile, limits
        self._timeout = profile.keys.hazards.state_timeout
        self._ride_out = profile.keys.hazards.ride_out
        self._token = ""
        self._fallback: Bridge | None = None  # from the first command of each arming
        self._tilt, self._fallen = TiltWatch(profile), False
        self._state_stamp = self._command_stamp = self._deadline = -math.inf
        self._imu_stamp, self._events = -math.inf, Events()
        self._safe = safe_state_for(profile, limits)
        self.dropped = 0
        """How many commands came with a token and were refused."""

    @property
    def lowering(self) -> bool:
        return self._fallback is not None and self._fallback.lowering

    @property
    def closed(self) -> bool:
        return not self._token

    def open(self, now: float) -> str:
        """A new token, which voids the last."""
        self.close()
        self._safe.begin()
        self._token = secrets.token_hex(8)
        self._deadline = now + FIRST_COMMAND
        self._command_stamp = -math.inf  # The robot's clock may have started again.
        return self._token

    def close(self) -> None:
        """The safe state until the next arming."""
        self._token, self._fallback = "", None

    def halt(self, now: float) -> None:
        """As `close`, but what flies is landed."""
        if self._safe.flies and self._fallback and not self._fallen:
            self._fallback.lower(now)
        else:
            self.close()

    def estop(self, cause: str, now: float) -> None:
        self.close()
        self._events.note("estop", cause, now)

    def inherit(self, target: Array) -> None:
        """Hold the target that an arm's servos turn out to have, such as an earlier run's."""
        assert isinstance(self._safe, Held)
        self.close()
        self._safe.hold.drive(target, self._safe.hold.limit)

    def observe(self, reading: Reading) -> None:
        """Take each state as it is published."""
        if reading.imu is not None and not validity.imu_flaw(reading.imu):
            seconds = (reading.stamp - self._imu_stamp) / NANOSECONDS
            self._fallen = self._tilt.update(reading.imu, seconds) is not None
            self._imu_stamp = reading.stamp
        self.take_judged(reading, not validity.joint_flaw(reading, self._profile), self._fallen)

    def take_judged(self, reading: Reading, believable: bool, fallen: bool) -> None:
        """In place of `observe`, beside a monitor that has just judged the same state alike."""
        self._state_stamp, self._fallen = reading.stamp, fallen
        if believable:
            self._safe.observe(reading, self._fallback)

    def offer(self, command: JointCommand, token: str, stamp: int, now: float) -> bool:
        """Whether the command was taken."""
        self._expire(now)
        if not token:
            return False
        late = outlasts((self._state_stamp - stamp) / NANOSECONDS, self._timeout)
        fresh = self._command_stamp <= stamp <= self._state_stamp and not late
        valid = token == self._token and not validity.command_flaw(command, self._profile)
        fallback = self._fallback
        if not valid or not fresh or self.lowering:
            if valid and fallback and fallback.braced and self._safe.lowers and is_limp(command):
                fallback.follow(self._safe.command(None, now))
            self.dropped += 1  # But a stop is never too late.
            return False
        # A monitor that was started by hand may not know of this backend's `power`.
        c, limit = command, np.minimum(command.limit, self._limits.torque)
        c = JointCommand(c.position, c.velocity, c.effort, c.kp, c.kd, limit)
        c = self._safe.take(c, fallback, now)
        self._fallback = fallback or self._safe.bridge(c)
        self._fallback.follow(c)
        self._fallback.resume(now)
        self._command_stamp = stamp
        self._deadline = now + self._timeout
        return True

    def command(self, now: float) -> JointCommand:
        """What the motors are to do now."""
        if self._fallback:
            self._fallback.advance(now)
            if self._safe.flies and self._fallback.down:
                self.close()
        self._expire(now)
        return self._safe.command(self._fallback, now)

    def hazards(self, now: float) -> dict[str, str]:
        """For the monitor, which may not know that it has lost the motors."""
        self._expire(now)
        return self._events.present(now)

    def _expire(self, now: float) -> None:
        if not (self._token and outlasts(now, self._deadline)):
            return
        fallback = self._fallback
        if fallback and not self._fallen:
            if not fallback.braced:
                # If this process was the one to pause, the answer that waits for it is old.
                self._command_stamp = self._state_stamp + 1
            fallback.brace(self._deadline)
            if not outlasts(now - self._deadline, self._ride_out):
                return
            fallback.lower(now)
        cause = f"the backend got no valid command in time, and {self._safe.deed}"
        self._events.note("dead_man", cause, now)
        if not fallback or fallback.down or self._fallen or not self._safe.lowers:
            self.close()
