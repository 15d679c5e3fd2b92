"""The watches of the safety monitor on a simulated Go2, and what `report` makes of them."""

import functools
from dataclasses import replace

import numpy as np
import pytest
import yaml
from scipy.spatial.transform import Rotation

import recordings
from recordings import EPOCH, MS, header, joint_state, message, pose, states, vector, write_bag
from sim2real.bags.log import open_log
from sim2real.evaluate.bag_report.survey import Survey
from sim2real.robot.state import JointCommand, Reading
from sim2real.safety.airborne import AirborneWatch
from sim2real.safety.sensors import SensorWatch
from sim2real.sim import parameters
from sim2real.sim.engine import find_engine
from sim2real.sim.simulated_robot import SimulatedRobot


@functools.cache
def kicked_walk():
    """Standing up, then 3 s of turning with a hard kick."""
    loop, readings = recordings.new_loop(policy="go2_flat"), []
    loop.listener = lambda reading, *_: readings.append(reading)
    loop.start()
    for step in range(600):
        if step == 300:
            loop.robot.engine.push(np.array([0.5, 1.5, 0]))
        loop.step((0.6, 0, 1.0))
    loop.robot.close()
    return readings


def first(watch, readings):
    """When the watch first had a cause."""
    for reading in readings:
        watch.observe(reading)
        if watch.cause:
            return reading.stamp / 1e9
    return None


def bag_of(go2, folder, readings):
    rows = []
    for reading in readings[::4]:
        stamp, imu = EPOCH + reading.stamp, reading.imu
        turn = dict(zip("xyzw", imu.orientation, strict=True))
        parts = {
            "orientation": message("geometry_msgs/Quaternion", **turn),
            "angular_velocity": vector(*imu.angular_velocity),
            "linear_acceleration": vector(*imu.linear_acceleration),
        }
        parts |= {f"{name}_covariance": np.zeros(9) for name in parts}
        joints = joint_state(stamp, go2.joints, reading.joint_positions, reading.joint_velocities)
        rows.append((stamp, "/joint_states", joints))
        rows.append((stamp, "/imu", message("sensor_msgs/Imu", header=header(stamp), **parts)))
    return write_bag(folder, rows)


def findings(path, go2):
    return " ".join(Survey(open_log(path, go2)).findings())


def in_imu(field, spoil):
    return lambda reading: replace(reading, imu=replace(reading.imu, **{field: spoil(reading.imu)}))


def in_velocities(factor):
    return lambda reading: replace(reading, joint_velocities=reading.joint_velocities * factor)


def to_world(imu):
    return Rotation.from_quat(imu.orientation).apply(imu.angular_velocity)


@pytest.mark.parametrize("watch", [SensorWatch, AirborneWatch])
def test_a_sound_robot_raises_nothing_through_kicks_and_gaps(go2, watch):
    readings = kicked_walk()
    assert first(watch(go2), readings) is None
    for lost in (6, 30, 100):
        assert first(watch(go2), [r for k, r in enumerate(readings) if k % 170 >= lost]) is None


def test_the_report_of_a_sound_robot_finds_nothing(go2, tmp_path):
    assert findings(bag_of(go2, tmp_path / "bag", kicked_walk()), go2) == ""


@pytest.mark.parametrize(
    ("spoil", "named", "by"),  # The policy takes over at 2 s.
    [
        (in_imu("angular_velocity", lambda i: np.degrees(i.angular_velocity)), "in deg/s", 0.5),
        (in_imu("linear_acceleration", lambda i: i.linear_acceleration / 9.81), "in g,", 0.5),
        (in_imu("orientation", lambda i: np.roll(i.orientation, -1)), "read as w, x, y, z", 3),
        (in_imu("orientation", lambda i: np.roll(i.orientation, 1)), "read as x, y, z, w", 1),
        (in_imu("angular_velocity", lambda i: i.angular_velocity[[1, 0, 2]]), "y, x, z", 3),
        (in_imu("angular_velocity", to_world), "in the world's frame", 4),
        (in_imu("angular_velocity", lambda i: i.angular_velocity * np.nan), "NaN gyro", None),
        (in_velocities(-1), "opposite sign", 1.5),
        (in_velocities(np.nan), "NaN joint velocity", None),
    ],
)
def test_a_mistake_is_caught_early_and_named_in_the_report(go2, tmp_path, spoil, named, by):
    readings = list(map(spoil, kicked_walk()))
    assert by is None or first(SensorWatch(go2), readings) < by
    assert named in findings(bag_of(go2, tmp_path / "bag", readings), go2)


