"""The node that does what an operator would: arm, stand, start, and walk a course."""
