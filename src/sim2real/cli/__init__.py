"""The `sim2real` command: one module for each subcommand."""
