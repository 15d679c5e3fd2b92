import os
import re
import sys

import numpy as np
import pytest

from sim2real import Refusal
from sim2real.bags import csv_file
from sim2real.bags.log import read_log
from sim2real.bags.options import LogOptions


def swing(go2, count=300):
    times = np.arange(count) * 0.005
    angles = 2 * np.pi * times[:, None] + np.arange(12)
    return times, go2.keys.poses.stand + 0.3 * np.sin(angles), 0.6 * np.pi * np.cos(angles)


def csv_text(go2, count=300, slower=1.0, noise=0.0):
    times, positions, velocities = swing(go2, count)
    velocities = velocities + np.random.default_rng(0).normal(0, noise, velocities.shape)
    quantities = {"target": positions + 0.1, "position": positions, "velocity": velocities}
    columns = {f"{j}/{q}": v[:, i] for q, v in quantities.items() for i, j in enumerate(go2.joints)}
    columns = dict(reversed([("time", times * slower), *columns.items()]))
    rows = (",".join(f"{value:.6f}" for value in row) for row in np.array([*columns.values()]).T)
    return "\n".join([",".join(columns), *rows, ""])


def read_csv(go2, folder, text, encoding="utf-8"):
    (folder / "log.csv").write_bytes(text.encode(encoding))
    return read_log(folder / "log.csv", go2)


def with_line(text, number, change):
    lines = text.split("\n")
    lines[number - 1] = change(lines[number - 1])
    return "\n".join(lines)


@pytest.mark.parametrize(
    ("change", "encoding"),
    [
        (str, "utf-8"),
        (lambda text: text.replace("\n", "\r\n"), "utf-8-sig"),
        (lambda text: text.replace(",", "\t"), "utf-16"),
        (lambda text: text.replace(",", ";").replace(".", ","), "cp1252"),
        (lambda text: "Prüfstand 3\n\n" + text.replace("\n", ",\n") + ",,\n", "cp1252"),
        (lambda text: "# " + text.upper().replace(",", " , ").replace("0.005000", "5e-3"), "utf-8"),
    ],
)
def test_a_csv_log_reads_alike_however_it_was_saved(go2, tmp_path, change, encoding):
    log = read_csv(go2, tmp_path, change(csv_text(go2, 20)), encoding)
    (segment,), (times, positions, velocities) = log.segments, swing(go2, 20)
    assert segment.times == pytest.approx(times)
    assert segment.positions == pytest.approx(positions, abs=1e-6)
    assert segment.velocities == pytest.approx(velocities, abs=1e-6)
    assert segment.commands.position == pytest.approx(positions + 0.1, abs=1e-6)
    assert (segment.efforts, log.warnings, log.lost) == (None, (), ())


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda t: t.replace("FL_calf_joint/pos", "FL_knee/pos"), "of FL_calf_joint.*FL_knee"),
        (lambda t: t.replace("FL_hip_joint/velocity", "FL_hip_joint/target"), "twice"),
        (lambda t: t.replace("time", "tick"), "is the time.*tick.*--rate"),
        (lambda t: t.partition("\n")[2], "no header row, so its 37 columns"),
        (lambda t: t.replace("/position", "/position (ticks)"), "'ticks'.*--unit position="),
        (lambda t: with_line(t, 4, lambda line: "1rad" + line[line.index(",") :]), "Line 4.*1rad"),
        (lambda t: re.sub(r"-([\d.]+)", r"(\1)", t), r"Line 2 .* has '\("),
        (lambda t: with_line(t, 5, lambda line: line[:90]), "Line 5"),
        (lambda t: with_line(t, 6, lambda line: line.replace(".", ",")), "Line 6"),
        (lambda t: "\n".join([t.split()[0], *t.split()[:0:-1]]), "Sort its rows"),
        (lambda t: re.sub(r"-?[\d.]+,", ",", t), "no two usable samples"),
        (lambda t: t.split()[0], "no run of samples"),
        (lambda t: re.sub(r"[\d.]+\n", "\n", t), "Rows without a time"),
    ],
)
def test_a_csv_log_that_would_be_misread_is_refused(go2, tmp_path, change, cause):
    with pytest.raises(Refusal, match=cause):
        read_csv(go2, tmp_path, change(csv_text(go2, 20)))


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_lines_are_whole_and_counted_wherever_a_read_ends(go2, tmp_path, monkeypatch, ending):
    text = with_line(csv_text(go2, 20), 15, lambda line: "x" + line).replace("\n", ending)
    header = text.index(ending)
    for size in range(header + 2, header + 60, 3):
        monkeypatch.setattr(csv_file, "LONGEST_LINE", size)
        with pytest.raises(Refusal, match=r"Line 15 .* has 'x0"):
            read_csv(go2, tmp_path, text)


