"""Pushing an object to a goal. docs/extending.md has it as the example of an arm's task."""
