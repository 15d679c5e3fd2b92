"""One frame of a camera on a box of a robot, far from the origin, among things that are placed."""

import math

import numpy as np
import pytest
from pytest import approx

from safety_rig import with_keys
from sim2real.errors import Refusal
from sim2real.robot import rotations
from sim2real.robot.depth import Depth, Lens
from sim2real.safety.depth_view import DepthView
from sim2real.safety.obstacles import ObstacleMap, _one_a_cell

LENS = Lens(64, 48, 36.0, 36.0, 31.5, 23.5)
RAYS = LENS.rays()
LEVEL = np.array([[0, 0, 1, 0.35], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1.0]])
BOX = np.array([[-0.35, -0.16, -0.3], [0.35, 0.16, 0.05]])
SOLES = np.array([(x, y, -0.3) for x in (0.2, -0.2) for y in (0.14, -0.14)])


def pose(place=(0, 0, 0), pitch=0.0, yaw=0.0):
    return rotations.pose(place, rotations.from_rpy(0, pitch, yaw))


BASE = pose((7, -4, 2.3), yaw=0.9)


def placed(points, frame=BASE):
    return np.reshape(points, (-1, 3)) @ frame[:3, :3].T + frame[:3, 3]


def own(points, frame=BASE):
    return placed(points, np.linalg.inv(frame))


def floor(mount=LEVEL, height=0.3):
    down = -(RAYS @ mount[2, :3]).reshape(48, 64)
    return (height + mount[2, 3]) / np.where(down > 0, down, np.nan)


def view(metres, mount=LEVEL, base=BASE, soles=SOLES, lens=LENS):
    return DepthView(Depth(metres, lens), base, mount, placed(soles, base), BOX)


def pixel(row, column, depth, mount=LEVEL):
    return placed(depth * np.array([(column - 31.5) / 36, (row - 23.5) / 36, 1]), BASE @ mount)


def board(ahead, bottom, top, half=0.3, height=0.3):
    """So far from the lens, before a floor and a wall at 5 m."""
    y, z = (ahead * RAYS[:, :2]).T.reshape(2, 48, 64)
    hit = (abs(y) < half) & (height - z > bottom) & (height - z < top)
    return np.where(hit, ahead, np.fmin(floor(height=height), 5))


def test_heights_count_from_the_lowest_sole():
    lifted = SOLES + np.outer([0, 0, 0.15, 0], (0, 0, 1))
    points = own(view(board(1, 0, 1), soles=lifted).obstacles())
    assert points[:, 0] == approx(1.35)
    assert (points[:, 2].min(), points[:, 2].max()) == approx((-0.18, 0.18), abs=0.02)


def test_two_feet_in_a_stride_are_no_slope():
    stride = np.array([(0.2, 0.1, -0.2), (-0.2, -0.1, -0.3)])
    assert own(view(board(1, 0, 1), soles=stride).obstacles())[:, 2].max() < 0.2


@pytest.mark.parametrize("degrees", [10, 20])
def test_on_a_ramp_the_floor_ends_where_it_does(degrees):
    base = pose((7, -4, 2.3), -math.radians(degrees), 0.9)
    assert not len(view(floor(), base=base).hidden())
    points = own(view(np.where(floor() < 0.9, floor(), np.nan), base=base).hidden(), base)
    lens = placed(LEVEL[:3, 3], base)[0]
    middle = placed(points[np.abs(points[:, 1]).argmin()], base)[0]
    # The last row that reads is 12.5 pixels down, and meets the ramp at 0.864 m.
    level = 0.864 * math.cos(math.radians(degrees)) + 0.3 * math.sin(math.radians(degrees))
    assert math.dist(middle[:2], lens[:2]) == approx(level, abs=0.015)


def test_a_box_on_lower_ground_is_an_obstacle():
    metres = np.where(RAYS[:, 1].reshape(48, 64) > 0.5, floor(), floor(height=0.8))
    z = 0.8 - 2 * RAYS[:, 1].reshape(48, 64)
    points = own(view(np.where((z > 0) & (z < 0.35), 2, metres)).obstacles())
    assert len(points) and points[:, 0] == approx(2.35) and (points[:, 2] < -0.4).all()


