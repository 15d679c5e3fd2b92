"""The Unitree Go2, on its `unitree_go` messages."""
