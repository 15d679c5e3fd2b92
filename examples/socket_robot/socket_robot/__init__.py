"""A driver for a made-up legged robot that speaks through a Unix socket."""