@pytest.mark.parametrize(
    ("columns", "bearings"), [(slice(0, 20), [24, 21]), (slice(44, 64), [-21, -24])]
)
def test_a_sector_without_readings_is_barred_on_its_own_side(columns, bearings):
    metres = floor()
    metres[:, columns] = np.nan
    points = own(view(metres).hidden())
    turns = np.radians(sorted(bearings))
    expected = np.column_stack([0.35 + 0.25 * np.cos(turns), 0.25 * np.sin(turns), 0 * turns])
    assert points == approx(expected)


def test_a_blank_frame_bars_a_half_circle():
    points = own(view(floor() * np.nan).hidden())
    turns = np.radians(np.arange(-90, 91, 3))
    assert points[:, :2] @ (1, 1j) == approx(0.35 + 0.25 * np.exp(1j * turns))


def test_its_own_head_is_no_reading():
    mount = LEVEL - np.diag([0.35], 3)
    assert len(view(np.full((48, 64), 0.15), mount).hidden()) == 61


@pytest.mark.parametrize(("below", "refused"), [(19.9, False), (20.1, True)])
def test_wrong_units_are_told_by_the_near_floor_alone(below, refused):
    metres = np.where(floor() < 1.7, floor(height=0.3 + below), 1.0)
    if refused:
        with pytest.raises(Refusal, match="far below"):
            view(metres)
    else:
        view(metres)


@pytest.mark.parametrize(("height", "fit"), [(0.85, True), (1.1, False)])
def test_the_floor_must_be_in_the_picture_from_one_and_a_half_metres(height, fit):
    """Its lowest row is 23.5 pixels down, so it sees from 1.53 times its height."""
    mount = pose((0, 0, height - 0.3)) @ LEVEL
    if fit:
        view(floor(mount), mount)
    else:
        with pytest.raises(Refusal, match="must see the floor"):
            view(floor(mount), mount)


@pytest.mark.parametrize("yaw", [-0.5, 0.5])
def test_the_picture_must_cover_both_sides(yaw):
    with pytest.raises(Refusal, match="to each side"):
        view(floor(), pose(yaw=yaw) @ LEVEL)


def test_a_ray_along_the_horizon_or_above_it_meets_no_floor():
    lens = LENS._replace(cy=24.0)
    metres = np.where(RAYS[:, 1].reshape(48, 64) < 0.02, 2.9, np.nan)
    assert len(view(metres, lens=lens).hidden()) == 61


def test_a_point_is_in_the_picture_up_to_its_edges_and_above_it_only_outside():
    mount = pose(pitch=0.5) @ LEVEL
    seen = view(floor(mount), mount)
    for row, column, expected in [
        (0, 0, (True, False)),
        (47, 63, (True, False)),
        (-1, 30, (False, True)),
        (48, 30, (False, False)),
        (23, -1, (False, True)),
        (46, 64, (False, False)),
    ]:
        assert [*np.ravel(seen.judge(pixel(row, column, 2, mount))[:2])] == [*expected]
    assert not seen.judge(pixel(23, 31, -1, mount))[0]


@pytest.mark.parametrize(("degrees", "above"), [(-27.5, True), (-29.5, False)])
def test_behind_it_above_is_higher_than_its_axis(degrees, above):
    mount = pose(pitch=0.5) @ LEVEL  # 28.6° down
    point = mount[:3, 3] + (-2, 0, 2 * math.tan(math.radians(degrees)))
    assert view(floor(mount), mount).judge(placed(point))[1] == above


@pytest.mark.parametrize(("depth", "noise"), [(0.5, 0.025), (3, 0.2)])
def test_a_point_is_gone_once_the_readings_are_beyond_their_noise(depth, noise):
    for share, gone in ((0.95, False), (1.05, True)):
        seen = view(np.full((48, 64), depth + share * noise))
        assert seen.judge(pixel(20, 30, depth))[2] == gone


def test_any_of_the_nine_readings_about_a_point_keeps_it():
    metres = np.full((48, 64), 4.0)
    metres[20, 30] = 1
    rows, columns = np.indices((7, 7)).reshape(2, -1) - 3
    points = np.vstack([pixel(20 + i, 30 + j, 1) for i, j in zip(rows, columns, strict=True)])
    assert np.array_equal(view(metres).judge(points)[2], np.maximum(abs(rows), abs(columns)) > 1)


@pytest.mark.parametrize(("holes", "gone"), [(2, True), (3, False), (8, False), (9, True)])
def test_among_holes_a_point_goes_only_if_all_is_blank_and_the_floor_under_it_is_free(holes, gone):
    metres = np.full((48, 64), 4.0)
    metres[19:22, 29:32].flat[:holes] = np.nan
    assert view(metres).judge(pixel(20, 30, 1))[2] == gone


