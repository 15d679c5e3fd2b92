"""Courses, checks, benchmarks and reports."""
