"""Several policies in one run: what each is called, and which can take turns."""

from collections.abc import Sequence
from pathlib import PurePath

import numpy as np

from sim2real.errors import Refusal
from sim2real.policy.runner import Policy
from sim2real.robot.profile import Profile
from sim2real.robot.scan_grid import ScanGrid
from sim2real.robot.state import Array


def names_of(policies: Sequence[Policy]) -> tuple[str, ...]:
    """Each file's name without its suffix, after as many folders as tell it from the others."""
    # A list of names is joined by ", ".
    paths = [PurePath(each.source.replace(", ", ",").removesuffix(".onnx")) for each in policies]
    names = []
    for path in paths:
        ends = (path.parts[-depth:] for depth in range(1, len(path.parts) + 1))
        own = (end for end in ends if sum(p.parts[-len(end) :] == end for p in paths) == 1)
        names.append(str(PurePath(*next(own, path.parts))))
    return tuple(names)


def grid_of(policies: Sequence[Policy]) -> ScanGrid | None:
    """That of the run's height scan, if any policy reads one."""
    return next(filter(None, (policy.contract.height_scan for policy in policies)), None)


def require_switchable(policies: Sequence[Policy], profile: Profile) -> None:
    """Refuse policies that do not fit the robot, or that one graph cannot serve."""
    first = policies[0]
    for index, (policy, name) in enumerate(zip(policies, names := names_of(policies), strict=True)):
        policy.contract.require_fit(profile, policy.source)
        if profile.safe_state == "damp":
            kind = "motion" if policy.contract.motion else "velocity"
            policy.contract.require_kind(kind, policy.source)
        elif profile.safe_state == "hold" and not np.array_equal(
            _torques(policy, profile), _torques(first, profile)
        ):
            raise Refusal(
                f"{first.source} and {policy.source} differ in torque_limit, and an arm that stops "
                "or grips keeps one limit for all. Give them the same, or run them apart."
            )
        if name in names[:index]:
            raise Refusal(f"The policy {policy.source} is given twice. Give each once.")
        if policy.contract.height_scan not in (None, grid_of(policies)):
            raise Refusal(
                f"{policy.source} scans the ground at other points than the policy before it. "
                "One run has one grid, so run them apart."
            )
        if policy.contract.part != first.contract.part:
            raise Refusal(
                f"{first.source} and {policy.source} are for different tools. Run them apart."
            )
        if _frames(policy) != _frames(first):
            raise Refusal(
                f"{first.source} takes {_frames(first)}, and {policy.source} {_frames(policy)}. "
                "One run prepares frames in one way, so run them apart."
            )


def begin_with_task(policies: Sequence[Policy], task: str) -> None:
    """Select it in each policy that has it. One must."""
    with_tasks = [policy for policy in policies if policy.tasks] or policies
    for policy in [policy for policy in policies if task in policy.tasks] or with_tasks:
        policy.select(task)


def _torques(policy: Policy, profile: Profile) -> Array:
    contract, allowed = policy.contract, profile.allowed.torque
    if contract.torque_limit is None:
        return allowed
    return np.minimum(
        contract.torque_limit[contract.positions_in(profile.joints).argsort()], allowed
    )


def _frames(policy: Policy) -> str:
    each = [
        f"{name} frames of {camera.size[0]} × {camera.size[1]} with the crop {camera.crop}".lstrip()
        for name, camera in policy.contract.all_cameras.items()
    ]
    frames = f"{' and '.join(each)} every {policy.period:g} s" if each else "no frames"
    return frames + (" for its chunks" if policy.contract.chunk else "")
