"""The Unitree G1, on its `unitree_hg` messages."""