def test_a_hanging_robot_is_found_before_it_has_stood_up(go2):
    own, keys = parameters.field(go2, 2, parameters.TUNING), go2.keys
    robot = SimulatedRobot(find_engine("mujoco"), go2, own, fixed_base=True)

    def standing_up():
        for target in np.linspace(keys.poses.rest, keys.poses.stand, 300):
            gains = keys.standing.kp, keys.standing.kd, go2.allowed.torque
            robot.write(JointCommand(target, 0 * target, 0 * target, *gains))
            yield robot.step()

    assert 0.75 < first(AirborneWatch(go2), standing_up()) < 1.4
    robot.close()


@pytest.mark.parametrize("name", ["trot", "nontracking_a", "nontracking_b", "nontracking_c"])
def test_real_sensors_do_not_contradict_each_other(go2, shared, name):
    found = findings(shared / f"logs/go2_policy_runs/{name}.npz", go2)
    assert not any(word in found for word in ("contradict", "publishers", "NaN"))


def test_a_real_gyro_in_degrees_is_named(go2, shared, tmp_path):
    log = dict(np.load(shared / "logs/go2_policy_runs/nontracking_a.npz"))
    np.savez(tmp_path / "log", **log | {"body_angular_vel": np.degrees(log["body_angular_vel"])})
    assert "the gyro is in deg/s" in findings(tmp_path / "log.npz", go2)


@pytest.mark.parametrize(
    ("path", "columns", "kd", "hangs"),
    [
        ("go2_bench/traj_0", ("dof_pos", "des_dof_pos"), 1.5, True),
        ("go2_policy_runs/trot", ("joint_pos", "joint_pos_target"), 0.5, False),
    ],
)
def test_a_real_go2_in_the_air_is_told_from_one_that_trots(go2, shared, path, columns, kd, hangs):
    log, watch, found = np.load(shared / f"logs/{path}.npz"), AirborneWatch(go2), False
    times, positions, targets = (log[name][:1500].astype(float) for name in ("time", *columns))
    velocities = np.gradient(positions, times, axis=0)
    for time, q, dq, target in zip(times, positions, velocities, targets, strict=True):
        watch.observe(Reading(round(time * 1e9), q, dq), 20 * (target - q) - kd * dq)
        found |= bool(watch.cause)
    assert found == hangs


def second(go2, indices, offset, position=None, velocity=()):
    """Another node's messages, which arrive 2 ms after the driver's."""
    return [
        (
            EPOCH + (5 * i + 3) * MS,
            "/joint_states",
            joint_state(EPOCH + (5 * i + offset) * MS, go2.joints, position(i), velocity),
        )
        for i in indices
    ]


@pytest.mark.parametrize(
    ("every", "offset", "own_pose", "velocity", "sign"),
    [
        (20, 2, False, (), "the positions leap away and back"),  # joint_state_publisher's zeros
        (1, 2, False, (), "the positions leap away and back"),
        (4, 2, True, [0] * 12, "messages with and without velocities take turns"),
        (1, -7, True, (), "the stamps step back 200 times"),
        (1, 0, True, (), "each stamp comes twice"),
    ],
)
def test_two_publishers_are_named(go2, tmp_path, every, offset, own_pose, velocity, sign):
    position = functools.partial(pose, go2) if own_pose else lambda _: np.zeros(12)
    rows = states(go2, range(200)) + second(go2, range(0, 200, every), offset, position, velocity)
    assert f"/joint_states seems to have two publishers: {sign}" in findings(
        write_bag(tmp_path / "bag", rows), go2
    )


@pytest.mark.parametrize(
    ("offered", "named"),
    [
        ("- depth: 0\n  history: 3\n- depth: 0\n  history: 3", True),
        ([{"depth": 0}, {"depth": 0}], True),
        ("- depth: 0\n  history: 3", False),
        ("", False),
        (7, False),
    ],
)
def test_the_publishers_that_rosbag2_saw_are_counted(go2, tmp_path, offered, named):
    path = write_bag(tmp_path / "bag", states(go2, range(20))) / "metadata.yaml"
    about = yaml.safe_load(path.read_text())
    (topic,) = about["rosbag2_bagfile_information"]["topics_with_message_count"]
    topic["topic_metadata"]["offered_qos_profiles"] = offered
    path.write_text(yaml.safe_dump(about))
    assert ("two publishers: the recorder found 2" in findings(path.parent, go2)) == named
