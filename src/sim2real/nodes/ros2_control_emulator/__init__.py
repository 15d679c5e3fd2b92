"""A simulated robot on the topics of ros2_control. It is no part of the graph."""
