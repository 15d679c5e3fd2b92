import shutil
from pathlib import Path

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from sim2real import Policy
from sim2real.errors import Refusal
from sim2real.learn.checkpoint import Budget, Checkpoint
from sim2real.learn.learner import Learner
from sim2real.learn.run import train
from sim2real.tasks.velocity.recipe import VelocityRecipe

FORMATS = Path(__file__).parents[1] / "formats"
TWO_ROLLOUTS = Budget(steps=128)


def weights(folder):
    state = Checkpoint.load(folder / "checkpoint.pt").learner["ppo"]["actor_state_dict"]
    return torch.cat([value.flatten() for value in state.values()])


@pytest.fixture
def run(make_task, tmp_path):
    train(make_task(), tmp_path / "run", budget=TWO_ROLLOUTS, seed=3)
    return tmp_path / "run"


def test_a_seed_gives_the_same_weights_and_another_seed_others(make_task, run, tmp_path):
    for seed in (3, 4):
        train(make_task(), tmp_path / str(seed), budget=TWO_ROLLOUTS, seed=seed)
    assert torch.equal(weights(run), weights(tmp_path / "3"))
    assert not torch.equal(weights(run), weights(tmp_path / "4"))


def test_ppo_learns_to_move_off_a_stop(make_nominal_task):
    rewards = dict.fromkeys(VelocityRecipe.load("go2_flat").rewards, 0)
    task = make_nominal_task(
        policy={"default_pose": [0, 0.45, -0.85] * 4},  # The knees' stop is at −0.838.
        rewards={**rewards, "track_yaw_rate": {"weight": 50, "width": 99}, "joint_stops": -30},
        curriculum={"start": 1},
        physics={"substeps": 2},
        ppo={"robots": 32, "epochs": 3, "discount": 0.3},
    )
    learner = Learner(task, seed=0)
    penalties = [-learner.iterate(0)["reward/joint_stops"] for _ in range(16)]
    assert penalties[-1] < 0.5 * penalties[1]


def test_the_policy_says_how_it_was_made_without_naming_a_folder(run, tmp_path):
    provenance = Policy.load(run / "policy.onnx").contract.provenance
    assert provenance["command"] == "sim2real train small.yaml --out DIR --steps 128 --seed 3"
    assert (provenance["steps"], provenance["resumes"]) == (128, 0)
    assert provenance["observation"][1]["term"] == "projected_gravity"
    assert provenance["observation"][1]["mean"][2] == pytest.approx(-1, abs=0.02)
    assert str(tmp_path).encode() not in (run / "policy.onnx").read_bytes()


def test_a_resumed_run_keeps_its_weights_and_its_curves_go_on(make_task, run):
    before = weights(run)
    assert train(make_task(), run, resume=True).steps == 128
    assert torch.equal(weights(run), before)
    assert train(make_task(), run, budget=Budget(steps=256), resume=True).steps == 256
    saved = Checkpoint.load(run / "checkpoint.pt")
    assert saved.seed == 3
    assert saved.learner["ppo"]["optimizer_state_dict"]["state"][0]["step"] == 4 * 2
    curves = EventAccumulator(str(run / "tensorboard")).Reload()
    assert [point.step for point in curves.Scalars("reward/tilt")] == [64, 128, 192, 256]


def test_resuming_a_finished_run_leaves_its_policy_as_it_is(make_task, run):
    before = (run / "policy.onnx").read_bytes()
    for budget in (None, TWO_ROLLOUTS, Budget(steps=64)):
        train(make_task(), run, budget=budget, resume=True)
        assert (run / "policy.onnx").read_bytes() == before
    assert not list(run.glob("finished-*"))


def test_a_finished_run_is_kept_whole_before_it_goes_on(make_task, run):
    (run / "policy.check.json").write_text("its pass")
    (run / "finished-128").write_text("mine")
    before, told = {path.name: path.read_bytes() for path in run.glob("*.*")}, []
    train(make_task(), run, budget=Budget(steps=192), resume=True, kept=told.append)
    assert told == [run / "finished-128-1"]
    assert {path.name: path.read_bytes() for path in told[0].iterdir()} == before
    assert Policy.load(run / "policy.onnx").contract.provenance["steps"] == 192


@pytest.mark.parametrize("writes", range(5))
def test_a_kill_during_any_write_leaves_a_folder_that_starts_or_resumes(
    make_task, tmp_path, monkeypatch, writes
):
    folder, left, replace = tmp_path / "run", iter(range(writes, -1, -1)), Path.replace

    def dying(draft, path):
        if next(left):
            return replace(draft, path)
        monkeypatch.setattr(Path, "unlink", lambda *_, **__: None)  # A kill tidies nothing up.
        raise SystemExit

    monkeypatch.setattr(Path, "replace", dying)
    with pytest.raises(SystemExit):
        train(make_task(), folder, budget=Budget(steps=64))
    monkeypatch.undo()
    assert list(folder.glob(".*.part"))
    train(make_task(), folder, budget=Budget(steps=64), resume=writes > 0)
    assert Policy.load(folder / "policy.onnx").contract.provenance["steps"] == 64
    assert not list(folder.glob(".*.part"))


