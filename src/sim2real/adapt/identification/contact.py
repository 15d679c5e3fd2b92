"""An arm under impedance control: its joints' friction, its spring, and its sensor's noise.

While a joint slides, the spring, the damper and the wrench balance its inertia and its losses. That
is linear in all that is sought, and the wrench tells the spring's scale.
"""

from typing import NamedTuple

import numpy as np
from scipy import optimize
from scipy.ndimage import uniform_filter1d

from sim2real.bags.log import Log
from sim2real.bags.segment import Segment
from sim2real.errors import Refusal
from sim2real.robot.contact.spring import Spring
from sim2real.robot.inertia import mass_matrix
from sim2real.robot.state import Array, Mask
from sim2real.sim.twin import Origin, Twin, bounds_of

SMOOTHING = 0.07  # s
SLIDING = 0.006  # rad/s, throughout that time
LEAST = 25  # samples in each direction, for a joint's friction
MOST_SAMPLES = 30_000
FITTED_SHARE, BLOCKS = 0.7, 10
PRESSING = 3.0  # N
CAPPED = 0.75  # of the pull, from which on a stiffer spring than the profile says may be at its cap


class Equations(NamedTuple):
    """`columns` times the unknowns gives `torques`. The unknowns are the factors on stiffness and
    damping, each joint's dry friction, and each joint's steady error.
    """

    columns: Array  # (n, 2 + 2 × joints)
    torques: Array  # (n,) N·m
    times: Array  # (n,)

    def solve(self, rows: Mask) -> Array:
        count = (self.columns.shape[1] - 2) // 2
        # A pinch of the nominal robot keeps what the log leaves open finite.
        pinch, usual = 0.01 * np.eye(2 + 2 * count), np.append([1, 1], np.zeros(2 * count))
        given = np.vstack([self.columns[rows], pinch]), np.append(self.torques[rows], pinch @ usual)
        low = np.append(np.zeros(2 + count), np.full(count, -np.inf))
        return np.asarray(optimize.lsq_linear(*given, (low, np.inf), method="bvls").x)

    def rmse(self, unknowns: Array, rows: Mask) -> float:
        return float(np.sqrt(np.mean((self.columns[rows] @ unknowns - self.torques[rows]) ** 2)))


