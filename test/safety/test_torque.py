import dataclasses

import numpy as np
import pytest

import safety_rig as rig
from sim2real.robot.state import JointCommand
from sim2real.safety.limits import Limits
from sim2real.safety.torque import limit_torque, limit_unseen, reshape

ZEROS = np.zeros(12)


@pytest.fixture(scope="module")
def limits(go2):
    wide = {"lower": ZEROS - 1, "upper": ZEROS + 1, "torque": ZEROS + 20}
    return dataclasses.replace(Limits.of(go2), **wide)


def command(position=0.0, velocity=0.0, effort=0.0, kp=0.0, kd=0.0, limit=10.0):
    return JointCommand(*(ZEROS + value for value in (position, velocity, effort, kp, kd, limit)))


def first(result):
    return result.table()[:, 0].tolist()


def test_the_target_moves_first_and_feed_forward_carries_what_a_stop_cuts_off(limits):
    asked = command(position=0.1, velocity=1, effort=2, kp=20, kd=1)
    # 1 N·m of damping and 2 of feed-forward leave 4 to the spring, which is 0.2 rad.
    assert first(reshape(asked, ZEROS, ZEROS, ZEROS + 7, limits)) == pytest.approx(
        [0.2, 1, 2, 20, 1, 10]
    )
    for sign in (1, -1):
        near = reshape(command(kp=20), ZEROS + sign * 0.9, ZEROS, ZEROS + sign * 7, limits)
        assert first(near) == pytest.approx([sign, 0, sign * 5, 20, 0, 10])


def test_without_stiffness_it_is_all_feed_forward(limits):
    assert first(reshape(command(0.3), ZEROS, ZEROS, ZEROS + 7, limits)) == [0.3, 0, 7, 0, 0, 10]


@pytest.mark.parametrize("sign", [1, -1])
def test_a_fresher_state_that_would_pass_the_limit_pulls_the_target_in(limits, sign):
    held = limit_torque(command(sign * 0.25, kp=40), ZEROS - sign * 0.1, ZEROS, limits)
    assert first(held) == pytest.approx([sign * 0.15, 0, 0, 40, 0, 10])


def test_damping_alone_never_asks_for_more_than_the_limit(limits):
    held = limit_torque(command(kd=3), ZEROS, ZEROS + 5, limits)
    assert first(held) == pytest.approx([0, 0, 0, 0, 2, 10])


def test_a_motor_that_saturates_by_itself_keeps_its_gains_beside_one_that_does_not(limits):
    asked, peak = command(0.2, kp=40, kd=1), ZEROS + 10.8
    assert first(limit_torque(asked, ZEROS, ZEROS, limits, peak)) == first(asked)
    peak[1] = 10.81
    held = limit_torque(asked, ZEROS, ZEROS, limits, peak)
    assert first(held) == first(asked)
    assert held.kp[1] < 40


def test_a_calm_robot_with_room_to_spare_keeps_its_gains(limits):
    asked = command(0.05, kp=40, kd=1)
    held = limit_torque(asked, ZEROS, ZEROS, limits, ZEROS + 20)
    assert first(held) == pytest.approx(first(asked))


@pytest.mark.parametrize("sign", [1, -1])
def test_near_its_limit_a_joint_gives_up_gain_and_keeps_its_torque(limits, sign):
    velocities = ZEROS + sign * 2
    held = limit_torque(command(sign * 0.25, kp=40, kd=1), ZEROS, velocities, limits, ZEROS + 20)
    # At 8 of 10 N·m and 2 rad/s, the jolt is 6 + 60 × 0.8⁴ + 0.3 × 4 = 31.776 rad/s.
    share = (10.8 - 8) / (40 * 0.01 * (2 + 31.776 / 2) + 31.776)
    assert (held.kp[0], held.kd[0]) == pytest.approx((40 * share, share))
    assert held.torque(ZEROS, velocities) == pytest.approx(ZEROS + sign * 8)


@pytest.mark.parametrize(("speed", "kd"), [(0, 10.8 / 12), (-1, 10.8 / 13), (10, 10.8 / 106)])
def test_the_safe_state_is_weakened_and_stays_pure_damping(limits, speed, kd):
    held = limit_torque(command(kd=3), ZEROS, ZEROS + speed, limits, ZEROS + 20)
    assert first(held) == pytest.approx([0, 0, 0, 0, kd, 10], abs=1e-9)


def test_a_command_for_a_speed_is_no_plain_damper_and_keeps_its_torque(limits):
    held = limit_torque(command(velocity=2, kd=3), ZEROS, ZEROS, limits, ZEROS + 20)
    assert held.torque(ZEROS, ZEROS) == pytest.approx(ZEROS + 6)


def test_a_limit_of_zero_leaves_the_motor_nothing(limits):
    held = limit_torque(command(0.5, 1, 2, 40, 1, limit=0), ZEROS, ZEROS, limits, ZEROS + 20)
    assert first(held)[2:] == [0, 0, 0, 0]


def test_any_command_holds_its_limit_now_and_108_percent_after_a_jolt(limits):
    random = np.random.default_rng(0)
    low, high = [[-3], [-30], [-20], [0], [0], [0]], [[3], [30], [20], [100], [8], [15]]
    for _ in range(500):
        asked = JointCommand(*random.uniform(low, high, (6, 12)) * (random.random((6, 12)) > 0.2))
        q, dq = random.uniform(-1, 1, 12), random.normal(0, 10 ** random.uniform(-1, 1.3), 12)
        held = limit_torque(asked, q, dq, limits, ZEROS + 20)
        assert (np.abs(held.torque(q, dq)) <= asked.limit + 1e-9).all()
        assert (np.abs(held.position) <= 1).all()
        jolt = random.choice([-6, 6], 12)
        later = held.torque(q + 0.01 * (dq + jolt / 2), dq + jolt)
        assert (np.abs(later) <= 1.08 * asked.limit + 1e-9).all()


def test_a_motor_a_thousand_times_weaker_gets_the_same_target(limits):
    def sent(scale):
        asked = command(position=0.3, kp=30 * scale, kd=scale, limit=10 * scale)
        return first(limit_torque(asked, ZEROS, ZEROS + 1, limits, ZEROS + 20 * scale))

    assert sent(1e-3) == pytest.approx(np.array(sent(1)) * [1, 1, *[1e-3] * 4], abs=1e-9)


def test_unseen_gains_are_as_low_as_the_furthest_pose_needs_where_a_limit_is_exposed():
    asked = rig.command(kp=60, kd=5, limit=rig.but(12, rig.CALF, 50 / 1.08))
    poses = rig.but(rig.STAND, rig.HIP, 0.6), rig.but(rig.STAND, rig.THIGH, -0.2)
    bounded = limit_unseen(asked, poses, rig.each(50))
    assert bounded.kp[[0, rig.HIP, rig.THIGH, rig.CALF]] == pytest.approx([30, 20, 12, 60])
    assert bounded.kd[[0, rig.CALF]] == pytest.approx([1, 5])
    assert np.array_equal(bounded.position, rig.STAND)
