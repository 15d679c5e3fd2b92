"""ROBOTIS's SDK on our port: read all servos at once, and write one register of each."""

from collections import Counter
from collections.abc import Mapping, Sequence

from dynamixel_sdk import (
    COMM_RX_CORRUPT,
    COMM_SUCCESS,
    PKT_ERROR,
    PKT_ID,
    PKT_LENGTH_L,
    GroupSyncWrite,
    PortHandler,
    Protocol2PacketHandler,
)

from sim2real.hardware.dynamixel import registers as reg
from sim2real.hardware.serial_port import Port, Timing

_AROUND = 4  # bytes that an answer's length counts beside its data


class _Handler(PortHandler):
    """The SDK's own takes no lock on the port, and waits by spinning on the time of day."""

    def __init__(self, port: Port, timing: Timing):
        super().__init__(port.path)
        self._port, self._timing = port, timing
        self._come, self._deadline, self._late = b"", 0.0, False

    def expect(self, seconds: float) -> None:
        self._deadline, self._late = self._timing.clock() + seconds, False

    def clearPort(self) -> None:
        self._port.receive()  # Late answers to an earlier question.
        self._come = b""

    def writePort(self, packet: list[int]) -> int:
        self._port.send(bytes(packet))
        return len(packet)

    def readPort(self, length: int) -> bytes:
        if not (self._come or self._late):
            # It looks once more after the deadline, in case this process was the slow one.
            left = self._deadline - self._timing.clock()
            self._timing.listen(self._port, max(left, 0.0))
            self._come, self._late = self._port.receive(), left <= 0
        data, self._come = self._come[:length], self._come[length:]
        return data

    def isPacketTimeout(self) -> bool:
        return self._late and not self._come


class Bus:
    """Servo j has the id j. Each method may raise `Unplugged`."""

    def __init__(self, port: Port, timing: Timing, servos: int, counts: Counter[str] | None = None):
        port.hasten()
        self.port, self.timing = port, timing
        self.counts: Counter[str] = Counter() if counts is None else counts
        self.tables = [reg.Table() for _ in range(servos)]
        """As each was last read."""
        self.alerted = False
        """Whether an answer to the last `read` told of a hardware error."""
        self._line, self._packets = _Handler(port, timing), Protocol2PacketHandler()

    def read(self, first: reg.Register, timeout: float, ids: Sequence[int] = ()) -> list[int]:
        """The tables from that register on. Returns the ids that did not answer in time.

        One that does not may silence those after it.
        """
        missing, size = list(ids or range(len(self.tables))), reg.TEMPERATURE.end - first.address
        self._packets.syncReadTx(self._line, first.address, size, missing, len(missing), False)
        self._line.expect(timeout)
        self.alerted, corrupt = False, 0
        while len(missing) > corrupt:
            packet, result = self._packets.rxPacket(self._line, False)
            if result == COMM_SUCCESS:
                if packet[PKT_ID] in missing and packet[PKT_LENGTH_L] == size + _AROUND:
                    missing.remove(servo := packet[PKT_ID])
                    self.tables[servo].memory[first.address :] = packet[PKT_ERROR + 1 :][:size]
                    self.alerted |= bool(packet[PKT_ERROR] & reg.ALERT)
            elif result == COMM_RX_CORRUPT:
                corrupt += 1
            else:
                self.counts["timeouts"] += 1
                break
        self.counts["corrupt_packets"] += corrupt
        return missing

    def write(self, register: reg.Register, values: Mapping[int, int]) -> None:
        """By id. Nothing answers, so only a `read` tells whether they arrived."""
        group = GroupSyncWrite(self._line, self._packets, register.address, register.size)
        for servo, value in values.items():
            group.addParam(servo, reg.encode(register, value))
        group.txPacket()
