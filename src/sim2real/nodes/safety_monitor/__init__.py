"""The node through which every command passes."""
