"""An arm that gives way to what it touches: its spring, its wrench and the parts it works on."""
