import struct
from pathlib import Path

import pytest
from rosbags.rosbag2 import Reader

from bag_contents import read_bag
from sim2real import Refusal
from sim2real.bags.writer import BagWriter, Provenance

ABOUT = Provenance('{"robot": "é"}', "00ff", "name: x\n# a: b\n", "<robot/>")


def text_message(text):
    return b"\0\1\0\0" + struct.pack("<I", len(text) + 1) + text.encode() + b"\0"


def write_sample(folder):
    bag = BagWriter(folder, ABOUT)
    mode = bag.topic("/safety/mode", "std_msgs/msg/String", latched=True)
    bag.topic("/silent", "std_msgs/msg/Bool")
    for time, text in ((100, "disarmed"), (300, "armed"), (200, "fault")):
        bag.write(mode, time, text_message(text))
        bag.flush()
    bag.close()


@pytest.mark.parametrize("kept", [False, True], ids=["new", "format-1"])
def test_rosbags_reads_a_bag_in_the_order_written_though_the_clock_went_back(tmp_path, kept):
    folder = Path(__file__).parents[1] / "formats/bag-1" if kept else tmp_path / "bag"
    if not kept:
        write_sample(folder)
    messages = read_bag(folder)
    assert {name: [m.data for m in found] for name, found in messages.items()} == {
        "/safety/mode": ["disarmed", "armed", "fault"]
    }
    with Reader(folder) as reader:
        assert (reader.start_time, reader.message_count) == (100, 3)
        assert (
            reader.connections[0].ext.offered_qos_profiles[0].durability.name == "TRANSIENT_LOCAL"
        )


def test_an_existing_bag_is_never_overwritten(tmp_path):
    write_sample(tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(Refusal, match="already exists"):
        BagWriter(tmp_path, ABOUT)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
