"""Any robot that has a joint state broadcaster, an IMU and a forward command controller."""
