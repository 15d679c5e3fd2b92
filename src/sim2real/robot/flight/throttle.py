"""Between a rotor's voltage, the throttle that a driver sends, and thrust."""

import numpy as np

from sim2real.robot.flight_keys import RotorKeys
from sim2real.robot.state import Array

_SHARES = np.linspace(0, 1, 101)


def thrust_share(keys: RotorKeys, volts: Array) -> Array:
    """Of a rotor's full thrust, once it has settled with so much across its motor."""
    own = volts / keys.voltage
    return np.asarray(own * (1 - keys.curve + keys.curve * own))


def throttle_for(keys: RotorKeys, thrust: Array) -> Array:
    """What a driver sends for so many N, with a battery that is half full."""
    share = thrust / keys.total
    if keys.compensated:
        return share
    linear, battery = 1 - keys.curve, keys.battery
    own = 2 * share / (linear + np.sqrt(linear**2 + 4 * keys.curve * share) + 1e-9)
    return np.asarray(
        own * keys.voltage / ((battery.empty + battery.full) / 2 - battery.sag * share)
    )


def thrust_at(keys: RotorKeys, throttle: float) -> float:
    """The inverse of `throttle_for`."""
    thrusts = keys.total * _SHARES
    return float(np.interp(throttle, throttle_for(keys, thrusts), thrusts))
