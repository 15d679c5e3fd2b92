"""Terrain, gravity, mass and contact in every engine, against figures worked out by hand."""

import math
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy.spatial.transform import Rotation

from sim2real.robot.profile import Profile
from sim2real.sim.engine import Force, Scene, find_engine
from sim2real.sim.parameters import nominal
from sim2real.sim.simulated_robot import SimulatedRobot
from sim2real.sim.surfaces import Clutter, Ramp
from sim2real.sim.terrain import Terrain

G, DT = 9.81, 0.0025

PROBE_URDF = """<robot name="probe">
<link name="base">
  <inertial><mass value="1"/><inertia ixx=".1" iyy=".1" izz=".1"/></inertial>
</link>
<joint name="spin" type="revolute"><parent link="base"/><child link="foot"/>
  <axis xyz="0 0 1"/><limit lower="-9" upper="9" effort="9" velocity="30"/>
</joint>
<link name="foot">
  <inertial><mass value="1"/><inertia ixx=".1" iyy=".1" izz=".1"/></inertial>
  <collision><origin rpy="0 {pitch} 0"/><geometry>{shape}</geometry></collision>
</link></robot>"""
PROBE = """
name: probe
urdf: probe.urdf
joints: [spin]
poses: {stand: 0, rest: 0}
standing: {kp: 1, kd: 1}
feet: {links: [foot], radius: 0.02}
actuators: {armature: 0, damping: 0, dry_friction: 0}
limits: {kp: 9, kd: 9, target_rate: 9, brake_kp: 9, brake_kd: 9, goal: [1, 1, 1]}
safe_state: {kd: 1}
fall_height: 0
"""
BALL, PLATE = '<sphere radius="0.02"/>', '<box size="0.2 0.2 0.04"/>'


@pytest.fixture
def drop(engine, closing):
    """Starts 2 kg, 2 cm from its centre to its underside, with that centre at (x, y, z)."""

    def drop(z, x=0.0, y=0.0, terrain="flat", shape=BALL, pitch=0.0, **changes):
        probe = Profile.parse(PROBE, PROBE_URDF.format(shape=shape, pitch=pitch), "probe")
        own = replace(nominal(probe), **{key: np.array(v) for key, v in changes.items()})
        ground = Terrain.parse(terrain) if isinstance(terrain, str) else terrain
        scene = Scene(probe, own, DT, np.zeros(1), z, terrain=ground, place=(x, y))
        return closing(engine(scene))

    return drop


def heights(sim, seconds, torque=0.0):
    found = []
    for _ in range(round(seconds / DT)):
        sim.step(np.array([torque]))
        found.append(sim.base().position[2])
    return np.array(found)


def test_gravity_and_scaled_masses_set_the_fall_the_weight_and_the_spin(drop):
    sim = drop(0.12, gravity=4.0, link_mass=1.5, link_inertia=2.0, payload=1.0)
    heights(sim, 0.1, torque=0.03)
    assert sim.base().linear_velocity[2] == approx(-0.4, abs=1e-3)
    # The base and the foot each have 0.1 · 1.5 · 2 kg·m², and turn against each other.
    assert sim.joints()[1] == approx([2 * 0.03 / 0.3 * 0.1], rel=0.01)
    heights(sim, 0.5)
    assert sim.foot_forces() == approx([(2 * 1.5 + 1) * 4.0], rel=0.01)


@pytest.mark.parametrize("restitution", [0.4, 0.8])
def test_a_bounce_rises_to_the_square_of_the_restitution(drop, restitution):
    above = heights(drop(0.24 + 0.02 + 1, x=1.5, terrain="steps:0.08", restitution=restitution), 1)
    after = above[np.argmax(np.diff(above) > 0) :]
    # PyBullet adds up to 0.08, as it pushes out what has sunk in.
    assert math.sqrt(after.max() - 0.26) == approx(restitution, abs=0.08)


def test_a_longer_contact_time_makes_the_ground_give(engine, drop, monkeypatch):
    if engine.__name__ == "GazeboEngine":
        pytest.skip("DART's contacts are rigid.")
    monkeypatch.setattr("sim2real.sim.mjcf.DEEPEST", math.inf)  # not a small robot's ground
    # A spring with the time constant τ gives by g·τ². MuJoCo's impedance of 0.95 leaves 5% of
    # that to a free ball, and PyBullet is rigid at the nominal τ.
    sunk = G * (0.05 * 0.05**2 if engine.__name__ == "MuJoCoEngine" else 0.05**2 - 0.02**2)
    assert 0.02 - heights(drop(0.02, contact_time=0.05), 0.8)[-1] == approx(sunk, rel=0.03)


@pytest.mark.parametrize(
    ("terrain", "x", "y", "top"),
    [
        ("steps:0.08", 1.37, 4.0, 0.24),
        ("slope:15", 3.0, -1.0, 0.4823),
        ("rough:0.05", 0.9, 0, None),
    ],
)
def test_a_ball_rests_on_the_terrain_with_its_weight(drop, terrain, x, y, top):
    top = top or float(Terrain.parse(terrain).height(x, y))
    sim = drop(top + 0.03, x, y, terrain)
    assert top > 0.04
    assert heights(sim, 0.3)[-1] == approx(top + 0.02, abs=0.001)
    assert sim.foot_forces() == approx([2 * G], rel=0.01)


