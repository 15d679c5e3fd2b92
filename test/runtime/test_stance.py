"""Standing up, halting and sitting down where the ground is not level."""

import contextlib
import math
from itertools import groupby

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from sim2real import Policy, RobotState
from sim2real.policy.phase import Phase
from sim2real.robot import rotations
from sim2real.runtime.loop import ControlLoop
from sim2real.runtime.stance import Footing, plumb
from sim2real.sim import parameters
from sim2real.sim.engine import find_engine
from sim2real.sim.simulated_robot import SimulatedRobot
from sim2real.sim.surfaces import Ramp
from sim2real.sim.terrain import Terrain

STAND = np.array([0, 0.8, -1.5] * 4)


def turned(axis, degrees):
    return Rotation.from_euler(axis, degrees, degrees=True).as_quat()


def test_on_a_slope_the_thighs_turn_back_by_its_angle(go2):
    assert plumb(go2, STAND, turned("y", 7)).tolist() == STAND.tolist()
    change = plumb(go2, STAND, turned("y", 20)) - STAND
    assert change == pytest.approx([0, -math.radians(20), 0] * 4, abs=0.06)


@pytest.mark.parametrize(
    ("pitch", "folded", "level"),
    [(0, [], True), (5, [], True), (12, [], False), (0, [0], False)],
)
def test_a_slope_or_one_foot_on_a_step_makes_the_ground_uneven(go2, pitch, folded, level):
    pose, footing = STAND.reshape(4, 3).copy(), Footing(go2)
    pose[folded] = 0, 1.2, -2.3
    footing.add(RobotState(pose.ravel(), 0 * STAND, turned("y", pitch)))
    assert footing.level == level


@pytest.mark.parametrize(("riser", "level"), [(0, True), (0.1, False)])
def test_so_does_a_riser_beside_the_feet(go2, riser, level):
    scan, footing = np.random.default_rng(0).normal(-0.3, 0.02, 52), Footing(go2)
    scan[:13] += riser
    scan[20:25] = np.nan
    footing.add(RobotState(STAND, 0 * STAND, height_scan=scan))
    assert footing.level == level


def test_a_trot_on_the_spot_does_not(go2):
    footing = Footing(go2)
    for folded in ([0, 3], [1, 2]):
        pose = STAND.reshape(4, 3).copy()
        pose[folded] = 0, 1.2, -2.3
        footing.add(RobotState(pose.ravel(), 0 * STAND))
    assert footing.level


def play(loop, seconds, *calls, goal=(0, 0, 0)):
    for call in calls:
        call()
    for _ in range(round(seconds / loop.robot.period)):
        loop.step(goal)


def watched(robot, policy):
    loop, seen = ControlLoop(robot, policy), []
    loop.watch = lambda _: seen.append(
        (loop.sequence.phase, rotations.tilt(robot.truth.orientation))
    )
    return loop, seen


@pytest.mark.parametrize("heading", [0, 90, 180])
def test_on_a_steep_ramp_it_stands_up_halts_goes_on_and_sits(go2, walker, heading):
    ramp = Ramp(math.radians(20), math.radians(heading), 10)
    lying = (go2.base_height(go2.keys.poses.rest) + 0.002) / math.cos(ramp.angle)
    start = {"orientation": ramp.orientation, "height": float(ramp.height(0, 0)) + lying}
    engine, own = find_engine("mujoco"), parameters.nominal(go2)
    with contextlib.closing(SimulatedRobot(engine, go2, own, terrain=ramp, **start)) as robot:
        loop, seen = watched(robot, walker)
        assert loop.start()
        play(loop, 1.2, loop.sequence.stand)
        play(loop, 0.3, loop.sequence.start)
        play(loop, 2.8, loop.sequence.sit)
    phases, tilts = zip(*seen, strict=True)
    assert loop.monitor.fault is None and math.degrees(max(tilts)) < 27
    assert [phase.value for phase, _ in groupby(phases)][-7:] == [
        *("running", "stopping", "standing"),
        *("running", "stopping", "sitting_down", "passive"),
    ]


@pytest.mark.parametrize(("x", "turn"), [(1.2, 0), (0.95, 2), (1.15, 1.7)])
def test_told_to_sit_on_stairs_it_stays_on_them(go2, x, turn):
    start = {"terrain": Terrain("steps", 0.1), "place": (0.2, 0.0)}
    engine, own = find_engine("mujoco"), parameters.nominal(go2)
    with contextlib.closing(SimulatedRobot(engine, go2, own, **start)) as robot:
        loop, _ = watched(robot, Policy.load("go2_stairs"))
        assert loop.start()
        while robot.truth.position[0] < x and loop.now < 8:
            loop.step((0.5, 0, 0))
        play(loop, turn / 0.8, goal=(0, 0, 0.8))
        play(loop, 3.5, loop.sequence.sit)
        assert robot.truth.position[0] == pytest.approx(x, abs=0.3)
    assert (loop.monitor.fault, loop.sequence.phase) == (None, Phase.PASSIVE)
