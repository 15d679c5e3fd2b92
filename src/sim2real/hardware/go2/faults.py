"""What can be done to the emulator while it runs, by name."""

import math
from dataclasses import dataclass

from sim2real.errors import Refusal, suggest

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


@dataclass(frozen=True)
class Injection:
    """Times count from the first command that the robot gets, which is to say from arming."""

    name: str
    start: float = 0.0
    seconds: float = math.inf

    @staticmethod
    def parse(text: str) -> "Injection":
        """NAME, NAME@START or NAME@START+SECONDS. A bare name holds from the very beginning."""
        name, at, times = text.strip().partition("@")
        require_fault(name)
        if not at:
            return Injection(name, -math.inf)
        try:
            numbers = [float(part) for part in times.split("+", 1)]
        except ValueError:
            numbers = [math.nan]
        if not all(0 <= number < math.inf for number in numbers):
            raise Refusal(
                f"'{text}' does not say when. Write {name}@5 for 5 s after arming, "
                f"or {name}@5+0.2 to end it 0.2 s later."
            )
        return Injection(name, *numbers)


def require_fault(name: str) -> None:
    if name not in FAULTS:
        raise Refusal(f"There is no fault '{name}' to inject. {suggest(name, FAULTS)}")
