import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import recordings
from pages import Page
from sim2real.bags.log import open_log
from sim2real.evaluate.bag_report import gait
from sim2real.evaluate.bag_report.page import render_page
from sim2real.evaluate.bag_report.survey import Survey
from sim2real.evaluate.bag_report.traces import Traces
from sim2real.evaluate.recording import record


@pytest.mark.parametrize("seed", range(5))
def test_thinning_keeps_every_spike_at_its_time_and_draws_nothing_across_a_gap(seed):
    random, times = np.random.default_rng(seed), np.r_[0:1000:0.05, 2000:3600:0.05]
    values, spikes = random.normal(size=len(times)), np.arange(20) * 2500 + random.integers(1, 2000)
    values[random.random(len(times)) < 0.1] = np.nan
    values[spikes] = random.choice([-1, 1], 20) * random.uniform(10, 99, 20)
    traces = Traces(1, most=500)
    for rows in np.split(np.arange(len(times)), np.sort(random.integers(0, len(times), 9))):
        traces.add(times[rows], values[rows, None])
    at, kept = traces.line(0, max_gap=0.1)
    assert 125 < len(at) <= 501 and np.isnan(at).sum() == 1
    assert (np.diff(at[~np.isnan(at)]) > 0).all()
    large = np.abs(kept) > 9
    assert (at[large] == times[spikes]).all() and (kept[large] == values[spikes]).all()


def test_a_page_opens_on_the_walk_with_the_true_attitude_and_contacts(tmp_path):
    loop, truth = recordings.new_loop(), []

    def watch(loop):
        yaw_pitch_roll = Rotation.from_quat(loop.robot.truth.orientation).as_euler("ZYX", True)
        truth.append([*yaw_pitch_roll[:0:-1], *(loop.robot.engine.foot_forces() > 0)])

    loop.watch = watch
    with record(loop, tmp_path / "bag"):
        loop.start()
        begin = loop.now
        for _ in range(400):
            loop.step((0.8, 0.3, 0))
    survey, truth = Survey(open_log(tmp_path / "bag")), np.array(truth)
    walking, joints, *_ = Page(render_page(survey)).plots
    begin += 0.3  # The goal is zero during the hand-over.
    assert walking.layout["xaxis"]["range"] == pytest.approx([begin - 1.5, begin + 1.7], abs=0.06)
    assert joints.layout["xaxis"]["range"][1] > begin
    for (_, shown), true in zip(walking.on("roll and pitch, °"), truth.T, strict=False):
        # The IMU has an offset, and noise.
        assert np.convolve(shown - true, np.ones(40) / 40, "valid").std() < 0.5 * true.std()
    times = np.arange(len(truth))[-400:, None] * 0.005
    for (corners, _), true in zip(walking.on("contact"), truth[-400:, 2:].T, strict=True):
        down = ((corners[::4] <= times) & (times < corners[2::4])).any(axis=1)
        assert 0.3 < true.mean() < 0.8 and (down == true).mean() > 0.85


def test_roll_and_pitch_are_the_bases_however_the_imu_is_mounted(go2):
    mount = Rotation.from_euler("xyz", [math.pi, 0, math.pi / 2])
    imu = go2.keys.imu.model_copy(update={"rpy": (math.pi, 0, math.pi / 2)})
    own = gait.Gait(replace(go2, keys=go2.keys.model_copy(update={"imu": imu})))
    sensed = (Rotation.from_euler("ZYX", [2.0, -0.3, 0.1]) * mount).as_quat()
    own.add({"times": np.zeros(1), "imu_orientations": sensed[None]}, 0.1)
    assert [own.attitude.line(k, 0.1)[1][0] for k in (0, 1)] == pytest.approx([0.1, -0.3])
    assert not own.felt


def test_too_many_stances_lose_their_shortest_swings(go2, monkeypatch):
    monkeypatch.setattr(gait, "MOST_STANCES", 3)
    own, times = gait.Gait(go2), np.arange(100) * 0.02
    forces = np.full((100, 4), 40.0)
    for start, end in ((10, 12), (20, 30), (45, 48), (70, 90)):
        forces[start:end, 0] = 0
    for rows in (slice(0, 60), slice(60, 100)):
        positions = np.tile(go2.keys.poses.stand, (100, 1))[rows]
        own.add({"times": times[rows], "positions": positions, "foot_forces": forces[rows]}, 0.1)
    assert own.stances[0] == pytest.approx(np.array([(0, 0.4), (0.6, 1.4), (1.8, 1.98)]))
    assert own.stances[1] == pytest.approx(np.array([(0, 1.98)]))
