import json
import struct

import numpy as np
import pytest

from sim2real.errors import Refusal
from sim2real.hardware.go2.codec import Go2Codec
from sim2real.hardware.go2.wire import LOW_CMD, LOW_STATE
from sim2real.hardware.unitree import channels
from sim2real.hardware.unitree.wire import Corrupt, crc
from sim2real.robot.profile import Profile
from sim2real.robot.state import JointCommand


@pytest.fixture
def vectors(shared):
    return json.loads((shared / "go2" / "crc_vectors.json").read_text())


def filled(record, fields):
    for name, value in fields.items():
        if isinstance(value, dict):
            filled(record[name], value)
        elif isinstance(value, list) and isinstance(value[0], dict):
            for index, item in enumerate(value):
                filled(record[name][index], item)
        elif name != "crc":
            record[name] = value
    return record


def bitwise_crc(data):
    remainder = 0xFFFFFFFF
    for (word,) in struct.iter_unpack("<I", data):
        remainder ^= word
        for _ in range(32):
            remainder = (remainder << 1 & 0xFFFFFFFF) ^ (0x04C11DB7 if remainder >> 31 else 0)
    return remainder


def test_the_crc_agrees_with_long_division_bit_by_bit():
    random = np.random.default_rng(0)
    for words in (1, 2, 202, 294):
        data = random.bytes(4 * words)
        assert crc(data) == bitwise_crc(data)


def test_every_command_vector_is_reproduced_as_a_struct_and_on_the_wire(vectors):
    assert len(vectors["vectors"]) == 3
    for vector in (*vectors["vectors"], vectors["captured_lowcmd"]):
        record = filled(LOW_CMD.record(), vector["fields"])
        packet = LOW_CMD.encode(record)
        assert int(record["crc"]) == vector["crc"]
        assert record.reshape(1).view(np.uint8).tobytes().hex() == vector["packed_hex"]
        assert packet.hex() == vector.get("cdr_xcdr1_hex", packet.hex())
        assert LOW_CMD.decode(packet) == record


def test_our_stand_command_is_unitrees_to_the_byte(vectors, go2):
    zeros, pose = np.zeros(12), np.tile([0, 0.67, -1.3], 4)
    packet = Go2Codec(go2).encode(
        JointCommand(pose, zeros, zeros, zeros + 60, zeros + 5, zeros + 9)
    )
    assert packet.hex() == vectors["vectors"][1]["cdr_xcdr1_hex"]


def test_a_real_robots_state_has_our_crc_and_is_read_by_name(vectors, go2):
    captured = vectors["captured_lowstate"]
    record = filled(LOW_STATE.record(), captured["fields"])
    record = LOW_STATE.decode(LOW_STATE.encode(record))
    assert int(record["crc"]) == captured["dumped_crc"]
    reading = Go2Codec(go2).reading(record, 0)
    at = go2.joints.index
    assert reading.joint_positions[at("FR_hip_joint")] == pytest.approx(0.0481036)
    assert reading.joint_efforts[at("RR_calf_joint")] == pytest.approx(9.435593)
    assert reading.motor_temperatures[at("RL_calf_joint")] == 78
    assert reading.imu.orientation == pytest.approx(
        [0.01175, 0.00235, -0.31339, -0.94955], abs=1e-5
    )
    assert reading.battery == 0.63
    assert reading.foot_forces is None


@pytest.mark.parametrize("channel", [channels.commands(Go2Codec), channels.states(Go2Codec)])
def test_the_dds_librarys_own_serializer_lays_out_the_same_bytes(channel):
    message = LOW_CMD if channel is channels.commands(Go2Codec) else LOW_STATE
    record = np.random.default_rng(1).integers(1, 64, message.dtype.itemsize, np.uint8)
    record = record.view(message.dtype).reshape(())
    packet = message.encode(record)
    sample = channel.kind.__idl__.deserialize(packet)
    motors = "motor_cmd" if message is LOW_CMD else "motor_state"
    assert [motor.q for motor in getattr(sample, motors)] == record[motors]["q"].tolist()
    assert sample.crc == int(record["crc"])
    assert channel.kind.__idl__.serialize(sample) == packet


def test_the_types_hash_as_they_do_in_unitrees_sdk():
    """DDS connects nothing otherwise. The hashes are from unitree_sdk2_python on Cyclone 0.10.2."""
    for kind, theirs in (
        (channels.commands(Go2Codec).kind, "832876ceec9737d69f6ed62a3f63"),
        (channels.states(Go2Codec).kind, "853a99e23d0daa1610b65c526b40"),
        (channels.Request, "cba4dc965d393ada76b4de081925"),
        (channels.Response, "48c997d379c3e18c530b5f8fe946"),
    ):
        ours = kind.__idl__.get_type_info().minimal.typeid_with_size.type_id.value
        assert bytes(ours).hex() == theirs


def test_a_flipped_bit_is_caught_unless_it_is_in_padding():
    record = LOW_STATE.record()
    packet, caught = LOW_STATE.encode(record), 0
    for index in range(4, len(packet)):
        try:
            assert LOW_STATE.decode(packet[:index] + b"\x5a" + packet[index + 1 :]) == record
        except Corrupt:
            caught += 1
    assert caught == 1180 - 2 - 3 - 20 * 6 - 3 - 2


@pytest.mark.parametrize("spoil", [lambda p: b"", lambda p: p[:-4], lambda p: b"\0\0" + p[2:]])
def test_another_length_or_encoding_is_corrupt(spoil):
    with pytest.raises(Corrupt):
        LOW_STATE.decode(spoil(LOW_STATE.encode(LOW_STATE.record())))


def test_a_command_lands_in_unitrees_slots(go2):
    index = np.arange(12.0)
    command = JointCommand(index, index + 20, index + 40, index + 60, index + 80, index)
    motors = LOW_CMD.decode(Go2Codec(go2).encode(command))["motor_cmd"]
    # The profile runs FL, FR, RL, RR, and the robot FR, FL, RR, RL.
    order = np.array([3, 4, 5, 0, 1, 2, 9, 10, 11, 6, 7, 8])
    for field, offset in (("q", 0), ("dq", 20), ("tau", 40), ("kp", 60), ("kd", 80)):
        assert motors[field][:12].tolist() == (order + offset).tolist()
    assert not motors["kp"][12:].any()


def test_a_temperature_that_wrapped_reads_hot_and_a_frost_reads_cold(go2):
    record = LOW_STATE.record()
    record["motor_state"]["temperature"][3:5] = 130 - 256, -10
    assert Go2Codec(go2).reading(record, 0).motor_temperatures[:2].tolist() == [130, -10]


def test_another_robots_profile_is_refused(go2):
    texts = (text.replace("FL_hip", "XX_hip") for text in (go2.yaml_text, go2.urdf_text))
    with pytest.raises(Refusal, match="not a Go2's"):
        Go2Codec(Profile.parse(*texts, "another"))
