"""A multirotor's hover."""
