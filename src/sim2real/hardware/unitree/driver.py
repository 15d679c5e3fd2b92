"""A physical robot as a Backend. It has no thread of its own: `Unitree` says what loop it needs."""

import contextlib
import math
import time
from abc import abstractmethod
from collections import Counter, deque
from collections.abc import Callable

import numpy as np

from sim2real.errors import Refusal
from sim2real.hardware.unitree import channels
from sim2real.hardware.unitree.channels import Packet
from sim2real.hardware.unitree.codec import PERIOD, Codec, WrongRobot
from sim2real.hardware.unitree.guardian import LAST_WATCH, Guardian
from sim2real.hardware.unitree.link import Link
from sim2real.hardware.unitree.remote import LOST_AFTER, Remote
from sim2real.hardware.unitree.standby import PATIENCE, Order, for_motors
from sim2real.hardware.unitree.states import Battery, States
from sim2real.hardware.unitree.switcher import Switcher, Unanswered
from sim2real.hardware.unitree.wire import Corrupt
from sim2real.robot import rotations
from sim2real.robot.backend import Backend
from sim2real.robot.state import NANOSECONDS, JointCommand, Reading
from sim2real.safety import validity
from sim2real.safety.fallback import is_limp
from sim2real.safety.hazards import LINGER, Answer, Events, Hazard
from sim2real.safety.limits import Limits

CONNECT_TIMEOUT = 3.0  # s in which a state must come
GUARDIAN_TIMEOUT = 40.0  # s in which the guardian must start
BACKLOG = 250  # states kept through a pause, so that no press of the remote is lost
ECHO = 0.1  # s in which the guardian's commands may still be heard
LISTEN = 0.3  # s without a stranger's command that show that there is none
YIELD_AFTER = 1.0  # s of damping beside another commander, after which the motors are left to it
REBOOT = 5.0  # s of silence that, with a tick that went back, mean that the robot has restarted
STILL = 0.02  # rad in a quarter of a second
UPRIGHT = math.radians(30)

_RIVAL = "another program sends commands on rt/lowcmd"


