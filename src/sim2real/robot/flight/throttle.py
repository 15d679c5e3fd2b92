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


def levers(keys: RotorKeys) -> Array:
    """(rotors, 4): the thrust and the three torques, for each N of a rotor."""
    (x, y), spins = np.transpose(keys.places), np.array(keys.spins)
    return np.array([1 + 0 * x, y, -x, -keys.torque * spins]).T


def mixer(keys: RotorKeys) -> Array:
    """(3, rotors): what a push about each axis adds to each throttle."""
    arms = levers(keys)[:, 1:]
    return np.asarray((arms / np.abs(arms).max(axis=0)).T)


def within_range(throttles: Array) -> Array:
    """(..., rotors). Where one would pass full throttle, the firmware takes thrust from all."""
    return np.maximum(throttles - np.maximum(throttles.max(axis=-1, keepdims=True) - 1, 0), 0)


def thrust_at(keys: RotorKeys, throttle: Array | float) -> Array:
    """The inverse of `throttle_for`."""
    thrusts = keys.total * _SHARES
    return np.asarray(np.interp(throttle, throttle_for(keys, thrusts), thrusts))
