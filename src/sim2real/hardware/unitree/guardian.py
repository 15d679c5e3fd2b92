"""A small process that stands in for a driver that dies or hangs, and is silent otherwise.

The two share a socket. The driver sends a byte with each command; the guardian sends one with each
look at the socket. The kernel closes the driver's end however the driver dies.
"""

import contextlib
import gc
import json
import math
import os
import pkgutil
import select
import signal
import socket
import subprocess
import sys
import time

from sim2real.hardware import priority
from sim2real.hardware.alarm import Alarm
from sim2real.hardware.unitree import channels
from sim2real.hardware.unitree.codec import PERIOD, Codec
from sim2real.hardware.unitree.link import Link
from sim2real.hardware.unitree.remote import Remote
from sim2real.hardware.unitree.standby import Slot, Standby
from sim2real.hardware.unitree.states import States
from sim2real.hardware.unitree.wire import Corrupt
from sim2real.robot.profile import Profile
from sim2real.robot.state import JointCommand
from sim2real.safety.limits import Limits

LAST_WATCH = 3.0  # s after the driver's death, in which the robot is lowered and then damped
ANSWER_TIMEOUT = 1.0  # s without a word from the guardian, after which it counts as lost
_LOOK = 0.005
_GUARD, _REST = b"+", b"-"


class Guardian:
    """The driver's end. `alarm` names where the guardian hears of the monitor's stops."""

    def __init__(self, link: Link, codec: Codec, limits: Limits, alarm: str):
        profile, kind = codec.profile, type(codec)
        self._socket, theirs = socket.socketpair()
        self._socket.setblocking(False)
        brief = {
            "link": [link.interface.name, link.domain, link.newer],
            "profile": [profile.yaml_text, profile.urdf_text, profile.name],
            "codec": [f"{kind.__module__}:{kind.__name__}", codec.options],
            "torque": limits.torque.tolist(),
            "alarm": alarm,
        }
        with theirs, open(os.memfd_create("guardian"), "wb") as shared:
            shared.write(bytes(Slot.SIZE) + json.dumps(brief).encode())
            shared.flush()
            self.slot = Slot(shared.fileno(), len(profile.joints))
            # In a session of its own, it outlives a signal to the driver's whole process group.
            self.process = subprocess.Popen(
                [sys.executable, "-m", __name__, str(shared.fileno())],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                pass_fds=[shared.fileno()],
                start_new_session=True,
            )
        self._timeout = max(ANSWER_TIMEOUT, profile.keys.hazards.state_timeout)
        self._heard = -math.inf
        self.lost = False
        """The driver has given up on this one."""

    def guard(self, command: JointCommand) -> None:
        """Say that the driver has just sent this command, and will go on sending."""
        self.slot.table[:] = command.table()
        self._say(_GUARD)

    def rest(self) -> None:
        """Say that the driver's silence is intended."""
        self._say(_REST)

    def watching(self) -> bool:
        try:
            alive = bool(self._socket.recv(1 << 16))
        except BlockingIOError:
            return time.monotonic() - self._heard < self._timeout
        except OSError:
            alive = False
        self._heard = time.monotonic() if alive else -math.inf
        return alive

    def leave(self) -> None:
        """Leave the robot to it, as the driver's death would."""
        self._socket.close()

    def dismiss(self) -> None:
        self.process.kill()
        self.process.wait()
        self._socket.close()

    def _say(self, word: bytes) -> None:
        with contextlib.suppress(OSError):  # `watching` tells of a guardian that has gone.
            self._socket.send(word)


class _Watch:
    def __init__(self, link: Link, codec: Codec, limits: Limits, slot: Slot):
        self._slot, self._standby = slot, Standby(codec.profile, limits, slot)
        self._codec, self._remote = codec, Remote()
        self._states = States(self._codec, link.interface.loopback)
        self._motors = link.writer(channels.commands(codec))
        self._robot = link.reader(channels.states(codec))

    def keep(self, driver: socket.socket, alarm: Alarm) -> None:
        hang_up, standby = select.poll(), self._standby
        hang_up.register(driver, 0)
        guarding = ready = due = gone = False
        left, looked = LAST_WATCH, time.monotonic()
        while not gone or (guarding and left > 0):
            if gone:
                time.sleep(PERIOD)
            else:
                gone = bool(hang_up.poll(1000 * (PERIOD if due else _LOOK)))
            # A pause of the whole computer is no driver's fault.
            before, looked = looked, time.monotonic()
            seconds = min(looked - before, 2 * _LOOK)
            left -= gone * seconds
            if alarm.rang():
                standby.hear_stop()
            with contextlib.suppress(OSError):
                while words := driver.recv(1 << 16):
                    guarding, seconds = words.endswith(_GUARD), 0.0
                    standby.hear_driver()
            due = guarding and standby.due(seconds, gone)
            if guarding and (due or standby.wary):
                self._listen(due)
            if due := guarding and standby.due(0.0, gone):
                command = standby.command(gone)
                self._slot.count()
                self._motors.send(self._codec.encode(command))
            # The driver listens to commands too, so the robot is the second listener.
            ready = ready or self._motors.listeners >= 2
            if ready:
                with contextlib.suppress(OSError):
                    driver.send(_GUARD)

    def _listen(self, standing_in: bool) -> None:
        for packet in self._robot.take():
            with contextlib.suppress(Corrupt):
                record = self._states.decode(packet)
                self._remote.update(record["wireless_remote"].tobytes(), 0.0)
                if self._remote.estop:
                    self._standby.hear_stop()
                if standing_in:
                    self._standby.observe(self._states.reading(record, 0))


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)  # It ends by itself, after the driver.
    with open(int(sys.argv[1]), "rb") as shared:
        shared.seek(Slot.SIZE)
        brief = json.load(shared)
        profile = Profile.parse(*brief["profile"])
        slot = Slot(shared.fileno(), len(profile.joints))
    driver = socket.socket(fileno=sys.stdin.fileno())
    driver.setblocking(False)
    link = Link(*brief["link"])
    kind, options = brief["codec"]
    codec = pkgutil.resolve_name(kind)(profile, **options)
    watch = _Watch(link, codec, Limits.of(profile).tightened(torque=brief["torque"]), slot)
    gc.freeze()
    priority.raise_priority(priority.GUARDIAN)
    watch.keep(driver, Alarm(brief["alarm"]))
    link.close()


if __name__ == "__main__":
    main()
