"""The motor model that training and every engine share. The engines add the joints' losses."""

import math
from collections import deque
from dataclasses import replace
from typing import Any

import numpy as np

from sim2real.robot.inertia import felt_inertia
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, JointCommand
from sim2real.sim.parameters import Parameters

STEADY = 1.0  # kd × step / inertia, at which damping just stops a joint within a step
CHAINED = 3.0  # the most by which that is divided, once any joint would be unstable
MOST_PARTS = 4
_ZERO = np.zeros(())  # numpy would convert a plain 0 at each call.


def steady_armature(profile: Profile, kd: Array, seconds: float) -> Array:
    """(joints,) the least with which this damping may be held for so long, without `Drives`."""
    own = profile.keys.actuators.armature
    return kd * seconds / STEADY - (felt_inertia(profile, own) - own)


class Motors:
    """Saturation, the torque-speed curve and strength, for one robot or a batch."""

    def __init__(self, profile: Profile):
        self._peak = profile.motors.torque
        self._slope = profile.fade_slope
        self._stall = self._slope * profile.motors.speed

    def torque(self, wanted: Array, velocities: Array, strength: Array) -> Array:
        """What the motors deliver. Driving torque fades to zero at top speed; braking does not."""
        return strength * self.rated(wanted, velocities, self._peak)

    def rated(self, wanted: Array, velocities: Array, cap: Array) -> Array:
        """The same at full strength, within ± a cap that is no more than the peak torque."""
        fade = self._slope * velocities
        high = np.minimum(cap, np.maximum(self._stall - fade, _ZERO))
        low = np.minimum(cap, np.maximum(self._stall + fade, _ZERO))
        return np.minimum(np.maximum(wanted, -low), high)


class Drives:
    """From commands to the torque at the joints, for one robot or a batch, with all their flaws.

    A flaw that no robot has is skipped, so after a change of parameters call `reset`.
    """

    def __init__(
        self,
        profile: Profile,
        parameters: Parameters,
        random: np.random.Generator,
        inertia: Array | None = None,
    ):
        """With the (joints,) `inertia` that the motors feel, no damping is too much for a step."""
        self._inertia, self._before, self._load = inertia, (_ZERO, _ZERO), _ZERO
        self.parameters, self._random = parameters, random
        self._motors, self._peak = Motors(profile), profile.motors.torque
        self._stand, self._heat = profile.keys.poses.stand, profile.keys.hazards.heat
        self._lever, self._unwound = profile.lever, profile.unwound
        self._servo = profile.servo if profile.has_servos else None
        self._weight = profile.outline.load if profile.compensates else None
        self.warmth = np.zeros_like(parameters.strength)
        """(joints,) from 0 at the ambient temperature to 1 at the stop temperature."""
        self.refused = np.zeros_like(parameters.strength)
        """(joints,) N·m that the last command asked for beyond what the motors could give."""
        self.reset()

    def reset(self, robots: Any = ...) -> None:
        own = self.parameters
        self.warmth[robots] = own.warmth[robots][..., None]
        self._cap = self._peak * own.saturation
        self._mistuned = bool((own.kp_factor != 1).any() or (own.kd_factor != 1).any())
        self._play = own.backlash / 2 if own.backlash.any() else None
        self._derates, self._sprung = bool(own.derating.any()), bool(own.joint_stiffness.any())
        self.noisy = bool(own.action_noise.any())
        """Whether `target_error` is ever other than zero."""

    def target_error(self) -> Array:
        """(joints,) rad to add to a new target."""
        own = self.parameters
        sigma = own.action_noise[..., None] * self._lever
        return sigma * self._random.standard_normal(own.strength.shape)

    def tuned(self, command: JointCommand) -> JointCommand:
        """The command with the gains that the motors really have.

        A position servo heeds only the position and the limit.
        """
        if servo := self._servo:
            zero = np.zeros_like(servo.kp)
            lift = self._weight(command.position) if self._weight else zero
            command = JointCommand(command.position, zero, lift, servo.kp, servo.kd, command.limit)
        if not self._mistuned:
            return command
        own = self.parameters
        return replace(command, kp=command.kp * own.kp_factor, kd=command.kd * own.kd_factor)

    def torque(
        self, command: JointCommand, positions: Array, velocities: Array, seconds: float
    ) -> Array:
        """What the motors deliver for so long, given a `tuned` command and the true state."""
        own = self.parameters
        # A motor's own loop closes on its own encoder, offset and all.
        measured = positions + own.encoder_offset
        if self._play is not None:
            measured += np.minimum(np.maximum(command.position - measured, -self._play), self._play)
        wanted = command.torque(measured, velocities)
        if self._inertia is not None:
            wanted = self._steadied(wanted, command.kd, velocities, seconds)
        cap = self._cap
        if self._derates:
            cap = cap * (1 - own.derating[..., None] * np.minimum(self.warmth, 1))
        rated = self._motors.rated(wanted, velocities, np.minimum(cap, command.limit))
        self.refused, self._before = wanted - rated, (rated, velocities)
        if self._derates:
            # The monitor's I²t model: the continuous torque, held for ever, gives a warmth of 1.
            load = rated / (self._heat.continuous_torque * self._peak)
            self.warmth += (load * load - self.warmth) * (seconds / self._heat.time_constant)
        return own.strength * rated

    def parts(self, kd: Array, seconds: float) -> int:
        """Into how many to divide a physics step, so that this damping needs no steadying."""
        assert self._inertia is not None
        return min(math.ceil((kd * seconds / (STEADY * self._inertia)).max()) or 1, MOST_PARTS)

    def _steadied(self, wanted: Array, kd: Array, velocities: Array, seconds: float) -> Array:
        """A motor's own loop is far faster than a physics step. Held for a whole one, the damping
        of a light joint would reverse its speed, and so that part acts on the step's last velocity.
        """
        assert self._inertia is not None
        ratio = kd * seconds / (STEADY * self._inertia)
        if (worst := ratio.max()) <= 1:
            return wanted
        # Such joints in a chain shake each other, so then all keep a margin and feel loads slowly.
        margin = min(max(worst - 1, 1), CHAINED)
        excess, (torque, before) = np.maximum(margin * ratio - 1, 0), self._before
        load = torque - self._inertia * (velocities - before) / seconds
        self._load = load + (self._load - load) * (1 - 1 / margin**2)
        return (wanted + excess * self._load) / (1 + excess)

    def with_springs(self, torque: Array, positions: Array) -> Array:
        """Adds the pull of cables and seals, which no sensor reports."""
        if not self._sprung:
            return torque
        return torque + self.parameters.joint_stiffness * self._unwound(self._stand - positions)


class DelayLine:
    """Hands commands to the motors a whole number of physics steps late."""

    def __init__(self, delay: float, timestep: float, first: JointCommand):
        self._queue = deque([first] * round(delay / timestep))

    def step(self, command: JointCommand) -> JointCommand:
        self._queue.append(command)
        return self._queue.popleft()
