import json

import numpy as np
import pytest

from lerobot_files import (
    COUNTS,
    ENDS,
    HIGH,
    JOINTS,
    LENGTHS,
    angles,
    change_info,
    normalized,
    picture,
    write,
    write_calibration,
)
from pages import Page
from sim2real import Refusal
from sim2real.bags.lerobot import parquet
from sim2real.bags.lerobot.dataset import Dataset
from sim2real.bags.log import open_log, read_log
from sim2real.bags.options import LogOptions
from sim2real.cli.main import main
from sim2real.evaluate.bag_report.observations import Observations
from sim2real.evaluate.bag_report.page import render_page
from sim2real.evaluate.bag_report.survey import Survey
from sim2real.evaluate.frames import read_frames
from sim2real.evaluate.gap.footage import read_reel
from watching_policy import watcher

pytestmark = pytest.mark.usefixtures("so101")
SMOOTH = np.random.default_rng(1).uniform(0, 60, COUNTS.shape)  # on no lattice
VIDEO = "videos/observation.images.wrist/chunk-000/file-000.mp4"
DATA = "data/chunk-000/file-000.parquet"


def positions(folder, **options):
    log = read_log(folder, options=LogOptions(**options))
    return np.concatenate([segment.positions for segment in log.segments]), log.warnings


@pytest.mark.parametrize("version", ["v3.0", "v2.1"])
@pytest.mark.parametrize("units", ["degrees", "range"])
def test_the_encoders_steps_tell_the_units_and_the_ranges(tmp_path, version, units):
    found, warnings = positions(write(tmp_path, normalized(COUNTS, units), version))
    np.testing.assert_allclose(found, angles(COUNTS), atol=1e-6)
    assert not warnings


def test_episodes_stay_apart_and_have_the_servos_gains(tmp_path):
    log = read_log(write(tmp_path), options=LogOptions(max_gap=100))
    assert tuple(map(len, log.segments)) == LENGTHS and log.period == pytest.approx(1 / 30)
    log.require_gains()
    first = log.segments[0]
    assert (first.commands.position - first.positions)[:, 0] == pytest.approx(0.017449, abs=1e-6)
    assert first.commands.kp[0, 0] == 17.8 and first.commands.limit[0, 4:].tolist() == [2.94, 1.47]


@pytest.mark.parametrize(
    ("names", "options"),
    [
        ([f"main_{joint}" for joint in JOINTS[::-1]], {}),
        ({"motors": JOINTS[::-1]}, {}),
        ({joint: 5 - j for j, joint in enumerate(JOINTS)}, {}),
        (["jaw.pos", *JOINTS[-2::-1]], {"names": {"gripper": "jaw"}}),
        (["motors"], {"order": tuple(JOINTS[::-1])}),
    ],
)
def test_joints_are_matched_by_name(tmp_path, names, options):
    write(tmp_path, normalized(COUNTS, "degrees")[:, ::-1], names=names)
    np.testing.assert_allclose(positions(tmp_path, **options)[0], angles(COUNTS), atol=1e-6)


def test_units_without_evidence_are_asked_for(tmp_path):
    folder, file = write(tmp_path / "set", SMOOTH), write_calibration(tmp_path / "arm.json")
    with pytest.raises(Refusal, match="Add --units degrees"):
        read_log(folder)
    with pytest.raises(Refusal, match="Add --calibration"):
        positions(folder, joint_units="range")
    with pytest.raises(Refusal, match="far beyond the stops"):
        positions(folder, joint_units="radians")
    found, warnings = positions(folder, joint_units="range", calibration=file)
    assert found[:, 0] == pytest.approx(SMOOTH[:, 0] / 200 * 2641 * np.pi / 2048, abs=1e-6)
    assert not warnings
    found, (warning,) = positions(folder, joint_units="degrees")
    assert found[:, 5] == pytest.approx(np.radians(1.1 * SMOOTH[:, 5] - 10), abs=1e-4)
    assert "gripper's 0 to 100" in warning


