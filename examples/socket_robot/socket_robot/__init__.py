"""A made-up legged robot that speaks through a Unix socket, and a task for it."""
