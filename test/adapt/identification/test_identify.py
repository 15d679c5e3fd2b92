import json
from dataclasses import replace

import numpy as np
import pytest

from sim2real import Policy, Refusal
from sim2real.adapt.identification.identify import identify
from sim2real.adapt.identification.odd_joints import odd_joints
from sim2real.adapt.identification.unknowns import JOINT
from sim2real.adapt.identification.wrong_order import WrongOrder
from sim2real.bags.log import read_log
from sim2real.bags.options import LogOptions
from sim2real.bench.identify.trials import Trial, compare
from sim2real.cli.main import main
from sim2real.robot.state import JointCommand
from sim2real.sim import parameters
from sim2real.sim.twin import Twin


def changed(log, change):
    return replace(log, segments=tuple(replace(s, **change(s)) for s in log.segments))


@pytest.fixture(scope="module")
def hurt(go2):
    """Heavy, late and lame: far outside the field ranges."""
    strength = np.array([0.6] * 3 + [1.0] * 9)
    values = {"payload": np.array(6.0), "delay": np.array(0.035), "strength": strength}
    return replace(parameters.field(go2, 2, parameters.TUNING), **values)


@pytest.fixture(scope="module")
def walk(go2, hurt):
    return Trial(go2, hurt, policy=Policy.load("go2_walk"), seconds=16).log()


@pytest.fixture(scope="module")
def walked(walk):
    return identify(walk)


def test_a_walk_gives_payload_centre_delay_and_strength(walked, hurt):
    found = walked.twin.parameters
    assert found.payload == pytest.approx(6, abs=0.3)
    assert found.delay == pytest.approx(0.035, abs=0.002)
    np.testing.assert_allclose(found.com_shift, hurt.com_shift, atol=0.008)
    np.testing.assert_allclose(found.strength, hurt.strength, rtol=0.05)
    assert not walked.log.fixed_base and walked.log.rmse_after < walked.log.rmse_before / 3
    assert not walked.warnings


def test_the_lame_joints_are_named_and_no_other(walked, go2):
    assert {odd.joint: odd.kind for odd in walked.odd} == dict.fromkeys(go2.joints[:3], "weak")


def test_what_like_joints_share_is_no_joints_fault(go2):
    usual = parameters.nominal(go2)
    values = {name: getattr(usual, name).copy() for name in JOINT}
    values["strength"][1::3] = 0.6, 0.62, 0.55, 0.64
    values["strength"][0] = 0.55
    intervals = {name: value[:, None] * [0.95, 1.05] for name, value in values.items()}
    assert [odd.joint for odd in odd_joints(go2, values, intervals)] == ["FL_hip_joint"]


def mixed(log, order, targets_only=False):
    def change(segment):
        commands = JointCommand(*segment.commands.table()[..., order])
        names = () if targets_only else ("positions", "velocities", "efforts")
        return {"commands": commands} | {name: getattr(segment, name)[:, order] for name in names}

    return changed(log, change)


def legs(*order):
    return np.arange(12).reshape(4, 3)[[*order]].ravel()


@pytest.mark.parametrize(
    ("order", "targets_only", "words"),
    [
        (legs(1, 0, 3, 2), False, "legs .* its FR is FL, its FL is FR, its RR is RL, its RL is RR"),
        (legs(0, 1, 3, 2), False, r"its RR is RL, its RL is RR\. .*--joint RL_hip_joint=RR_hip"),
        (np.r_[:6, 7, 6, 8:12], False, r"its RL_thigh_joint is RL_hip_joint, its RL_hip_joint is"),
        (legs(1, 0, 3, 2), True, "targets .* its FR is FL, its FL is FR, its RR is RL"),
    ],
)
def test_swapped_joints_are_named_and_not_fitted(walk, order, targets_only, words):
    with pytest.raises(WrongOrder, match=words):
        identify(mixed(walk, order, targets_only))


def test_the_order_that_is_offered_reads_the_log_rightly(walk, go2, tmp_path):
    """Saved level by level from the right, and read with another wrong order."""
    (segment,), saved = walk.segments, legs(1, 0, 3, 2).reshape(4, 3).T.ravel()
    table = [segment.times, segment.positions[:, saved], segment.commands.position[:, saved]]
    table += [segment.commands.kp[:, saved], segment.commands.kd[:, saved]]
    names = [f"{name}{i}" for name in ("q", "q_des", "kp", "kd") for i in range(12)]
    names += [f"{name}_{axis}" for name in ("gyro", "acc") for axis in "xyz"]
    table = np.column_stack([*table, segment.gyro, segment.accelerometer])[:1600]
    np.savetxt(path := tmp_path / "walk.txt", table, "%.4f", header=" ".join(["time", *names]))
    with pytest.raises(WrongOrder) as refusal:
        identify(read_log(path, go2, LogOptions(order=go2.joints[::-1])))
    offered = str(refusal.value).rpartition("--joint-order ")[2].split(",")
    assert offered == [go2.joints[joint] for joint in saved]


