"""What an emulated Crazyflie can be told to suffer."""

from sim2real.hardware.injection import Injection

FAULTS = "link_lost", "states_lost", "commands_lost", "pose_lost", "battery_empty"


class FlightInjection(Injection):
    faults = FAULTS
