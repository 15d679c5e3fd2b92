"""An arm's promises, judged by the true positions in both engines."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import least_squares

from arm_rig import (
    ELBOW,
    GRIPPER,
    LEVEL,
    LIFT,
    PERIOD,
    TICK,
    ArmRig,
    ask,
    drifter,
    moved,
)
from sim2real import RobotState
from sim2real.policy.phase import Phase
from sim2real.runtime.lifecycle import smooth
from sim2real.runtime.wiring import sequence_for
from sim2real.safety.monitor import Mode, Monitor
from sim2real.safety.parts import guard_for
from sim2real.sim.engine import find_engine
from sim2real.sim.parameters import TUNING, nominal
from sim2real.sim.simulated_robot import SimulatedRobot
from sim2real.sim.tabletop import layout


@pytest.fixture(params=["mujoco", "pybullet"])
def rig(so101, request):
    def build(pose=so101.keys.poses.stand, own=None, layout=None, **options):
        engine, own = find_engine(request.param), own or nominal(so101)
        robot = SimulatedRobot(engine, so101, own, pose=pose, layout=layout)
        request.addfinalizer(robot.close)
        return ArmRig(so101, robot, **options)

    return build


def hand(rig):
    return rig.profile.hand.position(np.array(rig.path))


def top_speed(rig):
    return np.linalg.norm(np.diff(hand(rig), axis=0), axis=1).max() / TICK


def play(rig, policy):
    """Put a sequence in front of the monitor."""
    sequence = sequence_for(rig.profile, policy, rig.limits)
    sequence.set_armed(True)
    rig.command = lambda r: sequence.step(RobotState(r.joint_positions, r.joint_velocities), 0)
    return sequence


def reach(rig, sequence, phase):
    for _ in range(400):
        rig.run(PERIOD)
        if sequence.phase is phase:
            return
    pytest.fail(f"still {sequence.phase}")


@pytest.mark.parametrize(("rig", "power"), [("mujoco", 0.5), ("pybullet", 1)], indirect=["rig"])
def test_an_arm_stands_runs_and_sits_with_no_clamp(so101, rig, power):
    poses = so101.keys.poses
    arm = rig(poses.rest, power=power)
    sequence = play(arm, drifter(so101, [0.02, 0.01, 0, 0, 0, 0]))
    sequence.stand()
    sequence.start()
    reach(arm, sequence, Phase.RUNNING)
    assert arm.path[-1] == pytest.approx(poses.stand, abs=0.08)
    arm.run(1)
    assert arm.path[-1][0] == pytest.approx(0.4, abs=0.06)
    arm.monitor.sit(arm.now)
    sequence.sit()
    reach(arm, sequence, Phase.PASSIVE)
    arm.run(0.3)
    assert arm.path[-1] == pytest.approx(poses.rest, abs=0.08)
    assert (arm.monitor.mode, arm.clamps) == (Mode.DISARMED, {})


def lowest(rig):
    """Of any moving shape, by the description's own kinematics."""
    description, found = rig.profile.description, []
    for q in rig.path[::4]:
        poses = description.poses(dict(zip(rig.profile.joints, q, strict=True)))
        for body, pose in zip(description.bodies[1:], poses[1:], strict=True):
            found += [pose[2, 3] - shape.reach(-pose[2, :3]) for shape in body.shapes]
    return min(found)


def test_no_command_takes_the_hand_out_of_its_box_to_the_table_or_too_fast(so101, rig):
    arm, random = rig(), np.random.default_rng(2)
    down, out, round_ = [0, 3, 0, 1, 0, 3], [0, 0.6, -1, 0, 0, 0], [-3, 0.6, -1, 0, 0, 0]
    for target, seconds in ((down, 1.3), (out, 1), (round_, 1)):
        arm.command = ask(target)
        arm.run(seconds)
    arm.command = lambda _: ask(random.uniform(-3, 3, 6), kp=1e4, effort=5, limit=0)
    arm.run(0.7)
    low, high = np.transpose(so101.keys.hand.workspace)
    assert ((low < hand(arm)) & (hand(arm) < high)).all()
    assert hand(arm).max(axis=0)[:2] == pytest.approx(high[:2], abs=0.02), "no wall was tried"
    assert 0 < lowest(arm) < 0.004
    assert 0.4 < top_speed(arm) < 0.9
    assert arm.monitor.fault is None and arm.clamps["workspace"] > 10


@pytest.mark.parametrize(("rig", "power"), [("mujoco", 1), ("pybullet", 0.5)], indirect=["rig"])
def test_an_arm_rocked_at_its_resonance_keeps_to_the_speed_limit(rig, power):
    arm = rig(moved(LEVEL, ELBOW, 0.1), power=power)
    arm.command = lambda _: ask(moved(LEVEL, LIFT, 2 * (-1) ** (arm.ticks // 20)))
    arm.run(1.6)
    assert 0.6 < top_speed(arm) / (0.9 * power) < 1


def test_a_weak_outstretched_arm_does_not_sink_at_half_power_whatever_stops_it(so101, rig):
    weak = replace(nominal(so101), strength=np.full(6, 0.7), link_mass=np.array(1.2))
    arm = rig(np.array([0, 0.5, -0.5, 0, 0, 0.5]), weak, power=0.5, arm=False)
    arm.run(0.7)
    settled = len(arm.path)
    for _ in range(2):
        arm.arm()
        arm.run(0.1)
        arm.monitor.report("button", {"estop": "pressed"}, arm.now)
        arm.monitor.report("button", {}, arm.now)
        arm.monitor.reset(arm.now)
        arm.run(0.1)
        arm.monitor = None  # It dies, and is started again.
        arm.run(0.65)
        arm.monitor = Monitor(so101, guard_for(so101, arm.limits), PERIOD)
        arm.run(0.1)
    heights = hand(arm)[:, 2]
    assert heights[0] - heights[settled] > 0.01, "there is no sag to repeat"
    assert np.ptp(heights[settled:]) < 0.002


def test_a_cube_is_picked_with_no_clamp_and_kept_through_a_fault(so101, rig):
    def above(height):
        def error(angles):
            pose = so101.hand.pose(np.array([0, *angles, -1.52, 0]))
            return pose[0, 3] - 0.25, pose[2, 3] - height, pose[0, 2]

        pose = np.array([0, *least_squares(error, [0, 0, 1.4]).x, -1.52, 0.5])
        return pose + so101.outline.load(pose) / 17.8

    high, low = above(0.06), above(0.0125)
    place = so101.hand.position(low) - 0.004 * so101.hand.pose(low)[:3, 0]
    table = replace(layout("pick_place", 0, TUNING), position=np.append(place[:2], 0.0125), yaw=0.0)
    arm, shut = rig(high, layout=table), np.eye(6)[GRIPPER] * 0.6
    for start, end in ((high, low), (low, low - shut), (low - shut, high - shut)):
        for share in smooth(np.linspace(0, 1, 12)):
            arm.command = ask(start + share * (end - start))
            arm.run(PERIOD)
    arm.run(0.6)
    assert (arm.clamps, arm.monitor.fault) == ({}, None)
    arm.monitor.report("button", {"estop": "pressed"}, arm.now)
    arm.run(0.5)
    assert arm.robot.tabletop.position[2] > 0.045