def test_values_beyond_a_hundred_are_degrees(tmp_path):
    states = SMOOTH * [1, 1, 1, 1, 2.5, 1]
    found, _ = positions(write(tmp_path, states))
    assert found[:, 4] == pytest.approx(np.radians(states[:, 4]), rel=3e-4)
    with pytest.raises(Refusal, match="not in range: they go beyond"):
        positions(tmp_path, joint_units="range")


def test_a_range_that_has_a_degrees_step_is_still_a_range(tmp_path):
    states = normalized(COUNTS, "range")
    states[:, 1] = (COUNTS[:, 1] - 900) / 2275 * 200 - 100  # 200 / 2275 = 360 / 4095
    assert open_log(write(tmp_path, states)).angles.conversion.units == "range"


def test_a_stale_calibration_is_named_and_fills_in_only_what_does_not_show(tmp_path):
    counts = COUNTS.copy()
    counts[:, 3] = 2000
    folder = write(tmp_path / "set", normalized(counts, "range"))
    with pytest.raises(Refusal, match="do not show that of wrist_flex"):
        read_log(folder)
    stale = write_calibration(tmp_path / "arm.json", HIGH + np.array([0, 40, 0, 0, 0, 0]))
    found, (warning,) = positions(folder, calibration=stale)
    np.testing.assert_allclose(found, angles(counts), atol=1e-6)
    assert "another calibration of shoulder_lift than" in warning


def test_the_older_calibration_is_refused(tmp_path):
    write(tmp_path, (COUNTS - 2048) / 2048 * 180 + [0, 135, 90, 0, 0, 0], "v2.1")
    for units in (None, "degrees"):
        with pytest.raises(Refusal, match="older calibration"):
            positions(tmp_path, joint_units=units)


@pytest.mark.parametrize(
    ("version", "codec"),
    [("v3.0", None), ("v3.0", "libsvtav1"), ("v3.0", "libx264"), ("v2.1", "libx264")],
)
def test_chosen_frames_are_those_of_their_rows(tmp_path, version, codec):
    dataset = Dataset(write(tmp_path, None, version, codec, ["top"]))
    assert dataset.cameras == {"top": (32, 48, 3)} and dataset.fps == 30
    for episode, start in zip(dataset.episodes, ENDS, strict=False):
        rows = [1, 2, 2, 19, episode.length - 1]
        frames = np.array(list(dataset.frames(episode, "top", rows)), float)
        wanted = np.array([picture(start + row) for row in rows])
        assert np.packbits(frames[:, 24, 3::6, 1] > 127).tolist() == [start + row for row in rows]
        assert np.abs(frames - wanted)[:, :8].max() <= (10 if codec else 0)


def test_frames_come_with_their_joints_from_the_camera_that_fits(tmp_path):
    folder = write(tmp_path / "a", cameras=["front", "left_wrist"])
    frames = list(read_frames(folder))
    assert [frame.pixels[0, 0, 0] for frame in frames] == list(range(10, 235, 3))
    np.testing.assert_allclose([frame.positions for frame in frames], angles(COUNTS), atol=1e-6)
    reel = read_reel(open_log(folder), None, 10)
    assert (reel.topic, reel.rate) == ("left_wrist", 30)
    assert reel.footage.pixels[:, 0, 0, 0].tolist() == list(range(10, 235, 24))
    assert read_reel(open_log(folder), None, 2, "front").topic == "front"
    folder = write(tmp_path / "b", cameras=["front", "top"])
    with pytest.raises(Refusal, match=r"front, top\. Choose one with --camera"):
        read_frames(folder)
    with pytest.raises(Refusal, match="Did you mean 'front'"):
        open_log(folder, options=LogOptions(camera="fron"))


def test_replay_sends_a_dataset_on_to_check(tmp_path, capsys):
    assert main(["replay", str(write(tmp_path))]) == 2
    assert "check POLICY --against" in capsys.readouterr().err


