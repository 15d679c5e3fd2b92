"""Adapting what an arm's policy sees and feels to recordings that have no labels."""
