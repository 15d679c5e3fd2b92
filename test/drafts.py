"""What is asked of every drafted robot."""

import numpy as np
from pytest import approx

from sim2real.robot import rotations
from sim2real.robot.state import JointCommand
from sim2real.sim.engine import find_engine
from sim2real.sim.parameters import nominal
from sim2real.sim.simulated_robot import SimulatedRobot


def assert_stands(profile):
    """From rest, with the drafted gains, on nothing but its feet."""
    keys, zero = profile.keys, np.zeros(len(profile.joints))
    robot = SimulatedRobot(find_engine("mujoco"), profile, nominal(profile))
    robot.attend("standing")  # A biped is lowered from its gantry.
    for share in np.minimum(np.arange(450) / 250, 1):
        target = keys.poses.rest + share * (keys.poses.stand - keys.poses.rest)
        gains = keys.standing.kp, keys.standing.kd
        robot.write(JointCommand(target, zero, zero, *gains, profile.allowed.torque))
        reading = robot.step()
    assert rotations.tilt(robot.truth.orientation) < 0.06
    assert robot.truth.position[2] == approx(
        profile.base_height(keys.poses.stand), rel=0.1, abs=0.015
    )
    share = 1 - robot.gantry.carrying if robot.gantry else 1
    assert share > 0.8
    assert reading.foot_forces.sum() == approx(share * 9.81 * profile.description.mass, rel=0.03)
