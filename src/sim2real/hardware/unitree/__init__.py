"""What Unitree's robots share: their DDS link, remote, services, guardian and emulator."""
