"""MuJoCo Warp on its CPU device, against `mujoco.batch`. Compiling its kernels takes minutes."""

import json
import subprocess
import sys

import mujoco
import numpy as np
import pytest
import torch

from sim2real import Policy, Refusal
from sim2real.cli.main import main
from sim2real.envs.batch import make_batch
from sim2real.learn.learner import Learner
from sim2real.learn.ranks import Ranks
from sim2real.learn.recipe import Recipe

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("warp")]

ROBOTS = 16
DEVICE = "cuda:0" if torch.cuda.is_available() else "cpu"
TASKS = "go2_walk", "go2_rough", "go2_stairs", "go2_recover", "so101_reach", "so101_pick_place"


def both(task, robots=ROBOTS):
    """The same randomized robots in MuJoCo and in Warp.

    Rounding would decide whether what is put down exactly on the ground touches it, and a damped
    contact pushes at once. So all that is loose starts 0.1 mm higher.
    """
    pair = [
        task.environment(np.random.default_rng(1), robots, staggered=False, warp=warp)
        for warp in (None, DEVICE)
    ]
    for env in pair:
        if env.physics.object:
            env.physics.object._pose[:, 2] += 1e-4
        else:
            env.physics.batch.bind("qpos")[:, 2] += 1e-4
    return pair


def differences(pair, steps):
    """(steps, robots) rad, m and of the reward, the largest of each, under random actions."""
    random, rows = np.random.default_rng(0), []
    for _ in range(steps):
        action = random.normal(0, 0.5, pair[0].observer.last_action.shape)
        ours, theirs = (
            (env.step(action).reward[:, None], env.truth.joint_positions, env.truth.position)
            for env in pair
        )
        rows.append([np.abs(a - b).max(axis=1) for a, b in zip(ours, theirs, strict=True)])
    reward, joints, base = np.swapaxes(rows, 0, 1)
    return joints, base, reward


@pytest.mark.parametrize("name", TASKS)
def test_randomized_robots_move_as_they_do_in_mujoco(name):
    pair = both(Recipe.load(name))
    start = pair[1].truth.joint_positions.copy()
    joints, base, reward = differences(pair, 50)
    assert np.abs(pair[1].truth.joint_positions - start).max(axis=1).min() > 0.05
    assert joints[:5].max() < 2e-3 and base[:5].max() < 1e-4
    # A contact that begins one step apart sends a robot its own way, so a few may part.
    for difference in (joints, base, reward):
        assert np.percentile(difference.max(axis=0), 70) < 1e-4


def test_contact_forces_and_changed_substeps_are_mujocos():
    pair = both(Recipe.load("go2_recover"))
    for substeps in (4, 2):
        for env in pair:
            env.physics.contact_forces(["*"])
            env.physics.set_substeps(substeps)
        differences(pair, 10)
        theirs, ours = (env.physics.contact_forces(["*"]) for env in pair)
        assert np.median(theirs[..., 2].sum(axis=1)) > 50
        assert np.percentile(np.abs(ours - theirs).max(axis=(1, 2)), 70) < 0.05


def test_buffers_that_overflow_grow_and_the_step_is_taken_again(monkeypatch):
    from sim2real.envs import warp_worlds

    small = {"contacts": 1, "constraints": 16, "matches": 64}
    monkeypatch.setattr(warp_worlds, "FIRST_ROOM", small)
    pair = both(task := Recipe.load("go2_rough"))
    joints, _, _ = differences(pair, 15)
    room = pair[1].physics.batch.worlds.room
    assert room["contacts"] >= 4 and room["constraints"] >= 32
    assert np.percentile(joints.max(axis=0), 70) < 1e-4

    monkeypatch.setattr(warp_worlds, "MOST_ROOM", 16)
    with pytest.raises(Refusal, match=r"over 16 constraints.*--physics mujoco"):
        differences(both(task), 15)


@pytest.fixture
def ball():
    """Three balls of 2 kg in free fall, far above a box."""
    xml = """<mujoco><option timestep="0.01" gravity="0 0 -10" solver="PGS"/><worldbody>
        <geom type="box" size="0.1 0.1 0.1" pos="0 0 -9"/>
        <body pos="0 0 1"><freejoint/><geom size="0.1" mass="2"/></body>
    </worldbody></mujoco>"""
    return make_batch(mujoco.MjModel.from_xml_string(xml), 3, DEVICE)


def test_a_view_that_is_kept_stays_live(ball):
    down, force = ball.expand("opt.gravity")[:, 2], ball.bind("xfrc_applied")
    ball.step()
    down[1], force[2, 1, 2] = -30, 20
    ball.step()
    assert ball.bind("qvel")[:, 2] == pytest.approx([-0.2, -0.4, -0.1])


def test_a_shape_of_the_world_collides_where_it_is_moved_and_as_far_as_it_is_grown(ball):
    ball.step()
    ball.expand("geom_pos")[1:, 0] = 2, 0, 0
    ball.expand("geom_size")[2, 0, 0] = 3
    ball.step(nstep=150)
    heights = ball.bind("qpos")[:, 2]
    assert heights[1] < -9 and heights[[0, 2]] == pytest.approx([-8.8, 0.2], abs=0.3)


def test_a_robot_that_blows_up_starts_anew_and_the_others_go_on(ball):
    ball.step()
    ball.bind("qfrc_applied")[1, 0] = np.nan
    ball.step()
    assert ball.bind("qvel")[:, 2] == pytest.approx([-0.2, -0.1, -0.2])
    ball.expand("opt.gravity")[1] = np.nan
    with pytest.raises(Refusal, match="unstable"):
        ball.step()


def test_what_warp_shares_among_robots_is_refused(ball):
    with pytest.raises(Refusal, match="cannot differ in 'geom_contype'"):
        ball.expand("geom_contype")
    ball.expand("opt.iterations")[1] = 5
    with pytest.raises(Refusal, match=r"cannot differ in 'opt.iterations'"):
        ball.step()


def test_a_short_run_learns():
    task = Recipe.load("go2_walk", changes={"method": "ppo", "ppo": {"robots": 128}})
    learner = Learner(task, 0, task.keys.curriculum.steps, Ranks(device=DEVICE, warp=DEVICE))
    rewards = [learner.iterate(0.0)["task/reward"] for _ in range(120)]
    assert np.mean(rewards[-10:]) > np.mean(rewards[5:15]) + 0.3


def test_a_run_moves_between_the_physics_and_under_torchrun(task_file, tmp_path):
    arguments = ["train", str(task_file()), "--out", str(tmp_path / "run"), "--steps"]

    def made():
        provenance = Policy.load(tmp_path / "run" / "policy.onnx").contract.provenance
        return [provenance[key] for key in ("engine", "processes", "steps")]

    assert main([*arguments, "64"]) == 0
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    torchrun += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    on_warp = ["320", "--resume", "--json", "--robots=32", "--physics=warp"]
    on_warp += ["--device", DEVICE.removesuffix(":0")]
    command = [*torchrun, "-m", "sim2real", *arguments, *on_warp]
    done = subprocess.run(command, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["steps"] == 64 + 32 * 8
    assert made() == ["mujoco_warp", 2, 320]
    assert main([*arguments, "384", "--resume"]) == 0
    assert made() == ["mujoco", 1, 384]
