"""What `sim2real bench latency` runs: our graph, and a ring of nodes that do nothing."""
