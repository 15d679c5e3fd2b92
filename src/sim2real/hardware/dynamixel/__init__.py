"""The LEAP hand: Dynamixel servos on a serial bus, through ROBOTIS's SDK."""
