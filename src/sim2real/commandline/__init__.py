"""What the commands and the benchmarks share: argument types, and `--json`."""
