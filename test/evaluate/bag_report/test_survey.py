import json
import re
from dataclasses import replace

import numpy as np
import pytest

import recordings
import small_robots
from pages import Page
from recordings import EPOCH, MS, joint_state, pose, states, write_bag
from sim2real import Policy
from sim2real.adapt.identification.diagnosis import diagnose
from sim2real.bags.log import open_log, read_log
from sim2real.bags.options import LogOptions
from sim2real.bench.identify import trials
from sim2real.cli.main import main
from sim2real.evaluate.bag_report.page import render_page
from sim2real.evaluate.bag_report.survey import Survey
from sim2real.evaluate.recording import record
from sim2real.sim import parameters
from sim2real.sim.engine import find_engine
from sim2real.sim.simulated_robot import SimulatedRobot


def test_the_page_names_the_fault_and_needs_no_other_file(tmp_path_factory, tmp_path, capfd):
    walk, page = recordings.walk(tmp_path_factory), tmp_path / "page.html"
    command = ["report", str(walk.folder), "-o", str(page), "--json"]
    assert main(command) == 0
    result, text = json.loads(capfd.readouterr().out), page.read_text()
    (fault,) = result["faults"]
    assert fault["time"] == pytest.approx(walk.fault * 0.005)
    assert f"One fault at {fault['time']:.2f} s" in text
    assert result["clamps"] == {kind: count for kind, count in walk.clamps.items() if count}
    peaks = np.abs([reading.joint_efforts for reading in walk.readings]).max(axis=0)
    assert list(result["peak_torque"].values()) == peaks.tolist()
    assert (result["rates"]["imu"], result["rates"]["policy/command"]) == pytest.approx(
        (200, 50), 0.01
    )
    assert max(result["velocity_rmse"]) < 0.2
    assert f"<td>{0.6 * 23.7:.1f}</td>" in text  # the limit at that power
    assert not Page(text).addresses and len(Page(text).plots) == 5
    assert main(command) == 2 and page.read_text() == text


def test_the_observations_are_those_that_the_network_was_given(tmp_path):
    loop, frames = recordings.new_loop(), []
    with record(loop, tmp_path / "bag"):
        loop.start()
        frames.append(loop.sequence.policy.observation)
        for _ in range(200):
            loop.step((0.6, 0.1, 0))
            if loop.sequence.policy.observation is not frames[-1]:
                frames.append(loop.sequence.policy.observation)
    seen = Survey(open_log(tmp_path / "bag")).observations
    frames = np.array(frames, float)[:, : len(seen.labels)]
    acts = np.array([term == "last_action" for term, _ in seen.labels])
    assert seen.seen.mean[~acts] == pytest.approx(frames.mean(axis=0)[~acts], abs=1e-6)
    # Fourteen steps of the hand-over, and the one that first sees its last action, are blends.
    assert seen.seen.mean[acts] == pytest.approx(frames[15:].mean(axis=0)[acts], abs=1e-6)


def test_a_joint_far_from_its_training_is_named(go2, walker, tmp_path):
    positions = np.tile(go2.keys.poses.stand, (100, 1))
    positions[:40, 1] = 3.4
    path = tmp_path / "log.npz"
    np.savez(path, time=np.arange(100) * 0.02, dof_pos=positions, des_dof_pos=positions)
    survey = Survey(open_log(path, go2), walker)
    outside = survey.to_data()["outside_training"]
    assert outside["joint_offset/FL_thigh"] == 0.4 and outside["joint_offset/FR_thigh"] == 0
    assert "angular_velocity/x" not in outside
    assert "joint_offset FL_thigh 40.0%" in survey.findings()[0]
    bare = Policy(walker.model, "bare", walker.contract.model_copy(update={"provenance": {}}))
    assert "does not say what it saw" in render_page(Survey(open_log(path, go2), bare))


def test_a_real_trot_is_shown_as_a_policy_would_have_seen_it(go2, walker, shared):
    path = shared / "logs/go2_policy_runs/trot.npz"
    seen = Survey(open_log(path, go2), walker).observations
    means, (roll, pitch, _) = (
        dict(zip(seen.labels, seen.seen.mean, strict=True)),
        np.load(path)["rpy"].T,
    )
    assert means["projected_gravity", "x"] == pytest.approx(np.sin(pitch).mean(), abs=1e-6)
    assert means["projected_gravity", "y"] == pytest.approx(
        -(np.sin(roll) * np.cos(pitch)).mean(), abs=1e-6
    )
    assert np.isnan(means["angular_velocity", "z"])


@pytest.mark.parametrize("name", ["trot", "nontracking_a", "nontracking_b", "nontracking_c"])
def test_real_joints_that_do_not_follow_their_targets_are_pointed_out(go2, shared, name):
    survey = Survey(open_log(shared / f"logs/go2_policy_runs/{name}.npz", go2))
    assert ("hardly moved" in survey.findings()[0]) == (name != "trot")


