"""The classical controller, which takes off, hovers, brakes and lands when no policy flies."""

import numpy as np

from sim2real.robot.flight.motion import UP, Motion, capped, length
from sim2real.robot.state import GRAVITY, Array

VELOCITY_GAIN = np.array([4.0, 4.0, 6.0])  # 1/s
ATTITUDE_GAIN = 10.0  # 1/s
SIDEWAYS, UPWARDS = 6.0, 6.5  # m/s² at most; the second is also downwards
POSITION_GAIN, TRIM_GAIN = 2.0, np.array([2.0, 2.0, 8.0])  # 1/s and 1/s²
MOST_TRIM = 3.0  # m/s²
CRUISE, SINK = 0.7, 0.5  # m/s
TOUCHING = 0.015  # m above the floor, where the motors are cut
RECKONING = 1.0  # s for which it trusts the IMU alone to tell how it moves sideways
BLIND, NEAR = 0.15, 0.1  # s without a pose and m above the floor, from which on it feels its way:
FADING = np.array([[0, 1.5], [0.95, 0.65]])  # over so many s, with so much of its weight


def steer(motion: Motion, velocity: Array, mass: float, trim: Array | float = 0.0) -> Array:
    """(..., 4) thrust and rates towards that velocity. `trim` is a further acceleration."""
    wanted = VELOCITY_GAIN * (velocity - motion.velocity) + trim
    lift = GRAVITY + wanted[..., 2:].clip(-UPWARDS, UPWARDS)
    # Leaning on little lift would turn it over.
    force = capped(wanted * (1, 1, 0), SIDEWAYS * np.minimum(lift / GRAVITY, 1)) + lift * UP
    aim, upright = motion.to_base(force / length(force)), motion.turn[..., 2, 2:]
    rates = ATTITUDE_GAIN * aim[..., (1, 0)] * (-1, 1)
    thrust = mass * lift * aim[..., 2:].clip(0) / np.maximum(upright, 0.6) * (upright > 0)
    return np.concatenate([thrust, rates, 0 * thrust], axis=-1)


class Steering:
    """For one robot, which it holds at `target` until it is told to `land`."""

    def __init__(self, motion: Motion, inner: Array, resting: float):
        """It stops within the (2, 3) `inner` box. On the floor its height is `resting`."""
        stop = motion.position + motion.velocity * (0.15 + length(motion.velocity) / (2 * SIDEWAYS))
        self.target, self._resting = stop.clip(*inner), resting
        self._trim, self._landing, self._faded = np.zeros(3), 0.0, 0.0
        self.landed = False

    def hold(self, motion: Motion, mass: float, seconds: float) -> Array:
        velocity = capped(POSITION_GAIN * (self.target - motion.position), CRUISE)
        return self._steer(motion, velocity, mass, seconds)

    def land(self, motion: Motion, mass: float, seconds: float, blind: float = 0.0) -> Array:
        """It brakes first. `blind` is the time for which `motion` has been dead reckoning."""
        self._landing += seconds
        height, (sideways,) = motion.position[2] - self._resting, length(motion.velocity[:2])
        if self._faded or (blind > BLIND and height < NEAR):
            # Dead reckoning may have it sink while it climbs.
            self._faded += seconds
            self.landed |= bool(self._faded > FADING[0, 1])
            weight = np.interp(self._faded, *FADING) * mass
            return steer(motion, motion.velocity, float(weight)) * (not self.landed)
        velocity = capped(POSITION_GAIN * (self.target - motion.position) * (1, 1, 0), CRUISE)
        if blind > RECKONING:  # It would chase its own drift.
            velocity = motion.velocity * (1, 1, 0)
        if sideways < CRUISE or self._landing > RECKONING:
            velocity[2] = -min(SINK, SINK / 2 + max(height, 0))
        setpoint = self._steer(motion, velocity, mass, seconds)
        # On a table, it has landed once less thrust no longer lets it sink.
        stands = self._trim[2] <= -MOST_TRIM and abs(motion.velocity[2]) < SINK / 2
        self.landed |= bool((height < TOUCHING and blind < 0.1) or stands)
        return setpoint * (not self.landed)

    def _steer(self, motion: Motion, velocity: Array, mass: float, seconds: float) -> Array:
        errors = (velocity - motion.velocity).clip(-SINK, SINK)
        self._trim = (self._trim + TRIM_GAIN * errors * seconds).clip(-MOST_TRIM, MOST_TRIM)
        return steer(motion, velocity, mass, self._trim)
