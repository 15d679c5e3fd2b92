import json
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

from sim2real import Refusal
from sim2real.bags.lerobot import layout
from sim2real.bags.lerobot.dataset import Dataset
from sim2real.bags.lerobot.demonstrations import Demonstrations, Moment
from sim2real.bags.lerobot.writer import write_dataset
from sim2real.bags.log import read_log
from sim2real.bags.options import LogOptions
from sim2real.evaluate.frames import read_frames
from sim2real.robot.lerobot_units import Conversion

STORED = Path(__file__).parents[2] / "formats" / "dataset_1"


class Ramp(Demonstrations):
    """Row n of all has every joint at n / 100 rad, and a red of 20 n."""

    fps, count, instruction = 30, 2, "Rise."

    def __init__(self, profile, then=lambda: None):
        self.profile, self._then = profile, then

    def episodes(self):
        yield map(self._moment, range(4))
        self._then()
        yield map(self._moment, range(4, 11))

    def _moment(self, n):
        pixels = np.full((16, 32, 3), (20 * n, 102, 0), np.uint8)
        return Moment(np.full(6, n / 100), np.full(6, n / 50), {"top": pixels}, np.array([n, 0, 1]))


def write(folder, profile, video=True, then=lambda: None):
    return write_dataset(folder, Ramp(profile, then), Conversion.of(profile, "degrees"), video)


def test_the_files_hold_lerobots_columns_units_and_statistics(tmp_path, so101):
    write(tmp_path, so101, video=False)
    rows = pq.read_table(tmp_path / "data/chunk-000/file-000.parquet").to_pylist()
    assert [rows[10][key] for key in ("episode_index", "frame_index", "index")] == [1, 6, 10]
    assert rows[10]["timestamp"] == pytest.approx(0.2)
    # 0.1 rad is 65.19 counts, and the gripper's 110° begin at -10°.
    assert rows[10]["observation.state"] == pytest.approx([5.73098] * 5 + [14.2996], abs=1e-4)
    info, stats = (json.loads((tmp_path / f"meta/{n}.json").read_text()) for n in ("info", "stats"))
    assert (info["total_frames"], info["robot_type"]) == (11, "so_follower")
    assert info["features"]["action"]["names"][0] == "shoulder_pan.pos"
    assert stats.keys() == info["features"].keys()
    action, image = stats["action"], stats["observation.images.top"]
    figures = [action[name][0] / 1.146196 for name in ("min", "q10", "mean", "max", "std")]
    assert figures == pytest.approx([0, 1, 5, 10, 10**0.5], abs=1e-4)
    assert np.ravel(image["mean"]) == pytest.approx([100 / 255, 0.4, 0])
    assert np.ravel(image["std"]) == pytest.approx([20 * 10**0.5 / 255, 0, 0])
    assert np.shape(image["q50"]) == (3, 1, 1) and image["q50"][0] == [[100 / 255]]
    second = pq.read_table(tmp_path / "meta/episodes/chunk-000/file-000.parquet").to_pylist()[1]
    assert (second["dataset_from_index"], second["dataset_to_index"]) == (4, 11)
    assert second["stats/index/mean"] == [7] and second["tasks"] == ["Rise."]


def check_ramp(folder):
    frames, rows = list(read_frames(folder)), np.arange(11)
    np.testing.assert_allclose(
        [f.positions for f in frames], np.tile(rows, (6, 1)).T / 100, 0, 1e-7
    )
    assert [frame.target[2] for frame in frames] == pytest.approx(rows / 50, abs=1e-7)
    assert [frame.goal[0] for frame in frames] == rows.tolist()
    assert [frame.pixels[8, 8, 0] for frame in frames] == pytest.approx(20 * rows, abs=5)
    assert [len(segment) for segment in read_log(folder).segments] == [4, 7]


@pytest.mark.parametrize("video", [True, False])
@pytest.mark.parametrize("megabytes", [100, -1])
def test_it_is_read_back_from_one_file_or_several(tmp_path, so101, monkeypatch, video, megabytes):
    monkeypatch.setattr(layout, "DATA_MEGABYTES", megabytes)
    monkeypatch.setattr(layout, "VIDEO_MEGABYTES", megabytes)
    write(tmp_path, so101, video)
    assert len(list(tmp_path.rglob("file-001.*"))) == (megabytes < 0) * (1 + video)
    check_ramp(tmp_path)


def test_format_1_is_read_and_never_asked_for_its_units(so101):
    check_ramp(STORED)
    assert Dataset(STORED).origin.robot == so101.name
    with pytest.raises(Refusal, match="says that the joints are in degrees"):
        read_log(STORED, options=LogOptions(joint_units="range"))


def test_a_later_format_is_refused(tmp_path, so101):
    write(tmp_path, so101)
    (tmp_path / "meta/sim2real.json").write_text('{"format": 2}')
    with pytest.raises(Refusal, match="Upgrade sim2real"):
        Dataset(tmp_path)


def test_an_interruption_leaves_nothing(tmp_path, so101):
    def interrupt():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write(tmp_path / "set", so101, then=interrupt)
    assert not list(tmp_path.iterdir())


def test_a_folder_that_is_filled_before_or_meanwhile_is_kept(tmp_path, so101):
    with pytest.raises(Refusal, match="Cannot write"):
        write(tmp_path / "set", so101, then=lambda: (tmp_path / "set/mine").mkdir(parents=True))
    with pytest.raises(Refusal, match="already exists"):
        write(tmp_path / "set", so101)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["mine", "set"]
