import contextlib

import mujoco
import numpy as np
import pytest

from sim2real import Refusal
from sim2real.bags.log import read_log
from sim2real.bench.identify.trials import excite
from sim2real.policy.phase import Phase
from sim2real.robot.profile import Profile
from sim2real.runtime.excitation import amplitudes, excitation_for
from sim2real.sim import mjcf, parameters
from sim2real.sim.engine import find_engine
from sim2real.sim.simulated_robot import SimulatedRobot


def play(go2, interrupt=lambda step, excitation: None):
    """Targets and phases, for joints that are always at their last target."""
    excitation, pose, targets, phases = excitation_for(go2), go2.keys.poses.rest, [], []
    excitation.set_armed(True)
    excitation.stand()
    excitation.start()
    while not excitation.finished:
        interrupt(len(targets), excitation)
        pose = excitation.step(pose, np.zeros(12)).position
        targets.append(pose)
        phases.append(excitation.phase)
    return excitation, np.array(targets), phases


def test_nothing_moves_before_arming(go2):
    excitation = excitation_for(go2)
    for call in (excitation.stand, excitation.start):
        with pytest.raises(Refusal):
            call()
    command = excitation.step(go2.keys.poses.rest, np.zeros(12))
    assert not command.torque(go2.keys.poses.rest + 0.1, np.zeros(12)).any()


def test_the_targets_are_slow_enough_inside_the_limits_and_sweep_up_to_6_hz(go2):
    excitation, targets, phases = play(go2)
    assert excitation.completed
    assert list(dict.fromkeys(phases)) == ["standing_up", "running", "sitting_down", "passive"]
    assert (targets > go2.allowed.lower + 0.04).all() and (targets < go2.allowed.upper - 0.04).all()
    assert (np.abs(np.diff(targets, axis=0)) / 0.02 < 0.25 * go2.allowed.speed).all()
    chirp = targets[[phase is Phase.RUNNING for phase in phases]][:, 0]
    half_periods = 0.02 * np.diff(np.flatnonzero(np.diff(np.sign(chirp))))
    assert half_periods.max() > 0.9 and np.sum(half_periods < 0.11) > 10


def test_mujoco_finds_no_touch_between_links_at_any_phase(go2):
    model = mjcf.build_model(go2, parameters.nominal(go2), 0.002, fixed_height=2.0)
    data, random = mujoco.MjData(model), np.random.default_rng(1)
    model.geom_conaffinity[:] = model.body_conaffinity[:] = 1
    model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_MIDPHASE)

    def touches(size):
        data.qpos[:] = go2.keys.poses.stand + size * random.choice([-1, 1], 12)
        mujoco.mj_forward(model, data)
        pairs = model.geom_bodyid[data.contact.geom]
        return any(model.body_parentid[max(pair)] != min(pair) for pair in pairs)

    size = amplitudes(go2)
    assert not any(touches(1.2 * size) for _ in range(300))
    assert any(touches(2 * size) for _ in range(300))


def test_a_tightened_limit_shrinks_that_joints_swing(go2):
    limit = 'limits:\n  upper: {"*": 1.0, "*_thigh_joint": 1.4, "*_calf_joint": -1.36}'
    tight = Profile.parse(go2.yaml_text.replace("\nlimits:", f"\n{limit}"), go2.urdf_text, "tight")
    assert (amplitudes(tight)[2::3] <= (0.14 - 0.04) / 1.25 + 1e-9).all()


def test_told_to_sit_it_fades_out_and_is_passive_within_2_s(go2):
    excitation, targets, _ = play(go2, lambda step, own: step == 400 and own.sit())
    assert not excitation.completed and len(targets) < 500
    assert (np.abs(np.diff(targets[395:], axis=0)) < 0.1).all()
    with pytest.raises(Refusal, match="is over"):
        excitation.stand()


def test_a_joint_that_reads_nan_does_not_spoil_the_command(go2):
    excitation = excitation_for(go2)
    excitation.set_armed(True)
    excitation.stand()
    excitation.step(go2.keys.poses.rest, np.zeros(12))
    command = excitation.step(np.full(12, np.nan), np.full(12, np.inf))
    assert np.isfinite(command.table()).all() and not excitation.problem


def test_disarming_ends_it_at_once(go2):
    excitation, targets, _ = play(go2, lambda step, own: step == 300 and own.set_armed(False))
    assert (len(targets), excitation.phase, excitation.completed) == (301, Phase.PASSIVE, False)


@pytest.mark.parametrize("start", ["rest", "stand"])
def test_on_the_ground_it_gives_up_before_any_sweep(go2, tmp_path, start):
    own, pose = parameters.field(go2, 0, parameters.TUNING), getattr(go2.keys.poses, start)
    robot = SimulatedRobot(find_engine("mujoco"), go2, own, pose=pose)
    with contextlib.closing(robot):
        excitation = excite(robot, tmp_path / "bag")
    assert "on the ground" in excitation.problem and not excitation.completed
    [segment] = read_log(tmp_path / "bag").segments
    assert segment.seconds < 7
