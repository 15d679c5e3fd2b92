"""Attitude, foot contact, base velocity and pose from the IMU and the encoders."""
