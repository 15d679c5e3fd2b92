"""Tables as other programs and people write them. Each must give the numbers that went in."""

import csv
import shlex
from datetime import datetime, timedelta

import numpy as np
import pytest

import small_robots
from sim2real import Refusal
from sim2real.bags import csv_source
from sim2real.bags.csv_names import read_label
from sim2real.bags.log import read_log
from sim2real.bags.options import LogOptions
from sim2real.cli.main import main

COUNT = 40
TIMES = np.arange(COUNT) * 0.02
SIX = np.arange(6)
ARM = 0.4 + 0.3 * np.sin(3 * TIMES[:, None] + SIX)
ARM_SPEEDS = 0.9 * np.cos(3 * TIMES[:, None] + SIX)


@pytest.fixture
def read(tmp_path):
    def read(profile, columns, above=(), below=(), /, delimiter=",", **options):
        with (tmp_path / "log.csv").open("w", newline="", encoding="utf-8") as file:
            rows = [*above, [*columns], *below, *zip(*columns.values(), strict=True)]
            csv.writer(file, delimiter=delimiter).writerows(rows)
        return read_log(tmp_path / "log.csv", profile, LogOptions(**options))

    return read


def named(pattern, names, values):
    return {pattern.format(name): values[:, i].tolist() for i, name in enumerate(names)}


def legs(go2):
    return go2.keys.poses.stand + 0.2 * np.sin(3 * TIMES[:, None] + np.arange(12))


@pytest.mark.parametrize(
    ("position", "target", "velocity", "angle", "turning"),
    [
        ("{}", "{}_des", "{}_vel", 1, 1),
        ("{}.pos", "action.{}.pos", "{}.vel", 1, 1),
        ("/arm/joint_states/{}/position", "/arm/joint_commands/{}/position", "dq_{}", 1, 1),
        ("{} (measured)", "{} (target)", "{} (rad/s)", 1, 1),
        ("Position [{}]", "Setpoint [{}]", "Speed [{}] (rpm)", 1, 30 / np.pi),
        ("pos_{}_deg", "cmd_{}_deg", "vel_{}_degps", 180 / np.pi, 180 / np.pi),
        ("{} angle (°)", "{} desired angle (°)", "{} velocity (rad/s)", 180 / np.pi, 1),
    ],
)
def test_names_that_say_joint_quantity_and_unit_just_read(
    so101, read, position, target, velocity, angle, turning
):
    columns = named(target, so101.joints, (ARM + 0.1) * angle) | {"Time (s)": TIMES}
    columns |= named(position, so101.joints[::-1], ARM[:, ::-1] * angle)
    log = read(so101, columns | named(velocity, so101.joints, ARM_SPEEDS * turning))
    (segment,) = log.segments
    assert segment.positions == pytest.approx(ARM)
    assert segment.commands.position == pytest.approx(ARM + 0.1)
    assert segment.velocities == pytest.approx(ARM_SPEEDS)
    assert not log.warnings


UNIX = 1_750_000_000
NOON = datetime(2025, 6, 1, 11, 59, 59, 500000)
STEPS = range(COUNT)


@pytest.mark.parametrize(
    ("clock", "assumed"),
    [
        ({"timestamp": UNIX + TIMES}, None),
        ({"timestamp": [UNIX * 10**3 + 20 * i for i in STEPS]}, None),
        ({"%time": [UNIX * 10**9 + 20 * 10**6 * i for i in STEPS]}, None),
        ({"t [µs]": TIMES * 1e6}, None),
        ({"time_ms": TIMES * 1e3}, None),
        ({"t": 7000 + TIMES * 1e3}, "as ms: 50 Hz"),
        ({"stamp": UNIX * 1e3 + TIMES * 1e9}, "as ns: 50 Hz"),  # since boot, and as large as ms
        ({"sec": [5 + (i > 9) for i in STEPS], "nanosec": (np.r_[40:80] % 50) * 2 * 10**7}, None),
        ({"datetime": [(NOON + timedelta(seconds=t)).isoformat() for t in TIMES]}, None),
        ({"time": [f"{NOON + timedelta(seconds=t):%H:%M:%S.%f}" for t in TIMES]}, None),
    ],
)
def test_times_come_out_in_seconds_and_an_assumed_unit_is_said(so101, read, clock, assumed):
    log = read(so101, clock | named("{}", so101.joints, ARM))
    assert log.segments[0].times == pytest.approx(TIMES, abs=1e-6)
    assert [assumed in warning for warning in log.warnings] == [True] * bool(assumed)


def test_a_count_of_steps_is_no_time(so101, read):
    joints = named("{}", so101.joints, ARM)
    with pytest.raises(Refusal, match=r"--unit time=.*--rate"):
        read(so101, {"t": STEPS} | joints)
    assert read(so101, {"t": STEPS} | joints, units={"time": "ms"}).period == pytest.approx(1e-3)
    assert read(so101, joints, rate=50).segments[0].times == pytest.approx(TIMES)


