"""The lifecycle and the control loop without ROS, which the nodes and `eval` share."""
