import re

import numpy as np
import pytest
from pytest import approx

from sim2real.errors import Refusal
from sim2real.evaluate.fingerprint import fingerprint
from sim2real.robot.kinematics import LegSeries
from small_robots import LIFT_URDF, ROVER_URDF, lift, rover

WHEEL_LIMIT = '<limit  effort="2"'


def test_a_wheel_has_no_stops_pose_or_stiffness_whatever_serves_the_other_joints():
    profile = rover(poses={"rest": 0.02}, limits={"lower": 0.01})
    keys = profile.keys
    assert profile.wheels.tolist() == [False] * 4 + [True] * 4
    assert profile.allowed.lower.tolist() == [0.01] * 4 + [-np.inf] * 4
    assert profile.allowed.upper.tolist() == [0.14, 0.14, 1.2, 1.2] + [np.inf] * 4
    assert keys.poses.rest.tolist() == [0.02] * 4 + [0] * 4
    assert keys.standing.kp.tolist() == [2000, 2000, 25, 25, 0, 0, 0, 0]
    assert not keys.limits.kp[4:].any() and not profile.sample_poses(5)[:, 4:].any()
    assert (profile.safe_state, profile.limiter) == ("damp", "torque")


def test_stops_a_thousand_turns_apart_are_a_placeholder_on_a_wheel():
    urdf = ROVER_URDF.replace("continuous", "revolute")
    urdf = urdf.replace(WHEEL_LIMIT, '<limit lower="-9999" upper="9999" effort="2"')
    assert fingerprint(rover(urdf)) == fingerprint(rover())


def test_a_slides_margin_is_in_proportion_to_its_travel_and_capped():
    assert lift().stop_margin == approx([0.04 * 0.15, 0.04, 0.04 * 0.02])
    assert lift(LIFT_URDF.replace('upper="0.3"', 'upper="2"')).stop_margin[0] == approx(0.008)


def braking(*joints):
    return {"groups": {"wheels": {"joints": ["*_wheel", *joints], "safe_state": "brake"}}}


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"without": ["groups"]}, "no lower limit. Set limits.lower. If it is a wheel, put it in"),
        (braking("left_arm"), "'left_arm' is in a group that brakes, which is for wheels, but it"),
        (braking("left_strut"), "but it slides"),
        ({"standing": {"kp": 0}}, "standing.kp of 'left_strut' is 0"),
        ({"actuators": {"servo": {"kp": 25, "kd": 1}}}, "a wheel takes a velocity"),
        ({"limits": {"upper": [140, 0.14, 1, 1, 0, 0, 0, 0]}}, "If it is in mm, write 0.14"),
        ({"poses": {"stand": [100, 0.1, 1, 1, 0, 0, 0, 0]}}, "If it is in mm, write 0.1."),
        ({"field": {"encoder_offset": [-0.05, 0.05]}}, "plausible -0.035 to 0.035 m."),
        ({"urdf": ROVER_URDF.replace('velocity="1"', 'velocity="500"')}, "0 to 10 m/s"),
        ({"urdf": ROVER_URDF.replace('upper="0.14"', 'upper="140"')}, "in mm, write 0.14"),
        ({"standing": {"kp": [2, 2, 25, 25, 0, 0, 0, 0]}}, "N/m. If it is in N/mm, write 2e+03"),
    ],
)
def test_a_mistake_about_a_wheel_or_a_slide_is_named_in_its_own_unit(changes, cause):
    with pytest.raises(Refusal, match=re.escape(cause)):
        rover(**changes)


def test_a_foot_that_would_orbit_its_axle_is_refused():
    rim = """<link name="rim"/><joint name="rim" type="fixed"><origin xyz="{}"/>
        <parent link="left_arm_wheel"/><child link="rim"/></joint></robot>"""
    feet = {"links": ["rim"]}
    assert rover(ROVER_URDF.replace("</robot>", rim.format("0 0.04 0")), feet=feet).feet == ("rim",)
    with pytest.raises(Refusal, match=r"its foot 'rim' is 0\.05 m off the axle"):
        rover(ROVER_URDF.replace("</robot>", rim.format("0 0 -0.05")), feet=feet)


