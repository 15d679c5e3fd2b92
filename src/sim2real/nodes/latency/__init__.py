"""The nodes that `sim2real bench latency` starts: a relay, and a bridge with a stopwatch."""
