"""A MuJoCo Go2 behind the robot's own wire protocol."""

from functools import cached_property

from sim2real.hardware.go2.codec import HEAD, LEGS, Go2Codec
from sim2real.hardware.unitree.emulator import UnitreeEmulator
from sim2real.robot.state import Reading


class Emulator(UnitreeEmulator):
    _codec_kind, _controller = Go2Codec, "normal"

    @cached_property
    def _feet(self) -> list[int]:
        feet = self._profile.feet
        return [next(i for i, foot in enumerate(feet) if foot.startswith(leg)) for leg in LEGS]

    def _fill_own(self, reading: Reading, hottest: int, charge: int) -> None:
        record = self._record
        record["head"], record["power_v"], record["bms_state"]["soc"] = HEAD, 29.5, charge
        record["motor_state"]["temperature"][0] = min(127, hottest)
        if reading.foot_forces is not None:
            # Raw counts, of the size that a real robot's have when it stands.
            record["foot_force"] = 10 + reading.foot_forces[self._feet] / 3
