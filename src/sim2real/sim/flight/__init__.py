"""A simulated multirotor."""
