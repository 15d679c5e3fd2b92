"""Recordings for tests: a walk of our own, and other people's bags, written by rosbags."""

import functools
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
from rosbags.rosbag2 import CompressionFormat, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from sim2real import Policy
from sim2real.evaluate.recording import record
from sim2real.robot.profile import Profile
from sim2real.runtime.loop import ControlLoop
from sim2real.sim import parameters
from sim2real.sim.engine import find_engine
from sim2real.sim.simulated_robot import SimulatedRobot

EPOCH = 1_700_000_000 * 10**9
MS = 10**6
STORE = get_typestore(Stores.ROS2_JAZZY)


def new_loop(power=1.0, policy="go2_walk"):
    go2 = Profile.load("go2")
    robot = SimulatedRobot(find_engine("mujoco"), go2, parameters.field(go2, 1))
    return ControlLoop(robot, Policy.load(policy), power)


def walk(tmp_path_factory):
    return _walk(tmp_path_factory.getbasetemp() / "recorded walk")


@functools.cache
def _walk(folder):
    """At 60% power: it walks for 2 s, an encoder reads NaN, and it is reset and stands again."""
    loop = new_loop(0.6)
    readings, sent, write = [], [], loop.robot.write
    loop.robot.write = lambda command: (sent.append(command), write(command))

    def healthy(reading):
        readings.append(reading)
        return reading

    def steps(count, goal=None):
        for _ in range(count):
            loop.step(goal)

    with record(loop, folder):
        loop.spoil = healthy
        loop.start()
        steps(400, (0.5, 0.0, 0.2))
        loop.spoil = lambda r: healthy(replace(r, joint_positions=r.joint_positions * np.nan))
        steps(1)
        fault = len(readings) - 1
        loop.spoil = healthy
        steps(300)
        loop.monitor.reset(loop.now)
        loop.start()
        steps(100)
    clamps = dict(loop.monitor.limiter.clamps)
    return SimpleNamespace(folder=folder, readings=readings, sent=sent, fault=fault, clamps=clamps)


def message(kind, **fields):
    return STORE.types[kind.replace("/", "/msg/")](**fields)


def header(stamp, frame=""):
    time = message("builtin_interfaces/Time", sec=stamp // 10**9, nanosec=stamp % 10**9)
    return message("std_msgs/Header", stamp=time, frame_id=frame)


def joint_state(stamp, names, position, velocity=(), effort=(), frame=""):
    columns = {"position": position, "velocity": velocity, "effort": effort}
    columns = {name: np.array(values, float) for name, values in columns.items()}
    return message("sensor_msgs/JointState", header=header(stamp, frame), name=[*names], **columns)


def vector(x=0.0, y=0.0, z=0.0):
    return message("geometry_msgs/Vector3", x=x, y=y, z=z)


def imu(stamp, yaw_rate):
    parts = {
        "orientation": message("geometry_msgs/Quaternion", x=0.0, y=0.0, z=0.0, w=1.0),
        "angular_velocity": vector(z=yaw_rate),
        "linear_acceleration": vector(z=9.81),
    }
    covariances = {f"{name}_covariance": np.zeros(9) for name in parts}
    return message("sensor_msgs/Imu", header=header(stamp), **parts, **covariances)


def write_bag(folder, rows, storage="MCAP", compression=None):
    """`rows` are (receive time, topic, message); a message may be (type, bytes)."""
    writer = Writer(folder, version=8, storage_plugin=StoragePlugin[storage])
    if compression:
        writer.set_compression(compression, CompressionFormat.ZSTD)
    connections = {}
    with writer:
        for time, topic, content in sorted(rows, key=lambda row: row[0]):
            if isinstance(content, tuple):
                (kind, data), about = content, {"msgdef": "uint8 data", "rihs01": "RIHS01_0"}
            else:
                kind, about = content.__msgtype__, {"typestore": STORE}
                data = STORE.serialize_cdr(content, kind)
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, **about)
            writer.write(connections[topic], time, data)
    return folder


def pose(go2, index):
    """A pose within the limits that tells its sample and its joint."""
    return go2.keys.poses.stand + index * 1e-4 + np.arange(12) * 1e-6


def states(go2, indices, topic="/joint_states", start=EPOCH):
    """At 200 Hz, each received 1 ms after its stamp."""
    return [
        (EPOCH + (5 * i + 1) * MS, topic, joint_state(start + 5 * i * MS, go2.joints, pose(go2, i)))
        for i in indices
    ]