def identify_contact(
    log: Log, known: Twin | None = None
) -> tuple[Twin, dict[str, Array], list[str]]:
    """The twin, the 95% margin of each value that the log determines, and warnings."""
    profile, count = log.profile, len(log.profile.joints)
    assert profile.compliance
    if profile.compliance.control != "impedance":
        raise Refusal(
            "An arm that takes positions hides its joints' friction. There is none to fit."
        )
    segments = [s for s in log.segments if s.wrenches is not None and s.commands and len(s) > 50]
    if not segments:
        raise Refusal(f"{log.source} has no wrench beside its commands. Record an attempt.")
    if sum(map(len, segments)) > MOST_SAMPLES:
        raise Refusal(f"{log.source} has over {MOST_SAMPLES:,} samples. Use a few attempts.")
    known = known or Twin.load_or_nominal(None, profile)
    each = [_equations(log, segment, known) for segment in segments]
    equations = Equations(*map(np.concatenate, zip(*each, strict=True)))
    if len(equations.times) < 10 * LEAST:
        raise Refusal(f"The joints hardly move in {log.source}. Record a few attempts.")
    early = equations.times <= np.quantile(equations.times, FITTED_SHARE)
    blocks = np.digitize(
        equations.times, np.quantile(equations.times, np.arange(1, BLOCKS) / BLOCKS)
    )
    found = equations.solve(blocks >= 0)
    margins = (
        2.3
        * np.sqrt(BLOCKS - 1)
        * np.std([equations.solve(blocks != b) for b in range(BLOCKS)], axis=0)
    )
    signs = equations.columns[:, 2 : 2 + count]
    slid = np.minimum((signs > 0).sum(axis=0), (signs < 0).sum(axis=0)) >= LEAST
    wrenches = np.concatenate([s.wrenches for s in segments if s.wrenches is not None])
    pressed = bool(np.ptp(uniform_filter1d(wrenches[:, :3], 20, axis=0), axis=0).max() > PRESSING)
    values, bounds, widths, open_ = {}, {}, {}, []
    for name, places, told in (
        ("kp_factor", [0] * count, pressed),
        ("kd_factor", [1] * count, pressed),
        ("dry_friction", range(2, 2 + count), slid & pressed),
    ):
        usual, value, margin = getattr(known.parameters, name), found[places], margins[places]
        kept = bounds_of(known.ranges, name, usual)
        told = told & (margin < np.maximum(np.ptp(kept, axis=1) / 2, 0.1 * usual))
        own = np.column_stack([np.maximum(value - margin, 0), value + margin])
        values[name], bounds[name] = (
            np.where(told, value, usual),
            np.where(told[:, None], own, kept),
        )
        widths[name] = np.where(told, margin, np.nan)
        open_ += [f"{name}/{j}" for j in np.array(profile.joints)[~told]] if told.any() else [name]
    usual = np.concatenate([[1, 1], profile.keys.actuators.dry_friction, np.zeros(count)])
    fitted = equations.solve(early)
    usual[2 + count :] = fitted[2 + count :]
    before, after = (equations.rmse(own, ~early) for own in (usual, fitted))
    warnings = [] if pressed else ["The tool never pressed on anything, so nothing has a scale."]
    if poor := after > 1.2 * before:
        warnings.append("The twin explains the held-out part worse than the nominal robot does.")
    origin = Origin(
        path=log.source,
        sha256=log.digest,
        seconds=round(sum(s.seconds for s in segments), 2),
        fixed_base=True,
        rmse_before=round(before, 4),
        rmse_after=round(after, 4),
        undetermined=tuple(open_),
        poor=bool(poor),
    )
    return Twin.of(profile, values, bounds, origin), widths, warnings


def _equations(log: Log, segment: Segment, known: Twin) -> Equations:
    assert segment.commands
    assert segment.wrenches is not None
    profile, times, q = log.profile, segment.times, segment.positions
    spring, width = Spring(profile), max(round(SMOOTHING / log.period), 3)
    dq = np.array(np.gradient(q, times, axis=0), ndmin=2)
    delay = float(np.mean(bounds_of(known.ranges, "delay", known.parameters.delay)))
    targets = np.column_stack(
        [np.interp(times - delay, times, c) for c in segment.commands.position.T]
    )
    rows = []
    for positions, speeds, target, wrench in zip(q, dq, targets, segment.wrenches, strict=True):
        pose, jacobian = motion = spring.hand.motion(positions)
        spring.aim(target)
        pull, drag = spring.wrench(pose), -spring.damping * (jacobian @ speeds)
        capped = np.linalg.norm(pull[:3]) > CAPPED * spring.pull[0]
        elbow = spring.torque(positions, speeds, motion) - (pull + drag) @ jacobian
        felt = (wrench.reshape(2, 3) @ pose[:3, :3].T).ravel()
        rows.append(
            [pull @ jacobian, drag @ jacobian, elbow + felt @ jacobian, 0 * speeds + capped]
        )
    pull, drag, others, capped = uniform_filter1d(np.array(rows), width, axis=0).swapaxes(0, 1)
    inertia = mass_matrix(profile, known.parameters.armature)
    own = np.gradient(dq, times, axis=0) @ inertia + known.parameters.damping * dq
    torques = uniform_filter1d(own, width, axis=0) - others
    signs = uniform_filter1d(np.sign(dq) * (np.abs(dq) > SLIDING), width, axis=0)
    samples, joints = np.nonzero((np.abs(signs) > 0.99) & (capped < 0.01))
    picked = np.eye(q.shape[1])[joints]
    parts = pull[samples, joints], drag[samples, joints], -signs[samples] * picked, picked
    return Equations(np.column_stack(parts), torques[samples, joints], times[samples])
