"""The pose in which an arm looks down on its table, and the part of that table in easy reach."""

import math
from dataclasses import dataclass, replace

import numpy as np

from sim2real.robot import inverse_kinematics, rotations
from sim2real.robot.description import Description
from sim2real.robot.drafting.arms import Arm
from sim2real.robot.hand import Chain
from sim2real.robot.region import Area
from sim2real.robot.state import Array

# Shares of the arm's level reach. They leave a UR5 and a Panda far from any singularity.
RADIUS, HEIGHT, NEAR, FAR, MARGIN, CEILING = 0.47, 0.3, 0.37, 0.56, 0.15, 0.6
FAN = 25.0  # degrees to either side
CLEAR = 0.15  # rad from each stop
STARTS = 12
_WEIGHTS = np.array([0.01, 0, 0.03, 1])


@dataclass(frozen=True)
class Station:
    arm: Arm
    pose: dict[str, float]
    area: Area
    workspace: Array  # (3, 2) m


def find_station(description: Description, arm: Arm) -> Station | None:
    """With the hand over the area's middle, pointing down, and the camera on its far side."""
    names, link = list(description.joints), description.bodies[arm.wrist].name
    chain, joints = Chain(description, names, link, arm.hand), description.joints.values()
    stops = np.nan_to_num([(j.lower, j.upper) for j in joints], neginf=-math.pi, posinf=math.pi)
    middle = stops.mean(axis=1)
    stops = stops.clip(middle[:, None] - math.pi, middle[:, None] + math.pi)
    clear = np.minimum(CLEAR, np.ptp(stops, axis=1) / 8)
    low, high = stops.T + np.array([clear, -clear])
    random = np.random.default_rng(0)
    centre = description.chain(link)[0].pose[:2, 3].round(4)
    spread = chain.position(random.uniform(low, high, (4000, len(names))))
    reach = float(np.linalg.norm(spread[:, :2] - centre, axis=1).max())

    bearings, turns = (each.ravel() for each in np.mgrid[:4, :2, :STARTS][:2])
    wanted = np.array(
        [
            rotations.pose((*centre, 0), rotations.from_rpy(0, 0, bearing * math.pi / 2))
            @ rotations.pose(
                (RADIUS * reach, 0, HEIGHT * reach),
                rotations.from_rpy(math.pi, 0, math.pi / 2 + turn * math.pi),
            )
            for bearing, turn in zip(bearings, turns, strict=True)
        ]
    )
    starts = middle + 0.6 * (random.uniform(low, high, (len(wanted), len(names))) - middle)
    starts, _ = inverse_kinematics.solve(chain, wanted, _WEIGHTS**0.4, starts, low, high)
    poses, off = inverse_kinematics.solve(chain, wanted, _WEIGHTS, starts, low, high)
    heights = chain.link_poses(poses)[..., 2, 3] / reach
    strain = np.square((poses - middle) / (high - low))[:, chain.joints]
    # Exact first; then elbow up, facing along x, and far from the stops.
    cost = 1000 * off[:, 3] + 10 * off[:, 2] + 3 * off[:, 0] + 0.3 * (bearings > 0)
    cost += strain.sum(axis=1) + 3 * strain[:, 0] - 6 * heights.sum(axis=1)
    cost += 100 * (heights.min(axis=1) < 0)
    best = int(cost.argmin())
    if off[best, 3] > 0.01:
        return None
    if turns[best]:
        arm = replace(arm, hand=arm.hand @ np.diag([-1.0, -1, 1, 1]))
    pose = {names[j]: round(float(poses[best, j]), 2) + 0.0 for j in chain.joints}
    if jaws := arm.jaws:
        pose[arm.fingers[0]] = round(jaws.position(0.92 * jaws.widths[-1]), 4)
    ahead = math.remainder(90.0 * bearings[best], 360)
    near, far = round(NEAR * reach, 2), round(FAR * reach, 2)
    area = Area(
        centre=tuple(centre),
        radius=(near, far),
        bearing_degrees=(ahead - FAN, ahead + FAN),
        height=(round(0.075 * far, 2), round(0.25 * far, 2)),
    )
    outline = area.outline(5)
    sides = np.column_stack([outline.min(axis=0), outline.max(axis=0)])
    workspace = np.vstack([sides + np.array([-MARGIN, MARGIN]) * reach, (0, CEILING * reach)])
    return Station(arm, pose, area, workspace.round(2))
