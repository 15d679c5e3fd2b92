"""Every hazard by name, and the answer that it gets."""

from dataclasses import dataclass
from enum import IntEnum

LINGER = 0.5  # s for which something that happened once counts as a present cause


class Answer(IntEnum):
    WARN = 1  # say so on diagnostics
    SIT = 2  # have the policy node stop and sit down, then latch a fault
    HOLD = 3  # brace while it lasts; LOWER if that is longer than the profile's ride_out
    LOWER = 4  # go down gently without the policy node, then latch a fault
    STOP = 5  # the safe state at once, latched


_ANSWERS = {
    name: answer
    for answer, names in {
        Answer.WARN: "battery_low motor_warm battery_silent temperature_silent scan_lost "
        "depth_lost packets_late",
        Answer.SIT: "battery_empty motor_hot remote_lost guardian_lost stale_scan",
        Answer.HOLD: "stale_state stale_imu stale_image stale_command",
        # The motors are sound, and only what steers them is in doubt.
        Answer.LOWER: "dead_man driver_stalled clock_jump slow_state out_of_order_state "
        "out_of_order_command non_finite_command malformed_command wild_output saturated_output "
        "second_publisher sensor_mismatch airborne inference_failed stale_pose geofence "
        "no_thrust",
    }.items()
    for name in names.split()
}

SAT_OUT = (
    *("slow_state", "clock_jump", "out_of_order_state", "out_of_order_command"),
    "second_publisher",
)
"""A policy can still balance through these. So a biped sits, where lowering would be a fall."""

CUTTING = ("estop", "tilt", "motors_off")
"""Only these stop a robot that flies. For any other, it is landed."""

COMING_UP = (
    *("stale_state", "stale_imu", "stale_image", "stale_command", "slow_state", "clock_jump"),
    *("out_of_order_state", "out_of_order_command", "second_publisher", "no_controller"),
    *("stale_scan", "stale_pose", "stale_wrench"),
)
"""What a graph shows while its programs start. Any other may need someone's hands on the robot."""


@dataclass(frozen=True)
class Hazard:
    name: str
    cause: str

    @property
    def answer(self) -> Answer:
        """A hazard that is not known to be mild stops the robot."""
        return _ANSWERS.get(self.name, Answer.STOP)

    def __str__(self) -> str:
        return f"{self.name}: {self.cause}"


class Events:
    """Hazards that happened once. Each counts as present for LINGER seconds."""

    def __init__(self) -> None:
        self._last: dict[str, tuple[str, float]] = {}

    def note(self, name: str, cause: str, now: float) -> None:
        self._last[name] = cause, now

    def present(self, now: float) -> dict[str, str]:
        """Causes by name. Another thread may note one meanwhile."""
        events = self._last.copy().items()
        return {name: cause for name, (cause, time) in events if not outlasts(now - time, LINGER)}


def outlasts(seconds: float, window: float) -> bool:
    """Whether a window has run out. Its very end is inside it, however the times were rounded."""
    return seconds > window + 1e-6
