"""Inserting a peg and driving a screw, by feel."""
