"""An emulator's side on ROS. It is no part of the graph, and control never reads its truth."""
