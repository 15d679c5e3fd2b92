"""LeRobot's datasets, read and written without LeRobot. docs/datasets.md describes both."""
