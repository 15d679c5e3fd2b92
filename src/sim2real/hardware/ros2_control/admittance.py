"""The backend for an arm that takes only positions, and is to give way all the same."""

import math
from collections import deque
from dataclasses import replace
from typing import Any

import numpy as np

from sim2real.errors import NotReady, suggest
from sim2real.hardware.ros2_control.arm import Ros2ControlArm
from sim2real.robot.contact.spring import Spring, sizes
from sim2real.robot.contact.wrench import Tare, moved
from sim2real.robot.state import Array, JointCommand, Reading
from sim2real.safety.force import TARING

FRESH = 0.03  # s for which a wrench is followed. By an older one, the arm would press on blindly.
RUNAWAY = 1.5  # times the limit. With a sensor of the wrong sign, giving way would press harder.
RETRACED = 0.2  # s of its way that it then goes back, which is right for either sign
ASTRAY = 0.03  # rad from what it was sent
BEHIND, BLOCKED = 0.004, 0.5  # m by which the hand may stay behind that, and s for which


class AdmittingArm(Ros2ControlArm):
    """Feed `take_wrench` too. Whenever the wrench is in doubt, the arm stays where it is."""

    def __init__(self, *arguments: Any):
        super().__init__(*arguments)
        profile = self._profile
        assert profile.compliance
        self._spring, self._most = Spring(profile), RUNAWAY * np.array(profile.compliance.limit)
        self._tare = Tare(math.ceil(TARING * profile.keys.state_rate))
        self._wrench: Array | None = None
        self._felt = self._raw = np.zeros(6)
        self._heard, self._problem = -math.inf, ""
        self._trail: deque[tuple[float, Array]] = deque()
        self._retreat: Array | None = None
        self._followed = np.zeros(3), 0.0  # where and when the hand last did

    def take_wrench(self, frame: str, wrench: Array) -> None:
        """That on the sensor, at the origin of that link and along its axes."""
        profile, frame = self._profile, self._wiring.wrench_frame or frame
        assert profile.keys.hand
        frames, link = profile.description.frames, frame.rpartition("/")[2]
        hand = frames[profile.keys.hand.link]
        if link not in frames or frames[link].body != hand.body:
            own = [name for name in frames if frames[name].body == hand.body]
            self._problem = (
                f"the wrench is in the frame {frame!r:.60}, which is no link at the hand. Name its "
                f"link in wrench_frame. {suggest(link[:60], own).rstrip('.')}"
            )
        elif np.isfinite(wrench).all() and not np.array_equal(wrench, self._raw):
            sensor = np.linalg.inv(hand.pose @ profile.keys.hand.pose) @ frames[link].pose
            self._wrench = moved(wrench, sensor)
            self._felt, self._raw = self._tare.take(self._wrench), wrench
            self._heard, self._problem = self._clock(), ""

    def read(self) -> Reading | None:
        reading, age = super().read(), self._clock() - self._heard
        fresh = age <= self._profile.keys.hazards.state_timeout
        return reading and replace(reading, wrench=self._wrench if fresh else None)

    def engage(self) -> None:
        if cause := self.hazards().get("stale_wrench"):
            raise NotReady(f"Cannot arm: {cause}.")
        self._tare.zero()
        self._felt, self._retreat, self._trail = np.zeros(6), None, deque()
        super().engage()

    def hazards(self) -> dict[str, str]:
        keys, found = self._profile.keys.hazards, super().hazards()
        if self._clock() - self._heard > keys.state_timeout + keys.ride_out:
            silent = f"no wrench that changes comes on {self._wiring.wrench_topic}"
            found["stale_wrench"] = self._problem or silent
        if self._retreat is not None and (sizes(self._felt) > self._most / RUNAWAY).any():
            found["force_exceeded"] = "the hand is pressed, and the arm no longer gives way"
        return found

    def _step(self, command: JointCommand, sent: Array, seconds: float) -> Array:
        now, trail = self._clock(), self._trail
        trail.append((now, sent))
        while trail[0][0] < now - RETRACED:
            trail.popleft()
        if self._retreat is None and (sizes(self._felt) > self._most).any():
            self._retreat = trail[0][1]  # The monitor may never see that one wrench.
            self.sources.events.note("force_exceeded", "the hand has met a blow", now)
        self._watch_hand(sent, now)
        if self._retreat is not None:
            return self._retreat - sent
        if now - self._heard > FRESH:
            return 0 * sent
        self._spring.aim(command.position)
        wanted = self._spring.give(sent, self._felt, seconds)
        return self._in_range(wanted, sent) - sent

    def _watch_hand(self, sent: Array, now: float) -> None:
        """A target stays so near the hand that a blocked shoulder is never `ASTRAY`."""
        assert self._state
        wanted, here = self._spring.hand.position(np.array([sent, self._state[0]]))
        (there, then), behind = self._followed, math.dist(wanted, here)
        if behind <= BEHIND or math.dist(here, there) > BEHIND / 2:
            self._followed = here, now
        elif now - then > BLOCKED:
            cause = f"the hand stays {1000 * behind:.0f} mm from where it was sent"
            self.sources.events.note("not_following", cause, now)

    def _is_moved(self, target: Array, away: Array, now: float) -> bool:
        """It is meant to leave its target, and so is judged by what it was sent."""
        assert self._state
        assert self._sent is not None
        return bool(np.abs(self._state[0] - self._sent).max() > ASTRAY)
