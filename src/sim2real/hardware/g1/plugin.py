"""The G1 as the stack knows it."""

from types import MappingProxyType

from sim2real.hardware.unitree.registration import EMULATOR_FLAGS, UnitreeDriver

_MACHINE = {"type": int, "default": 0, "metavar": "N", "help": "be another build of the robot"}


class G1Driver(UnitreeDriver):
    robot = "g1"
    codec = "sim2real.hardware.g1.codec:G1Codec"
    backend = "sim2real.hardware.g1.driver:G1"
    emulator = "sim2real.hardware.g1.emulator:Emulator"
    codec_options = ("mode_machine",)
    parameters = MappingProxyType({**UnitreeDriver.parameters, "mode_machine": 0})
    emulator_flags = MappingProxyType(EMULATOR_FLAGS | {"mode-machine": _MACHINE})


DRIVER = G1Driver()