def test_a_title_and_a_row_of_units_with_decimal_commas(so101, read):
    columns = {"Time": TIMES * 1e3} | named("{}", so101.joints, np.degrees(ARM))
    columns = {name: [f"{x:.5f}".replace(".", ",") for x in own] for name, own in columns.items()}
    title = [["Arm 2, left bench"], ["Gain", "16", "Run", "3", "", "", ""], []]
    log = read(so101, columns, title, [["[ms]", *["[deg]"] * 6]], delimiter=";")
    assert log.segments[0].positions == pytest.approx(ARM, abs=1e-6)
    assert (log.period, log.warnings) == (pytest.approx(0.02), ())


def test_numbered_columns_are_listed_and_the_flags_offered_read_them(so101, read, tmp_path, capfd):
    columns = {"t": TIMES} | named("q{}", SIX, ARM) | named("q{}_des", SIX, ARM + 0.1)
    with pytest.raises(Refusal, match=f"Its 13 columns are: {', '.join(columns)}") as refusal:
        read(so101, columns)
    flags = shlex.split(str(refusal.value).partition("or all with ")[2].partition(", where")[0])
    command = ["report", str(tmp_path / "log.csv"), "--robot", "so101", "-o", str(tmp_path / "a")]
    assert main([*command, *flags]) == 0 and "40 samples" in capfd.readouterr().out
    backwards = {"order": so101.joints[::-1]}
    for options, order in (
        ({"columns": {"position": "q{}"}}, SIX),
        ({"columns": {"position": "2-7", "target": "q{0-4}_des,13"}, **backwards}, SIX[::-1]),
        (backwards, SIX[::-1]),
        ({"names": {joint: f"q{(i + 1) % 6}" for i, joint in enumerate(so101.joints)}}, SIX - 5),
    ):
        (segment,) = read(so101, columns, **options).segments
        assert segment.positions == pytest.approx(ARM[:, order])
        assert segment.commands.position == pytest.approx(ARM[:, order] + 0.1)
    for options, cause in (
        ({"columns": {"position": "q{0-4}"}}, "names 5 columns"),
        ({"columns": {"position": "p0"}}, "no column 'p0'"),
        ({"columns": {"positon": "q{}"}}, "mean 'position'"),
        ({"columns": {"gyro": "2-4"}}, "no such sensor"),
        ({"units": {"position": "ms"}}, "no unit of position"),
    ):
        with pytest.raises(Refusal, match=cause):
            read(so101, columns, **options)


@pytest.mark.parametrize("lists", [False, True])
def test_rows_that_name_their_joints_are_read_by_name(so101, read, lists):
    """As `rostopic echo -p` writes them, or as lists. A second publisher has another order."""
    order = [2, 5, 0, 1, 3, 4]
    names = np.tile(np.array(so101.joints)[order], (COUNT, 1))
    names[-1] = names[-1, ::-1]
    columns = {"%time": np.arange(COUNT) ** 2, "field.header.stamp": (UNIX + TIMES) * 1e9}
    if lists:
        columns |= {"name": names.tolist(), "position": [*map(tuple, ARM[:, order].tolist())]}
    else:
        columns |= named("field.name{}", SIX, names) | named("field.position{}", SIX, ARM[:, order])
    log = read(so101, columns)
    assert log.segments[0].positions == pytest.approx(ARM[:-1])
    assert log.period == pytest.approx(0.02, rel=1e-4)
    assert "other joints than the first row, which were left out: 1" in log.warnings[0]
    assert "not read: %time" in log.warnings[1]


