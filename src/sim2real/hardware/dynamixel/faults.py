"""What can be done to the emulated hand, by name."""

from sim2real.hardware import injection

VICTIM = 5  # the servo that fails: the middle finger's first to curl

FAULTS = {
    "curling": "someone lays the limp hand flat and curls its fingers, every few seconds",
    "backwards_finger": "the middle finger's servos count the other way round",
    "turned_horn": "one servo's horn is on a quarter turn off",
    "noise": "every answer of one servo has a wrong byte",
    "deaf": "every write is lost",
    "silent_servo": "one servo neither hears nor answers",
    "unplugged": "the port disappears",
    "brownout": "one servo restarts, and comes back limp",
    "overload": "one servo reports an overload, and shuts down",
    "motor_warm": "one servo reaches the profile's heat.warn",
    "motor_hot": "one servo reaches the profile's heat.sit",
    "motor_overheated": "one servo reaches the profile's heat.stop",
}


class Injection(injection.Injection):
    faults = FAULTS
