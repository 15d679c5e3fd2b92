"""A biped, on one foot or on its rope: find the parameters with which its joints' torques balance.

While one link alone is held, the motion of all the links says with what wrench, and then what each
joint must give. That needs no inverse of a leg, which a straight knee does not have.
"""

from dataclasses import replace

import numpy as np

from sim2real.adapt.identification.body_dynamics import WholeBody
from sim2real.adapt.identification.leg_dynamics import Motion
from sim2real.adapt.identification.regression import Linear
from sim2real.adapt.identification.signals import Signals, Values
from sim2real.adapt.identification.trace import LONGEST_DELAY, Trace
from sim2real.adapt.identification.unknowns import Unknowns
from sim2real.errors import Refusal
from sim2real.robot.profile import Profile
from sim2real.robot.soles import Soles
from sim2real.robot.state import GRAVITY, Array, Mask

SMOOTHING = 0.016  # s. The whole body's inertia multiplies the noise of the gyro's slope.
MOST_EQUATIONS = 2500  # for each joint
LIFTED = 0.025  # of the standing height, by which a foot is above the other
WEIGHINGS = 300


def foot_depths(trace: Trace) -> Array:
    """(feet, n) m below the base."""
    profile, frames = trace.profile, trace.profile.description.frames
    links = _at_rest(profile, trace.up.T, trace.positions.T).links
    own = [(links[frames[foot].body], frames[foot].pose[:3, 3]) for foot in profile.feet]
    return np.array([-np.sum((k.origin + tip @ k.turn) * trace.up.T, axis=0) for k, tip in own])


