"""The monitor with real physics behind it."""

from dataclasses import replace

import numpy as np
import pytest

from safety_rig import CALF, HIP, THIGH, but, command
from sim2real.policy.phase import Phase
from sim2real.runtime.loop import ControlLoop
from sim2real.safety.limiter import Limiter
from sim2real.safety.limits import Limits
from sim2real.safety.monitor import Mode
from sim2real.sim import parameters
from sim2real.sim.engine import find_engine
from sim2real.sim.simulated_robot import SimulatedRobot
from sim2real.tasks.velocity.course import COURSES
from sim2real.tasks.velocity.walk import run_course


@pytest.fixture
def robot(go2, request):
    def build(own=None, **options):
        own = own or parameters.nominal(go2)
        built = SimulatedRobot(find_engine("pybullet"), go2, own, **options)
        request.addfinalizer(built.close)
        return built

    return build


def swing(go2, robot, joint, target, delay, speed=None):
    """A hanging robot's joint after a step of its target: positions and velocities."""
    hanging = robot(replace(parameters.nominal(go2), delay=np.array(delay)), fixed_base=True)
    limiter, rest = Limiter(go2, Limits.of(go2).tightened(speed=speed)), go2.keys.poses.rest
    limiter.admit(command(rest), rest, 1.5)
    path = []
    for _ in range(140):
        reading = hanging.step()
        q, dq = reading.joint_positions, reading.joint_velocities
        limiter.admit(command(but(rest, joint, target), kp=35, kd=0.8), q, 0.005)
        hanging.write(limiter.apply(q, dq))
        path.append((q[joint], dq[joint]))
    return np.array(path).T


@pytest.mark.parametrize(
    ("joint", "delay", "arrival"), [(HIP, 0, 0.5), (HIP, 0.01, 4), (CALF, 0, 0), (CALF, 0.01, 0)]
)
def test_a_joint_thrown_at_its_stop_is_braked_before_it(go2, robot, joint, delay, arrival):
    stop = go2.motors.upper[joint]
    q, dq = swing(go2, robot, joint, stop + 1, delay)
    assert dq.max() > 14
    assert q[-1] > stop - 0.06
    assert np.abs(dq[q > stop - 0.01]).max(initial=0) <= arrival


def test_the_longest_delay_does_not_make_the_brake_shake(go2, robot):
    _, dq = swing(go2, robot, CALF, 0.2, delay=0.024)
    assert np.abs(dq[-40:]).max() < 0.2


@pytest.mark.parametrize("delay", [0.0, 0.024])
@pytest.mark.parametrize(("joint", "target"), [(THIGH, -1.5), (CALF, -0.9)])
def test_a_joint_is_held_near_a_tightened_speed_limit(go2, robot, joint, target, delay):
    _, dq = swing(go2, robot, joint, target, delay, speed=4)
    assert 3 < np.median(np.abs(dq[20:60])) < 4
    assert np.abs(dq).max() < 7.5  # A light calf gains this much before the next state shows it.


def test_a_command_that_makes_a_running_robot_leap_only_raises_one_that_was_limp(go2, robot):
    def fastest_rise(driven_for):
        lying, limiter, rises = robot(), Limiter(go2, Limits.of(go2)), []
        limiter.admit(command(go2.keys.poses.rest), go2.keys.poses.rest, driven_for)
        for _ in range(100):
            reading = lying.step()
            limiter.admit(command(kp=100, kd=2), reading.joint_positions, 0.005)
            lying.write(limiter.apply(reading.joint_positions, reading.joint_velocities))
            rises.append(lying.truth.linear_velocity[2])
        return max(rises)

    assert fastest_rise(0.0) < 0.9 < 1.5 < fastest_rise(1.5)


def test_at_half_power_the_robot_stands_and_walks(go2, robot, walker):
    loop, peaks = ControlLoop(robot(), walker, power=0.5), []
    result = run_course(loop, COURSES["short"], watch=lambda *_: peaks.append(loop.robot.torque))
    assert (result.fell, result.fault) == (False, None)
    assert result.score > 0.6
    assert (np.abs(peaks) <= go2.motors.torque / 2).all()


def test_a_noisy_robot_with_an_unfused_imu_walks_without_a_fault(go2, robot, walker):
    loop = ControlLoop(robot(parameters.field(go2, 0, parameters.TUNING)), walker)
    loop.spoil = lambda reading: replace(reading, imu=replace(reading.imu, orientation=None))
    result = run_course(loop, COURSES["short"])
    assert (result.fell, result.fault) == (False, None)
    assert result.score > 0.5


def test_an_empty_battery_sits_a_walking_robot_down_smoothly_and_then_latches(go2, robot, walker):
    loop, phases, jumps = ControlLoop(robot(), walker), [], []

    def step():
        before = loop.monitor.limiter.command
        reading = loop.step((0.5, 0, 0))
        state = reading.joint_positions, reading.joint_velocities
        if phases[-1:] != [loop.sequence.phase]:
            phases.append(loop.sequence.phase)
            jumps.append(loop.monitor.limiter.command.torque(*state) - before.torque(*state))

    step()
    loop.monitor.arm(loop.now)
    step()
    loop.sequence.stand()
    loop.sequence.start()
    while loop.now < 3.5:
        step()
    assert loop.robot.truth.linear_velocity[0] > 0.3
    loop.spoil = lambda reading: replace(reading, battery=0.05)
    sinking = []
    while loop.monitor.mode is Mode.ARMED:
        step()
        sinking.append(-loop.robot.truth.linear_velocity[2])
    assert loop.now < 3.5 + 3.0, "it took the deadline to stop it"
    assert (loop.monitor.mode, loop.monitor.fault.name) == (Mode.FAULT, "battery_empty")
    assert phases == [
        *(Phase.PASSIVE, Phase.STANDING_UP, Phase.RUNNING),
        *(Phase.STOPPING, Phase.SITTING_DOWN, Phase.PASSIVE),
    ]
    assert np.abs(np.delete(jumps, 3, axis=0)).max() < 2  # Stopping begins in mid-stride.
    assert max(sinking) < 0.5
    assert loop.robot.truth.position[2] < 0.15
