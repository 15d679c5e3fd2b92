"""The benchmarks of `sim2real bench`. Each module or package here is one, shaped as a command."""
