"""A Bitcraze Crazyflie, through cflib."""
