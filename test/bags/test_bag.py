import shutil
import sqlite3
from pathlib import Path

import numpy as np
import pytest
from mcap.writer import CompressionType, Writer
from rosbags.rosbag2 import CompressionMode

from recordings import EPOCH, MS, STORE, pose, states, write_bag
from sim2real import Refusal
from sim2real.bags.bag import Bag
from sim2real.bags.log import read_log
from sim2real.cli.main import main

KIND = "sensor_msgs/msg/JointState"


def indices(go2, path):
    """Which of the samples written come back, each checked against what was written."""
    log = read_log(path, go2)
    found = np.concatenate([(segment.stamps - EPOCH) // (5 * MS) for segment in log.segments])
    positions = np.vstack([segment.positions for segment in log.segments])
    assert (positions == pose(go2, found[:, None])).all()
    return found.tolist(), log


def write_mcap(go2, path, count, **options):
    with path.open("wb") as file:
        writer = Writer(file, chunk_size=8000, **options)
        writer.start("ros2")
        schema = writer.register_schema(KIND, "ros2msg", b"")
        channel = writer.register_channel("/joint_states", "cdr", schema)
        for time, _, message in states(go2, range(count)):
            writer.add_message(channel, time, bytes(STORE.serialize_cdr(message, KIND)), time)
        writer.finish()
    return path.read_bytes()


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
@pytest.mark.parametrize(
    ("name", "count", "topic"),
    [("talker", 20, "/rosout"), ("wbag", 6074, "HHH"), ("cdr_test", 7, "/array_topic")],
)
def test_rosbag2s_own_bags_open_and_are_refused_for_lack_of_joints(
    shared, capsys, storage, name, count, topic
):
    folder = shared / "bags" / storage / name
    bag = Bag(folder)
    read = sum(len(found.data) for batch in bag.batches(bag.types) for found in batch.values())
    assert (read, bag.counts.total(), bag.lost) == (count, count, [])
    assert main(["replay", str(folder)]) == 2
    error = capsys.readouterr().err
    assert "no joint data" in error and f"{count} messages" in error and topic in error


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
@pytest.mark.parametrize("compression", [None, CompressionMode.FILE, CompressionMode.MESSAGE])
def test_every_storage_and_compression_reads_alike_with_or_without_metadata(
    go2, tmp_path, storage, compression
):
    folder = write_bag(tmp_path / "bag", states(go2, range(50)), storage, compression)
    assert indices(go2, folder)[0] == list(range(50))
    (folder / "metadata.yaml").unlink()
    (file,) = folder.iterdir()
    for path in (folder, file):
        found, log = indices(go2, path)
        assert (found, log.lost, log.warnings) == (list(range(50)), (), ())
    assert list(folder.iterdir()) == [file]


def test_split_files_are_read_in_their_order_and_a_missing_one_is_named(go2, tmp_path):
    for part in range(12):
        one = write_bag(tmp_path / f"p{part}", states(go2, range(5 * part, 5 * part + 5)))
        next(one.glob("*.mcap")).rename(tmp_path / f"bag_{part}.mcap")
    assert indices(go2, tmp_path)[0] == list(range(60))
    names = ", ".join(f"bag_{part}.mcap" for part in range(12))
    (tmp_path / "metadata.yaml").write_text(
        f"rosbag2_bagfile_information: {{message_count: 60, relative_file_paths: [{names}]}}"
    )
    (tmp_path / "bag_3.mcap").unlink()
    (tmp_path / "bag_11.mcap").write_bytes(b"")
    found, log = indices(go2, tmp_path)
    assert found == [*range(15), *range(20, 55)]
    assert len(log.segments) == 2
    for part in ("bag_3.mcap is missing", "bag_11.mcap is lost", "60 messages, of which 50"):
        assert part in " ".join(log.lost)


@pytest.mark.parametrize(
    "options",
    [{"compression": kind} for kind in CompressionType] + [{"use_chunking": False}],
    ids=str,
)
def test_an_mcap_file_cut_anywhere_gives_the_messages_before_the_cut(go2, tmp_path, options):
    path = tmp_path / "cut.mcap"
    whole = write_mcap(go2, path, 200, **options)
    counts = []
    for size in np.linspace(0.2, 0.8, 7) * len(whole):
        for tail in (b"", bytes(5000)):  # A power loss can leave zeros where data was to go.
            path.write_bytes(whole[: int(size)] + tail)
            found, log = indices(go2, path)
            assert found == list(range(len(found)))
            assert "was not closed" in " ".join(log.lost)
        counts.append(len(found))
    assert counts == sorted(counts) and counts[-1] > 140


def test_a_damaged_chunk_costs_only_itself(go2, tmp_path):
    path = tmp_path / "bad.mcap"
    data = bytearray(write_mcap(go2, path, 200, compression=CompressionType.NONE))
    data[data.index(pose(go2, 100).tobytes())] ^= 1
    path.write_bytes(data)
    found, log = indices(go2, path)
    assert 100 not in found and len(found) > 175 and found[-1] == 199
    assert len(log.segments) == 2 and "damaged chunk" in log.lost[0]


def test_a_cut_or_damaged_sqlite_file_gives_what_can_be_reached(go2, tmp_path):
    folder = write_bag(tmp_path / "bag", states(go2, range(600)), "SQLITE3")
    path = next(folder.glob("*.db3"))
    whole = path.read_bytes()
    page = whole.index(pose(go2, 400).tobytes()) // 4096 * 4096
    path.write_bytes(whole[:page])
    found, log = indices(go2, folder)
    assert found == list(range(len(found))) and 385 < len(found) <= 400
    assert "missing pages" in log.lost[0] and "600 messages" in log.lost[1]
    path.write_bytes(whole[:page] + bytes(4096) + whole[page + 4096 :])
    found, _ = indices(go2, folder)
    assert len(found) > 580 and found[-1] == 599


def test_what_a_killed_sqlite_recorder_left_in_its_journal_is_read_and_not_touched(go2, tmp_path):
    live = next(write_bag(tmp_path / "live", states(go2, range(10)), "SQLITE3").glob("*.db3"))
    database = sqlite3.connect(live)
    database.execute("PRAGMA journal_mode = WAL")
    for time, _, message in states(go2, range(10, 20)):
        row = time, bytes(STORE.serialize_cdr(message, KIND))
        database.execute("INSERT INTO messages (topic_id, timestamp, data) VALUES (1, ?, ?)", row)
    database.commit()
    killed = shutil.copytree(live.parent, tmp_path / "killed")
    database.close()
    before = {path: path.read_bytes() for path in killed.iterdir()}
    assert indices(go2, killed)[0] == list(range(20))
    assert {path: path.read_bytes() for path in killed.iterdir()} == before


def test_random_damage_ends_in_a_log_or_a_refusal(go2, tmp_path):
    path, random, read = tmp_path / "fuzz.mcap", np.random.default_rng(0), 0
    whole = write_mcap(go2, path, 20, use_chunking=False)
    for _ in range(150):
        data = np.frombuffer(whole, np.uint8).copy()
        places = random.integers(len(data), size=random.integers(1, 20))
        data[places] = random.integers(256, size=len(places))
        path.write_bytes(data.tobytes())
        try:
            log = read_log(path, go2)
        except Refusal:
            continue
        read += 1
        assert all((np.diff(segment.times) > 0).all() for segment in log.segments)
    assert read > 50


def test_a_bag_of_the_first_format_still_says_what_ran():
    bag = Bag(Path(__file__).parents[1] / "formats/bag-1")
    assert (bag.provenance.policy_sha256, bag.provenance.limits) == ("00ff", "")
    assert bag.counts == {"/safety/mode": 3}


def test_what_is_no_bag_is_refused_with_the_way_out(go2, tmp_path):
    write_bag(tmp_path / "monday", states(go2, range(3)))
    (tmp_path / "old.bag").write_text("#ROSBAG V2.0")
    (tmp_path / "monday/text.db3").write_text("hello" * 100)
    for name, advice in (
        ("", "Name one of the bags in it: monday"),
        ("old.bag", "does not begin as a ROS 1 bag"),
        ("nothing", "does not exist"),
        ("monday/text.db3", "not a database"),
    ):
        with pytest.raises(Refusal, match=advice):
            read_log(tmp_path / name, go2)
