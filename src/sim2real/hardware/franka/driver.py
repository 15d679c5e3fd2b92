"""The backend. It passes targets to the torque loop, which is a process of its own."""

import contextlib
import json
import socket
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable

import numpy as np

from sim2real.errors import Refusal
from sim2real.hardware.franka import causes, fci
from sim2real.hardware.franka.channel import (
    ENGAGED,
    REFUSED,
    Brief,
    Channel,
    Notice,
    Order,
    Sample,
    Verb,
)
from sim2real.hardware.franka.fci import Mode
from sim2real.hardware.franka.frames import TOLERANCE, Flange, matrix
from sim2real.robot.backend import Backend
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, JointCommand, Reading
from sim2real.safety.hazards import Events
from sim2real.safety.limits import Limits

STARTING, ARMING, CLOSING = 60.0, 15.0, 5.0  # s, after which the loop is ended by force
PUNCTUAL = 0.9  # the share of the last 100 commands that should have been in time
SETTLING = 200  # ms of control, before which that share means nothing


class Franka(Backend):
    def __init__(self, profile: Profile, limits: Limits, address: str):
        """It connects, and moves nothing."""
        self._flange, self._lock, self._events = Flange(profile), threading.RLock(), Events()
        self._may_be_blind = fci.parse_address(address).is_loopback  # as franky-sim is
        self._answer: Notice | None = None
        self._lost: Notice | None = None
        self._fresh, self._engaging, self._since = False, False, 0
        self.engaged = False
        self.sample: Sample | None = None
        """The newest."""
        self.stops: deque[Notice] = deque(maxlen=8)
        """Why control has ended, for whoever tells the user."""
        self.longest_gap = 0
        """ms between two states that the loop took."""
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            # In a session of its own, it outlives a signal to the driver's whole process group.
            self.process = subprocess.Popen(
                [sys.executable, "-m", f"{__package__}.loop", str(theirs.fileno())],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self._channel = Channel(ours)
        texts = profile.yaml_text, profile.urdf_text, profile.name
        assert self.process.stdin
        with contextlib.suppress(BrokenPipeError), self.process.stdin as brief:
            brief.write(json.dumps(Brief(address, texts, limits.torque.tolist())).encode())
        self._await(lambda: self.sample or self._answer, STARTING)
        if not self.sample:
            self.close()
            raise self._refusal(f"Cannot reach the Franka at {address}")

    def wait(self, seconds: float) -> None:
        """For the next reading."""
        if not self._fresh:
            self._channel.wait(seconds)

    def read(self) -> Reading | None:
        with self._lock:
            self._listen()
            sample, self._fresh = self.sample if self._fresh else None, False
        if not sample:
            return None
        q, dq, torque = np.array([sample.q, sample.dq, sample.tau_J])
        frame = matrix(sample.F_T_EE) @ matrix(sample.EE_T_K)
        wrench = self._flange.felt(sample.K_F_ext_hat_K, frame)
        return Reading(sample.stamp, q, dq, joint_efforts=torque, wrench=wrench)

    def write(self, command: JointCommand) -> None:
        if self._engaging:
            self.stay()
        elif self.engaged and command.kp.any() and command.limit.any():
            target, limit = command.position.tolist(), command.limit.tolist()
            self._channel.send(Order(Verb.FOLLOW, target, limit))
        elif self.engaged:
            self._channel.send(Order(Verb.DAMP))

    def stay(self) -> None:
        """In place of `write`: keep the present target. The loop lets go if neither is called."""
        self._channel.send(Order(Verb.STAY))

    def engage(self) -> None:
        """It clears a reflex, which nothing else does."""
        self._listen()
        if bar := self._condition():
            raise Refusal(f"The Franka cannot be armed: {bar.cause}.")
        if cause := self.misshapen():
            raise Refusal(cause)
        self._answer, self._engaging = None, True
        try:
            self._channel.send(Order(Verb.ENGAGE))
            self._await(lambda: self._answer, ARMING)
        finally:
            self._engaging = False
        if not self.engaged:
            raise self._refusal("The Franka cannot be armed")

    def mismatch(self) -> Array:
        """(2,) m and rad between the flange of the robot's own kinematics and the profile's."""
        sample = self.sample
        assert sample
        reported = matrix(sample.O_T_EE) @ np.linalg.inv(matrix(sample.F_T_EE))
        return self._flange.mismatch(np.array(sample.q), reported)

    def misshapen(self) -> str:
        """The same in words, if it is too much."""
        distance, angle = mismatch = self.mismatch()
        if (mismatch <= TOLERANCE).all():
            return ""
        return (
            f"The robot has its flange {1000 * distance:.0f} mm and {np.degrees(angle):.1f}° from "
            "where the profile's URDF puts it. Use a URDF of this arm, with its first link as root."
        )

    def hazards(self) -> dict[str, str]:
        found, sample = self._events.present(time.monotonic()), self.sample
        assert sample
        if condition := self._condition():
            found[condition.name] = condition.cause
        settled = self.engaged and sample.millis - self._since > SETTLING
        if settled and sample.mode == Mode.MOVE and sample.success_rate < PUNCTUAL:
            found.update([causes.of_lateness(sample.success_rate)])
        return found

    def close(self) -> None:
        """The arm yields until it is still, and the robot's own controller then holds it."""
        with self._lock:
            self.engaged = False
            self._channel.close()
        try:
            self.process.wait(CLOSING)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()

    def _condition(self) -> Notice | None:
        sample = self.sample
        assert sample
        blind = not (self._may_be_blind or any(sample.K_F_ext_hat_K))
        return self._lost or causes.MODES.get(Mode(sample.mode), causes.BLIND if blind else None)

    def _listen(self) -> None:
        with self._lock:
            for message in self._channel.take():
                if isinstance(message, Sample):
                    self.sample, self._fresh = message, True
                    self.longest_gap = max(self.longest_gap, message.gap)
                    self._may_be_blind &= not any(message.K_F_ext_hat_K)
                elif isinstance(message, Notice):
                    self._take(message)
            if self._channel.ended and not self._lost:
                self._take(causes.of_loss("its torque loop has ended"))

    def _take(self, notice: Notice) -> None:
        self.engaged = notice.name == ENGAGED
        if notice.name in (ENGAGED, REFUSED):
            self._answer, self._since = notice, self.sample.millis if self.sample else 0
        elif notice.name == causes.LINK_LOST:
            self._lost = notice
        else:
            self._events.note(*notice, time.monotonic())
            self.stops.append(notice)

    def _await(self, news: Callable[[], object], seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not (news() or self._lost):
            if time.monotonic() > deadline:
                self.process.kill()
            self._channel.wait(0.005)  # Another thread may take the message first.
            self._listen()

    def _refusal(self, lead: str) -> Refusal:
        if self._answer and self._answer.name == REFUSED:
            return Refusal(self._answer.cause)
        causes_now = self._events.present(time.monotonic()).values()
        return Refusal(f"{lead}: {self._lost.cause if self._lost else '; '.join(causes_now)}.")