def test_the_twin_holds_its_intervals_its_log_and_the_field_for_the_rest(walked, walk, go2):
    twin = Twin.parse(walked.twin.text, "twin.yaml", go2)
    np.testing.assert_allclose(twin.ranges.payload, walked.intervals["payload"], rtol=1e-3)
    assert twin.ranges.ground_friction == (0.4, 1.2)
    assert twin.log.sha256 == walk.digest
    assert "encoder_offset/FL_calf_joint" in twin.log.undetermined
    low, high = twin.ranges.encoder_offset[2]
    assert low <= -0.03 and high >= 0.03


def test_a_weak_motor_that_reports_its_full_torque_is_found_out(walk, hurt):
    found = identify(changed(walk, lambda s: {"efforts": s.efforts / hurt.strength}))
    np.testing.assert_allclose(found.twin.parameters.strength, hurt.strength, rtol=0.08)
    [warning] = found.warnings
    assert warning.endswith("report: FL_hip_joint, FL_thigh_joint, FL_calf_joint.")


def test_encoders_commands_and_an_imu_are_enough(walk, hurt):
    absent = dict.fromkeys(("efforts", "velocities", "foot_forces", "odometry"))
    found = identify(changed(walk, lambda _: absent))
    assert found.twin.parameters.delay == pytest.approx(0.035, abs=0.002)
    low, high = found.intervals["payload"]
    assert 3 < low < 6 < high < 9


def test_a_log_that_cannot_serve_is_refused_with_the_cause(walk):
    with pytest.raises(Refusal, match="Leave out --fixed-base"):
        identify(walk, fixed_base=True)
    with pytest.raises(Refusal, match="holds no IMU"):
        identify(changed(walk, lambda _: {"gyro": None}))
    with pytest.raises(Refusal, match="holds no joint commands"):
        identify(changed(walk, lambda _: {"commands": None}))

    def on_its_side(segment):
        turned = np.tile([0.5**0.5, 0, 0, 0.5**0.5], (len(segment), 1))
        return {"odometry": replace(segment.odometry, orientation=turned)}

    with pytest.raises(Refusal, match="upright on its feet for less than"):
        identify(changed(walk, on_its_side), fixed_base=False)


def test_a_chirp_gives_the_joints_and_leaves_the_load_to_an_earlier_twin(go2, hurt, walked):
    log = Trial(go2, hurt).log()
    with pytest.raises(WrongOrder, match=r"its FR is FL, its FL is FR\."):
        identify(mixed(log, legs(1, 0, 2, 3)))
    found = identify(log, known=walked.twin)
    own = found.twin.parameters
    assert found.log.fixed_base and found.log.rmse_after < 0.003
    assert own.delay == pytest.approx(0.035, abs=0.001)
    for name in ("strength", "armature", "damping", "dry_friction"):
        np.testing.assert_allclose(getattr(own, name), getattr(hurt, name), rtol=0.15)
    assert np.concatenate([e.covered for e in compare(found, hurt).values()]).mean() > 0.85
    assert (own.payload, found.twin.ranges.payload) == (
        walked.twin.parameters.payload,
        walked.twin.ranges.payload,
    )


def test_the_command_fits_a_real_go2_on_the_bench(go2, shared, tmp_path, capfd):
    log, out = shared / "logs/go2_bench/traj_0.pt", tmp_path / "twin.yaml"
    command = ["identify", str(log), "--robot", "go2", "-o", str(out), "--json"]
    gains = ["--kp", "20", "--kd", "1.5"]
    assert main([*command, "--fixed-base", *gains]) == 0
    result, twin = json.loads(capfd.readouterr().out), Twin.load(out, go2)
    assert result["rmse_after"] <= 0.010 < 0.02 < result["rmse_before"]
    assert "payload" in result["undetermined"] and twin.ranges.payload == (0, 4)
    for more, words in (
        (["--fixed-base", *gains], "already exists"),
        (["--force", "--fixed-base"], "--kp and --kd"),
        (["--force", *gains], "add --fixed-base"),
        (["--force", "--fixed-base", *gains, "--joint-order", "FR,FL,RR,RL"], "order FL,FR,RL,RR"),
    ):
        assert main([*command, *more]) == 2
        assert words in capfd.readouterr().err


def test_real_joints_that_ignore_their_targets_give_no_twin(go2, shared):
    log = read_log(
        shared / "logs/go2_policy_runs/nontracking_c.npz", go2, LogOptions(kp=20, kd=0.5)
    )
    with pytest.raises(Refusal):
        identify(log, fixed_base=True)
