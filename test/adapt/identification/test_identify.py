import json
from dataclasses import replace

import numpy as np
import pytest

from sim2real import Policy, Refusal
from sim2real.adapt.identification.identify import identify
from sim2real.bags.log import read_log
from sim2real.bags.options import LogOptions
from sim2real.bench.identify.trials import Trial, compare
from sim2real.cli.main import main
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
    found = identify(Trial(go2, hurt).log(), known=walked.twin)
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
    ):
        assert main([*command, *more]) == 2
        assert words in capfd.readouterr().err


def test_real_joints_that_ignore_their_targets_give_no_twin(go2, shared):
    log = read_log(
        shared / "logs/go2_policy_runs/nontracking_c.npz", go2, LogOptions(kp=20, kd=0.5)
    )
    with pytest.raises(Refusal):
        identify(log, fixed_base=True)
