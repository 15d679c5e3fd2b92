"""Depth frames that are worked out by hand, through the map and the brake."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from pytest import approx

from sim2real.errors import Refusal
from sim2real.robot import rotations
from sim2real.robot.depth import Depth, Lens, decode
from sim2real.safety.braking import Brake
from sim2real.safety.obstacles import ObstacleMap

LENS = Lens(64, 48, 36.0, 36.0, 31.5, 23.5)
LEVEL = np.array([[0, 0, 1, 0.35], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1.0]])
FRONT, SIDE = 0.34, 0.19  # m of the standing Go2, from its URDF
SECOND = 10**9


@pytest.fixture
def look(go2):
    """The obstacles after a frame of a level camera, in which a depth is a distance along x."""
    own, stand = ObstacleMap(go2), go2.keys.poses.stand
    height = go2.base_height(stand)
    down, right = (np.indices((48, 64)) - [[[23.5]], [[31.5]]]) / 36

    def look(board=None, x=0.0, yaw=0.0, slope=0.0, mount=LEVEL, spoil=lambda metres: metres):
        """A board is (ahead of the camera, bottom, top, half its width). The slope starts there."""
        metres = height / np.where(down + slope > 0, down + slope, np.nan)
        if board:
            ahead, bottom, top, half = board
            z = height - down * ahead
            hit = (z > bottom) & (z < top) & (np.abs(right * ahead) < half)
            metres = np.where(hit, ahead, metres)
        base = rotations.pose((x, 0, height), rotations.from_rpy(0, 0, yaw))
        return own.take(Depth(spoil(metres), LENS), base, mount, stand)

    return look


@pytest.mark.parametrize("degrees", [-8, 0, 20])
def test_a_floor_or_a_ramp_is_no_obstacle(look, degrees):
    assert not len(look(slope=math.tan(math.radians(degrees))))


@pytest.mark.parametrize("board", [(1, 0, 1, 0.5), (1, 0, 0.16, 0.5), (1, 0.3, 0.38, 0.5)])
def test_a_wall_a_kerb_and_a_bar_are_where_they_are(look, board):
    points = look(board, x=2.0)
    assert points[:, 0] == approx(3.35)
    assert (points[:, 1].min(), points[:, 1].max()) == approx((-0.5, 0.5), abs=0.05)


@pytest.mark.parametrize("board", [(1, 0, 0.08, 0.5), (1, 0.65, 0.8, 0.5), (3.2, 0, 1, 1)])
def test_what_is_stepped_over_walked_under_or_far_off_is_none(look, board):
    assert not len(look(board))


def test_what_is_out_of_view_is_kept_and_what_is_seen_through_is_not(look):
    seen = look((1, 0, 0.25, 0.3))
    assert len(seen) and look(yaw=2.0) == approx(seen)
    assert not len(look())


def test_a_hole_in_the_picture_clears_nothing(look):
    seen = look((1, 0, 0.25, 0.3))
    look((1, 0, 0.25, 0.3), spoil=lambda m: np.where(m == 1, np.nan, m))
    assert look(yaw=2.0) == approx(seen)


def test_standing_forgets_nothing_and_a_long_walk_does(look):
    look((1, 0, 0.25, 0.3))
    assert all(len(look(x=x, yaw=2.0)) for x in [0, 0.05] * 40)
    counts = [len(look(x=x, yaw=2.0)) for x in [1.5, 0] * 4]  # 8 cm at a drift of 0.8%
    assert all(counts[:6]) and not any(counts[6:])


def test_a_black_thing_that_hides_the_floor_is_taken_to_be_near(look):
    points = look(spoil=lambda m: np.where(np.abs(np.arange(64) - 31.5) < 5, np.nan, m))
    assert len(points) and np.hypot(points[:, 0] - FRONT, points[:, 1]) == approx(0.25, abs=0.01)
    assert not len(look(spoil=lambda m: np.where(np.arange(64) < 7, np.nan, m)))


def test_a_black_wall_is_where_the_floor_ends(look):
    points = look((1, 0, 1, 2), spoil=lambda m: np.where(m == 1, np.nan, m))
    assert points[:, 0] == approx(1.3, abs=0.06) and len(points) > 10


@pytest.mark.parametrize(("reading", "setback"), [(np.nan, 0), (np.inf, 0), (0.1, 0.2)])
def test_a_blank_frame_leaves_only_the_way_back(look, go2, reading, setback):
    points = look(spoil=lambda m: np.full_like(m, reading), mount=LEVEL - np.diag([setback], 3))
    brake, goals = brake_among(go2, *points[:, :2]), np.vstack([np.eye(3), -np.eye(3)])
    assert [bool(brake.allowed(goal).any()) for goal in goals] == [0, 0, 0, 1, 0, 0]


def test_the_top_of_a_box_whose_front_is_below_the_picture_is_no_ramp(look, go2):
    share = 1 - 0.2 / go2.base_height(go2.keys.poses.stand)
    assert len(look(spoil=lambda m: np.where(m * share < 0.6, m * share, m)))


def test_a_ramp_that_it_stands_on_is_none(go2):
    stand, slope = go2.keys.poses.stand, rotations.pose((0, 0, 0), rotations.from_rpy(0, -0.35, 0))
    height, down = go2.base_height(stand), (np.indices((48, 64))[0] - 23.5) / 36
    depth = Depth(height / np.where(down > 0, down, np.nan), LENS)
    base = slope @ rotations.pose((0, 0, height), rotations.from_rpy(0, 0, 0))
    assert not len(ObstacleMap(go2).take(depth, base, LEVEL, stand))


def test_a_reflection_in_the_floor_leaves_no_phantom(look):
    assert not len(look(spoil=lambda m: np.where((m > 0.7) & (m < 0.9), 1.5 * m, m)))


def test_a_person_who_steps_away_is_gone_and_a_bar_above_the_picture_is_not(look):
    assert len(look((1, 0, 1, 0.2))) and not len(look(x=0.5, spoil=lambda m: np.fmin(m, 4)))
    assert len(look((1, 0.45, 0.5, 0.2))) == len(look(x=0.85)) > 0


def test_a_rail_that_has_come_too_near_to_measure_stays(look):
    seen = look((1, 0.3, 0.38, 0.2))
    look((0.6, 0.3, 0.38, 0.2), x=0.4, spoil=lambda m: np.where(m == 0.6, np.nan, m))
    assert len(look(yaw=2.0)) == len(seen) > 0


def test_a_deep_ledge_is_where_the_floor_ends_and_can_be_backed_away_from(look, go2):
    points = look(spoil=lambda m: np.where(m > 0.8, 5 * m, m))
    assert points[:, 0] == approx(0.35 + 0.8, abs=0.05) and len(points) > 10
    assert brake_among(go2, *look(spoil=lambda m: 5 * m)[:, :2]).allowed(-np.eye(3)[0]).any()


def test_the_robots_own_head_is_no_obstacle(look):
    assert not len(look((0.25, 0, 0.28, 0.05), mount=LEVEL - np.diag([0.35], 3)))


def turned(roll, pitch, yaw):
    return rotations.pose((0, 0, 0), rotations.from_rpy(roll, pitch, yaw)) @ LEVEL


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"spoil": lambda m: m * 1000}, "32FC1 is in m"),
        ({"mount": np.eye(4)}, "optical frame"),
        ({"mount": turned(0, 0, 0.5)}, "25° to each side"),
        ({"mount": turned(0, 1.0, 0)}, "must see the floor"),
        ({"mount": turned(0, -0.6, 0)}, "must see the floor"),
        ({"mount": LEVEL * np.nan}, "pose is not known"),
    ],
)
def test_a_frame_that_would_show_a_free_way_by_mistake_is_refused(look, keys, words):
    with pytest.raises(Refusal, match=words):
        look(**keys)


def test_a_camera_must_cover_what_a_policy_was_trained_on(go2):
    """This one has 83°."""
    frame = Depth(np.full((48, 64), np.nan), LENS), np.eye(4), LEVEL, go2.keys.poses.stand
    assert len(ObstacleMap(go2, math.radians(80)).take(*frame))
    with pytest.raises(Refusal, match="50° to each side"):
        ObstacleMap(go2, math.radians(100)).take(*frame)


def image(values, encoding, kind, padding=0):
    rows = np.pad(np.asarray(values).astype(kind).view(np.uint8), ((0, 0), (0, padding)))
    height, width = np.shape(values)
    keys = {"is_bigendian": kind[0] == ">", "step": rows.shape[1], "data": rows.tobytes()}
    return SimpleNamespace(encoding=encoding, width=width, height=height, **keys)


@pytest.mark.parametrize(
    ("encoding", "kind", "unit", "none"),
    [("16UC1", "<u2", 1000, 0), ("mono16", ">u2", 1000, 0), ("32FC1", "<f4", 1, np.nan)],
)
def test_a_large_frame_keeps_a_thin_post_at_its_bearing_and_no_speck(encoding, kind, unit, none):
    metres = np.full((480, 848), 3.0 * unit)
    metres[:, 630:637], metres[5, 5], metres[:100, 100:200] = 1.5 * unit, 0.5 * unit, none
    depth = decode(image(metres, encoding, kind, 6), Lens(848, 480, 420, 420, 423.5, 239.5))
    points = depth.lens.rays() * depth.metres.reshape(-1, 1)
    post = points[points[:, 2] < 2.9]
    assert len(post) == 48 and post[:, 2] == approx(1.5)
    assert post[:, 0] == approx(1.5 * (633 - 423.5) / 420, abs=0.02)
    assert np.isnan(depth.metres[:9, 8:14]).all()


def test_minus_infinity_is_too_near_and_infinity_is_far():
    depth = decode(image(np.tile([-np.inf, np.inf], (48, 32)), "32FC1", "<f4"), LENS)
    assert depth.metres[0, :2].tolist() == [0.1, np.inf]


@pytest.mark.parametrize(
    ("changes", "lens", "words"),
    [
        ({"encoding": "rgb8"}, LENS, "16UC1 in mm"),
        ({"width": 5000}, LENS, "4096 pixels"),
        ({"data": b"1"}, LENS, "does not fit"),
        ({}, LENS._replace(fx=0.0), "uncalibrated"),
        ({}, LENS._replace(width=1280), "not for frames of 64 × 48"),
    ],
)
def test_a_broken_frame_is_refused(changes, lens, words):
    frame = SimpleNamespace(**vars(image(np.ones((48, 64)), "16UC1", "<u2")) | changes)
    with pytest.raises(Refusal, match=words):
        decode(frame, lens)


def brake_among(go2, *places, yaw=0.0):
    brake = Brake(go2)
    brake.see(np.pad(np.reshape(places, (-1, 2)), ((0, 0), (0, 1))), SECOND)
    brake.place(rotations.pose((0, 0, 0.3), rotations.from_rpy(0, 0, yaw)), SECOND)
    return brake


@pytest.mark.parametrize(
    ("gap", "speed"), [(2, 1.2), (0.93, 0.6), (0.45, 0.12), (0.3, 0), (0.1, 0)]
)
def test_the_speed_is_the_free_way_in_one_second(go2, gap, speed):
    brake = brake_among(go2, (0, FRONT + gap), yaw=math.pi / 2)
    assert brake.allowed(np.array([1.2, 0, 0])) == approx([speed, 0, 0])
    assert brake.holding == (speed < 1.2)


def test_it_may_back_away_and_walk_along_a_wall_but_not_turn_its_tail_into_it(go2):
    assert brake_among(go2, (0.4, 0)).allowed(np.array([-0.2, 0, 0])) == approx([-0.2, 0, 0])
    brake = brake_among(go2, *[(x, SIDE + 0.13) for x in np.arange(-2, 2, 0.05)])
    assert brake.allowed(np.array([1.0, 0, 0])) == approx([1, 0, 0])
    assert brake.allowed(np.array([0, -0.2, 0])) == approx([0, -0.2, 0])
    for goal in ([0, 0.3, 0], [0, 0, -1.0]):
        assert not brake.allowed(np.array(goal)).any()


def test_a_turn_is_followed_along_its_arc(go2):
    brake = brake_among(go2, (math.sin(1), 1 - math.cos(1)))
    assert brake.allowed(np.array([1.0, 0, -1])) == approx([1, 0, -1])
    assert brake.allowed(np.array([1.0, 0, 1]))[0] < 0.45


@pytest.mark.parametrize(
    ("goal", "allowed"),
    [([-1.2, 0, 1], [-0.3, 0, 1]), ([0, 0.6, 0], [0, 0.3, 0]), ([1.2, 0.5, 0], [1.2, 0.5, 0])],
)
def test_it_creeps_where_the_camera_does_not_look(go2, goal, allowed):
    assert brake_among(go2).allowed(np.array(goal, float)) == approx(allowed)


def test_without_fresh_depth_it_stands_and_says_why(go2):
    goal, brake = np.array([0.5, 0, 0.5]), Brake(go2)
    assert not brake.allowed(goal).any()
    brake = brake_among(go2)
    brake.complain("frozen")
    for later, lost in ((0.3, ""), (0.31, "frozen")):
        brake.place(np.eye(4), round((1 + later) * SECOND))
        assert (brake.lost, brake.allowed(goal).any()) == (lost, not lost)
    brake = brake_among(go2, (np.nan, 0))
    assert "not known" in brake.lost and not brake.allowed(goal).any()


def test_no_goal_brings_a_lagging_robot_onto_a_point_that_it_knows(go2):
    random = np.random.default_rng(0)
    for _ in range(10):
        points = random.uniform(-2, 2, (40, 2)) @ (1, 1j)
        points = points[np.abs(points) > 0.7]
        brake, place, yaw, velocity = Brake(go2), 0j, 0.0, np.zeros(3)
        for step in range(150):
            if step % 30 == 0:
                goal = random.uniform(-1, 1, 3) * (1.2, 0.6, 1.2)
            brake.see(np.column_stack([points.real, points.imag, 0 * points.real]), 0)
            brake.place(
                rotations.pose((place.real, place.imag, 0), rotations.from_rpy(0, 0, yaw)), 0
            )
            velocity += (brake.allowed(goal) - velocity) * 0.05 / 0.2
            place, yaw = (
                place + 0.05 * complex(*velocity[:2]) * np.exp(1j * yaw),
                yaw + 0.05 * velocity[2],
            )
            own = (points - place) * np.exp(-1j * yaw)
            assert not ((np.abs(own.real) < FRONT) & (np.abs(own.imag) < SIDE)).any()


def test_the_room_along_a_path_shrinks_until_it_is_barred(go2):
    gaps, barred = brake_among(go2, (FRONT + 0.55, 0)).along(np.eye(3)[:1], np.array([0, 0.2, 0.3]))
    assert gaps[0] == approx([0.25, 0.05, -0.05], abs=0.01) and barred.tolist() == [[0, 0, 1]]