def test_wheels_are_where_trigonometry_puts_them_however_far_they_have_rolled():
    profile, random = rover(), np.random.default_rng(0)
    series = LegSeries(profile.description, profile.joints, profile.feet)
    for q in random.uniform(-1, 1, (5, 8)) * np.repeat([0.1, 1, 1e5, 1e5], 2):
        sine, cosine = 0.15 * np.sin(q[3]), 0.15 * np.cos(q[3])
        for feet in (profile.legs.motion(q), series.motion(q)):
            assert feet.positions[1] == approx([0.18, -0.14, -q[1]])
            assert feet.positions[3] == approx([-0.08 - cosine, -0.14, -sine])
            assert approx(np.array([[0, 0, -1], [0, 0, 0]])) == feet.linear[1].T
            assert approx(np.array([[0, 0, 0], [0, 1, 0]])) == feet.angular[1].T
            assert feet.linear[3, :, 0] == approx([sine, 0, -cosine])


def test_a_wheels_torque_is_taken_out_of_the_joints_that_it_pushes_off():
    profile = rover()
    wheels = profile.wheels[profile.legs.joints]
    torques = np.array([[15, 1], [15, 1], [2 - 1, 1], [2 + 0.5, -0.5]])  # The arms turn about −y.
    left = profile.legs.motion(profile.keys.poses.stand).without_wheels(torques, wheels)
    assert left == approx(np.array([[15, 0], [15, 0], [2, 0], [2, 0]]))


def test_a_hand_on_a_slide_and_what_its_weight_asks():
    profile, q = lift(), np.array([0.12, 0.5, 0.03])
    sine, cosine = np.sin(0.5), np.cos(0.5)
    assert profile.hand.position(q) == approx([0.2 * cosine, 0, 0.17 - 0.2 * sine])
    columns = [[0, 0, 1], [-0.2 * sine, 0, -0.2 * cosine], [0, 0, 0]]
    assert approx(np.array(columns)) == profile.hand.jacobian(q).T
    loads = [1.5 * 9.81, -9.81 * (0.4 * 0.1 + 0.1 * 0.2) * cosine, 0]
    assert profile.outline.load(q) == approx(loads, abs=1e-4)
    finger = profile.description.poses(dict(zip(profile.joints, q, strict=True)))[-1]
    assert finger[:3, 3] == approx([0.2 * cosine, 0.03, 0.17 - 0.2 * sine])


def bare_lift(*joints, urdf=LIFT_URDF, **changes):
    motors = {"servo": {"kp": 100, "kd": 5}, "armature": 0.1, "damping": 1, "dry_friction": 0.1}
    poses, limits = {"stand": 0.02, "rest": 0.01}, {"target_rate": 0.5}
    keys = {"joints": list(joints), "actuators": motors, "poses": poses, "limits": limits}
    return lift(urdf, without=["hand"], **keys | changes)


@pytest.mark.parametrize("mode", ["hold", "damp"])
def test_an_arm_needs_no_hand_and_a_finger_that_is_left_out_is_welded_at_its_stop(mode):
    urdf = LIFT_URDF.replace('lower="0" upper="0.04"', 'lower="0.01" upper="0.04"')
    profile = bare_lift("carriage", "elbow", urdf=urdf, safe_state={"mode": mode})
    assert (profile.safe_state, profile.has_servos) == (mode, mode == "hold")
    assert list(profile.description.joints) == ["carriage", "elbow"]
    assert profile.description.bodies[-1].inertia.mass == approx(0.5)
    assert profile.description.frames["finger"].pose[:3, 3] == approx([0.2, 0.01, 0])


def test_a_joint_that_carries_another_cannot_be_left_out():
    with pytest.raises(Refusal, match="joints lacks elbow"):
        bare_lift("carriage", "finger")


def test_servos_do_not_go_limp_unless_they_are_told_to():
    with pytest.raises(Refusal, match=r"position servos need safe_state\.mode"):
        lift(without=["safe_state", "hand"])


def test_a_joint_that_slides_is_another_mechanism_than_one_that_turns():
    turning = LIFT_URDF.replace('"finger" type="prismatic"', '"finger" type="revolute"')
    joints, limits = ("carriage", "elbow", "finger"), {"stop_margin": 0.01, "target_rate": 1}
    own, other = (bare_lift(*joints, urdf=urdf, limits=limits) for urdf in (LIFT_URDF, turning))
    assert fingerprint(own)["urdf"] != fingerprint(other)["urdf"]