@pytest.mark.parametrize(("depth", "row", "gone"), [(0.66, 37, True), (0.64, 38, False)])
def test_the_floor_is_looked_for_5_cm_up_and_not_under_what_is_too_near(depth, row, gone):
    metres = np.full((48, 64), np.nan)
    metres[row - 1 : row + 2] = 4
    assert view(metres).judge(pixel(23, 31, depth))[2] == gone


def test_a_point_out_of_view_is_not_blank():
    metres = np.full((48, 64), 4.0)
    metres[:3, :3] = np.nan
    assert not view(metres).judge(pixel(-5, 30, 1))[2]


class Room:
    """A map, for a Go2 far from the origin."""

    def __init__(self, go2):
        self.map, self.stand = ObstacleMap(go2), go2.keys.poses.stand
        self.height = go2.base_height(self.stand)

    def look(self, *shape, x=0.0, yaw=0.0):
        metres = board(*shape or (1, 0, 0), height=self.height)
        base = pose((30.02 + x, -20, self.height), yaw=yaw)
        return self.map.take(Depth(metres, LENS), base, LEVEL, self.stand) - (30.02, -20, 0)


def test_the_map_gives_one_point_for_each_5_cm_of_a_wall(go2):
    points = Room(go2).look(1, 0, 1, 0.8)
    assert sorted(np.floor(points[:, 1] / 0.05)) == list(range(-16, 16))


@pytest.mark.parametrize(
    ("left", "places"), [((1, 0, 0), [1.55]), ((0.13, 0.26, 0.35), [1.45, 1.55])]
)
def test_what_is_above_the_picture_goes_only_with_all_that_was_under_it(go2, left, places):
    """A bar, and 10 cm before it a board, which goes or leaves its lower part."""
    room = Room(go2)
    room.look(1.2, 0.51, 0.55, 0.1)
    room.look(1.1, 0.26, 0.55, 0.1)
    room.look(*left, x=0.97)
    tops = room.map._points[room.map._points[:, 2] > 0.51]
    assert np.unique((tops[:, 0] - 30.02).round(3)) == approx(places)


def test_it_is_kept_within_6_m(go2):
    room = Room(go2)
    room.look(1, 0, 1, 0.05)
    assert len(room.look(x=-4.6)) and not len(room.look(x=-4.7, yaw=2.0))


@pytest.mark.parametrize(("step", "kept"), [(0.19, True), (0.22, False)])
def test_the_way_walked_counts_in_20_cm_and_from_when_a_point_was_seen(go2, step, kept):
    room = Room(go2)
    for x in (0, 4.9, 0):
        room.look(x=x, yaw=2.0)
    room.look(1, 0, 1)
    for x in (-4.45, 0, -0.5, 0):  # 9.9 m of the 10
        assert len(room.look(x=x, yaw=2.0))
    assert bool(len(room.look(x=step, yaw=2.0))) == kept


def test_an_odometry_that_claims_no_drift_keeps_a_point_for_16_m(go2):
    room = Room(with_keys(go2, "estimator", drift=0.0))
    room.look(1, 0, 1)
    assert [bool(len(room.look(x=x, yaw=2.0))) for x in (-3.9, 0, -3.9, 0, -0.5)] == [1, 1, 1, 1, 0]


def test_no_two_cells_are_taken_for_one():
    points = 0.05 * (np.indices((240, 3, 3)).reshape(3, -1).T + 0.5) - (6, 0, 0)
    assert len(_one_a_cell(np.vstack([points, points + 0.01]), 3)) == 240 * 9


def test_straight_along_x_a_blank_frame_has_finite_points():
    assert np.isfinite(view(floor() * np.nan, base=np.eye(4)).hidden()).all()


def test_a_lens_below_its_soles_counts_as_1_cm_above_them():
    """Its first row under the horizon then meets the floor at 0.72 m."""
    points = own(view(floor(), soles=SOLES * (1, 1, -0.1)).hidden())
    assert points[:, 0] == approx(0.35 + 0.72, abs=0.02)


def test_on_a_ramp_the_top_of_a_box_is_no_ramp():
    """It is 17 cm above the ramp, and 14 would pass for a step on uneven ground."""
    top = floor(height=0.3 - 0.16)
    seen = view(np.where(top < 0.3, top, floor()), base=pose((7, -4, 2.3), -0.35, 0.9))
    assert len(seen.obstacles())
