"""Showing an evaluation: tables, plots, a clip, and the page that holds them."""
