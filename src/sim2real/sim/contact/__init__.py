"""An arm that gives way, with a tool in its hand and a part on its table."""
