"""The driver's hazards in words, each with its fix."""

from collections.abc import Collection

from sim2real.hardware.franka import fci
from sim2real.hardware.franka.channel import Notice
from sim2real.hardware.franka.fci import Mode

LOST_PACKETS = "communication_constraints_violation"
LINK_LOST = "link_lost"
AGAIN = "reset and arm again"
BETTER_LINK = (
    "Use a real-time kernel and priority, and a cable straight to the control box, and close "
    "other programs"
)

MODES = {
    Mode.USER_STOPPED: Notice(
        "user_stop", f"the robot's user stop is pressed. Release it, then {AGAIN}"
    ),
    Mode.GUIDING: Notice(
        "wrong_mode", "the arm is being guided by hand. Let go, and choose Execution in Desk"
    ),
    Mode.OTHER: Notice(
        "wrong_mode",
        "the robot takes no commands. In Desk, clear its errors, unlock the joints and choose "
        "Execution",
    ),
}
"""Those that bar an arming. A reflex does not, since only an arming clears it."""

STALLED = Notice(
    "driver_stalled",
    f"the torque loop heard nothing of the driver, and let go. Close other programs, then {AGAIN}",
)
BLIND = Notice(
    "singular_pose",
    "the robot gives no wrench, as it does near a singularity. Guide the arm to a bent pose",
)


def of_abort(mode: Mode, errors: Collection[str], words: str) -> Notice:
    """Why the robot has ended control, by its mode, its errors' names and libfranka's message."""
    if mode in MODES:
        return MODES[mode]
    if mode is not Mode.REFLEX:
        return Notice("wrong_mode", f"the robot ended control ({words}). See Desk, then {AGAIN}")
    if LOST_PACKETS in errors:
        return Notice(
            "packets_lost",
            f"the robot stopped, as {fci.MOST_LOST} commands in a row were late or lost. "
            f"{BETTER_LINK}. Then {AGAIN}",
        )
    return Notice(
        "reflex",
        f"the robot stopped by its own reflex ({', '.join(errors) or words}). Free the arm, "
        f"check the tool's weight in Desk, then {AGAIN}",
    )


def of_loss(words: str) -> Notice:
    return Notice(
        LINK_LOST,
        f"the link to the robot has ended ({words}). Check the cable and that FCI is active in "
        "Desk, and start the run anew",
    )


def of_lateness(success_rate: float) -> Notice:
    """In steps of a tenth, as each change of a hazard is published."""
    share = round(1 - success_rate, 1)
    return Notice("packets_late", f"about {share:.0%} of the commands are late. {BETTER_LINK}")
