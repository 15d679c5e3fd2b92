"""A whole simulated robot with a depth camera."""

import contextlib

import numpy as np
import pytest
from pytest import approx

from sim2real.bench.obstacles.driving import Drives
from sim2real.errors import Refusal
from sim2real.policy.runner import Policy
from sim2real.runtime.loop import ControlLoop
from sim2real.runtime.wiring import require_brakable
from sim2real.sim.engine import find_engine
from sim2real.sim.parameters import nominal
from sim2real.sim.simulated_robot import SimulatedRobot


@pytest.mark.parametrize(("depth", "failure"), [(True, None), (False, "touched")])
def test_driven_at_a_wall_at_full_speed_it_stops_short(go2, depth, failure):
    drive = Drives(Policy.load("go2_walk"), go2, "mujoco", depth=depth).play(0)
    assert drive.failure == failure
    assert drive.gap == approx(0.3 * depth, abs=0.15)


def test_it_halts_while_no_frames_come_and_walks_on_when_they_do(go2):
    robot = SimulatedRobot(find_engine("mujoco"), go2, nominal(go2))
    with contextlib.closing(robot):
        loop = ControlLoop(robot, Policy.load("go2_walk"), depth=True)
        assert loop.start()
        filming, seen = loop.depth.camera.step, []
        for step in (filming, lambda: None, filming):
            loop.depth.camera.step = step
            for _ in range(260):
                loop.step((0.8, 0, 0))
            speed = np.hypot(*robot.truth.linear_velocity[:2])
            seen.append((speed > 0.2, [hazard.name for hazard in loop.monitor.hazards]))
    assert seen == [(True, []), (False, ["depth_lost"]), (True, [])]


def test_a_policy_that_follows_no_velocity_is_refused(so101):
    with pytest.raises(Refusal, match="follows none"):
        require_brakable(Policy.load("so101_reach"), so101)
