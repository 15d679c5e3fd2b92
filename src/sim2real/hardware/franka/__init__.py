"""A Franka arm under torque control, through pylibfranka."""
