"""What can be told about a policy without a simulator: names, ranges, outputs and speed."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from sim2real.errors import Refusal
from sim2real.policy.contract import Chunk, Contract
from sim2real.policy.observation import Observer
from sim2real.policy.runner import Policy
from sim2real.robot import rotations
from sim2real.robot.flight.track import ahead_of
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, Image, RobotState
from sim2real.sim.worlds.tracks import STANDARD

PROBES, CHUNKS = 200, 3
FRAME = (480, 640, 3)  # of a usual camera, so that shrinking it is timed too
ROOM = np.array([[-2.0, -1.0, 0.0], [2.0, 1.0, 2.0]])  # m, the corners of where one that flies is
RUNAWAY = 1e4  # an action that no clip of a training tool lets through
SLOW = 0.5  # of the period; the rest is for messages and the safety monitor


@dataclass(frozen=True)
class Finding:
    topic: str
    status: Literal["ok", "warn", "fail"]
    text: str


def shapes(policy: Policy) -> Finding:
    """A policy that has loaded has the right sizes, so this only says what they are."""
    observer = Observer(policy.contract)
    text = f"{observer.size} inputs ({observer.describe()}), {len(policy.contract.driven)} actions"
    if chunk := policy.contract.chunk:
        text += f" for each of {chunk.length} steps"
    for name, camera in policy.contract.all_cameras.items():
        text += ", and a {} × {} {} image".format(*camera.size, camera.channels)
        text += f" from '{name}'" if name else ""
    return Finding("shapes", "ok", text)


def names(policy: Policy, profile: Profile) -> Finding:
    try:
        policy.contract.require_fit(profile, "The policy")
    except Refusal as refusal:
        return Finding("names", "fail", str(refusal))
    driven = "base" if policy.contract.navigates else f"{len(profile.joints)} joints"
    driven = "tool" if policy.contract.part else driven
    text = f"the {driven} of '{profile.name}', at {1 / policy.period:g} Hz"
    return Finding("names", "ok", text)


def ranges(contract: Contract, profile: Profile, doubts: Iterable[Finding] = ()) -> list[Finding]:
    """The contract's values against the profile's limits, and its task's doubts. Names must fit."""
    if contract.navigates:
        return [*doubts, Finding("ranges", "ok", "the profile's cap and the brake bound its goals")]
    if contract.part:
        return [*doubts, Finding("ranges", "ok", "the profile's pull and speed bound its targets")]
    order = contract.positions_in(profile.joints)
    allowed, limits, zeros = profile.allowed, profile.keys.limits, np.zeros(len(profile.joints))
    bounded = [("default_pose", contract.default_pose, allowed.lower, allowed.upper)]
    if contract.start_pose is not None:
        bounded += [("start_pose", contract.start_pose, allowed.lower, allowed.upper)]
    if not profile.has_servos:
        bounded += [("kp", contract.kp, zeros, limits.kp), ("kd", contract.kd, zeros, limits.kd)]
    found = [
        Finding("ranges", "fail", text)
        for key, values, low, high in bounded
        if (text := _outside(key, contract, values, low[order], high[order]))
    ]
    found += doubts
    if seen := _wheel_angles(contract):
        text = (
            f"{seen} observes a wheel's angle, which grows without end or wraps. Give it the scale "
            "0 there, or leave the wheels out with the term's option 'joints'"
        )
        found.append(Finding("ranges", "warn", text))
    if contract.torque_limit is not None and (
        text := _outside(
            "torque_limit", contract, contract.torque_limit, zeros, allowed.torque[order]
        )
    ):
        found.append(Finding("ranges", "warn", f"{text}; the profile's limit holds"))
    return found or [Finding("ranges", "ok", "pose, gains and torques within the profile's limits")]


def inference(policy: Policy) -> Finding:
    """Step the policy through plausible states, and time it on this thread's own clock."""
    seconds, outputs = _probe(policy)
    if cause := _runaway(policy, outputs):
        return Finding("inference", "fail", cause)
    if not np.isfinite(outputs).all():
        return Finding("inference", "fail", "ordinary states give targets that are not finite")
    if chunk := policy.contract.chunk:
        return _chunk_pace(float(np.median(seconds)), chunk, policy.period)
    slowest = float(np.percentile(seconds, 95))
    text = f"{slowest * 1e3:.2f} ms of its {policy.period * 1e3:g} ms period, on this computer"
    if slowest > SLOW * policy.period:
        return Finding("inference", "fail", f"{text}; at most {SLOW:.0%} of the period is safe")
    return Finding("inference", "ok", text)


