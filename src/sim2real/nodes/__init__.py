"""The ROS 2 nodes and the one description of their graph. Only this package imports rclpy."""