@pytest.mark.parametrize("friction", [0.1, 0.5])
def test_a_plate_slides_down_a_slope_unless_friction_holds_it(drop, friction):
    angle = math.radians(15)
    z = (2.1 - 0.75) * math.tan(angle) + 0.02 / math.cos(angle)
    sim = drop(z, 2.1, terrain="slope:15", shape=PLATE, pitch=-angle, ground_friction=friction)
    heights(sim, 0.8)
    speed = 0.8 * G * max(math.sin(angle) - friction * math.cos(angle), 0)
    downhill = -speed * np.array([math.cos(angle), 0, math.sin(angle)])
    assert sim.base().linear_velocity == approx(downhill, abs=0.04)


@pytest.mark.parametrize("fixed_base", [False, True])
def test_a_robot_starts_turned_as_it_is_told(engine, closing, go2, fixed_base):
    turn, pose = Rotation.from_euler("xyz", [2.5, -0.4, 1.0]), go2.keys.poses.stand
    start = {"pose": pose, "orientation": turn.as_quat(), "height": 2.0, "fixed_base": fixed_base}
    robot = closing(SimulatedRobot(engine, go2, nominal(go2), place=(0.5, -1), **start))
    for _ in range(2):
        assert (Rotation.from_quat(robot.truth.orientation) * turn.inv()).magnitude() < 1e-5
        assert robot.truth.position == approx([0.5, -1, 2], abs=1e-3)
        assert robot.joint_positions == approx(pose, abs=0.01)
        robot.step()


def test_a_turned_robot_starts_on_the_ground(closing, go2):
    on_its_side = Rotation.from_euler("x", 90, degrees=True).as_quat()
    robot = closing(
        SimulatedRobot(find_engine("mujoco"), go2, nominal(go2), orientation=on_its_side)
    )
    # The feet are 0.142 m to the side, and have a radius of 0.022 m.
    assert robot.clearance == approx(0.142 + 0.022 + 0.002, abs=0.002)


def test_a_force_acts_at_its_point_of_its_body_until_it_is_taken_away(engine, closing):
    raised = PROBE_URDF.replace("<inertial>", '<inertial><origin xyz="0 0 0.3"/>')
    probe = Profile.parse(PROBE, raised.format(shape=BALL, pitch=0), "probe")
    facing_y = Rotation.from_euler("z", 90, degrees=True).as_quat()
    sim = closing(engine(Scene(probe, nominal(probe), DT, np.zeros(1), 5, orientation=facing_y)))
    # Both points are level with the centres of mass, and on the world's y axis.
    on_base = Force(0, np.array([-0.1, 0, 0.3]), np.array([2.0, 0, 0]))
    sim.exert([on_base, Force(1, np.array([0.1, 0, 0.3]), np.array([4.0, 0, 0]))])
    heights(sim, 0.1)
    sim.exert([])
    heights(sim, 0.1)
    assert sim.base().linear_velocity[:2] == approx([6 / 2 * 0.1, 0], abs=3e-3)
    assert sim.base().angular_velocity == approx([0, 0, 0.2 / 0.1 * 0.1], abs=3e-3)
    assert sim.joints()[1] == approx([-0.4 / 0.1 * 0.1 - 0.2], abs=6e-3)


def test_a_plate_slides_down_a_wide_ramp_far_from_its_middle(drop):
    angle, x, y = math.radians(12), 9.0, -7.0
    ramp = Ramp(angle, 0.0, 30.0)
    top = 30 * math.sin(angle) + x * math.tan(angle)
    assert ramp.height(x, y) == approx(top) and ramp.height(40, 0) == 0
    own = {"shape": PLATE, "pitch": -angle, "ground_friction": 0.1}
    sim = drop(top + 0.02 / math.cos(angle), x, y, ramp, **own)
    heights(sim, 0.4)
    speed = 0.4 * G * (math.sin(angle) - 0.1 * math.cos(angle))
    downhill = -np.array([math.cos(angle), 0, math.sin(angle)])
    assert sim.base().linear_velocity == approx(speed * downhill, abs=0.03)


def test_a_ball_comes_to_rest_on_a_box_of_the_clutter(drop):
    floor = Clutter.scatter(
        np.array([[-2.0, -2], [2, 2]]), 0.4, 0.05, 0.5, np.random.default_rng(0)
    )
    box = floor.shapes()[7]
    sim = drop(0.08, *box.pose[:2, 3], floor)
    assert heights(sim, 0.3)[-1] == approx(box.size[2] + 0.02, abs=1.5e-3)


@pytest.mark.parametrize("seed", range(3))
def test_a_surfaces_heights_are_those_of_its_boxes(seed):
    random = np.random.default_rng(seed)
    clutter = Clutter.scatter(np.array([[-2.0, -1], [3, 2]]), 0.4, 0.05, 0.5, random)
    x, y = random.uniform(-3, 4, (2, 2000))
    for surface in (clutter, Ramp(*random.uniform(0.1, (0.5, 6)), 9.0)):
        inverses = np.linalg.inv([box.pose for box in surface.shapes()])
        halves = np.array([box.size for box in surface.shapes()])[..., None] / 2
        top = surface.height(x, y)
        for offset, expected in ((-1e-6, top > 0), (1e-6, False)):
            local = (inverses @ np.array([x, y, top + offset, np.ones_like(x)]))[:, :3]
            inside = (np.abs(local) < halves).all(axis=1).any(axis=0)
            assert (inside == expected).all()
    top = clutter.height(x, y)
    assert not top[np.hypot(x, y) < 0.5].any() and 0.025 <= top[top > 0].min() < top.max() <= 0.05
