"""What can be done to the emulated arm while it runs, by name."""

from sim2real.hardware import injection

VICTIM = 2  # the joint whose servo fails: an SO-101's elbow, which carries weight
BROWNOUT = 0.15  # s

FAULTS = {
    "corrupt_packet": "one answer has a wrong byte",
    "garbage": "stray bytes come before each answer",
    "noise": "every answer of one servo has a wrong byte",
    "deaf": "every write is lost",
    "silent_servo": "one servo neither hears nor answers, and holds its goal",
    "unplugged": "the port disappears, and the servos hold their goals",
    "brownout": "one servo restarts, and comes back limp",
    "five_volts": "the servos are the standard ones, on their 5 V supply",
    "low_voltage": "every servo reports a voltage out of range",
    "overload": "one servo reports an overload",
    "motor_warm": "one servo reaches the profile's heat.warn",
    "motor_hot": "one servo reaches the profile's heat.sit",
    "motor_overheated": "one servo reaches the profile's heat.stop",
    "thermal_cutoff": "one servo passes its own limit, and switches its torque off",
    "wrong_calibration": "the servos have another arm's offsets, as when the leader is plugged in",
    "no_camera": "no frame is published",
}


class Injection(injection.Injection):
    faults = FAULTS
