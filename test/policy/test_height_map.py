"""From a cloud of points to the values that a network reads."""

import math
from pathlib import Path

import numpy as np
import pytest

from sim2real import Policy, Refusal, RobotState
from sim2real.policy.height_map import HeightMap, Trail, nearby
from sim2real.robot import rotations
from sim2real.robot.scan_grid import ScanGrid
from tiny_policies import contract, linear, policy

NAN, MS = math.nan, 1_000_000
GRID = ScanGrid(x=[0, 0.1, 0.4], y=[-0.2, 0.2])


def test_a_grid_stays_level_and_turns_with_the_yaw():
    rotation = rotations.matrix(rotations.from_rpy(0.3, -0.5, math.pi / 2))
    places = GRID.around(np.array([1.0, 2, 3]), rotation)
    assert places == pytest.approx(np.array([[x, y] for x in (1.2, 0.8) for y in (2, 2.1, 2.4)]))


def test_a_hole_takes_the_nearest_height():
    scans = np.array([[1, NAN, 3, NAN, NAN, 6], [NAN] * 5 + [7], [NAN] * 6])
    expected = [[1, 1, 3, 1, 6, 6], [7] * 6, [NAN] * 6]
    np.testing.assert_array_equal(ScanGrid(x=[0, 0.1, 0.45], y=[-0.2, 0.2]).filled(scans), expected)


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({"x": [0.2, 0.1], "y": [0]}, "from the lowest up"),
        ({"x": [0, 60], "y": [0]}, "height_scan.x"),
        ({"x": [i / 50 for i in range(40)], "y": [i / 50 for i in range(40)]}, "1600 points"),
    ],
)
def test_an_unusable_grid_is_refused(grid, message):
    with pytest.raises(Refusal, match=message):
        contract(height_scan=grid)


def test_a_stored_policy_reads_its_scan_and_takes_no_blank_one():
    stored = Policy.load(Path(__file__).parents[1] / "formats" / "policy_format_3.onnx")
    still = np.zeros(2), np.zeros(2)
    command = stored.act(RobotState(*still, height_scan=[-0.7, math.inf]))
    assert command.position == pytest.approx([0.5 + 0.25 * 0.4, -1 + 0.25 * 0.4])
    for scan, message in ((None, "Give RobotState"), ([NAN, NAN], "no height"), ([0], "2 values")):
        with pytest.raises(Refusal, match=message):
            stored.act(RobotState(*still, height_scan=scan))


def test_only_a_contract_with_a_scan_needs_the_newest_format():
    assert contract().to_data()["format"] == 1 and "height_scan" not in contract().to_data()
    own = policy(linear(np.eye(2)), contract(height_scan={"x": [0], "y": [0]})).contract
    assert own.to_data()["format"] == 3


@pytest.mark.parametrize("seed", range(3))
def test_a_place_has_the_height_of_a_point_that_is_about_the_nearest(seed):
    random = np.random.default_rng(seed)
    points = np.column_stack([random.uniform(99, 101, (300, 2)), np.arange(300) / 1000])
    places = random.uniform(98.5, 101.5, (500, 2))
    heights = HeightMap(0, points).heights(places)
    distances = np.linalg.norm(places[:, None] - points[:, :2], axis=2)
    nearest, known = distances.min(axis=1), np.isfinite(heights)
    assert known[nearest < 0.05].all() and not known[nearest > 0.11].any() and known.sum() > 100
    taken = distances[known, (heights[known] * 1000).round().astype(int)]
    assert (taken - nearest[known] < 0.045).all()


def test_an_empty_map_has_no_heights():
    assert np.isnan(HeightMap(0, np.zeros((0, 3))).scan(GRID, np.eye(4))).all()


def test_ceilings_placeholders_far_points_and_what_lies_beneath_are_left_out():
    kept = [[0.501, 0, -0.1], [0, 0.5, -0.3]]
    others = [[0.502, 0, -0.3], [0, 0.5, 1.5], [0.2, 0, 1e9], [0.2, 0, -1e9], [3, 0, 0], [NAN] * 3]
    pose = rotations.pose([5, 0, 1], rotations.from_rpy(0, 0, math.pi))
    points = nearby(np.array(others + kept), pose, pose[:3, 3], 1.0)
    assert np.array(sorted(points.tolist())) == pytest.approx(
        np.array([[4.499, 0, 0.9], [5, -0.5, 0.7]])
    )


def test_a_trail_has_recent_poses_alone_and_forgets_them_when_time_goes_back():
    trail, level = Trail(), np.array([0.0, 0, 0, 1])
    for time in range(0, 3000, 10):
        trail.add(time * MS, np.array([time, 0, 0.0]), level)
    assert [trail.at(time * MS)[0, 3] for time in (2504, 2506, 3010)] == [2500, 2510, 2990]
    assert trail.at(500 * MS) is None and trail.at(3100 * MS) is None
    trail.add(2000 * MS, np.zeros(3), level)
    assert trail.at(2500 * MS) is None
