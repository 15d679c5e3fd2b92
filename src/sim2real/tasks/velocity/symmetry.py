"""Left-right symmetry, worked out from a robot's kinematics and from what its terms compute."""

from dataclasses import replace
from typing import Any

import numpy as np

from sim2real.envs.environment import Environment
from sim2real.envs.mirror import AXIAL, PLANAR, QUATERNION, VECTOR, BodyMirror, Mirror
from sim2real.envs.symmetry import FIX, mirrors_of
from sim2real.errors import Refusal
from sim2real.policy.contract import Contract
from sim2real.policy.observation import Observer
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, RobotState

TOLERANCE = 0.02  # share of the legs' reach by which a foot may miss its mirror image


def mirrors(env: Environment[Any], frequency: float) -> dict[str, Mirror]:
    """Those that `Recipe.mirrors` gives, for a gait of this frequency."""
    contract = env.config.contract
    body = replace(body_mirror(env.profile, contract.default_pose), scan=scan_mirror(contract))
    frame = frame_mirror(contract, body.joints, frequency)
    return mirrors_of(env, frame, action_mirror(contract, body.joints), body)


def body_mirror(profile: Profile, pose: Array) -> BodyMirror:
    """Pairs each foot with the one across the x-z plane, and their joints from the base out."""
    legs = profile.legs
    stance = legs.motion(pose)
    gaps = np.linalg.norm(VECTOR(stance.positions)[:, None] - stance.positions, axis=-1)
    feet = gaps.argmin(axis=1)
    source, signs = np.arange(len(pose)), np.ones(len(pose))
    for foot, twin in enumerate(feet):
        for k in range(len(profile.description.chain(profile.feet[foot]))):
            source[legs.joints[foot, k]] = legs.joints[twin, k]
            alike = stance.angular[foot, :, k] @ AXIAL(stance.angular[twin, :, k])
            signs[legs.joints[foot, k]] = np.copysign(1, alike)
    _pair_others(profile, pose, source, signs)
    joints = Mirror(source, signs)

    reach = np.linalg.norm(stance.positions, axis=1).max()
    for offset in (0 * pose, *np.random.default_rng(0).uniform(-0.3, 0.3, (4, len(pose)))):
        wanted = VECTOR(legs.motion(pose + offset).positions[feet])
        misses = np.linalg.norm(legs.motion(pose + joints(offset)).positions - wanted, axis=1)
        if misses.max() > TOLERANCE * reach:
            raise Refusal(
                f"'{profile.name}' is not symmetric about its default pose: the foot "
                f"'{profile.feet[misses.argmax()]}' misses its mirror image by "
                f"{misses.max():.3f} m. {FIX}"
            )
    return BodyMirror(joints, Mirror(feet, np.ones(len(feet))))


def _pair_others(profile: Profile, pose: Array, source: np.ndarray, signs: Array) -> None:
    """Gives each joint outside the legs the one whose place and axis are nearest its image."""
    description, others = profile.description, np.flatnonzero(~profile.in_legs)
    poses = description.poses(dict(zip(profile.joints, pose, strict=True)))
    places, axes = np.zeros((2, len(pose), 3))
    for body, own in zip(description.bodies, poses, strict=True):
        if body.joint:
            j = profile.joints.index(body.joint.name)
            places[j], axes[j] = own[:3, 3], own[:3, :3] @ body.joint.axis
    for j in others.tolist():
        alike = axes[others] @ AXIAL(axes[j])
        gaps = np.linalg.norm(places[others] - VECTOR(places[j]), axis=1) / profile.build.size
        if (misses := gaps + 1 - np.abs(alike)).min() < TOLERANCE:
            source[j], signs[j] = others[misses.argmin()], np.sign(alike[misses.argmin()])


def action_mirror(contract: Contract, joints: Mirror) -> Mirror:
    driven = contract.driven.tolist()
    if set(joints.source[driven]) != set(driven):
        raise Refusal(f"policy.action.joints differ between left and right. {FIX}")
    return Mirror(np.array([driven.index(j) for j in joints.source[driven]]), joints.signs[driven])


def scan_mirror(contract: Contract) -> Mirror:
    """Pairs each point of the height scan with the one across the x axis."""
    if not (grid := contract.height_scan):
        return Mirror.same(0)
    gaps = np.linalg.norm(grid.points[:, None] * (1, -1) - grid.points, axis=-1)
    if gaps.min(axis=1).max() > 1e-4:
        raise Refusal(f"policy.height_scan.y differs between left and right. {FIX}")
    return Mirror(gaps.argmin(axis=1), np.ones(grid.size))


def frame_mirror(contract: Contract, joints: Mirror, frequency: float) -> Mirror:
    """The mirror of one frame, found by observing random states and their mirror images.

    This covers users' terms too. The image of each gait is the same gait half a cycle later.
    """
    if not np.allclose(contract.action.scale, contract.action.scale[joints.source]):
        raise Refusal(f"policy.action.scale differs between left and right. {FIX}")
    random, samples = np.random.default_rng(0), 16
    offsets, velocities, actions = random.normal(size=(3, samples, len(joints)))
    actions, acted = actions[:, contract.driven], action_mirror(contract, joints)
    gyro, velocity, goal = random.normal(size=(3, samples, 3))
    turn = random.normal(size=(samples, 4))
    turn /= np.linalg.norm(turn, axis=1, keepdims=True)
    steps, across = random.uniform(1, 1000, samples), scan_mirror(contract)
    scan = random.normal(-0.3, 0.1, (samples, len(across)))

    def observe(state: RobotState, goal: Array, actions: Array, steps: Array) -> Array:
        observer = Observer(contract.one_frame(), samples)
        observer.last_action, observer.steps = actions, steps.copy()  # type: ignore[assignment]
        observer.task[:] = np.arange(samples) % max(1, len(contract.goal.tasks))
        return observer.observe(state, goal).astype(np.float64)

    pose = contract.default_pose
    state = RobotState(pose + offsets, velocities, turn, gyro, velocity)
    image = RobotState(
        pose + joints(offsets), joints(velocities), QUATERNION(turn), AXIAL(gyro), VECTOR(velocity)
    )
    plain = observe(replace(state, height_scan=scan), goal, actions, steps)
    later = steps + 0.5 / (frequency * contract.period)
    mirrored = observe(
        replace(image, height_scan=across(scan)), PLANAR(goal), acted(actions), later
    )

    parts = []
    edges = np.cumsum(Observer(contract).term_sizes)[:-1]
    for term, before, after in zip(
        contract.observation, np.split(plain, edges, 1), np.split(mirrored, edges, 1), strict=True
    ):
        size = before.shape[1]
        misses = np.abs(after[:, :, None] - np.hstack([before, -before])[:, None]).max(axis=0)
        best = misses.argmin(axis=1)
        if misses.min(axis=1).max() > 1e-4:
            raise Refusal(f"The observation term '{term.term}' has no mirror image. {FIX}")
        parts.append(Mirror(best % size, np.where(best < size, 1.0, -1.0)))
    return Mirror.join(parts)