def _chunk_pace(seconds: float, chunk: Chunk, period: float) -> Finding:
    """It runs beside the control loop, so it is measured against its chunk and not the period."""
    lasts = chunk.length * period
    text = f"{seconds * 1e3:.0f} ms for a chunk of {lasts:.2g} s, on this computer"
    if seconds > SLOW * chunk.timeout:
        return Finding("inference", "fail", f"{text}, which is too near chunk.timeout")
    if seconds > lasts / 2:
        return Finding("inference", "warn", f"{text}, so the arm will pause between chunks")
    if seconds > 2 * max(chunk.delay, period):
        return Finding("inference", "warn", f"{text}, and chunk.delay simulates far less")
    return Finding("inference", "ok", text)


def _wheel_angles(contract: Contract) -> str | None:
    for term in contract.observation:
        if term.term in ("joint_position", "joint_offset"):
            wheels = np.isin(
                getattr(term, "joints", contract.joints), contract.action.velocity_joints
            )
            if (wheels * term.scale).any():
                return term.term
    return None


def _probe(policy: Policy) -> tuple[list[float], Array]:
    """Each step's time, and the largest of its actions."""
    random, joints = np.random.default_rng(0), len(policy.joint_names)
    seconds, outputs, grid = [], [], policy.contract.height_scan
    cameras, chunk = policy.contract.all_cameras, policy.contract.chunk
    images = {name: Image(0, random.integers(0, 256, FRAME, np.uint8)) for name in cameras}
    rays, races = policy.contract.depth_rays, policy.contract.goal.kind == "race"
    policy.reset()
    for _ in range(CHUNKS if chunk else PROBES):
        if chunk:
            policy.reset()
        state = RobotState(
            policy.default_pose + random.normal(0, 0.2, joints),
            random.normal(0, 2, joints),
            rotations.from_rotation_vector(random.normal(0, 0.15, 3)),
            random.normal(0, 0.5, 3),
            random.normal(0, 0.5, 3),
            height_scan=random.normal(-0.35, 0.05, grid.size) if grid else None,
            images=images,
            depth_rays=random.uniform(0.3, rays.range, rays.count) if rays else None,
            position=(place := random.uniform(*ROOM)),
            track=ahead_of(*STANDARD[:2], np.array(0), place, ROOM) if races else None,
            wrench=random.normal(0, 2, 6) if policy.contract.part else None,
        )
        goal, start = random.uniform(-0.5, 0.5, 3), time.thread_time()
        with np.errstate(all="ignore"):
            finite = np.isfinite(policy.act(state, goal).position).all()
        seconds.append(time.thread_time() - start)
        outputs.append(np.abs(policy.output).max() if finite else np.inf)
    policy.reset()
    return seconds, np.array(outputs)


def _runaway(policy: Policy, outputs: Array) -> str | None:
    """Whether the actions blow up only because they are fed back."""
    contract = policy.contract
    if outputs.max() < RUNAWAY:
        return None
    terms = [
        term.model_copy(update={"scale": 0.0}) if term.term == "last_action" else term
        for term in contract.observation
    ]
    opened = contract.model_copy(update={"observation": tuple(terms)})
    calm = _probe(Policy(policy.model, policy.source, opened))[1].max()
    if not calm < RUNAWAY / 10:
        return None
    step = int((outputs >= RUNAWAY).argmax()) + 1
    return (
        f"last_action keeps growing: fed back, the actions pass {RUNAWAY:g} at step {step}, and "
        f"without it they stay under {calm:.3g}. Set action.clip to the clip of its training, such "
        "as rsl_rl's clip_actions"
    )


def _outside(key: str, contract: Contract, values: Array, low: Array, high: Array) -> str | None:
    wrong = np.flatnonzero((values < low) | (values > high))
    if not len(wrong):
        return None
    i, more = wrong[0], f" (and {len(wrong) - 1} more)" if len(wrong) > 1 else ""
    return (
        f"{key} of {contract.joints[i]} is {values[i]:g}, outside {low[i]:g} to {high[i]:g}{more}"
    )
