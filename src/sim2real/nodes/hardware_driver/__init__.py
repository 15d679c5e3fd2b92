"""The node that puts a physical robot on the graph."""