def test_a_blank_cell_splits_a_log_and_a_cut_line_is_lost(go2, tmp_path):
    text = with_line(csv_text(go2, 20), 12, lambda line: line[line.index(",") :])
    log = read_csv(go2, tmp_path, text[:-100])
    assert [len(segment) for segment in log.segments] == [10, 8]
    assert "1 of 19" in log.warnings[0] and "line 21" in log.lost[0]


@pytest.mark.parametrize(("slower", "rate"), [(1, None), (2, "100 Hz"), (0.25, "800 Hz")])
def test_positions_and_velocities_that_disagree_about_the_rate_are_noticed(
    go2, tmp_path, slower, rate
):
    log = read_csv(go2, tmp_path, csv_text(go2, slower=slower, noise=0.3))
    assert len(log.warnings) == bool(rate)
    for warning in log.warnings:
        assert f"the times say {rate}" in warning
        assert float(warning.split("as if it were ")[1].split()[0]) == pytest.approx(200, rel=0.03)


def test_paces_two_files_of_a_real_go2_are_the_same_log(go2, shared):
    pytest.importorskip("torch")
    arrays = np.load(shared / "logs/go2_bench/traj_0.npz")
    logs = [read_log(shared / f"logs/go2_bench/traj_0.{end}", go2) for end in ("pt", "npz")]
    (segment,) = logs[0].segments
    assert logs[0].digest == logs[1].digest
    assert (segment.positions == arrays["dof_pos"]).all()
    assert (segment.commands.position == arrays["des_dof_pos"]).all()
    assert logs[0].period == pytest.approx(0.005, rel=1e-3)


def test_a_real_trot_whose_gyro_is_all_nan_is_read_without_it(go2, shared):
    log = read_log(shared / "logs/go2_policy_runs/trot.npz", go2, LogOptions(order=go2.joints))
    (segment,) = log.segments
    assert (len(segment), segment.gyro) == (204, None)
    assert log.warnings == ("Missing or not a number in 204 of 204 samples: gyro.",)


def test_tensors_that_are_views_are_read_in_the_order_given(go2, tmp_path):
    torch = pytest.importorskip("torch")
    times, positions, _ = swing(go2, 20)
    both = torch.tensor(np.hstack([positions, positions + 1]).T.copy())
    saved = {"time": torch.tensor(times), "dof_pos": both[:12].T, "des_dof_pos": both[12:].T}
    torch.save(saved, tmp_path / "log.pt")
    options = LogOptions(order=("FR", "FL", "RR", "RL"))
    (segment,) = read_log(tmp_path / "log.pt", go2, options).segments
    assert (segment.positions[:, :3] == positions[:, 3:6]).all()
    assert (segment.commands.position[:, 9:] == positions[:, 6:9] + 1).all()


def test_a_pickle_that_would_run_code_is_refused_and_does_not_run(go2, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    pytest.importorskip("torch").save({"time": Trap()}, tmp_path / "log.pt")
    np.savez(tmp_path / "log.npz", time=np.array([Trap()]))
    for name in ("log.pt", "log.npz"):
        with pytest.raises(Refusal, match="cannot be read") as refusal:
            read_log(tmp_path / name, go2)
        assert "weights_only" not in str(refusal.value)
    assert not (tmp_path / "ran").exists()


def test_tensors_without_torch_are_refused_with_both_ways_out(go2, tmp_path, monkeypatch):
    (tmp_path / "log.pt").touch()
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(Refusal, match=r"saved as \.npz.*pip install '\.\[train\]'"):
        read_log(tmp_path / "log.pt", go2)


def test_arrays_of_another_robot_or_in_degrees_are_pointed_out(go2, tmp_path):
    times, positions, _ = swing(go2, 20)
    path = tmp_path / "log.npz"
    np.savez(path, time=times, dof_pos=positions[:, :6], des_dof_pos=positions)
    with pytest.raises(Refusal, match=r"\(20, 6\).*\(20, 12\)"):
        read_log(path, go2)
    np.savez(path, time=times, dof_pos=np.degrees(positions), des_dof_pos=positions)
    assert "in radians" in read_log(path, go2).warnings[-1]
    for options, cause in (({"order": ("FL", "FR")}, "0 times"), ({"kp": (1, 2)}, "2 values")):
        with pytest.raises(Refusal, match=cause):
            read_log(path, go2, LogOptions(**options))
