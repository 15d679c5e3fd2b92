"""All that sim2real can say to a servo: read, set a goal, and limit or switch the torque.

No method takes an address to write to or an instruction to send, so none can reach the EEPROM.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from sim2real.hardware.feetech import registers as reg
from sim2real.hardware.feetech.packets import BROADCAST, SYNC_READ, SYNC_WRITE, Packet, Parser
from sim2real.hardware.serial_port import Line, Port, Timing

LINE = Line(1_000_000, "arm", "so101")
BRISK = 254  # the highest acceleration, which LeRobot also sets


class Reply(NamedTuple):
    """A piece of one servo's table."""

    errors: int
    start: int
    memory: bytes

    def value(self, register: reg.Register) -> int:
        return register.decode(self.memory, self.start)

    @property
    def goal(self) -> "Goal":
        return Goal(self.value(reg.GOAL), self.value(reg.GOAL_SPEED), self.value(reg.TORQUE_LIMIT))


class Goal(NamedTuple):
    """In the servo's own units."""

    position: int
    speed: int
    torque_limit: int


class Bus:
    """Each method may raise `Unplugged`."""

    def __init__(self, port: Port, timing: Timing, counts: Counter[str] | None = None):
        self.port, self.timing = port, timing
        self.counts: Counter[str] = Counter() if counts is None else counts

    def read(
        self, ids: Sequence[int], first: reg.Register, last: reg.Register, timeout: float
    ) -> dict[int, Reply]:
        """From the servos that answer in time. One that does not may silence those after it."""
        size, port, clock = last.end - first.address, self.port, self.timing.clock
        port.receive()  # Late answers to an earlier question.
        port.send(Packet(BROADCAST, SYNC_READ, bytes([first.address, size, *ids])).encode())
        parser, deadline = Parser(size), clock() + timeout
        replies: dict[int, Reply] = {}
        while len(replies) + parser.corrupt < len(ids):
            # It looks once more after the deadline, in case this process was the slow one.
            left = deadline - clock()
            self.timing.listen(port, max(left, 0.0))
            for packet in parser.feed(port.receive()):
                if packet.id in ids and len(packet.data) == size:  # Some adapters echo.
                    replies[packet.id] = Reply(packet.code, first.address, packet.data)
            if left <= 0:
                self.counts["timeouts"] += len(replies) < len(ids)
                break
        self.counts["corrupt_packets"] += parser.corrupt
        return replies

    def move(self, goals: Mapping[int, Goal]) -> None:
        """A goal switches the torque on, so its limit travels in the same packet."""
        rows = {
            servo: reg.ACCELERATION.encode(BRISK)
            + reg.GOAL.encode(goal.position)
            + reg.GOAL_TIME.encode(0)
            + reg.GOAL_SPEED.encode(goal.speed)
            + reg.TORQUE_LIMIT.encode(goal.torque_limit)
            for servo, goal in goals.items()
        }
        self._write(reg.ACCELERATION, rows)

    def limit(self, limits: Mapping[int, int]) -> None:
        rows = {servo: reg.TORQUE_LIMIT.encode(limit) for servo, limit in limits.items()}
        self._write(reg.TORQUE_LIMIT, rows)

    def switch(self, ids: Iterable[int], on: bool) -> None:
        self._write(reg.TORQUE_ENABLE, dict.fromkeys(ids, b"\x01" if on else b"\x00"))

    def _write(self, first: reg.Register, rows: dict[int, bytes]) -> None:
        if rows:
            (size,) = set(map(len, rows.values()))
            body = b"".join(bytes([servo]) + row for servo, row in rows.items())
            packet = Packet(BROADCAST, SYNC_WRITE, bytes([first.address, size]) + body)
            self.port.send(packet.encode())
