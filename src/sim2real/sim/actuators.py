"""The motor model that training and every engine share. The engines add the joints' losses."""

from collections import deque

import numpy as np

from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, JointCommand


class Motors:
    """Saturation, the torque-speed curve and strength, for one robot or a batch."""

    def __init__(self, profile: Profile):
        self._peak = profile.motors.torque
        self._top_speed = profile.motors.speed
        self._slope = profile.fade_slope

    def torque(self, wanted: Array, velocities: Array, strength: Array) -> Array:
        """What the motors deliver. Driving torque fades to zero at top speed; braking does not."""
        high = np.minimum(self._peak, np.maximum(self._slope * (self._top_speed - velocities), 0))
        low = np.minimum(self._peak, np.maximum(self._slope * (self._top_speed + velocities), 0))
        return strength * np.minimum(np.maximum(wanted, -low), high)


class DelayLine:
    """Hands commands to the motors a whole number of physics steps late."""

    def __init__(self, delay: float, timestep: float, first: JointCommand):
        self._queue = deque([first] * round(delay / timestep))

    def step(self, command: JointCommand) -> JointCommand:
        self._queue.append(command)
        return self._queue.popleft()
