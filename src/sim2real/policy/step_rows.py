"""The rows of `policy/step`: all that one step of the sequence read, so that a bag replays."""

from collections.abc import Sequence

from sim2real.robot.state import NANOSECONDS, Image

STEP_ROWS = (
    *(f"orientation/{axis}" for axis in "xyzw"),
    *(f"{name}/{axis}" for name in ("angular_velocity", "linear_velocity") for axis in "xyz"),
    *(f"goal/{index}" for index in range(3)),
)
"""In every bag, after a row for each joint. Their values are in the position column."""
TASK_ROW = "task"
"""The selected task's index in the contract's `goal.tasks`. A bag without the row means 0."""
POLICY_ROW = "policy"
"""With several policies: the index of the one that took the step. `policy/command` has it too."""
WRENCH_ROWS = tuple(f"{part}/{axis}" for part in ("force", "moment") for axis in "xyz")
"""For a policy that assembles: the mean since its last step, along the hand's axes, untared."""
ASKED_ROW, ARRIVED_ROW, SOON_ROW = CHUNK_ROWS = "chunk/asked", "chunk/arrived", "chunk/soon"
"""With chunks: 1 if an inference began at this step, if one ended, and if one is soon to begin."""


def image_rows(camera: str) -> tuple[str, str]:
    """The stamp of that camera's frame on `policy/image` that the step had, or −1 s for none."""
    row = f"image/{camera}" if camera else "image"
    return f"{row}/sec", f"{row}/nanosec"


def noise_rows(joints: Sequence[str]) -> list[str]:
    """The exploration noise on each target, in rad. They are there only in a run that explores."""
    return [f"{joint}/noise" for joint in joints]


def scan_rows(points: int) -> list[str]:
    """With a height scan: the ground's height less the base's, in m, and NaN for a hole."""
    return [f"scan/{index}" for index in range(points)]


def image_values(image: Image | None) -> tuple[int, int]:
    """What `image_rows` hold."""
    return (-1, 0) if image is None else divmod(image.stamp, NANOSECONDS)
