"""Drivers for physical robots, and emulators that speak the same protocols."""