@pytest.mark.parametrize("block", [7, 4096])
def test_topics_that_take_turns_are_held_until_they_are_overdue(so101, read, monkeypatch, block):
    """As PlotJuggler exports them. The targets come at half the rate, and end early."""
    monkeypatch.setattr(csv_source, "BLOCK", block * 2)
    times = np.concatenate([TIMES, TIMES[:30:2] - 0.003])
    table = np.full((len(times), 12), "", object)
    table[:COUNT, :6], table[COUNT:, 6:] = ARM, ARM[:30:2] + 0.1
    table = table[times.argsort()]
    columns = named("/joint_states/{}/position", so101.joints, table)
    columns |= named("/joint_commands/{}/position", so101.joints, table[:, 6:])
    stamps = np.where(table[:, 0] == "", np.sort(times), np.nan)
    log = read(so101, {"__time": np.sort(times), "/imu/header/stamp": stamps} | columns)
    (segment,) = log.segments  # The last, at 0.557 s, holds for 2.5 periods of 0.04 s.
    rows = np.minimum(np.arange(33) // 2 * 2, 28)
    assert segment.positions == pytest.approx(ARM[:33])
    assert segment.commands.position == pytest.approx(ARM[rows] + 0.1)


def test_an_imu_and_feet_are_read_and_the_truth_is_not(go2, read):
    three = np.random.default_rng(0).uniform(-1, 1, (COUNT, 3))
    forces, turn = np.tile([10.0, 20, 30, 40], (COUNT, 1)), np.tile([0.6, 0, 0.8, 0], (COUNT, 1))
    short = [joint.removesuffix("_joint") for joint in go2.joints]
    columns = {"time": TIMES} | named("{}_q", short, legs(go2))
    columns |= named("gyro_{} (deg/s)", "xyz", np.degrees(three))
    columns |= named("imu.acc[{}] (g)", range(3), three)
    columns |= named("/ground_truth/imu/orientation/{}", "xyzw", turn[:, ::-1])
    log = read(go2, columns | named("q{}", "wxyz", turn) | named("{}_force", go2.feet, forces))
    (segment,) = log.segments
    assert segment.gyro == pytest.approx(three)
    assert segment.accelerometer == pytest.approx(three * 9.81, rel=1e-3)
    assert segment.imu_orientations[0] == pytest.approx([0, 0.8, 0, 0.6])
    assert segment.foot_forces[0] == pytest.approx([10, 20, 30, 40])
    assert "not read: /ground_truth/imu/orientation/x" in log.warnings[0]

    columns |= named("quat{}", range(4), turn) | named("foot_force{}", range(4), forces)
    (segment,) = read(go2, columns).segments
    assert (segment.imu_orientations, segment.foot_forces) == (None, None)
    columns |= named("{}_deg", ("roll", "pitch", "yaw"), np.tile([0, 0, 90], (COUNT, 1)))
    options = {"columns": {"foot_force": "foot_force{}"}, "order": ("FR", "RL", "FL", "RR")}
    (segment,) = read(go2, columns, **options).segments
    assert segment.imu_orientations[0] == pytest.approx([0, 0, 0.5**0.5, 0.5**0.5])
    assert segment.foot_forces[0] == pytest.approx([30, 10, 20, 40])


def test_degrees_without_a_unit_are_read_only_where_nothing_else_fits(go2, so101, read):
    log = read(go2, {"time": TIMES} | named("{}", go2.joints, np.degrees(legs(go2))))
    assert log.segments[0].positions == pytest.approx(legs(go2))
    assert "read in degrees" in log.warnings[0]
    arm = {"time": TIMES} | named("{}.pos", so101.joints, np.degrees(ARM))
    with pytest.raises(Refusal, match=r"degrees, or percent.*--unit position=deg"):
        read(so101, arm)
    assert read(so101, arm, units={"position": "deg"}).segments[0].positions == pytest.approx(ARM)
    with pytest.raises(Refusal, match="neither as radians nor as degrees"):
        read(so101, {"time": TIMES} | named("{}", so101.joints, 2048 + 652 * ARM))


@pytest.mark.parametrize("unit", [1.0, 180 / np.pi])
def test_a_wheel_turns_without_end_and_a_slide_stays_in_metres(read, unit):
    rover = small_robots.rover()
    speeds = np.tile(30.0 * rover.wheels, (COUNT, 1))
    positions = rover.keys.poses.stand + speeds * TIMES[:, None]
    factors = np.array([1, 1, *[unit] * 6])
    columns = {"time": TIMES} | named("{}_pos", rover.joints, positions * factors)
    columns |= named("{}_vel", rover.joints, speeds * factors)
    columns |= named("{}_des", rover.joints[:4], positions * factors)
    columns |= named("{}_vel_des", rover.joints[4:], speeds[:, 4:] * unit)
    log = read(rover, columns, kp=20, kd=1)
    log.require_gains()
    (segment,) = log.segments
    assert segment.positions == pytest.approx(positions)
    assert segment.commands.velocity == pytest.approx(speeds)
    assert segment.commands.kp[0].tolist() == [20] * 4 + [0] * 4
    assert len(log.warnings) == (unit != 1)


def test_a_joint_may_be_named_as_a_foot_or_a_topic_is():
    joints, feet = ["FL_foot_joint", "lowstate_arm", "joint1"], ["FL_foot"]
    for name, meaning in (
        ("FL_foot_joint/position", ("position", 0)),
        ("FL_foot_force", ("foot_force", 0)),
        ("/joint_commands/lowstate_arm/position", ("target", 1)),
        ("joint1_tau", ("effort", 2)),
        ("q1", ("position", None)),
        ("FL_foot_pos_x", ("", 0)),
        ("joint1_current", ("", 2)),
        ("joint1_action", ("", 2)),
    ):
        label = read_label(name, "", joints, feet)
        assert (label.quantity, label.slot) == meaning


def test_no_row_or_column_is_dropped_in_silence(so101, read):
    columns = {"time": TIMES.tolist(), "note": ["left"] * COUNT} | named("{}", so101.joints, ARM)
    columns |= named("{}/target", so101.joints, ARM + 0.1) | {"gripper/target": [""] * COUNT}
    columns["time"][5], columns["time"][15], columns["time"][25] = "#N/A", "#DIV/0!", "# 0.5"
    log = read(so101, columns, kp=16, kd=0)
    (segment,), kept = log.segments, np.delete(ARM, [5, 15, 25], axis=0)
    assert segment.commands.position[:, :5] == pytest.approx(kept[:, :5] + 0.1)
    said = " ".join(log.warnings)
    assert "without a time, which were left out: 2" in said
    assert "begin with #, which were left out: 1" in said
    assert "no target for gripper" in said and "not read: note" in said
    with pytest.raises(Refusal, match="no target for gripper"):
        log.require_gains()
