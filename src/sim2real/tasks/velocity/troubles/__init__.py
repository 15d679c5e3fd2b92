"""Making a walk harder in one way at a time. docs/troubles.md describes each."""
