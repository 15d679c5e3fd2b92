"""The grids of other tools' height scans. Each observes the base's height less the ground's."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sim2real.errors import Refusal
from sim2real.policy.importers.draft import Keys
from sim2real.robot.profile import Profile
from sim2real.robot.scan_grid import MOST_POINTS

OFFSET = 0.5  # m that legged_gym subtracts in its code, and Isaac Lab by default
_ROOTS = ("base", "base_link", "trunk")  # what their models of a robot call its root
_UPRIGHT = ([1, 0, 0, 0], [0, 0, 0, 1])  # with w first, or last


def of_legged_gym(terrain: Mapping[str, Any]) -> Keys:
    """Its meshgrid is torch's, which runs through the second axis first."""
    x, y = terrain["measured_points_x"], terrain["measured_points_y"]
    return {"x": x, "y": y, "order": "y_fastest"}


def of_isaac_lab(scene: Mapping[str, Any], params: Mapping[str, Any], profile: Profile) -> Keys:
    """The grid of the RayCaster that a term's `params` name.

    The sensor's own offset moves where its rays start, and not the height that they count from.
    """
    name = params["sensor_cfg"]["name"]
    sensor, frames = scene[name], profile.description.frames
    pattern, link = sensor["pattern_cfg"], sensor["prim_path"].rpartition("/")[2]
    placed, yaw_only = sensor.get("offset") or {}, sensor.get("attach_yaw_only")
    own = frames.get(link)
    on_base = (
        own.body == 0 and np.allclose(own.pose, np.eye(4), atol=1e-3) if own else link in _ROOTS
    )
    for is_so, what in (
        (not pattern["func"].endswith(":grid_pattern"), "is no grid"),
        (
            not (sensor.get("ray_alignment") == "yaw" if yaw_only is None else yaw_only),
            "does not turn with the base's yaw alone",
        ),
        (list(pattern.get("direction") or (0, 0, -1)) != [0, 0, -1], "does not look straight down"),
        (list(placed.get("rot") or _UPRIGHT[0]) not in _UPRIGHT, "does not look straight down"),
        (not on_base, f"is on '{link}', which is not the base"),
        (max(pattern["size"]) > MOST_POINTS * pattern["resolution"], "has too many points"),
    ):
        if is_so:
            raise Refusal(
                f"Its scanner '{name}' {what}. Only a level grid that moves and turns with the "
                "base can be imported; docs/height-scan.md describes it."
            )
    x, y = (
        (np.arange(-size / 2, size / 2 + 1e-9, pattern["resolution"]) + shift).round(6).tolist()
        for size, shift in zip(pattern["size"], (placed.get("pos") or (0, 0))[:2], strict=True)
    )
    order = {"xy": "x_fastest", "yx": "y_fastest"}[pattern.get("ordering", "xy")]
    return {"x": x, "y": y, "order": order}
