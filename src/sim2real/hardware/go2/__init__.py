"""The Unitree Go2's low-level protocol: a driver, its guardian, and an emulator of the robot."""
