"""From a task file's `object`, `area` and `cameras` to the workplace that its contract keeps."""

import math

import numpy as np

from sim2real import schema
from sim2real.errors import Refusal
from sim2real.robot import inverse_kinematics, rotations
from sim2real.robot.profile import Profile
from sim2real.robot.profile_schema import CameraKeys
from sim2real.robot.region import Area
from sim2real.robot.state import Array
from sim2real.robot.urdf_elements import rpy
from sim2real.robot.workplace import Workplace
from sim2real.tasks.tabletop import sighting as sightings
from sim2real.tasks.tabletop.keys import TabletopKeys, TaskCamera

PITCHES = (90, 81, 72, 63, 54, 45)  # degrees of the fingers below the horizon
_LENS = {"fov_degrees": 70, "width": 96, "height": 96, "rate": 20}  # where the profile has none


def workplace_of(keys: TabletopKeys, profile: Profile) -> Workplace:
    assert profile.keys.hand
    area = profile.keys.hand.area.model_dump() | keys.area.model_dump(exclude_none=True)
    cameras = {name: _camera(name, own, profile) for name, own in keys.cameras.items()}
    data = {"object": keys.object, "area": area, "cameras": cameras}
    return schema.validate(Workplace, data, "the workplace")


def _camera(name: str, keys: TaskCamera, profile: Profile) -> CameraKeys:
    """The profile's, as far as it is not changed. One that has a position is another."""
    given = keys.model_dump(exclude_none=True, exclude={"look_at"})
    usual = own.model_dump() if (own := profile.keys.camera) else _LENS
    if keys.position or not own:
        usual = usual | {"link": profile.description.bodies[0].name, "rpy": None}
    data = usual | given
    if keys.look_at:
        ahead = np.subtract(keys.look_at, data.get("position", (0, 0, 0)))
        right = np.cross(ahead, (0, 0, 1)) if ahead[:2].any() else np.array([0.0, -1, 0])
        if not ahead.any():
            raise Refusal(f"cameras.{name}.look_at is its own position. Name what it looks at.")
        axes = np.column_stack([right, np.cross(ahead, right), ahead])
        data["rpy"] = rpy(axes / np.linalg.norm(axes, axis=0)).round(6).tolist()
    if data["rpy"] is None or "position" not in data:
        raise Refusal(f"cameras.{name} has no place. Give it a position, and look_at or rpy.")
    camera = schema.validate(CameraKeys, data, f"cameras.{name}")
    profile.looking_through(camera)
    return camera


def corners(area: Area, heights: tuple[float, float]) -> Array:
    """(n, 3) m, about the edge of the area at both heights."""
    return np.array([[*point, height] for point in area.outline(3) for height in heights])


def require_in_view(profile: Profile, points: Array, view: Array) -> None:
    """A policy has no memory, and so cannot search."""
    assert profile.camera
    seen = sightings.in_frame(profile.camera.pose(profile.keys.poses.stand), points)
    hidden = (np.abs(sightings.slopes(seen)) > view).any(axis=1) | (seen[:, 2] < sightings.NEAREST)
    if hidden.any():
        raise Refusal(
            f"In poses.stand the camera does not see {points[hidden.argmax()].round(2).tolist()}, "
            "where the object may lie. Choose another 'area', or a camera that sees all of it."
        )


def steepest_pitch(profile: Profile, area: Area, points: Array) -> float:
    """In degrees, of those at which the hand gets to all of these points."""
    hand, allowed = profile.hand, profile.allowed
    assert hand
    if (outside := ((points < hand.low) | (points > hand.high)).any(axis=1)).any():
        raise Refusal(
            f"The area has {points[outside.argmax()].round(2).tolist()}, which is outside the "
            "profile's hand.workspace. Choose another 'area', or widen that."
        )
    bearings = np.arctan2(*(points[:, :2] - area.centre).T[::-1])
    starts, margin = np.tile(profile.keys.poses.stand, (len(points), 1)), 2 * profile.stop_margin
    for pitch in PITCHES:
        turns = (rotations.from_rpy(0, math.radians(90 + pitch), each) for each in bearings)
        wanted = np.array(list(map(rotations.pose, points, turns)))
        limits = allowed.lower + margin, allowed.upper - margin
        _, off = inverse_kinematics.solve(hand, wanted, np.array([0, 0, 0.05, 1]), starts, *limits)
        if off[:, 3].max() < 0.003 and off[:, 2].max() < 0.08:
            return pitch
    if off[:, 3].max() > 0.01:
        raise Refusal(
            f"'{profile.name}' cannot reach {points[off[:, 3].argmax()].round(2).tolist()} from "
            "above. Choose another 'area'."
        )
    return PITCHES[2]
