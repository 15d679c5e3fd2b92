import math
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from contact_rig import PEG, SCREW, UR5, fixture_at, shifted
from sim2real.robot import rotations
from sim2real.robot.profile import Profile
from sim2real.robot.state import JointCommand
from sim2real.sim.contact.compliant_arm import CompliantArm
from sim2real.sim.contact.fixture import Screw, numbered
from sim2real.sim.contact.tool import Tool
from sim2real.sim.contact.wrench_sensor import WrenchSensor
from sim2real.sim.engine import find_engine
from sim2real.sim.parameters import draw, nominal
from sim2real.tasks.assembly.learning.touch import Touch


def lowered(aside, depth):
    """The force on a stiff hand that goes down so far, so far from the hole's axis: in PyBullet,
    and in the model that training uses.
    """
    hand, touch = np.diag([1.0, -1, -1, 1]), Touch(PEG, 1)
    hand[:3, 3] = aside, 0, 0.051
    with closing(Tool(fixture_at([0, 0, 0.05]), 0.0, hand, 0.001)) as tool:
        for z in np.append(np.linspace(0.001, -depth, 600), [-depth] * 200):
            hand[2, 3] = 0.05 + z
            full = tool.step(hand, np.zeros(6))
            quick = touch.step(np.array([[aside], [0], [z]]), np.zeros(1, complex), 1e4, 0.0)
    return full[:3], quick[:3, 0]


@pytest.mark.parametrize(
    ("aside", "depth", "force"),
    [
        (0.0002, 0.02, [0, 0, 0]),  # within the clearance
        (0.003, 0.001, [0, 0, 10]),  # on the face
        (0.0006, 0.005, [-3.5, 0, 0]),  # led in by the chamfer, to 0.25 mm from the axis
        (0, 0.0295, [0, 0, 5]),  # on the bottom
    ],
)
def test_a_peg_meets_what_its_geometry_and_10_n_for_each_mm_give(aside, depth, force):
    for found in lowered(aside, depth):
        assert found == approx(force, abs=0.7)


def test_a_leaning_bit_that_slid_down_the_chamfer_meets_no_ledge_in_the_bore():
    place = np.array([0.0003 * math.cos(0.5), 0.0003 * math.sin(0.5), 0.051])
    hand = rotations.pose(place, rotations.from_rpy(math.pi - 0.012, 0, 0))
    with closing(Tool(fixture_at([0, 0, 0.05], SCREW), 0.3, hand, 0.001)) as tool:
        for z in np.linspace(0.0501, 0.048, 1000):
            hand[2, 3] = z
            tool.step(hand, np.zeros(6))
        assert tool.depth == approx(0.002, abs=0.0002)


def test_fixtures_span_the_benchmark_s_errors():
    drawn = [numbered(PEG, np.zeros(3), number) for number in range(300)]
    assert np.abs([each.place for each in drawn]).max(axis=0) == approx([0.004] * 3, rel=0.03)
    assert np.abs([each.tilt for each in drawn]).max() == approx(math.radians(1), rel=0.03)


def test_a_screw_advances_by_its_pitch_and_stalls_at_its_torque():
    screw = Screw(SCREW.thread, fixture_at([0, 0, 0], SCREW, turns=2))
    for idle in ((0.001, 5, 0), (0.003, 2, 0), (0.003, 5, math.radians(4))):
        assert screw.step(*idle, 1) == 0 and screw.advance == 0
    assert screw.step(0.003, 5, 0, 1) < 0.1 and screw.advance == approx(0.001)
    assert screw.step(0.003, 5, 0, 5) == approx(3) and screw.advance == approx(0.002)


def test_a_field_sensor_has_the_profile_s_noise_bias_and_drift(panda):
    robot = replace(
        draw(panda, panda.keys.field, np.random.default_rng(0)), noise_factor=np.array(1.0)
    )
    sensors = [WrenchSensor(robot, np.random.default_rng(seed)) for seed in range(300)]
    biases = np.array([sensor.bias for sensor in sensors])
    read = np.array([sensor.read(np.zeros(6), 100) for sensor in sensors])
    later = np.array([sensor.bias for sensor in sensors])
    found = [each[:, :3].std() for each in (biases, later - biases, read - later)]
    assert found == approx([2, 0.1 * 10, 1], rel=0.1)


@pytest.mark.parametrize(
    ("robot", "engine"), [("panda", "pybullet"), ("panda", "mujoco"), (UR5, "pybullet")]
)
def test_a_target_far_below_a_plate_presses_with_the_pull(panda, robot, engine):
    profile = Profile.load(robot)
    q, gains = profile.keys.poses.stand, profile.servo
    plate = fixture_at(profile.hand.position(q) + np.array([0.01, 0, -0.001]))
    own = replace(nominal(profile), dry_friction=0 * q)
    with closing(CompliantArm(find_engine(engine), profile, own, plate)) as arm:
        target = shifted(profile, [0, 0, -0.02])
        arm.write(JointCommand(target, 0 * q, 0 * q, gains.kp, gains.kd, profile.allowed.torque))
        for _ in range(130):
            reading = arm.step()
        assert arm.wrench[2] == approx(10, abs=0.5) and arm.work.peak < 20
        assert reading.wrench[2] == approx(-10, abs=0.5)  # along the hand, which points down
