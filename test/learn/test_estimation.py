import numpy as np
import pytest
import torch

from sim2real import Policy, Refusal
from sim2real.learn.learner import Learner
from sim2real.learn.recipe import Recipe

ESTIMATING = {"actor": [32, 16], "estimates": ["base_rotation"]}


def test_the_actor_learns_to_estimate_what_its_gyro_shows(make_task):
    ppo = {"robots": 32, "horizon": 8, "epochs": 4, "kl": [0.3, 0.3]}
    learner = Learner(make_task(network=ESTIMATING, ppo=ppo), seed=0)
    errors = [learner.iterate(0)["ppo/estimation_loss"] for _ in range(12)]
    assert errors[-1] < 0.3  # The mean alone would leave 1.


def test_only_the_critics_terms_can_be_estimated(make_task):
    with pytest.raises(Refusal, match="'terrain', which 'critic' lacks"):
        make_task(network={"estimates": ["terrain"]})


@pytest.mark.parametrize("method", ["ppo", "sac", "student", "adaptation"])
def test_a_task_with_its_own_critic_history_and_method_extends_the_default_walk(tmp_path, method):
    (path := tmp_path / "own.yaml").write_text(
        f"extends: go2_walk\nmethod: {method}\ncritic: [base_velocity, load]\n"
        "policy: {history: {length: 2}}\nppo: {robots: 4, horizon: 4, batches: 1}\n"
        "sac: {batch: 8, memory: 1000}"
    )
    task = Recipe.load(path)
    assert task.keys.network.estimates == ("base_velocity",)
    learner = Learner(task, seed=0)
    assert all(np.isfinite([*learner.iterate(share).values()]).all() for share in (0, 0.6, 0.9))
    assert len(Policy(learner.export(), "own").default_pose) == 12


def test_a_fall_does_not_drown_the_other_advantages(make_task):
    def spread_of_the_others(**ppo):
        method = Learner(make_task(ppo={"robots": 32, "horizon": 8, **ppo}), seed=0).method
        method.collect(0)[0].reward[0] = -1000
        method._complete_storage()
        advantages = method.algorithm.storage.advantages.flatten()
        assert advantages.argmin() == 0
        return torch.std(advantages[1:]).item()

    assert spread_of_the_others(advantage_clip=5) > 5 * spread_of_the_others()
