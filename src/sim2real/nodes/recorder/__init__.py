"""The node that writes a bag."""
