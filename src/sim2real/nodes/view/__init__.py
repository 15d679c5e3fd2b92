"""The live view of a running graph."""
