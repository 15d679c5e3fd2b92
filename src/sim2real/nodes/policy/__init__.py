"""The node that stands the robot up, runs the policy and sits it down."""
