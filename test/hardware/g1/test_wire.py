"""The figures are what unitree_sdk2_python (37116c5) gives for the same messages."""

import hashlib
import itertools
import re

import numpy as np
import pytest

from sim2real import Refusal
from sim2real.hardware.g1.codec import MOTORS, G1Codec
from sim2real.hardware.g1.log_reader import READER
from sim2real.hardware.g1.wire import BMS_STATE, LOW_CMD, LOW_STATE
from sim2real.hardware.unitree import channels
from sim2real.hardware.unitree.codec import WrongRobot
from sim2real.robot.profile import Profile
from sim2real.robot.state import JointCommand


def count_into(record, numbers):
    """1, 2, 3 and so on, modulo 100, in the order of the fields."""
    for name in record.dtype.names:
        field = record[name]
        if field.dtype.names:
            for item in np.ravel(field) if field.shape else [field]:
                count_into(item, numbers)
        else:
            record[name] = np.reshape([next(numbers) % 100 for _ in range(field.size)], field.shape)


@pytest.mark.parametrize(
    ("message", "channel", "crc", "digest", "kind"),
    [
        (
            LOW_CMD,
            channels.commands,
            0x5D84AB9B,
            "76f844c06a1f9296",
            "6569fc15f0d47aa8600b9e91fbbc",
        ),
        (
            LOW_STATE,
            channels.states,
            0x36A768DA,
            "f9fea64eee007da7",
            "2f38296b52aa0230b92d378b1e39",
        ),
        (BMS_STATE, channels.battery, None, "da8222c88aceba52", "4b98d809a63f63c7cb31a818506b"),
    ],
)
def test_crc_bytes_and_type_are_the_sdks(message, channel, crc, digest, kind):
    count_into(record := message.record(), itertools.count(1))
    packet = message.encode(record)
    assert crc is None or record["crc"] == crc
    assert hashlib.sha256(packet).hexdigest()[:16] == digest and message.decode(packet) == record
    ours = channel(G1Codec).kind.__idl__.get_type_info().minimal.typeid_with_size.type_id.value
    assert bytes(ours).hex() == kind


def with_23_joints(g1):
    gone = r"waist_(roll|pitch)_joint|\w+_wrist_(pitch|yaw)_joint"
    urdf = re.sub(rf'("(?:{gone})" type=)"revolute"', r'\1"fixed"', g1.urdf_text)
    text = re.sub(r',\s*"\*_wrist_(pitch|yaw)_joint": [\d.]+', "", g1.yaml_text)
    return Profile.parse(re.sub(rf",\s*({gone})", "", text), urdf, "a smaller G1")


def test_a_g1_of_23_joints_keeps_the_slots_of_the_29(g1):
    codec = G1Codec(with_23_joints(g1))
    record = LOW_CMD.decode(codec.encode(JointCommand(*np.tile(np.arange(1.0, 24), (6, 1)))))
    used = [*range(13), *range(15, 20), *range(22, 27)]
    assert record["motor_cmd"]["q"][used].tolist() == list(range(1, 24))
    assert np.flatnonzero(record["motor_cmd"]["mode"]).tolist() == used
    assert (record["mode_machine"], record["mode_pr"]) == (4, 0)
    assert g1.joints == MOTORS


@pytest.mark.parametrize(
    ("found", "words"),
    [
        (4, "23 joints, not 29"),
        (6, "27 joints"),
        (15, "mode_machine: 15"),
        (0, "no G1"),
        (7, "no G1"),
    ],
)
def test_other_hardware_is_named(g1, found, words):
    state = LOW_STATE.record()
    state["mode_machine"] = found
    with pytest.raises(WrongRobot, match=words):
        G1Codec(g1).require_own(state, simulated=False)


def test_another_revision_is_driven_only_if_it_is_asked_for_and_has_those_joints(g1, go2):
    assert (
        LOW_CMD.decode(G1Codec(g1, 15).encode(JointCommand(*np.zeros((6, 29)))))["mode_machine"]
        == 15
    )
    with pytest.raises(Refusal, match="mode_machine 4 is no G1 with the 29 joints"):
        G1Codec(g1, 4)
    with pytest.raises(Refusal, match="is not a G1's"):
        G1Codec(go2)


def test_a_recorded_state_gives_the_casings_heat_or_what_the_windings_amounts_to(g1):
    state = LOW_STATE.record()
    state["motor_state"]["temperature"][:2] = (60, 70), (60, 120)
    state["imu_state"]["quaternion"] = 1, 0, 0, 0
    columns = READER.states(np.frombuffer(LOW_STATE.encode(state), np.uint8)[None], g1)
    assert columns["temperatures"][0, :2].tolist() == [60, 85] and "battery" not in columns
    assert columns["imu_orientations"].tolist() == [[0, 0, 0, 1]]
    assert READER.state_type == "unitree_hg/msg/LowState"
