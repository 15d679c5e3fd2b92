"""Reading a LowState. On loopback, also that of Unitree's simulator, with no CRC or battery."""

import contextlib
import math
from dataclasses import replace

import numpy as np

from sim2real.hardware.unitree import channels
from sim2real.hardware.unitree.codec import Codec
from sim2real.hardware.unitree.link import Link
from sim2real.hardware.unitree.wire import Corrupt
from sim2real.robot.state import Reading

_NO_CRC = bytes(4)  # A packet ends with it.
CHARGE_LASTS = 3.0  # s for which a charge that came on its own topic is believed
_LOOK = 0.1  # s between looks for one


class States:
    def __init__(self, codec: Codec, loopback: bool):
        self._codec, self._loopback = codec, loopback
        self.simulated = False
        """Whether the last one was such a simulator's, which needs no remote either."""

    def decode(self, packet: bytes) -> np.ndarray:
        """The record, or else it raises Corrupt."""
        message = self._codec.low_state
        if unchecked := self._loopback and packet.endswith(_NO_CRC):
            record = message.decode_rows(np.frombuffer(packet, np.uint8)[None]).reshape(())
        else:
            record = message.decode(packet)
        self.simulated = unchecked or self._is_bare(record)
        self._codec.require_own(record, self.simulated)
        return record

    def reading(self, record: np.ndarray, stamp: int) -> Reading:
        reading = self._codec.reading(record, stamp)
        return replace(reading, battery=None) if self._is_bare(record) else reading

    def _is_bare(self, record: np.ndarray) -> bool:
        return self._loopback and self._codec.is_bare(record)


class Battery:
    """For a robot whose charge is not in its LowState."""

    def __init__(self, codec: Codec, link: Link):
        channel, self._message = channels.battery(codec), codec.bms_state
        self._reader = channel and link.reader(channel)
        self._charge, self._heard, self._looked = 0.0, -math.inf, -math.inf

    def added(self, reading: Reading, now: float) -> Reading:
        if self._reader and self._message and now - self._looked >= _LOOK:
            self._looked = now
            for packet in self._reader.take():
                with contextlib.suppress(Corrupt):
                    self._charge, self._heard = int(self._message.decode(packet)["soc"]) / 100, now
        fresh = now - self._heard < CHARGE_LASTS
        return replace(reading, battery=self._charge) if fresh else reading
