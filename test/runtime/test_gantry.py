"""A biped's lifecycle, on a simulated G1 and its gantry."""

import contextlib
import shutil
from dataclasses import replace

import numpy as np
import pytest

from sim2real import Policy, Refusal
from sim2real.policy.phase import Phase
from sim2real.robot import rotations
from sim2real.robot.profile import Profile
from sim2real.runtime.loop import ControlLoop
from sim2real.safety.monitor import Mode
from sim2real.sim.engine import find_engine
from sim2real.sim.parameters import TUNING, field
from sim2real.sim.simulated_robot import SimulatedRobot


@pytest.fixture
def make(g1):
    with contextlib.ExitStack() as stack:

        def make(profile=g1, engine="mujoco", others=(), **changes):
            own = replace(field(profile, 0, TUNING), **changes)
            robot = SimulatedRobot(find_engine(engine), profile, own)
            stack.enter_context(contextlib.closing(robot))
            return ControlLoop(robot, Policy.load("g1_walk"), others=others)

        yield make


def run(loop, seconds, goal=None):
    for _ in range(round(seconds * 200)):
        loop.step(goal)


def stand(loop):
    run(loop, 0.1)
    loop.monitor.arm(loop.now)
    loop.step()
    loop.sequence.stand()


def nobody_comes(loop):
    loop.robot.attend = lambda phase: None


@pytest.mark.parametrize("engine", ["mujoco", "pybullet"])
def test_from_the_rope_to_a_walk_and_back(make, engine):
    loop, loads = make(engine=engine), {}
    robot = loop.robot
    loop.watch = lambda _: loads.update({loop.sequence.phase: robot.engine.foot_forces().sum()})
    assert loop.start()
    weight = 9.81 * (robot.profile.description.mass + robot.parameters.payload)
    assert loads[Phase.STANDING_UP] == 0 and loads[Phase.STANDING] > 0.65 * weight
    run(loop, 2.5, (0.5, 0, 0))
    assert robot.gantry.carrying == 0 and robot.truth.position[0] > 0.7
    loop.monitor.sit(loop.now)
    while loop.monitor.mode is Mode.ARMED:
        loop.step()
        assert robot.truth.position[2] > 0.72 and loop.now < 12
    assert loop.monitor.mode is Mode.DISARMED and loads[Phase.PASSIVE] == 0


def test_it_does_not_start_in_the_air_nor_by_itself_once_it_is_down(make):
    loop = make()
    attend = loop.robot.attend
    nobody_comes(loop)
    stand(loop)
    with pytest.raises(Refusal, match="has not reached its pose"):
        loop.sequence.start()
    run(loop, 3)
    with pytest.raises(Refusal, match=r"The feet bear \d% of the robot's weight"):
        loop.sequence.start()
    assert "Lower it" in loop.sequence.awaits
    loop.robot.attend = attend
    run(loop, 2)
    assert loop.sequence.phase is Phase.STANDING and not loop.sequence.obstacle


def test_stiff_gears_in_hanging_legs_are_not_taken_for_the_floor(make):
    assert make(dry_friction=np.full(29, 1.5)).start()


def test_a_dead_motor_keeps_it_from_starting(make, g1):
    loop = make(strength=np.where(np.array(g1.joints) == "left_elbow_joint", 0.0, 1.0))
    stand(loop)
    run(loop, 4)
    with pytest.raises(Refusal, match=r"left_elbow_joint is 0\.\d+ rad from its pose"):
        loop.sequence.start()


def test_off_the_rope_it_balances_until_its_time_is_up(make, g1):
    text = g1.yaml_text.replace("hazards:\n", "hazards:\n  sit_timeout: 6\n")
    loop = make(Profile.parse(text, g1.urdf_text, "g1"))
    assert loop.start()
    run(loop, 1.5, (0.8, 0, 0))
    nobody_comes(loop)
    loop.monitor.sit(loop.now)
    run(loop, 3)
    loop.robot.engine.push(np.array([-0.3, 0.1, 0]))  # It would topple in any fixed pose.
    run(loop, 2.9)
    assert loop.sequence.phase is Phase.SITTING_DOWN and "Take up the rope" in loop.sequence.awaits
    assert rotations.tilt(loop.robot.truth.orientation) < 0.1
    assert np.abs(loop.robot.joint_velocities).max() < 0.5
    run(loop, 0.2)
    assert loop.monitor.fault.name == "not_hoisted"


def test_a_sit_during_the_hand_over_leaves_the_policy_balancing(make):
    loop = make()
    assert loop.start()
    run(loop, 0.2)
    nobody_comes(loop)
    loop.monitor.sit(loop.now)
    run(loop, 3)
    assert "Take up the rope" in loop.sequence.awaits and loop.robot.gantry.carrying == 0
    assert rotations.tilt(loop.robot.truth.orientation) < 0.1


def test_a_lowered_robot_stays_stiff_through_a_sit_in_a_switch_and_may_stand_again(make, tmp_path):
    other = shutil.copy(Policy.load("g1_walk").source, tmp_path / "other.onnx")
    loop = make(others=[Policy.load(other)])
    stand(loop)
    run(loop, 4.5)
    nobody_comes(loop)
    height, sequence = loop.robot.truth.position[2], loop.sequence
    sequence.selected = 1
    run(loop, 0.5)
    sequence.sit()
    run(loop, 2)
    assert sequence.phase is Phase.SITTING_DOWN
    assert loop.robot.truth.position[2] == pytest.approx(height, abs=0.02)
    sequence.stand()
    run(loop, 0.1)
    assert sequence.phase is Phase.STANDING and not sequence.obstacle


def test_it_does_not_jack_itself_up_from_the_floor(make, monkeypatch):
    loop = make()
    stand(loop)
    run(loop, 4.5)
    nobody_comes(loop)
    monkeypatch.setattr("sim2real.sim.gantry.LOWERING", 0)
    loop.monitor.stop()
    run(loop, 2)
    slumped, heights = loop.robot.truth.position[2], []
    stand(loop)
    loop.watch = lambda _: heights.append(loop.robot.truth.position[2])
    run(loop, 4)
    assert loop.sequence.phase is Phase.PASSIVE and "Hoist it" in loop.sequence.awaits
    assert max(heights) < slumped + 0.1
    with pytest.raises(Refusal, match="Hoist it"):
        loop.sequence.start()


def test_the_simulated_rope_catches_no_fall_and_then_lifts_the_robot(make):
    loop = make()
    assert loop.start()
    run(loop, 1, (0.5, 0, 0))
    loop.monitor.stop()
    run(loop, 2.8)
    assert loop.robot.truth.position[2] < 0.4
    run(loop, 7)
    assert (
        loop.robot.truth.position[2] > 0.85 and rotations.tilt(loop.robot.truth.orientation) < 0.2
    )
    assert loop.start()
