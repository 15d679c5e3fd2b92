import numpy as np
import pytest

import recordings
from recordings import EPOCH, MS, header, imu, joint_state, message, pose, states, vector, write_bag
from sim2real import Refusal
from sim2real.bags import mcap_file
from sim2real.bags.log import open_log, read_log
from sim2real.bags.options import LogOptions
from sim2real.hardware.go2.codec import MOTORS
from sim2real.hardware.go2.wire import LOW_CMD, LOW_STATE
from sim2real.hardware.unitree.codec import NO_POSITION


def at(index, lag=0):
    return EPOCH + (5 * index + lag) * MS


def test_our_own_bag_gives_back_what_was_sensed_and_sent_split_at_the_fault(tmp_path_factory):
    walk = recordings.walk(tmp_path_factory)
    log = read_log(walk.folder)
    first, second = log.segments
    assert (log.warnings, log.lost, log.period) == ((), (), pytest.approx(0.005))
    assert first.stamps[-1] == walk.readings[walk.fault - 1].stamp
    assert second.stamps[0] == walk.readings[walk.fault + 301].stamp
    for segment in log.segments:
        rows = segment.stamps // (5 * MS) - 1
        assert (segment.positions == [walk.readings[i].joint_positions for i in rows]).all()
        assert (segment.gyro == [walk.readings[i].imu.angular_velocity for i in rows]).all()
        assert (segment.foot_forces == [walk.readings[i].foot_forces for i in rows]).all()
        assert (
            segment.commands.table().swapaxes(0, 1) == [walk.sent[i].table() for i in rows]
        ).all()
        steps = segment.steps
        assert (np.diff(steps.rows) == 4).all()
        assert (steps.states.joint_velocities == segment.velocities[steps.rows]).all()
        assert (steps.states.linear_velocity == segment.odometry.linear_velocity[steps.rows]).all()
    assert (first.phases[-1], first.goals[-1].tolist()) == ("running", [0.5, 0.0, 0.2])
    log.require_gains()


def test_topics_are_paired_by_stamp_however_late_they_were_recorded(go2, tmp_path, monkeypatch):
    monkeypatch.setattr(mcap_file, "BATCH_BYTES", 1)
    count, random = 4000, np.random.default_rng(0)
    rows = states(go2, range(count))
    lags = random.integers(0, 400, count)
    rows += [
        (at(i, lag), "/sensors/imu", imu(at(i), float(i))) for i, lag in enumerate(lags.tolist())
    ]
    rows[10], rows[11] = (rows[10][0], *rows[11][1:]), (rows[11][0], *rows[10][1:])
    folder = write_bag(tmp_path / "bag", rows)
    assert len(list(open_log(folder, go2).blocks())) > 1
    (segment,) = read_log(folder, go2).segments
    assert segment.gyro[:, 2].tolist() == list(range(count))
    assert (segment.positions == pose(go2, np.arange(count)[:, None])).all()
    assert segment.velocities is segment.commands is segment.odometry is segment.steps is None


def test_nothing_is_held_across_a_gap(go2, tmp_path):
    rows = states(go2, [*range(100), *range(120, 200)])
    rows += [(at(i), "/imu", imu(at(i), float(i))) for i in (*range(150), *range(170, 200))]
    log = read_log(write_bag(tmp_path / "bag", rows), go2)
    assert [(len(s), s.gyro is not None) for s in log.segments] == [
        (100, True),
        (33, True),  # The last sample holds for three more states.
        (17, False),
        (30, True),
    ]
    assert log.segments[1].times[0] == pytest.approx(0.6)
    assert "17 of 180" in log.warnings[0] and "split: 1" in log.warnings[1]


def test_a_clock_that_is_set_back_splits_the_log_and_mixes_nothing(go2, tmp_path):
    rows = states(go2, range(100)) + states(go2, range(100, 200), start=at(-100))
    rows += [(at(i, 1), "/imu", imu(at(i % 100), float(i))) for i in range(200)]
    log = read_log(write_bag(tmp_path / "bag", rows), go2)
    first, second = log.segments
    assert [*first.gyro[:, 2], *second.gyro[:, 2]] == list(range(200))
    assert second.times[0] > first.times[-1]
    assert "goes back" in log.warnings[0]


def command_as(kind, go2, index):
    targets = pose(go2, index)[::-1].copy()
    if kind == "array":
        layout = message("std_msgs/MultiArrayLayout", dim=[], data_offset=0)
        return message("std_msgs/Float64MultiArray", layout=layout, data=targets)
    if kind == "other clock":
        return joint_state(5 * MS * (index + 1), go2.joints[::-1], targets)
    nothing = dict.fromkeys(("velocities", "accelerations", "effort"), np.zeros(0))
    now = message("builtin_interfaces/Duration", sec=0, nanosec=0)
    point = message(
        "trajectory_msgs/JointTrajectoryPoint", positions=targets, time_from_start=now, **nothing
    )
    names = list(go2.joints[::-1])
    return message(
        "trajectory_msgs/JointTrajectory", header=header(0), joint_names=names, points=[point]
    )