@pytest.mark.parametrize(
    "faults",
    [
        {},
        {"strength": (4, 0.5, "weak"), "dry_friction": (8, 2.5, "sticky")}
        | {"encoder_offset": (9, -0.2, "offset")},
    ],
)
def test_odd_joints_are_named_and_identify_comes_before_finetune(go2, tmp_path, faults):
    truth = parameters.field(go2, 30, parameters.TUNING)
    for name, (joint, value, _) in faults.items():
        truth = replace(
            truth, **{name: np.where(np.arange(12) == joint, value, getattr(truth, name))}
        )
    robot = SimulatedRobot(find_engine("mujoco"), go2, truth)
    trials.walk(robot, Policy.load("go2_walk"), tmp_path / "bag", 10)
    survey = Survey(open_log(tmp_path / "bag"))
    survey.fit_joints(diagnose)
    result = survey.to_data()
    assert survey.diagnosis.obstacle is None
    assert result["odd_joints"] == {go2.joints[joint]: kind for joint, _, kind in faults.values()}
    if faults:
        assert re.search("FR_thigh_joint.*sim2real identify .*finetune", result["advice"])
        assert re.search(r"RR_hip_joint has a wrong zero.* -0\.[12]", " ".join(result["findings"]))
    else:
        assert result["advice"] is None


def test_without_gains_a_joint_is_compared_with_its_like(go2, tmp_path, capfd):
    """The calves all miss by more than the one thigh does, and one hip is asked for more."""
    times, lags, sizes = np.arange(600) * 0.005, np.tile([0.02, 0.02, 0.08], 4), np.full(12, 0.2)
    lags[7], sizes[0] = 0.05, 0.6

    def wave(delay):
        return go2.keys.poses.stand + sizes * np.sin(2 * np.pi * (times[:, None] - delay))

    np.savez(path := tmp_path / "log.npz", time=times, dof_pos=wave(lags), des_dof_pos=wave(0))
    assert main(["report", str(path), "-o", str(page := tmp_path / "log.html"), "--json"]) == 0
    assert json.loads(capfd.readouterr().out)["odd_joints"] == {"RL_thigh_joint": "tracking"}
    assert re.search("Inspect RL_thigh_joint.*not fitted.*--kp", page.read_text(), re.DOTALL)


def test_wheels_leave_the_lag_of_the_other_joints_as_it_is(tmp_path):
    rover, times = small_robots.rover(), np.arange(600) * 0.005

    def wave(delay):
        swing = 0.2 * rover.lever * np.sin(2 * np.pi * (times[:, None] - delay))
        return np.where(
            rover.wheels, 20 * times[:, None] % (2 * np.pi), rover.keys.poses.stand + swing
        )

    np.savez(path := tmp_path / "log.npz", time=times, dof_pos=wave(0.03), des_dof_pos=wave(0))
    result = Survey(open_log(path, rover, LogOptions(order=rover.joints))).to_data()
    assert result["joint_lag"] == pytest.approx(0.03)
    assert list(result["joint_rmse"]) == list(rover.joints[:4]) and not result["findings"]


def test_lag_error_and_torque_of_a_plain_log_match_their_formulas(go2, tmp_path):
    times = np.arange(2000) * 0.005

    def wave(delay):
        return go2.keys.poses.stand + 0.2 * np.sin(2 * np.pi * (times[:, None] - delay))

    path = tmp_path / "<b>.npz"
    np.savez(path, time=times, dof_pos=wave(0.03), des_dof_pos=wave(0))
    survey = Survey(open_log(path, go2, LogOptions(kp=20, kd=0)))
    result, amplitude = survey.to_data(), 0.4 * np.sin(np.pi * 0.03)
    assert result["joint_lag"] == pytest.approx(0.03)
    assert result["joint_rmse"]["RR_hip_joint"] == pytest.approx(amplitude / np.sqrt(2))
    assert result["peak_torque"]["RR_hip_joint"] == pytest.approx(20 * amplitude, rel=1e-3)
    assert "<h1>&lt;b&gt;.npz" in render_page(survey)


def test_delays_and_gaps_are_measured_by_arrival(go2, tmp_path):
    kept = [*range(100), *range(140, 200)]
    rows = states(go2, kept)
    for i in kept:
        command = joint_state(EPOCH + 5 * i * MS, go2.joints, pose(go2, i))
        rows.append((EPOCH + (5 * i + (5 if i == 50 else 3)) * MS, "/joint_commands", command))
    folder = write_bag(tmp_path / "bag", rows)
    survey = Survey(open_log(folder, go2))
    assert survey.rates["joint_commands"].delays == pytest.approx([0.002, 0.002, 0.004])
    assert survey.rates["joint_states"].intervals[[0, 2]] == pytest.approx([0.005, 0.205])
    assert survey.findings() == ["Gaps in the joint states: 1, the longest 0.205 s."]
    assert len(read_log(folder, go2).segments) == 2
