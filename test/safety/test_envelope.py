"""The Crazyflie's envelope, against the same rules worked out for one axis at a time."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from pytest import approx
from scipy.spatial.transform import Rotation

from sim2real.robot.flight.motion import Motion
from sim2real.robot.flight.steering import steer
from sim2real.safety.envelope import Envelope

MASS, TIPS = 0.0434, 0.07898126 + 0.05
WALLS = np.array([[TIPS - 2.5, TIPS - 1.5, 0], [2.5 - TIPS, 1.5 - TIPS, 2 - TIPS]])
RATES = np.array([5, 5, 1.5])


def flights(count):
    """Half of them are near the floor, and half are slow."""
    random = np.random.default_rng(0)
    places = random.uniform((-2.5, -1.5, 0), (2.5, 1.5, 2), (count, 3))
    places[::2] *= (0.5, 0.5, 0.2)
    velocities = random.normal(0, (1.5, 1, 0.7), (count, 3)) * random.choice([0.4, 1], (count, 1))
    turns = Rotation.from_rotvec(random.normal(0, 0.5, (count, 3))).as_matrix()
    wanted = random.normal((0.4, 0, 0, 0), (0.25, 3, 3, 1), (count, 4))
    return wanted, Motion(places, velocities, turns, random.normal(0, 2, (count, 3)))


def clipped(wanted, motion):
    thrust = min(max(wanted[0], 0.125 if motion.position[2] > 0.15 else 0), 0.73)
    rates, up = np.clip(wanted[1:], -RATES, RATES), motion.turn[2]
    axis = np.array([up[1], -up[0], 0]) / math.hypot(up[0], up[1])
    left = math.radians(55) - math.acos(up[2]) - 0.04 * motion.rates @ axis
    excess = max(rates @ axis - 7 * left, 0)
    changes = [thrust != wanted[0], any(abs(wanted[1:]) > RATES), excess > 0]
    return np.array([thrust, *np.clip(rates - excess * axis, -RATES, RATES)]), changes


def stopping(speed, push, braking, jerk):
    """The way, and the speed at which the braking begins."""
    seconds = 0.08 + max(push + braking, 0) / jerk / 2
    later = speed + push * seconds
    return speed * seconds + push * seconds**2 / 2 + max(later, 0) ** 2 / braking / 2, later


def overruns(motion, acceleration):
    (x, y, z), (vx, vy, vz), (ax, ay, az) = motion.position, motion.velocity, acceleration
    way, later = stopping(-vz, -az, 2, 120)
    hard = -vz > 0.7 or (-vz > 0.15 and later > 0.7) or (vz < 0 and math.hypot(vx, vy) > 1.4)
    sides = [(vx, ax, x, WALLS[1, 0]), (vy, ay, y, WALLS[1, 1])]
    return (
        (hard and z - way < 0.15)
        or z + stopping(vz, az, 4.5, 120)[0] > WALLS[1, 2]
        or any(
            s * p + stopping(s * v, s * a, 4.5, 50)[0] > wall
            for v, a, p, wall in sides
            for s in (-1, 1)
        )
    )


@pytest.mark.parametrize("power", [0.4, 0.1])
def test_many_robots_at_once_are_each_bounded_by_the_rules(crazyflie, power):
    wanted, motions = flights(600)
    bounded = Envelope(crazyflie, power).bound(wanted, motions)
    setpoints, flags = [], []
    for own, *parts in zip(wanted, *motions, strict=True):
        setpoint, changes = clipped(own, motion := Motion(*parts))
        along = motion.turn @ (0.08 * setpoint[2], -0.08 * setpoint[1], 1)
        acceleration = along / math.hypot(*along) * setpoint[0] / MASS - (0, 0, 9.81)
        soon = math.hypot(*motion.velocity + 0.08 * acceleration)
        fast = soon > 4 * power and math.hypot(*motion.velocity) > 2 * power
        flags.append([*changes, fast, overruns(motion, acceleration)])
        if any(flags[-1][3:]):
            back = 2 * (motion.position.clip(WALLS[0] + 0.3, WALLS[1] - 0.3) - motion.position)
            setpoint = clipped(steer(motion, back / max(math.hypot(*back), 1), MASS), motion)[0]
        setpoints.append(setpoint)
    assert np.array_equal(np.transpose(bounded[1:]), flags)
    assert np.abs(bounded.setpoint - setpoints).max() < 1e-4
    assert (np.sum(flags, axis=0) > 30).all()


def test_from_far_outside_it_is_brought_back_at_1_m_s(crazyflie):
    """So at that speed it has only its weight to carry."""
    motion = Motion(np.array([4.0, 0, 1]), np.array([-1.0, 0, 0]), np.eye(3), np.zeros(3))
    own = Envelope(crazyflie).bound(np.array([0.7, 1, 1, 1]), motion)
    assert own.fence and own.setpoint == approx([MASS * 9.81, 0, 0, 0], abs=1e-6)


def test_in_a_narrow_fence_a_large_robot_is_sent_to_the_middle(crazyflie):
    """Its tips reach 25 cm, so 40 cm are left across."""
    flight = crazyflie.flight.model_copy(update={"fence": ((-2.5, 2.5), (0, 1), (0, 2))})
    build = SimpleNamespace(size=0.25)
    large = SimpleNamespace(flight=flight, description=crazyflie.description, build=build)
    assert Envelope(large).inner == approx(np.array([[-1.9, 0.5, 0.3], [1.9, 0.5, 1.4]]))


@pytest.mark.parametrize(
    ("axis", "side", "thrust"),
    [(0, -1, 1), (0, 1, 1), (1, -1, 1), (1, 1, 1), (2, 1, 1), (2, 1, 0.4)],
)
def test_it_is_braked_just_where_it_could_still_stop(crazyflie, axis, side, thrust):
    push = 9.81 * (thrust - 1)
    way = stopping(2, push, 4.5, 120 if axis == 2 else 50)[0]
    places, velocities = np.array([[0, 0, 1.0]] * 2), np.zeros((2, 3))
    places[:, axis] = side * (WALLS[1, axis] - way + np.array([-1e-5, 1e-5]))
    velocities[:, axis] = 2 * side
    motion = Motion(places, velocities, np.array([np.eye(3)] * 2), np.zeros((2, 3)))
    wanted = np.array([[thrust * MASS * 9.81, 0, 0, 0]] * 2)
    assert Envelope(crazyflie).bound(wanted, motion).fence.tolist() == [False, True]


@pytest.mark.parametrize(("speed", "braked"), [(1.39, False), (1.41, True)])
def test_it_may_not_sink_to_the_floor_while_it_skims(crazyflie, speed, braked):
    motion = Motion(np.array([0, 0, 0.1]), np.array([speed, 0, -0.5]), np.eye(3), np.zeros(3))
    assert Envelope(crazyflie).bound(np.array([MASS * 9.81, 0, 0, 0]), motion).fence == braked


def test_by_default_it_has_its_full_speed(crazyflie):
    assert Envelope(crazyflie).speed == 4


@pytest.mark.parametrize("up", [1, -1])
def test_a_rotation_s_rounding_spoils_nothing(crazyflie, up):
    turn = np.diag([1, up, up]) * (1 + 1e-12)
    motion = Motion(np.array([0, 0, 1.0]), np.zeros(3), turn, np.zeros(3))
    assert Envelope(crazyflie).clipped(np.array([0.4, 1, 0, 0]), motion)[0] == approx(
        [0.4, 1, 0, 0]
    )
