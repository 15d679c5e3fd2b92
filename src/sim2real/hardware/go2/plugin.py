"""The Go2 as the stack knows it."""

from sim2real.hardware.unitree.registration import UnitreeDriver


class Go2Driver(UnitreeDriver):
    robot = "go2"
    codec = "sim2real.hardware.go2.codec:Go2Codec"
    backend = "sim2real.hardware.go2.driver:Go2"
    emulator = "sim2real.hardware.go2.emulator:Emulator"


DRIVER = Go2Driver()
