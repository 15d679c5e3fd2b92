"""A checkpoint folder of LeRobot's, read without that package and without any pickle."""
