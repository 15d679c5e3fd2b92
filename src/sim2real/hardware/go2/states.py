"""Reading a LowState. On loopback, also that of Unitree's simulator, with no CRC or battery."""

from dataclasses import replace

import numpy as np

from sim2real.hardware.go2.codec import Codec
from sim2real.hardware.go2.wire import LOW_STATE
from sim2real.robot.state import Reading

_NO_CRC = bytes(4)  # A packet ends with it.


class States:
    def __init__(self, codec: Codec, loopback: bool):
        self._codec, self._loopback = codec, loopback
        self.simulated = False
        """Whether the last one was such a simulator's, which needs no remote either."""

    def decode(self, packet: bytes) -> np.ndarray:
        """The record, or else it raises Corrupt."""
        if unchecked := self._loopback and packet.endswith(_NO_CRC):
            record = LOW_STATE.decode_rows(np.frombuffer(packet, np.uint8)[None]).reshape(())
        else:
            record = LOW_STATE.decode(packet)
        self.simulated = unchecked or self._lacks_battery(record)
        return record

    def reading(self, record: np.ndarray, stamp: int) -> Reading:
        reading = self._codec.reading(record, stamp)
        return replace(reading, battery=None) if self._lacks_battery(record) else reading

    def _lacks_battery(self, record: np.ndarray) -> bool:
        return self._loopback and not record["bms_state"]["soc"]
