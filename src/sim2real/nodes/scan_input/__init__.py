"""Brings a mapper's height maps into the estimator's world."""
