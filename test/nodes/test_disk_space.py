import shutil
from types import SimpleNamespace

import pytest

from sim2real.nodes.recorder.disk_space import DiskSpace


# 500 kB in reserve, 2% of a bag of 1 MB, and twice the 100 kB that it has just grown by.
@pytest.mark.parametrize(
    ("total", "free", "runs_out"), [(10**9, 719_000, True), (10**9, 721_000, False), (0, 0, False)]
)
def test_a_bag_is_closed_while_its_index_still_fits(tmp_path, monkeypatch, total, free, runs_out):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=total, free=free))
    (tmp_path / "bag_0.mcap").write_bytes(bytes(900_000))
    room = DiskSpace(tmp_path)
    (tmp_path / "bag_0.mcap").write_bytes(bytes(1_000_000))
    assert room.runs_out() is runs_out