class Unitree(Backend):
    """After `connect`, one thread repeats `wait`, `read` and `write`, which makes 500 Hz.

    `clock` and `sleep` let a test run it in an emulator's time.
    """

    def __init__(
        self,
        codec: Codec,
        limits: Limits,
        link: Link,
        clock: Callable[[], float] = time.monotonic,
        sleep: Callable[[float], None] = time.sleep,
        alarm: str = "",
    ):
        profile = codec.profile
        self._profile, self._limits, self._link = profile, limits, link
        self._clock, self._sleep = clock, sleep
        self._codec, self._battery = codec, Battery(codec, link)
        self._decoder, self._alarm = States(self._codec, link.interface.loopback), alarm
        self._states = link.reader(channels.states(codec), BACKLOG)
        self._strangers = link.reader(channels.commands(codec), 8)
        self._motors = link.writer(channels.commands(codec))
        self._switcher = Switcher(link, sleep)
        self._patience = PATIENCE * profile.keys.hazards.state_timeout
        self._positions = profile.keys.poses.rest
        self._velocities = np.zeros_like(self._positions)
        self._stiff = False
        self._stood_in = 0.0, -math.inf  # the guardian's count of commands, and when it last grew
        self._guardian: Guardian | None = None
        # A step of the system clock must not look like a jump in the robot's time.
        self._epoch = time.time_ns() - round(clock() * NANOSECONDS)
        self._reading: Reading | None = None
        self._packet = Packet()
        self._tick = 0
        self._state_time = self._sent_time = self._stranger_time = -math.inf
        self._rival_since = math.inf
        self._stranger_senders: set[int] = set()
        self._events = Events()
        self._released = ""
        self._flaw: Corrupt | None = None
        self._writes = 0
        self.engaged = False
        """Whether commands are being sent."""
        self.hand_back = False
        """Whether `close` may start the built-in controller again."""
        self.remote = Remote()
        self.presses: deque[str] = deque(maxlen=8)
        """The remote's stand, start and sit, for the caller to pop."""
        self.counts: Counter[str] = Counter(states=0, corrupt_states=0, commands=0)

    def connect(self) -> None:
        """Refuse unless a robot is there and no other program commands it. It sends no command."""
        self._guardian = Guardian(self._link, self._codec, self._limits, self._alarm)
        if not self._until(lambda: self.read() is not None, CONNECT_TIMEOUT):
            if isinstance(self._flaw, WrongRobot):
                raise Refusal(str(self._flaw))
            name = self._link.interface.name
            what = f"is unreadable ({self._flaw})" if self._flaw else "does not arrive"
            fix = "Start the emulator or simulator first" if name == "lo" else "Check the cable"
            raise Refusal(
                f"The {self._codec.label}'s state {what} on {name}. {fix}, or run: "
                f"sim2real doctor --backend {self._codec.name} --interface {name}"
            )
        self._listen()
        if self._stranger_senders:
            # One may be the built-in controller, and a dead driver's guardian leaves soon.
            allowed = 1 if self._switcher.mode() else 0
            for _ in range(math.ceil(LAST_WATCH / LISTEN) + 1):
                if len(self._stranger_senders) <= allowed:
                    return
                self._listen()
            raise Refusal(f"Not starting, since {_RIVAL}. Stop that program first.")

    def wait(self) -> None:
        """Until the next state, so that each command answers a fresh one; or for a period."""
        flowing = self._clock() - self._state_time < 2 * PERIOD
        self._states.wait(2 * PERIOD if flowing else PERIOD)
        if self._clock() - self._sent_time > self._patience and self._stiff:
            self._sleep(2 * PERIOD)  # After a pause, the first states to come are old ones.

    def read(self) -> Reading | None:
        now = self._clock()
        self._hear_strangers(now)
        newest = None
        for packet in self._states.take():
            if (record := self._accept(packet, now)) is not None:
                newest = record
        if newest is None:
            return None
        reading = self._decoder.reading(newest, self._epoch + round(now * NANOSECONDS))
        reading = self._battery.added(reading, now)
        if not validity.joint_flaw(reading, self._profile):
            self._positions, self._velocities = reading.joint_positions, reading.joint_velocities
        self._reading = reading
        return reading

    def write(self, command: JointCommand) -> None:
        guardian = self._guardian
        if not self.engaged or guardian is None:
            return
        now, q, dq = self._clock(), self._positions, self._velocities
        self._writes += 1
        if self._writes % 8 == 0 and not guardian.watching():
            self._lose(guardian, now)
        order = Order.NONE if guardian.lost else guardian.slot.order
        if order is Order.DAMP:
            self._events.note(
                "guardian_stop", "the robot was stopped while the driver was silent", now
            )
        elif order is Order.LOWER:
            self._events.note(
                "driver_stalled", "the guardian lowers the robot for a silent driver", now
            )
        if self.stopping:
            command = self._limits.safe_state(q, dq)
        blind = now - self._state_time > self._profile.keys.hazards.state_timeout
        packet = self._codec.encode(for_motors(command, q, dq, blind, self._limits, self._profile))
        stiff, before, self._sent_time = not is_limp(command), self._sent_time, now
        # After a pause the command is from before it, so both are read at the last moment.
        if stiff and (
            (guardian.slot.order and not guardian.lost)
            or self._patience <= self._clock() - before < math.inf
        ):
            return
        self.counts["commands"] += self._motors.send(packet)
        self._stiff = stiff
        guardian.guard(command)

    @property
    def stopping(self) -> bool:
        """Whether the driver damps on its own account, whatever it is told."""
        recent = self._events.present(self._clock()).items()
        return any(Hazard(*event).answer is Answer.STOP for event in recent)

    def hazards(self) -> dict[str, str]:
        found, remote = self._events.present(self._clock()), self.remote
        if remote.lost:
            found["remote_lost"] = f"the remote has been silent for {LOST_AFTER:g} s. Switch it on"
        elif remote.heard is None and not self._decoder.simulated:
            found["remote_lost"] = "the remote, whose B is the e-stop, is not heard. Switch it on"
        return found

    def engage(self) -> None:
        self._require_guardian()
        if self.engaged:
            return
        if not self._motors.listeners:
            raise Refusal("Nothing listens on rt/lowcmd. Only an EDU model takes joint commands.")
        for _ in range(3):
            if not (mode := self._switcher.mode()):
                break
            self._prepare_release()
            self._released = mode
            with contextlib.suppress(Unanswered):  # It may have worked all the same.
                self._switcher.release()
            self._sleep(1.0)
        else:
            if self._switcher.mode():
                raise Refusal(
                    f"The built-in controller '{mode}' stays on after three releases. "
                    "Turn it off in Unitree's app."
                )
        if self._clock() - self._stranger_time < LISTEN:
            raise Refusal(f"Not arming, since {_RIVAL}. Stop that program first.")
        self._sent_time, self.engaged = -math.inf, True

    def close(self) -> None:
        """Damp until the robot is still. Call it once the loop has ended."""
        try:
            if self.engaged and self._stiff and self._guardian and self._guardian.watching():
                self._guardian.leave()  # The loop has crashed, and the robot is still up.
                return
            if self.engaged:
                self._settle(self._damp, 2.0)
            self._let_go()
            if self._guardian:
                self._guardian.dismiss()
            if self._released and self.hand_back and self._at_ease():
                self._switcher.select(self._released)
        finally:
            self._guardian, self._released = None, ""
            self._link.close()

    def _accept(self, packet: Packet, now: float) -> np.ndarray | None:
        if packet == self._packet and not self._decoder.simulated:
            return None  # A live robot's tick and noise never repeat, so this one is no news.
        try:
            record = self._decoder.decode(packet)
        except Corrupt as flaw:
            self.counts["corrupt_states"] += 1
            self._flaw = flaw
            return None
        silence, tick = now - self._state_time, int(record["tick"])
        if silence < LINGER and packet.sender != self._packet.sender:
            self._events.note("second_robot", "two robots or emulators send on rt/lowstate", now)
        if silence > REBOOT and tick < self._tick:
            self._let_go()  # Its own controller is on again.
        self._packet, self._tick, self._state_time = packet, tick, now
        self.counts["states"] += 1
        self.presses.extend(self.remote.update(record["wireless_remote"].tobytes(), now))
        if self.remote.estop:
            self._events.note("estop", "B was pressed on the remote", now)
        return record

    def _hear_strangers(self, now: float) -> None:
        packets = self._strangers.take()
        if self._guardian and self._guardian.slot.sent != self._stood_in[0]:
            self._stood_in = self._guardian.slot.sent, self._clock()
        if not packets or now - self._stood_in[1] < ECHO:
            return
        self._stranger_senders.update(packet.sender for packet in packets)
        if self.engaged:
            if now - self._stranger_time > LINGER or self._rival_since == math.inf:
                self._rival_since = now
            self._events.note("second_commander", _RIVAL, now)
            if now - self._rival_since > YIELD_AFTER:
                self._let_go()  # Two commanders shake a robot.
        self._stranger_time = now

    def _let_go(self) -> None:
        self.engaged, self._stiff, self._rival_since = False, False, math.inf
        if self._guardian:
            self._guardian.rest()

    def _lose(self, guardian: Guardian, now: float) -> None:
        """Said once, so that the next arming can start another."""
        if not guardian.lost:
            guardian.lost = True
            guardian.process.kill()  # One that woke later would fight the driver.
            self._events.note("guardian_lost", "the guardian process has died or hangs", now)
            if guardian.slot.order:  # Nobody knows how far down the robot is.
                self._events.note(
                    "guardian_stop", "the guardian was lost while it had the motors", now
                )

    def _require_guardian(self) -> None:
        guardian = self._guardian
        if guardian is None or guardian.lost or guardian.process.poll() is not None:
            if guardian:
                guardian.dismiss()
            guardian = Guardian(self._link, self._codec, self._limits, self._alarm)
        deadline = time.monotonic() + GUARDIAN_TIMEOUT
        while not guardian.watching():
            if time.monotonic() > deadline or guardian.process.poll() is not None:
                guardian.dismiss()
                raise Refusal(
                    "The guardian process did not start, or finds no robot that takes commands. "
                    "Only an EDU model does. Run `sim2real doctor`."
                )
            time.sleep(0.02)
        self._guardian = guardian

    @abstractmethod
    def _prepare_release(self) -> None:
        """A robot that is released while it stands drops like a stone. Prevent that, or refuse."""

    def _settle(self, pass_time: Callable[[float], None], seconds: float) -> bool:
        for _ in range(round(seconds * 4)):
            before = self._positions
            pass_time(0.25)
            if np.abs(self._positions - before).max() < STILL:
                return True
        return False

    def _damp(self, seconds: float) -> None:
        end = self._clock() + seconds
        while self._clock() < end:
            self.read()
            self.write(self._limits.safe_state(self._positions, self._velocities))
            self._sleep(PERIOD)

    def _at_ease(self) -> bool:
        """Whether the built-in controller, which may stand up at once, would find nothing amiss."""
        reading, now = self._reading, self._clock()
        if reading is None or reading.imu is None or reading.imu.orientation is None:
            return False
        alone = now - self._stranger_time > LISTEN and not self.remote.estop
        fresh = now - self._state_time < LINGER
        return alone and fresh and rotations.tilt(reading.imu.orientation) < UPRIGHT

    def _listen(self) -> None:
        self.read()
        self._stranger_senders.clear()
        for _ in range(round(LISTEN / 0.01)):
            self._sleep(0.01)
            self.read()

    def _until(self, done: Callable[[], bool], seconds: float) -> bool:
        end = self._clock() + seconds
        while not done():
            if self._clock() >= end:
                return False
            self._sleep(0.01)
        return True
