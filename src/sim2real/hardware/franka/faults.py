"""What an emulated Franka can be told to suffer."""

from sim2real.hardware.injection import Injection

FAULTS = {
    "push": "someone lifts the hand with more than the monitor's limit, and less than the robot's",
    "collision": "the same with three times the limit",
    "payload": "it carries a kilogram and a half that Desk was not told of",
    "user_stop": "the user stop is pressed",
    "guiding": "someone holds the buttons for guiding it",
    "locked": "its brakes are closed",
    "singular": "its wrench is all zeros",
    "lossy": "every third command is lost",
    "commands_lost": "every command is lost",
    "states_lost": "every state is lost",
    "link_lost": "the control box drops the connection, and takes no other",
    "old_system": "it is an original Panda, with that one's version of the protocol",
}


class FrankaInjection(Injection):
    faults = FAULTS