@pytest.mark.parametrize("kind", ["array", "other clock", "trajectory"])
def test_another_controllers_slower_commands_are_held_from_when_they_were_sent(go2, tmp_path, kind):
    rows = states(go2, range(80), "/robot/state")
    rows += [(at(i, 2), "/pd/goal", command_as(kind, go2, i)) for i in range(0, 80, 4)]
    twist = message("geometry_msgs/Twist", linear=vector(0.3), angular=vector(z=-0.1))
    folder = write_bag(tmp_path / "bag", [*rows, (at(40, 2), "/robot/cmd_vel", twist)])
    with pytest.raises(Refusal, match="--topic joint_commands"):
        read_log(folder, go2, LogOptions({"joint_states": "robot/state"})).require_gains()
    given = {"topics": {"joint_commands": "pd/goal"}, "order": go2.joints[::-1]}
    with pytest.raises(Refusal, match="--kp"):
        read_log(folder, go2, LogOptions(**given)).require_gains()
    log = read_log(folder, go2, LogOptions(**given, kp=(20, 30, 40), kd=0.5))
    (segment,) = log.segments
    sent = np.arange(80) // 4 * 4
    assert (segment.commands.position == pose(go2, sent[:, None])).all()
    assert segment.command_times == pytest.approx(sent * 0.005 + 0.001)
    assert segment.commands.kp[7].tolist() == [20, 30, 40] * 4
    assert segment.goals[39:41].tolist() == [[0, 0, 0], [0.3, 0, -0.1]]
    assert bool(log.warnings) == (kind == "other clock")


def test_joints_are_found_by_name_among_others_and_may_be_renamed(go2, tmp_path):
    names = ["gripper", *go2.joints[:0:-1], "shoulder"]
    rows = [
        (at(i), "/joint_states", joint_state(0, names, [9, *pose(go2, i)[::-1]])) for i in range(9)
    ]
    folder = write_bag(tmp_path / "bag", rows)
    with pytest.raises(Refusal, match=r"FL_hip_joint.*gripper.*--joint"):
        read_log(folder, go2)
    (segment,) = read_log(folder, go2, LogOptions(names={"FL_hip_joint": "shoulder"})).segments
    assert (segment.positions[8] == pose(go2, 8)).all()
    assert segment.times[8] == pytest.approx(0.04)  # It has no stamps, so arrival stands in.


def test_a_choice_of_robots_is_the_users_and_ground_truth_is_never_read(go2, tmp_path):
    rows = states(go2, range(5), "/a/joint_states") + states(go2, range(9), "/b/joint_states")
    odometry = recordings.STORE.serialize_cdr(imu(0, 0.0), "sensor_msgs/msg/Imu")
    rows.append((at(1), "/b/ground_truth/odom", ("nav_msgs/msg/Odometry", odometry)))
    folder = write_bag(tmp_path / "bag", rows)
    with pytest.raises(Refusal, match="/a/joint_states, /b/joint_states"):
        read_log(folder, go2)
    chosen = {"joint_states": "/b/joint_states"}
    assert open_log(folder, go2, LogOptions(chosen)).roles == chosen
    for role, topic, cause in (
        ("odom", "/b/ground_truth/odom", "scoring only"),
        ("imu", "/a/joint_states", "must be one of"),
        ("imu", "/b/joint_state", "Did you mean"),
    ):
        with pytest.raises(Refusal, match=cause):
            read_log(folder, go2, LogOptions(chosen | {role: topic}))


def test_unitrees_lowstate_and_lowcmd_come_out_in_the_profiles_order(go2, tmp_path):
    rows, state, command = [], LOW_STATE.record(), LOW_CMD.record()
    state["imu_state"]["quaternion"] = 0.8, 0.6, 0, 0
    motors = command["motor_cmd"]
    motors["mode"], motors["kp"], motors["kd"] = 1, 20, 0.5
    for i in range(30):
        state["motor_state"]["q"] = i + np.arange(20) / 32
        state["motor_state"]["tau_est"] = np.arange(20)
        motors["q"] = -i - np.arange(20) / 32
        motors["q"][0] = NO_POSITION
        time, packet = EPOCH + 2 * i * MS, LOW_STATE.encode(state)
        rows.append((time, "/lowstate", ("unitree_go/msg/LowState", packet)))
        rows.append((time, "/lf/lowstate", ("unitree_go/msg/LowState", packet)))
        rows.append((time + 1000, "/lowcmd", ("unitree_go/msg/LowCmd", LOW_CMD.encode(command))))
    rows.append((time + 1, "/lowstate", ("unitree_go/msg/LowState", packet[:-8])))
    log = read_log(write_bag(tmp_path / "bag", rows, "SQLITE3"), go2)
    (segment,) = log.segments
    slots = np.array([3, 4, 5, 0, 1, 2, 9, 10, 11, 6, 7, 8])
    assert [MOTORS[slot] for slot in slots] == list(go2.joints)
    assert (len(segment), log.period) == (30, pytest.approx(0.002))
    assert (segment.positions[7] == 7 + slots / 32).all() and (segment.efforts[7] == slots).all()
    assert (segment.commands.position[7] == np.where(slots, -7 - slots / 32, 0)).all()
    assert (segment.commands.kp[7] == np.where(slots, 20, 0)).all()
    assert segment.imu_orientations[0] == pytest.approx([0.6, 0, 0, 0.8])
    assert "Left out 1 of the messages on /lowstate" in log.warnings[0]
