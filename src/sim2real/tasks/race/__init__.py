"""A multirotor's race."""
