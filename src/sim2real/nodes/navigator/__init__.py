"""Walks the robot to each pose on `goal_pose`, by publishing `cmd_vel`."""
