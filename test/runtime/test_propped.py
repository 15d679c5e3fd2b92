"""Standing up from the poses in which an e-stop in a step to the side has left a Go2."""

import contextlib
import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from sim2real.policy.phase import Phase
from sim2real.robot import rotations
from sim2real.runtime.loop import ControlLoop
from sim2real.runtime.propped import folded, way_out
from sim2real.sim import parameters
from sim2real.sim.engine import find_engine
from sim2real.sim.simulated_robot import SimulatedRobot

# The roll in degrees, and the joints.
ON_UPPER_LEGS = -40, [-1.04, 1.17, -2.7, 0.69, 0.81, -2.4, 0.71, 2.24, -2.7, 0.49, 1.55, -2.44]
ON_LOWER_LEGS = 33, [-0.32, 0.71, -2.26, 1.05, 0.75, -2.33, -0.02, 1.1, -2.04, 1.05, 1.35, -2.68]
ONE_TURNED_OUT = 40, [-0.32, 0.72, -2.08, 1.04, 1.03, -2.6, 0.15, 1.17, -1.79, -1.04, 1.27, -2.7]
STRETCHED = -38, [1.04, 1.02, -2.72, -0.24, 1.06, -1.45, -0.91, 1.61, -1.41, 0.33, 1.04, -2.26]
HIPS_SET = -31, [-1.04, 1.49, -2.22, 0.03, 1.06, -2.11, -0.03, 2.11, -2.7, -0.18, 1.05, -1.57]


def rolled(degrees, pitch=0):
    return Rotation.from_euler("xy", (degrees, pitch), degrees=True).as_quat()


def joints_of(lying, side):
    legs = np.reshape(lying[1], (4, 3))
    return (legs if side == 1 else legs[[1, 0, 3, 2]] * (-1, 1, 1)).ravel()


@contextlib.contextmanager
def told_to_stand(go2, walker, lying, side=1):
    start = {
        "pose": joints_of(lying, side),
        "orientation": rolled(lying[0] * side),
        "height": 0.135,
    }
    robot = SimulatedRobot(find_engine("mujoco"), go2, parameters.nominal(go2), **start)
    with contextlib.closing(robot):
        loop, tilts = ControlLoop(robot, walker), []
        while loop.now < 0.5:
            loop.step()
        loop.watch = lambda _: tilts.append(math.degrees(rotations.tilt(robot.truth.orientation)))
        loop.monitor.arm(loop.now)
        loop.step()
        assert tilts[0] > 28
        loop.sequence.stand()
        yield loop, robot, tilts


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("lying", [ON_UPPER_LEGS, ON_LOWER_LEGS, ONE_TURNED_OUT, STRETCHED])
def test_it_stands_up_straight_and_does_not_roll_over(go2, walker, lying, side):
    with told_to_stand(go2, walker, lying, side) as (loop, robot, tilts):
        while loop.sequence.phase is not Phase.STANDING and loop.now < 10:
            loop.step()
        assert (loop.monitor.fault, loop.sequence.phase) == (None, Phase.STANDING)
        assert max(tilts) < 48 and tilts[-1] < 5 and robot.truth.position[2] > 0.28
        assert robot.joint_positions[::3] == pytest.approx(0, abs=0.12)


@pytest.mark.parametrize("side", [1, -1])
def test_in_pybullet_it_goes_on_to_its_policy(go2, walker, side):
    pose, lying = joints_of(ON_UPPER_LEGS, side), rolled(-39.7 * side, -4)
    start = {"pose": pose, "orientation": lying, "height": 0.13}
    robot = SimulatedRobot(find_engine("pybullet"), go2, parameters.nominal(go2), **start)
    with contextlib.closing(robot):
        loop, tilts = ControlLoop(robot, walker), []
        loop.watch = lambda _: tilts.append(math.degrees(rotations.tilt(robot.truth.orientation)))
        while loop.now < 0.5:
            loop.step()
        assert tilts[-1] > 35
        assert loop.start()
        assert max(tilts) < 45 and tilts[-1] < 5 and robot.truth.position[2] > 0.28


def test_told_to_sit_meanwhile_it_stays_as_it_lies(go2, walker):
    with told_to_stand(go2, walker, HIPS_SET) as (loop, _, tilts):
        while loop.now < 3:
            loop.step()
            if loop.now > 0.6:
                loop.sequence.sit()
        assert (loop.monitor.fault, loop.sequence.phase) == (None, Phase.PASSIVE)
        assert max(tilts) < tilts[0] + 3


def test_lying_flat_on_a_side_slope_it_keeps_its_feet_down(go2):
    assert way_out(go2, folded(go2, go2.keys.poses.rest), rolled(25)) == []
