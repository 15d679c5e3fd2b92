"""The one way to the motors. docs/safety.md states what it promises."""
