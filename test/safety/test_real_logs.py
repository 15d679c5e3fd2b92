"""Public logs of a real Go2, replayed at their own 50 Hz."""

import numpy as np
import pytest

from safety_rig import command, imu
from sim2real.robot import rotations
from sim2real.robot.state import Reading
from sim2real.safety.limits import Limits
from sim2real.safety.monitor import Monitor
from sim2real.safety.parts import guard_for

LEAD_IN = 60  # steps that hold the first pose, so that the slow start alters nothing in the log


def replay(go2, shared, name, real_gyro=False):
    with np.load(shared / "logs" / "go2_policy_runs" / f"{name}.npz") as file:
        log = {key: values.astype(float) for key, values in file.items()}
    monitor = Monitor(go2, guard_for(go2, Limits.of(go2)), 0.02)
    # The logs hold one state in four, and their gyro and accelerometer are made up here.
    monitor.inputs.excused = "slow_state", "sensor_mismatch"
    for step in range(LEAD_IN + len(log["time"])):
        row, live = max(step - LEAD_IN, 0), step >= LEAD_IN
        q, stamp, now = log["joint_pos"][row], step * 20_000_000, step * 0.02
        gyro = log["body_angular_vel"][row] if real_gyro and live else (0, 0, 0)
        sample = imu(rotations.from_rpy(*log["rpy"][row]), gyro)
        monitor.observe(Reading(stamp, q, log["joint_vel"][row] * live, sample), now)
        monitor.receive(command(log["joint_pos_target"][row] if live else q), stamp, now)
        if step == 0:
            monitor.arm(now)
        monitor.answer()
    return monitor


@pytest.mark.parametrize("name", ["nontracking_a", "nontracking_b", "nontracking_c"])
def test_joints_that_did_not_follow_raise_the_tracking_hazard(go2, shared, name):
    assert replay(go2, shared, name).fault.name == "not_following"


def test_a_real_trot_raises_no_fault_and_its_targets_pass(go2, shared):
    monitor = replay(go2, shared, "trot")
    assert (monitor.fault, monitor.hazards) == (None, [])
    assert monitor.limiter.clamps["target_rate"] == monitor.limiter.clamps["position"] == 0


def test_the_trots_own_gyro_is_all_nan_and_a_fault(go2, shared):
    assert replay(go2, shared, "trot", real_gyro=True).fault.name == "non_finite_state"
