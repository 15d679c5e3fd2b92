"""A MuJoCo G1 on its gantry, behind the robot's own wire protocol."""

from functools import cached_property
from typing import Any

import numpy as np

from sim2real.errors import Refusal
from sim2real.hardware.g1.codec import G1Codec
from sim2real.hardware.g1.wire import BMS_STATE
from sim2real.hardware.unitree import channels
from sim2real.hardware.unitree.emulator import UnitreeEmulator
from sim2real.hardware.unitree.link import Writer
from sim2real.hardware.unitree.wire import Corrupt
from sim2real.robot.profile import Profile
from sim2real.robot.state import Reading
from sim2real.sim.parameters import Parameters

BATTERY_STEPS = 25  # between two messages of the battery


class Emulator(UnitreeEmulator):
    """It ignores a command that is for another build, or for the ankles' motors one by one."""

    _codec_kind, _controller = G1Codec, "ai"

    def __init__(
        self, profile: Profile, parameters: Parameters, mode_machine: int = 0, **rest: Any
    ):
        """It can claim any `mode_machine`, to rehearse a refusal."""
        if not 0 <= mode_machine < 256:
            raise Refusal(f"--mode-machine is {mode_machine}. Give one from 1 to 255.")
        self._machine = mode_machine or G1Codec(profile).machine
        super().__init__(profile, parameters, **rest)

    @cached_property
    def _battery(self) -> Writer:
        channel = channels.battery(self._codec)
        assert channel
        return self.link.writer(channel)

    def _decode(self, packet: bytes) -> np.ndarray:
        record = super()._decode(packet)
        if record["mode_machine"] != self._machine or record["mode_pr"]:
            raise Corrupt("it is in another mode")
        return record

    def _fill_own(self, reading: Reading, hottest: int, charge: int) -> None:
        self._record["mode_machine"] = self._machine
        self._record["motor_state"]["temperature"][0] = hottest
        if self._steps % BATTERY_STEPS == 1:
            battery = BMS_STATE.record()
            battery["soc"] = charge
            self._battery.send(BMS_STATE.encode(battery))
