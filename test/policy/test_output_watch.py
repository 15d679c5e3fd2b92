"""A network's output is judged before it is clipped."""

import contextlib

import numpy as np
import pytest

from sim2real import RobotState
from sim2real.evaluate.check import inspection
from sim2real.policy.phase import Phase
from sim2real.runtime.loop import ControlLoop
from sim2real.runtime.wiring import sequence_for
from sim2real.safety.limits import Limits
from sim2real.safety.monitor import Mode
from sim2real.sim import parameters
from sim2real.sim.engine import find_engine
from sim2real.sim.simulated_robot import SimulatedRobot
from tiny_policies import constant

HIP = 1.0472  # rad: the end of its range, either way from 0


def hip_at(go2, value, **action):
    return constant(go2, [value, *[0] * 11], action={"scale": 1, **action})


def withheld_after(profile, sequence):
    """How many commands of the policy's are given, of 100."""
    state = RobotState(profile.keys.poses.stand, np.zeros(len(profile.joints)))
    sequence.set_armed(True)
    sequence.stand()
    sequence.start()
    while (command := sequence.step(state, 0.0)) and sequence.phase is not Phase.RUNNING:
        pass
    later = [sequence.step(state, 0.0) for _ in range(99)]
    return sum(each is not None for each in (command, *later))


@pytest.mark.parametrize(
    ("value", "action", "hazard", "given"),
    [
        (np.nan, {}, "non_finite_command", 0),
        (-np.inf, {"clip": 1}, "non_finite_command", 0),
        (np.inf, {"target_range": [-3, 3]}, "non_finite_command", 0),
        (1e30, {"clip": 1}, "wild_output", 0),
        (-HIP - 6.5, {"reach": 0.1}, "wild_output", 0),
        (-HIP - 6.1, {}, "saturated_output", 50),
        (HIP + 0.65, {}, "saturated_output", 50),
        (0.61, {"clip": 0.2}, "saturated_output", 50),
        (4, {"scale": 0.005, "clip": 1, "relative": True}, None, 100),
        (4, {"scale": 0.01, "clip": 1, "relative": True, "reach": 0.1}, "saturated_output", 61),
        (HIP + 0.35, {}, None, 100),
        (0.59, {"clip": 0.2}, None, 100),
    ],
)
def test_an_unfit_output_is_withheld_and_named_until_a_stop(go2, value, action, hazard, given):
    sequence = sequence_for(go2, hip_at(go2, value, **action), Limits.of(go2))
    for _ in range(2):
        assert withheld_after(go2, sequence) == given
        assert list(sequence.hazards) == [hazard] * bool(hazard)
        assert all("FL_hip_joint" in cause for cause in sequence.hazards.values())
        sequence.set_armed(False)
        assert sequence.hazards == {}


@pytest.mark.parametrize(("joints", "given"), [(6, 100), (7, 50)])
def test_most_joints_at_the_clip_are_saturation_too(go2, joints, given):
    output = [0.25] * joints + [0] * (12 - joints)
    policy = constant(go2, output, action={"scale": 1, "clip": 0.25})
    assert withheld_after(go2, sequence_for(go2, policy, Limits.of(go2))) == given


@pytest.mark.parametrize(("value", "hazards"), [(HIP + 25, []), (HIP + 25.2, ["wild_output"])])
def test_a_recovery_may_lean_on_the_stops_but_not_without_bound(go2, value, hazards):
    recovery = constant(go2, [value, *[0] * 11], action={"scale": 1}, goal={"kind": "recovery"})
    sequence = sequence_for(go2, hip_at(go2, 0), Limits.of(go2), recovery=recovery)
    sequence.recover()
    for _ in range(100):
        command = sequence.step(RobotState(go2.keys.poses.rest, np.zeros(12)), 0.0)
    assert (command is None, list(sequence.hazards)) == (bool(hazards), hazards)


def test_no_clip_makes_an_infinity_legal_for_other_users_of_a_policy(go2):
    assert inspection.inference(hip_at(go2, -np.inf, clip=1)).status == "fail"


def test_a_wild_network_does_not_make_the_robot_leap(go2):
    robot = SimulatedRobot(find_engine("mujoco"), go2, parameters.nominal(go2))
    with contextlib.closing(robot):
        loop = ControlLoop(robot, constant(go2, [1e30] * 12, action={"scale": 0.25, "clip": 100}))
        loop.start()
        standing, heights = robot.truth.position[2], []
        assert (loop.monitor.mode, loop.monitor.fault.name) == (Mode.LOWERING, "wild_output")
        while loop.monitor.mode is Mode.LOWERING:
            loop.step()
            heights.append(robot.truth.position[2])
    assert max(heights) < standing + 0.01 and heights[-1] < 0.15
