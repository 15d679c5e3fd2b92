"""Whether a robot among obstacles has come to harm, by the simulator's truth."""

import numpy as np

from sim2real.robot import rotations
from sim2real.robot.footprint import corners
from sim2real.robot.state import Array
from sim2real.runtime.loop import ControlLoop
from sim2real.sim.simulated_robot import SimulatedRobot
from sim2real.sim.worlds.solids import Solids
from sim2real.tasks.velocity.course import has_fallen

TOUCH = 0.005  # m
EVERY = 4  # states, after which it is worth looking again


def harm(loop: ControlLoop, gap: float) -> str | None:
    robot = loop.robot
    if gap < TOUCH:
        return "touched"
    if has_fallen(robot.clearance, robot.truth.orientation, robot.profile.keys.fall_height):
        return "fell"
    return "fault" if loop.monitor.fault else None


def true_gap(robot: SimulatedRobot) -> float:
    boxes, truth = corners(robot.profile, robot.joint_positions), robot.truth
    return gap_to(robot.world.solids, boxes, truth.position, truth.orientation)


def gap_to(solids: Solids, boxes: Array, position: Array, orientation: Array) -> float:
    """m, up to 1, from the corners of the boxes around a robot's links, and from between those."""
    boxes, shares = boxes.reshape(-1, 8, 3), np.linspace(0, 1, 5)[:, None, None, None]
    edges = shares * boxes[:, :4] + (1 - shares) * boxes[:, 4:]
    points = edges.reshape(-1, 3) @ rotations.matrix(orientation).T + position
    return float(solids.distances(points, 1.0).min(initial=1.0))
