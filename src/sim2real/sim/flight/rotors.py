"""What lies between a setpoint and the air: the firmware's rate loop, the battery and the rotors.

Training and every engine share it. Arrays may have a leading (robots,) axis.
"""

from typing import Any

import numpy as np

from sim2real.robot.flight.motion import yaw_rate
from sim2real.robot.flight.throttle import levers, mixer, throttle_for, thrust_share, within_range
from sim2real.robot.flight_keys import RotorKeys
from sim2real.robot.state import Array
from sim2real.sim.parameters import Parameters

FAR = 2.0  # m/s², beyond which a residual has left the speeds that it was fitted to
WINDUP = np.radians([33.3, 33.3, 166.7])  # the Crazyflie's limits on the integrals


def airflow_terms(velocity: Array, share: Array) -> Array:
    """(..., 8): what a residual acceleration is linear in. `share` is (..., 1) of the thrust."""
    return np.concatenate([velocity, velocity * np.abs(velocity), share, 1 + 0 * share], axis=-1)


class Rotors:
    def __init__(self, keys: RotorKeys, own: Parameters, mass: float):
        """`mass` is the nominal robot's."""
        self._keys, self._own, batch = keys, own, own.delay.shape
        self._wrench, self._mixer = keys.thrust * levers(keys), mixer(keys)
        loop = keys.rate_loop
        self._kp, self._ki, self._kd = np.array([loop.kp, loop.ki, loop.kd])
        self._drag, self._lag = own.drag[..., None] * keys.drag, keys.lag * own.rotor_lag[..., None]
        self.mass = mass * own.link_mass[..., None] + own.payload[..., None]
        self.speeds, self.throttles = np.zeros((2, *batch, len(keys.places)))
        """Each rotor's, as shares. A speed's square is the share of its thrust."""
        self._integrals, self._rates = np.zeros((2, *batch, 3))
        self._heading, self.share = np.zeros((2, *batch, 1))
        self.charge = own.charge[..., None].copy()

    @property
    def volts(self) -> Array:
        """(..., 1)."""
        keys = self._keys.battery
        return np.asarray(
            keys.empty + self.charge * (keys.full - keys.empty) - keys.sag * self.share
        )

    def reset(self, robots: Any, share: Array | float) -> None:
        """With each rotor at that share of its thrust."""
        self.speeds[robots], self.charge[robots] = np.sqrt(share), self._own.charge[robots, None]
        self._integrals[robots] = self._rates[robots] = self._heading[robots] = 0

    def control(self, setpoint: Array, gyro: Array, up: Array, seconds: float) -> None:
        """Set the throttles. `up` is in the base frame. As on a Crazyflie, no thrust is no control,
        and the yaw rate moves a heading that it then follows.
        """
        keys, on = self._keys, setpoint[..., :1] > 0
        self._heading = (self._heading + (setpoint[..., 3:] - yaw_rate(gyro, up)) * seconds) * on
        wanted = np.concatenate([setpoint[..., 1:3], keys.rate_loop.attitude * self._heading], -1)
        errors, change, self._rates = wanted - gyro, (gyro - self._rates) / seconds, gyro.copy()
        self._integrals = np.minimum(
            np.maximum(self._integrals + errors * seconds, -WINDUP), WINDUP
        )
        self._integrals *= on
        pushes = (self._kp * errors + self._ki * self._integrals - self._kd * change) @ self._mixer
        self.throttles = within_range(throttle_for(keys, setpoint[..., :1]) + pushes) * on

    def step(self, velocity: Array, seconds: float) -> tuple[Array, Array]:
        """The force and the torque about its origin. Like `velocity`, in the base frame."""
        keys, own = self._keys, self._own
        if keys.compensated:
            settled = np.minimum(self.throttles, thrust_share(keys, self.volts))
        else:
            settled = thrust_share(keys, self.throttles * self.volts)
        self.speeds += (np.sqrt(settled) - self.speeds) * -np.expm1(-seconds / self._lag)
        wrench = self.speeds**2 @ self._wrench
        self.share = wrench[..., :1] / keys.total
        self.charge = np.maximum(self.charge - 2 * self.share * seconds / keys.battery.seconds, 0)
        wrench *= own.strength
        force = wrench[..., :1] * (0, 0, 1) - self._drag * velocity
        if own.residual is not None:
            flying = self.mass * np.minimum(4 * self.share, 1)
            force += flying * (airflow_terms(velocity, self.share) @ own.residual).clip(-FAR, FAR)
        return force, wrench[..., 1:]