def test_a_report_counts_episodes_and_takes_no_pause_for_a_gap(tmp_path):
    survey = Survey(open_log(write(tmp_path, cameras=["wrist"])))
    data, texts = survey.to_data(), Page(render_page(survey)).texts
    assert (data["episodes"], data["gaps"], data["findings"]) == (3, 0, [])
    assert data["seconds"] == pytest.approx(2.5) and data["camera"]["frames"] == 75
    assert {"2.5 s in 3 episodes at 30 Hz.", "LeRobot v3.0", "degrees"} <= set(texts)


def test_simulation_repeats_a_datasets_targets_at_their_own_pace(tmp_path, so101):
    source = open_log(write(tmp_path))
    seen = Observations(watcher(so101, period=1 / 30).contract, so101)
    for block in source.blocks():
        seen.add(block, source.period, None)
    (excerpt,) = seen.excerpts.items  # Only the second episode lasts a second.
    assert excerpt.steps["rows"][:4].tolist() == [0, 3, 7, 10] and len(excerpt.commands) == 98
    sent = angles(COUNTS)[ENDS[1] : ENDS[2], 0] + 0.017449
    assert excerpt.commands[excerpt.steps["rows"], 0, 0] == pytest.approx(sent, abs=1e-6)


def cut(name, share):
    def damage(folder):
        content = (folder / name).read_bytes()
        (folder / name).write_bytes(content[: int(share * len(content))])

    return damage


def pointer(name):
    return lambda folder: (folder / name).write_text("version https://git-lfs.github.com/spec/v1\n")


def info(**keys):
    return lambda folder: change_info(folder, **keys)


def feature(key, **keys):
    def damage(folder):
        features = json.loads((folder / "meta/info.json").read_text())["features"]
        change_info(folder, features=features | {key: features[key] | keys})

    return damage


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (cut(VIDEO, 0.01), "cut short"),
        (cut(VIDEO, 0.8), "cut short"),
        (cut(DATA, 0.9), "cut short"),
        (cut("meta/info.json", 0.5), "not JSON"),
        (lambda folder: (folder / VIDEO).unlink(), "mp4 is missing"),
        (lambda folder: (folder / "meta/info.json").unlink(), "has no meta/info.json"),
        (lambda folder: next(folder.glob("meta/episodes/*/*")).unlink(), "lists no episode"),
        (pointer(VIDEO), "git lfs pull"),
        (pointer(DATA), "git lfs pull"),
        (info(data_path="../other.parquet"), "no place inside"),
        (info(video_path="/{video_key}.mp4"), "no place inside"),
        (info(data_path="{file_index:0999999999d}"), "no place inside"),
        (info(codebase_version="v4.0"), "format v4.0, and sim2real reads"),
        (info(robot_type="aloha"), "'aloha', which sim2real does not ship"),
        (info(fps=0), "fps"),
        (info(fps=10), "not 1/10 s apart"),
        (feature("action", names=list("xyzabc")), "action of .* needs shoulder_pan"),
        (feature("action", names=None), "no names. Give them with --joint-order"),
        (feature("action", shape=[7], names=[*JOINTS, "x"]), "has 7 numbers"),
        (feature("observation.images.wrist", shape=[48, 32, 3]), "has frames of 48 × 32"),
        (feature("observation.images.wrist", shape=[10**6, 10**6, 3]), "megapixels"),
    ],
)
def test_what_is_wrong_is_named(tmp_path, damage, message):
    damage(write(tmp_path, codec="libx264", cameras=["wrist"]))
    with pytest.raises(Refusal, match=message):
        list(read_frames(tmp_path))


def test_a_huge_table_is_refused_before_it_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "MOST_VALUES", 1000)
    with pytest.raises(Refusal, match="holds 1,050 numbers"):
        read_log(write(tmp_path))
