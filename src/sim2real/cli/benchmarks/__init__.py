"""One module for each `sim2real bench NAME`, shaped like a subcommand."""
