"""What a multirotor has in place of joints and limbs."""
