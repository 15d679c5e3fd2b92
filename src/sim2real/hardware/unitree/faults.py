"""What can be done to the emulator while it runs, by name."""

from sim2real.hardware import injection

FAULTS = {
    "silence": "no state is sent, as if the cable were pulled one way",
    "bad_crc": "every state has a wrong CRC",
    "frozen": "the encoders repeat one sample of a moving robot",
    "nan": "one encoder reads NaN",
    "tilt": "the IMU reports that the robot lies on its side",
    "shove": "a push from the side that knocks the robot over",
    "jam": "the motors keep their last command, whatever comes",
    "motor_warm": "one motor reaches the profile's heat.warn",
    "motor_hot": "one motor reaches the profile's heat.sit",
    "motor_overheated": "one motor reaches the profile's heat.stop",
    "battery_low": "the battery falls to the profile's battery.warn",
    "battery_empty": "the battery falls to the profile's battery.sit",
    "remote_lost": "the remote goes silent",
    "second_commander": "another program sends commands",
    "busy": "the motion switcher answers that it is busy",
    "estop": "the remote's e-stop is pressed",
    "stand": "the remote's stand buttons are pressed",
    "start": "the remote's start button is pressed",
    "sit": "the remote's sit buttons are pressed",
}
PRESS = 0.1  # s for which a button stays down


class Injection(injection.Injection):
    faults = FAULTS