def test_another_quadruped_trains_from_its_profile_alone(task_file, other_robot, tmp_path):
    task = VelocityRecipe.load(task_file(), other_robot)
    status = train(task, tmp_path / "run", budget=TWO_ROLLOUTS)
    assert status.metrics["task/falls_per_minute"] == 0
    contract = Policy.load(tmp_path / "run" / "policy.onnx").contract
    contract.require_fit(task.profile, "policy")
    assert "--robot other.yaml" in contract.provenance["command"]


def test_the_first_budget_to_be_spent_ends_a_run():
    assert Budget(minutes=2, steps=1000).progress(seconds=30, steps=500) == 0.5
    assert Budget(minutes=2, steps=1000).progress(seconds=90, steps=500) == 0.75
    assert Budget(minutes=2).progress(seconds=150, steps=0) == 1


def test_nothing_of_a_users_is_overwritten(make_task, run, tmp_path):
    before = (run / "policy.onnx").read_bytes()
    with pytest.raises(Refusal, match=r"already holds a run. Add --resume"):
        train(make_task(), run)
    with pytest.raises(Refusal, match="is not empty"):
        train(make_task(), tmp_path)
    with pytest.raises(Refusal, match=r"no checkpoint.pt to resume"):
        train(make_task(), tmp_path, resume=True)
    with pytest.raises(Refusal, match=r"another 'rewards.tilt.weight'"):
        train(make_task(rewards={"tilt": -1}), run, resume=True)
    with pytest.raises(Refusal, match="has the seed 3"):
        train(make_task(), run, seed=0, resume=True)
    assert (run / "policy.onnx").read_bytes() == before


def test_two_trainings_cannot_share_a_folder(make_task, tmp_path):
    task, folder = make_task(), tmp_path / "run"
    with pytest.raises(Refusal, match="Another training is running"):
        train(task, folder, watch=lambda _: train(task, folder, resume=True))


def test_a_diverging_run_stops_and_keeps_its_last_checkpoint(make_task, tmp_path):
    with pytest.raises(Refusal, match="diverged"):
        train(make_task(rewards={"foot_lift": 1e38}), tmp_path / "run", budget=TWO_ROLLOUTS)
    assert weights(tmp_path / "run").isfinite().all()


def test_a_damaged_checkpoint_is_refused(run):
    path = run / "checkpoint.pt"
    whole = path.read_bytes()
    flipped = bytearray(whole)
    flipped[whole.index(weights(run)[-40:-30].numpy().tobytes())] ^= 1
    for content in (b"", whole[: len(whole) // 2], flipped):
        path.write_bytes(content)
        with pytest.raises(Refusal, match="corrupt or not a checkpoint"):
            Checkpoint.load(path)


def test_a_checkpoint_runs_no_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    torch.save({"format": 1, "learner": Trap()}, tmp_path / "checkpoint.pt")
    with pytest.raises(Refusal, match="not a checkpoint"):
        Checkpoint.load(tmp_path / "checkpoint.pt")
    assert not (tmp_path / "ran").exists()


def test_a_checkpoint_of_a_later_format_asks_for_an_upgrade(tmp_path):
    torch.save({"format": 2}, tmp_path / "checkpoint.pt")
    with pytest.raises(Refusal, match=r"has format 2.*Upgrade"):
        Checkpoint.load(tmp_path / "checkpoint.pt")


def test_a_checkpoint_of_format_1_still_resumes(tmp_path):
    shutil.copy(FORMATS / "checkpoint_v1.pt", tmp_path / "checkpoint.pt")
    task = VelocityRecipe.load(FORMATS / "task_v1.yaml")
    assert train(task, tmp_path, resume=True).steps == 16
    assert train(task, tmp_path, budget=Budget(steps=32), resume=True).steps == 32


def test_a_run_goes_on_with_what_its_shipped_task_was_when_it_began(make_task, run):
    """`run` extends go2_flat, which is what go2_walk was in release 1."""
    task = make_task(extends="go2_walk")
    assert task.keys.terrain.uneven
    assert train(task, run, budget=Budget(steps=192), resume=True).steps == 192
    assert not Policy.load(run / "policy.onnx").contract.provenance["task"]["terrain"]["rough"]
    with pytest.raises(Refusal, match="began with another"):
        train(make_task(extends="go2_walk", minutes=3, gait={"lift": 0.3}), run, resume=True)
