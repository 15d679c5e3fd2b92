from dataclasses import replace

import numpy as np
import pytest

from safety_rig import CALF, STAND, but, command, each, imu
from sim2real.robot.state import JointCommand, Reading
from sim2real.safety.validity import command_flaw, imu_flaw, joint_flaw


def name_of(flaw):
    return flaw and flaw.name


@pytest.mark.parametrize(
    ("q", "dq", "name"),
    [
        (-2.7227 - 1, 157, None),
        (-0.83776 + 1, -157, None),
        (-3.73, 0, "malformed_state"),
        (0.17, 0, "malformed_state"),
        (-1.5, -157.1, "malformed_state"),
        (np.nan, 0, "non_finite_state"),
        (-1.5, -np.inf, "non_finite_state"),
    ],
)
def test_a_joint_is_believed_up_to_a_radian_past_its_stop_and_ten_times_its_speed(go2, q, dq, name):
    flaw = joint_flaw(Reading(0, but(STAND, CALF, q), but(0, CALF, dq)), go2)
    assert name_of(flaw) == name
    assert not flaw or flaw.cause.startswith("FR_calf_joint reads")


@pytest.mark.parametrize(
    ("q", "dq"), [(STAND, np.zeros(1)), (STAND[:3], np.zeros(3)), (STAND[None], each(0))]
)
def test_a_state_must_hold_each_joint_once(go2, q, dq):
    assert name_of(joint_flaw(Reading(0, q, dq), go2)) == "malformed_state"


@pytest.mark.parametrize(
    ("sample", "name"),
    [
        (imu(None), None),
        (imu((0, 0.91, 0, 0), (35, 0, 0), (0, 0, -1e4)), None),
        (imu((0, 0, 0, 0.89)), "malformed_state"),
        (imu((0, 0, 0, 1.11)), "malformed_state"),
        (imu((0, 0, 1)), "malformed_state"),
        (imu(gyro=(0, 0)), "malformed_state"),
        (imu(force=(0, 0, 0, 0)), "malformed_state"),
        (imu(None, gyro=(0, -10_001, 0)), "malformed_state"),
        (imu((np.nan, 0, 0, 1)), "non_finite_state"),
        (imu(gyro=(0, 0, np.nan)), "non_finite_state"),
        (imu(force=(np.inf, 0, 0)), "non_finite_state"),
    ],
)
def test_an_imu_sample_must_be_whole_finite_and_possible(sample, name):
    assert name_of(imu_flaw(sample)) == name


@pytest.mark.parametrize("row", JointCommand.__slots__)
def test_every_row_of_a_command_must_be_whole_and_finite_and_gains_not_negative(go2, row):
    def flaw_with(values):
        return command_flaw(replace(command(), **{row: values}), go2)

    assert flaw_with(but(0, CALF, 1e308)) is None
    assert str(flaw_with(but(0, CALF, np.nan))) == (
        "non_finite_command: NaN or infinity for FR_calf_joint"
    )
    negative = "malformed_command" if row in ("kp", "kd", "limit") else None
    assert name_of(flaw_with(but(0, CALF, -1e-9))) == negative
    assert name_of(flaw_with(np.zeros(11))) == "malformed_command"


def test_a_batch_of_one_command_is_malformed(go2):
    batch = JointCommand(*command().table()[:, None])
    assert name_of(command_flaw(batch, go2)) == "malformed_command"
