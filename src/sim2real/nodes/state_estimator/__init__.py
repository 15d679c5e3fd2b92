"""The node that turns sensor readings into `odom`."""
