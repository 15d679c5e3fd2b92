"""The node that puts a simulated robot on the graph."""
