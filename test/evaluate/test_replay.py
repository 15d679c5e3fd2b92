import json

import numpy as np
import pytest

import recordings
from sim2real import Policy
from sim2real.bags.bag import Bag
from sim2real.bags.writer import BagWriter
from sim2real.cli.main import main
from sim2real.evaluate.recording import record
from sim2real.hardware.go2.codec import Go2Codec
from sim2real.hardware.go2.wire import LOW_STATE
from sim2real.policy.exploration import Exploration
from sim2real.policy.phase import Phase


@pytest.fixture
def walk(tmp_path_factory):
    return recordings.walk(tmp_path_factory)


@pytest.fixture
def replay(capfd):
    def replay(*arguments):
        status = main(["replay", *map(str, arguments), "--json"])
        out, error = capfd.readouterr()
        return status, json.loads(out) if out else None, error

    return replay


def rewritten(source, folder, change, about=True):
    """A copy in which `change(topic, index, data)` gives each message, or None."""
    bag = Bag(source)
    writer, rows = BagWriter(folder, bag.provenance, bag.model() if about else b""), []
    for batch in bag.batches(bag.types):
        for topic, found in batch.items():
            handle = writer.topic(topic, bag.types[topic])
            for index, (time, data) in enumerate(zip(found.received, found.data, strict=True)):
                rows.append((time, handle, change(topic, index, data)))
    for time, handle, data in sorted(rows, key=lambda row: row[0]):
        if data:
            writer.write(handle, time, data)
    writer.close()
    return folder


def test_a_walk_at_reduced_power_its_fault_and_its_second_start_are_reproduced(walk, replay):
    status, result, _ = replay(walk.folder)
    assert (status, result["ok"], result["max_error"]) == (0, True, 0)
    assert result["policy"]["compared"] == result["steps"] > 350
    assert result["estimator"]["compared"] > 1500 and result["estimator"]["max_error"] == 0
    assert result["clamps"] == walk.clamps
    (fault,) = result["faults"]
    assert fault["time"] == pytest.approx(walk.fault * 0.005)


@pytest.mark.parametrize("topic", ["/policy/command", "/joint_commands"])
def test_one_command_that_is_off_by_a_little_is_found(walk, replay, tmp_path, topic):
    wrong = 150 if topic == "/policy/command" else 602

    def change(name, index, data):
        if (name, index) != (topic, wrong):
            return data
        kind = "sensor_msgs/msg/JointState"
        message = recordings.STORE.deserialize_cdr(data, kind)
        message.position = message.position + 3e-5 * (np.arange(24) == 4)
        return bytes(recordings.STORE.serialize_cdr(message, kind))

    status, result, text = replay(rewritten(walk.folder, tmp_path / "bag", change))
    assert (status, result["ok"], result["max_error"]) == (1, False, pytest.approx(3e-5))
    assert "differ from 3.0" in text


def test_steps_after_lost_ones_are_skipped_until_the_next_start(walk, replay, tmp_path):
    def change(topic, index, data):
        return None if topic == "/policy/step" and 150 <= index < 155 else data

    _, result, text = replay(rewritten(walk.folder, tmp_path / "bag", change, about=False))
    assert result["policy"]["max_error"] == 0
    assert result["steps"] - result["policy"]["compared"] == walk.fault // 4 + 1 - 155
    assert "skipped" in text


def test_exploration_late_commands_stopping_and_sitting_are_reproduced(replay, tmp_path):
    loop, held = recordings.new_loop(), []
    loop.sequence.explore = Exploration(0.05, 12, 0.02)
    receive, answer = loop.monitor.receive, loop.monitor.answer

    def answer_first():
        sent = answer()
        if held:
            receive(*held.pop())
        return sent

    with record(loop, tmp_path / "bag"):
        loop.start()
        for step in range(240):
            late = 100 <= step < 120
            loop.monitor.receive = (lambda *command: held.append(command)) if late else receive
            loop.monitor.answer = answer_first
            loop.step((0.4, 0, 0))
        loop.monitor.sit(loop.now)
        while loop.sequence.phase is not Phase.PASSIVE:
            loop.step()
    status, result, _ = replay(tmp_path / "bag")
    assert (status, result["max_error"], result["late_states"]) == (0, 0, 5)
    assert result["policy"]["compared"] == result["steps"]


def test_another_policy_is_run_open_loop_and_not_judged(walk, walker, replay, tmp_path):
    (tmp_path / "other.onnx").write_bytes(walker.model + b"\x32\x01x")  # with a doc_string
    assert Policy.load(tmp_path / "other.onnx").sha256 != walker.sha256
    status, result, _ = replay(walk.folder, "--policy", tmp_path / "other.onnx")
    assert (status, result["ok"], result["monitor"]["compared"]) == (0, None, 0)
    # It is the same network, so only hand-overs and clamps set it apart.
    assert result["policy"]["compared"] > 100 and 0 < result["policy"]["rms"] < 0.1


def test_a_bag_of_unitrees_messages_gets_an_estimate_and_the_monitors_opinion(
    walk, go2, replay, tmp_path
):
    codec, state, rows = Go2Codec(go2), LOW_STATE.record(), []
    for reading, command in list(zip(walk.readings, walk.sent, strict=True))[: walk.fault + 1]:
        motors, imu = state["motor_state"], state["imu_state"]
        motors["q"][codec.slots] = reading.joint_positions
        motors["dq"][codec.slots] = reading.joint_velocities
        imu["quaternion"] = np.roll(reading.imu.orientation, 1)
        imu["gyroscope"] = reading.imu.angular_velocity
        imu["accelerometer"] = reading.imu.linear_acceleration
        state["bms_state"]["soc"] = 80
        time = recordings.EPOCH + reading.stamp
        rows.append((time, "/lowstate", ("unitree_go/msg/LowState", LOW_STATE.encode(state))))
        rows.append((time + 9, "/lowcmd", ("unitree_go/msg/LowCmd", codec.encode(command))))
    status, result, text = replay(recordings.write_bag(tmp_path / "bag", rows))
    assert (status, result["ok"], result["steps"]) == (0, None, 0)
    assert f"Estimator  {walk.fault + 1} states" in text
    assert [fault["time"] for fault in result["faults"]] == pytest.approx([walk.fault * 0.005])


def test_a_log_without_an_imu_is_refused(shared, replay):
    status, _, error = replay(shared / "logs/go2_policy_runs/trot.npz")
    assert status == 2 and "no usable IMU" in error
