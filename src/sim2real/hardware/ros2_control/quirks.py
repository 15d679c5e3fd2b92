"""The ways in which real robots' messages differ."""

QUIRKS = {
    "shuffled": "joints come in a new order in each message",
    "split": "each state is split over two messages",
    "strangers": "joints that the profile lacks come too",
    "no_velocities": "joint states have no velocities",
    "no_efforts": "joint states have no efforts",
    "no_orientation": "the IMU fuses no orientation",
    "nan_for_none": "what is missing is NaN, as a broadcaster writes it, and not left out",
    "best_effort": "topics are best effort, and not reliable",
}
