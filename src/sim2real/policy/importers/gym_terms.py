"""Observations as legged_gym and its forks build them. Their order is in code, not in a config."""

from collections.abc import Mapping
from typing import Any

from sim2real.policy.importers.draft import Keys

_JOINTS = "joint_offset joint_velocity last_action"
_LEGGED_GYM = f"linear_velocity angular_velocity projected_gravity goal {_JOINTS}"
CLOCKED = f"angular_velocity projected_gravity goal {_JOINTS} gait_clock"
_ORDERS = (
    _LEGGED_GYM,
    CLOCKED,  # unitree_rl_gym's humanoids
    f"angular_velocity projected_gravity goal {_JOINTS}",
    f"goal angular_velocity projected_gravity {_JOINTS}",  # HIMLoco
    f"angular_velocity projected_gravity {_JOINTS} goal",
    f"linear_velocity angular_velocity projected_gravity {_JOINTS} goal",
    f"projected_gravity goal {_JOINTS}",
)
_STOCK = (_LEGGED_GYM, f"{_LEGGED_GYM} height_scan", CLOCKED)
_CLOCK = {"frequency": 1 / 0.8}  # unitree_rl_gym's


def usual_observations(
    scales: Mapping[str, Any],
    joints: int,
    width: int | None,
    clip: float | None = None,
    scan: tuple[Keys, int] | None = None,
) -> dict[str, Keys]:
    """Each usual order and history that has `width` values. `scales` are by term.

    A `scan` is a last term, with its size.
    """
    sizes = dict.fromkeys(_JOINTS.split(), joints) | {"gait_clock": 2}
    options = {}
    for order in _ORDERS:
        names = order.split()
        frame = sum(sizes.get(name, 3) for name in names) + (scan[1] if scan else 0)
        length, rest = divmod(width or 0, frame)
        if rest or not length:
            continue
        terms = [
            {"term": name, "scale": scales.get(name, 1.0), "clip": clip}
            | (_CLOCK if name == "gait_clock" else {})
            for name in names
        ]
        if scan:
            terms, names = [*terms, scan[0]], [*names, "height_scan"]
        for first in ("newest_first", "oldest_first")[:length]:
            frames = f", in {length} frames, {first}" if length > 1 else ""
            history = {"length": length, "order": first}
            options[", ".join(names) + frames] = {"observation": terms, "history": history}
    return options


def is_stock(options: Mapping[str, Keys]) -> bool:
    """Whether the first is what legged_gym or unitree_rl_gym builds, unchanged."""
    return next(iter(options), "").replace(",", "") in _STOCK