def carried_weights(trace: Trace) -> Array:
    """Roughly, the share of its weight that is on its feet, at moments all over the log."""
    rows, soles, torques = np.flatnonzero(trace.settled), Soles(trace.profile), trace.torques(0.01)
    rows, torques = rows[:: -(-len(rows) // WEIGHINGS)], trace.smooth(torques)
    return np.array([soles.bearing(trace.positions[row], torques[row]).least for row in rows])


def _at_rest(profile: Profile, up: Array, positions: Array) -> WholeBody:
    joints = positions * np.array([1.0, 0, 0])[:, None, None]
    return WholeBody(profile, Motion(GRAVITY * up, 0 * up, 0 * up), joints)


class BipedBalance(Signals):
    """An equation for each joint. While it bears the robot it is noisier, so another channel's."""

    finest, noisy_columns = 0.1, False

    def __init__(self, trace: Trace, usable: Mask, unknowns: Unknowns, hangs: bool):
        super().__init__(trace, usable, unknowns, SMOOTHING, MOST_EQUATIONS)
        profile = trace.profile
        trunk = profile.description.chain(profile.description.bodies[profile.trunk].name)
        self._waist = np.isin(profile.joints, [joint.name for joint in trunk])
        self._bearing = np.zeros((len(self._spans), len(profile.joints)), bool)
        # A rope may hold the trunk or the pelvis, so the waist says nothing then.
        self._known = self._bearing | (~self._waist if hangs else ~profile.in_legs)
        if not hangs:
            depths, lifted = (
                foot_depths(trace),
                LIFTED * profile.base_height(profile.keys.poses.stand),
            )
            for foot, own in zip(profile.feet, depths - depths[::-1], strict=True):
                alone = (own > lifted)[self._spans].all(axis=1)
                chain = [joint.name for joint in profile.description.chain(foot)]
                self._bearing[alone] = np.isin(profile.joints, chain)
                self._known[alone] = True
            if self._bearing.any(axis=1).sum() < 8:
                raise Refusal("The robot hardly lifts a foot. Record it walking for longer.")
        self._static = np.zeros((*self._bearing.shape, len(unknowns.flat("step"))))

    def likeliest_delay(self) -> float:
        """The one at which the torques of the free legs best follow from their own motion."""
        trace = self._trace
        needed = WholeBody(trace.profile, self._base(0.0), self._joints).torques
        delays = np.arange(0, LONGEST_DELAY, 0.008)
        torques = np.array([self._kernel @ trace.torques(delay) for delay in delays])
        free = self._known & ~self._bearing
        legs = np.flatnonzero(trace.profile.in_legs & free.any(axis=0)).tolist()
        misfits = [self._misfit(j, needed[j], torques, free[:, j]) for j in legs]
        return float(delays[np.sum(misfits, axis=0).argmin()])

    def linearize(
        self, values: Values, fresh: bool = False, like: Signals | None = None
    ) -> tuple[Linear, Mask]:
        profile, unknowns = self._trace.profile, self._unknowns
        steps = {name: entry.step for name, entry in unknowns.entries.items()}
        if fresh:
            self._weigh(values, steps)
        jacobian = self._static.copy()
        columns, each = unknowns.split(jacobian), np.arange(len(profile.joints))

        joints, lag = self._joints.copy(), float(values["accelerometer_lag"])
        joints[0] -= values["encoder_offset"][:, None]
        body = WholeBody(profile, self._base(lag), joints)
        needed = self._needed(body, values)
        step = float(steps["accelerometer_lag"])
        later = self._needed(WholeBody(profile, self._base(lag + step), joints), values)
        columns["accelerometer_lag"][:] = (needed - later) / step

        terms, given, sooner = self._motors(values)
        for name, term in terms.items():
            columns[name][:, each, each] = self._mean(term)
        columns["delay"][:] = self._mean(values["strength"][:, None] * sooner)
        # Friction is unknown in a joint that sticks, but small beside a robot's weight.
        sliding = np.abs(self._sliding[:, self._spans]).mean(axis=2).T > 0.8
        free, legs = self._known & ~self._bearing & (sliding | self._waist), profile.in_legs.copy()
        # A standing sole's own torque is the small difference of large moments, and would fit low.
        legs[profile.legs.joints[:, -1]] = False
        valid = np.hstack([free, self._bearing[:, legs]])
        channels = np.r_[each, each[legs]]
        return Linear((self._mean(given) - needed)[:, channels], jacobian[:, channels]), valid

    def _needed(self, body: WholeBody, values: Values, averaged: bool = True) -> Array:
        """(equations, joints) N·m. The joints that bear the robot pass its whole wrench on."""
        profile = self._trace.profile
        own, link = profile.description.bodies[profile.trunk].inertia, body.links[profile.trunk]
        loaded = replace(
            own,
            mass=own.mass + float(values.get("payload", 0)),
            centre=own.centre + values.get("com_shift", 0),
        )
        load = link.wrench(loaded) - link.wrench(own)
        free = body.torques + self._waist[:, None] * body.about_axes(load)
        mean = self._mean if averaged else np.transpose
        return mean(free) - self._bearing * mean(body.about_axes(body.wrench + load))

    def _weigh(self, values: Values, steps: Values) -> None:
        """The columns of a load and of a wrong zero, by gravity alone.

        Their true ones share the residuals' noise, and a fit would shed mass to shrink that. These
        are free of it, and so serve as instrumental variables.
        """
        centres, columns = (
            self._spans[:, self._spans.shape[1] // 2],
            self._unknowns.split(self._static),
        )

        def posed(own: Values) -> WholeBody:
            positions = self._joints[0][:, centres] - own["encoder_offset"][:, None]
            return _at_rest(self._trace.profile, self._up[:, centres], positions)

        body = posed(values)
        unmoved = self._needed(body, values, averaged=False)
        for name in values.keys() & {"payload", "com_shift", "encoder_offset"}:
            for index in np.ndindex(values[name].shape):
                nudged = values | {name: values[name].copy()}
                nudged[name][index] += steps[name][index]
                moved = posed(nudged) if name == "encoder_offset" else body
                change = unmoved - self._needed(moved, nudged, averaged=False)
                columns[name][(..., *index)] = change / steps[name][index]
        if "com_shift" in values:  # Gravity says nothing of how high an upright load is.
            columns["com_shift"][..., 2] = 0
