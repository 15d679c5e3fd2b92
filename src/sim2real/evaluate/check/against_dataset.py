"""`check --against DATASET`: whether a policy does what its demonstrations did, in open loop."""

import math
from collections import Counter
from collections.abc import Iterator

import numpy as np

from sim2real.bags.lerobot.angles import Angles
from sim2real.errors import Refusal
from sim2real.evaluate.check.beginnings import Changes
from sim2real.evaluate.check.inspection import Finding
from sim2real.evaluate.check.mix_ups import search
from sim2real.evaluate.check.rehearsal import Rehearsal, draw_samples, sizes
from sim2real.policy.runner import Policy
from sim2real.robot.lerobot_units import camera_name
from sim2real.robot.state import NANOSECONDS, JointCommand, Reading
from sim2real.runtime.wiring import limits_for
from sim2real.safety.limiter import SLOW_START
from sim2real.safety.servo_limiter import ServoLimiter

SAMPLES, FEWEST_SAMPLES, PASS_SECONDS = 96, 30, 20.0  # A slow network gets fewer.
USELESS, DOUBTFUL = 0.85, 0.6  # of the error without a policy
LIMITED_EPISODES = 20
NOTICEABLE = math.radians(1)  # between a demonstrated target and the one that the monitor passes
OFTEN = 0.25


def compare_with_dataset(policy: Policy, angles: Angles) -> list[Finding]:
    contract, dataset = policy.contract, angles.dataset
    if not contract.chunk:
        raise Refusal(
            f"{policy.source} gives one action at a time, which demonstrations cannot judge. "
            "Check it without --against."
        )
    contract.require_fit(angles.profile, policy.source)
    found = [Finding("dataset", "warn", doubt.rstrip(".")) for doubt in angles.doubts]
    if abs(dataset.fps * policy.period - 1) > 0.01:
        text = f"it has {dataset.fps:g} rows a second, and the policy {1 / policy.period:g} steps"
        return [*found, Finding("dataset", "fail", f"{text}. Import it with its own --dataset")]
    known = {camera_name(key): key for key in dataset.cameras}
    if lacking := [name for name in contract.cameras if name not in known]:
        text = f"it has no camera '{lacking[0]}', only: {', '.join(known) or 'none'}"
        return [*found, Finding("dataset", "fail", f"{text}. Record it with the policy's names")]
    keys = {name: known[name] if name else dataset.camera() for name in contract.all_cameras}
    count = int(np.clip(PASS_SECONDS / max(contract.chunk.delay, 1e-3), FEWEST_SAMPLES, SAMPLES))
    rehearsal = Rehearsal(policy, angles, draw_samples(angles, keys, contract.chunk.length, count))
    misses = rehearsal.misses(rehearsal.plain)
    found.append(_fidelity(rehearsal, float(sizes(misses).mean())))
    changes = Changes(contract, angles)
    found += search(rehearsal, misses, angles.conversion, changes.moved)
    found += changes.warnings({finding.topic for finding in found})
    return [*found, *_limited(policy, angles)] if angles.profile.limiter == "position" else found


def _fidelity(rehearsal: Rehearsal, error: float) -> Finding:
    idle = rehearsal.idle_error
    text = (
        f"at {len(rehearsal.samples)} moments its chunks miss the demonstrations by "
        f"{math.degrees(error):.1f}°, and an arm with no policy by {math.degrees(idle):.1f}°"
    )
    if not error < USELESS * idle:
        return Finding("dataset", "fail", f"{text}. It has a mistake, or has not learned this task")
    if error > DOUBTFUL * idle:
        return Finding("dataset", "warn", f"{text}. It may need more training")
    return Finding("dataset", "ok", text)


def _limited(policy: Policy, angles: Angles) -> Iterator[Finding]:
    """The demonstrated targets through the monitor's limiter, with the arm as it was recorded."""
    profile, episodes, period = angles.profile, angles.dataset.episodes, policy.period
    limits, zeros = limits_for(profile, policy.contract), np.zeros(len(profile.joints))
    gains, gaps, kinds = profile.servo, [], Counter[str]()
    for episode in episodes[:: math.ceil(len(episodes) / LIMITED_EPISODES)]:
        rows, limiter = angles.rows(episode), ServoLimiter(profile, limits)
        usable = np.isfinite(rows.states + rows.actions).all(axis=1)
        for row, (state, action) in enumerate(
            zip(rows.states[usable], rows.actions[usable], strict=True)
        ):
            reading = Reading(round(row * period * NANOSECONDS), state, zeros)
            limiter.observe(reading, holding=not row)
            if not row:  # A policy takes over from an arm that has stood for a while.
                limiter.use(limits, state)
                held = JointCommand(state, zeros, zeros, gains.kp, gains.kd, limits.torque)
                limiter.admit(held, state, SLOW_START)
            before = Counter(limiter.clamps)
            command = JointCommand(action, zeros, zeros, gains.kp, gains.kd, limits.torque)
            limiter.admit(command, state, period)
            gaps.append(np.abs((limiter.command.position - action) / profile.lever).max())
            if gaps[-1] > NOTICEABLE:
                kinds += Counter(limiter.clamps) - before
    if not gaps:
        return
    share = float(np.mean(np.array(gaps) > NOTICEABLE))
    some = "under 1%" if 0 < share < 0.01 else f"{share:.0%}"
    text = f"the safety monitor would change {some} of the demonstrated targets by over 1°"
    if share:
        rules = ", ".join(kind for kind, _ in kinds.most_common())
        text += f", and by up to {math.degrees(max(gaps)):.0f}° ({rules})"
    if share > OFTEN:
        text += ". The arm will lag or stop short: see the profile's limits and hand"
    yield Finding("clamps", "warn" if share > OFTEN else "ok", text)
