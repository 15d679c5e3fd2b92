"""Judging a network's output as it came, before any clip has made it look legal."""

import math

import numpy as np

from sim2real.policy.contract import Contract
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array

WILD = 2 * math.pi  # rad past a joint's range
WILD_RECOVERY = 8 * math.pi  # Getting up throws legs at their stops: 7.3 rad past is ordinary.
PAST = 0.5  # rad past it. A little way past is how a policy asks for torque near a stop.
OVERDRIVE = 3.0  # times action.clip. One joint at the clip is only doing its best.
STUCK = 0.1  # of the longest step of a relative target
LASTING = 1.0  # s


class OutputWatch:
    """Arrays are (joints,), in the policy's order."""

    def __init__(self, contract: Contract, profile: Profile):
        order = contract.positions_in(profile.joints)
        self._contract = contract
        allowed, rolls = profile.allowed, contract.by_velocity
        # A velocity counts in units of the one that asks for the whole torque even at top speed.
        most = allowed.speed[order] + allowed.torque[order] / np.maximum(contract.kd, 1e-3)
        self._unit = np.where(rolls, most, profile.lever[order])
        self._lower = np.where(rolls, -most, allowed.lower[order])
        self._upper = np.where(rolls, most, allowed.upper[order])
        self._symbols = np.select([rolls, profile.slides[order]], ["rad/s", "m"], "rad")
        self._recovers = contract.goal.kind == "recovery"
        self.reset()

    def reset(self) -> None:
        self._steps = self._origin = np.zeros(len(self._lower))

    def flaws(self, outputs: Array, targets: Array) -> dict[str, str]:
        """Causes by hazard name, for any number of steps of which none may be sent."""
        joints = self._contract.joints
        if np.count_nonzero(finite := np.isfinite(outputs)) < outputs.size:
            value, i = outputs.flat[place := finite.argmin()], place % len(joints)
            return {"non_finite_command": f"the network gave {value} for {joints[i]}"}
        past = self._past(targets)
        if past.flat[place := past.argmax()] > (WILD_RECOVERY if self._recovers else WILD):
            value, i = outputs.flat[place], place % len(joints)
            beyond = f"{past.flat[place] * self._unit[i]:.3g} {self._symbols[i]}"
            asked = f"{value:.3g} for {joints[i]}, which is {beyond} past its range"
            return {"wild_output": f"the network gave {asked}"}
        return {}

    def update(self, output: Array, target: Array) -> dict[str, str]:
        """Causes by hazard name, for one step's output and the unclipped target that it means."""
        joints, rule = self._contract.joints, self._contract.action
        # A recovery leans on the stops, and the monitor limits for how long.
        # A multirotor may climb at full thrust for longer, and the monitor's fence judges that.
        if (flaws := self.flaws(output, target)) or self._recovers or self._contract.flies:
            return flaws
        past = self._past(target)
        drive = np.abs(output) / (rule.clip or np.inf)
        if rule.relative and rule.clip:  # The clip is its top speed, and a long move is no fault.
            origin = target - rule.scale * output
            drive *= np.abs(origin - self._origin) < STUCK * np.abs(rule.scale) * rule.clip
            self._origin = origin
        saturated = (past > 0) | (drive >= 1)
        if np.count_nonzero(saturated) <= len(rule.joints or joints) / 2:
            saturated = (past > PAST) | (drive > OVERDRIVE)
        self._steps = (self._steps + 1) * saturated
        if self._steps[i := self._steps.argmax()] * self._contract.period > LASTING + 1e-9:
            beyond = f"beyond its range or action.clip for over {LASTING:g} s"
            return {"saturated_output": f"the network has held {joints[i]} {beyond}"}
        return {}

    def _past(self, targets: Array) -> Array:
        return np.maximum(self._lower - targets, targets - self._upper) / self._unit
