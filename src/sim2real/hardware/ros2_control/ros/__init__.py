"""This robot's wire is ROS itself, so this driver alone brings nodes of its own."""
