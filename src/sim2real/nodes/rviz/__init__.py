"""RViz, set up for the graph's robot."""
