import copy

import pytest
import torch
from rsl_rl.algorithms import PPO

from sim2real.learn import products
from sim2real.learn.learner import Learner
from sim2real.learn.networks import MirroredMlp


def test_the_update_is_that_of_rsl_rl(make_task):
    ppo = {"batches": 1, "epochs": 4, "optimizer": "adam", "kl": [1e-4, 1e-4]}
    method = Learner(make_task(ppo=ppo), seed=0).method
    method.collect(0)
    method._complete_storage()
    ours = method.algorithm
    ours.desired_kl, ours.use_clipped_value_loss = 1e-4, False
    ours.actor.distribution._distribution = None
    ours.actor.mlp[-1].bias.data += 0.001  # At no divergence, rounding would decide the first rate.
    theirs, before = copy.deepcopy(ours), copy.deepcopy(ours.actor.state_dict())
    losses, expected = ours.update()[0], PPO.update(theirs)[0]
    assert losses == pytest.approx(expected, rel=1e-4, abs=1e-6)
    assert ours.learning_rate == pytest.approx(theirs.learning_rate)
    for own, other in ((ours.actor, theirs.actor), (ours.critic, theirs.critic)):
        torch.testing.assert_close(own.state_dict(), other.state_dict(), rtol=0, atol=2e-5)
    assert (ours.actor.state_dict()["mlp.0.weight"] - before["mlp.0.weight"]).abs().max() > 1e-3


def test_haste_changes_outputs_and_gradients_by_about_a_percent(monkeypatch):
    monkeypatch.setattr(products, "_NATIVE_BFLOAT", True)
    torch.manual_seed(0)
    network, x = MirroredMlp(100, 4, [64, 32], None, gain=1), torch.randn(300, 100)

    def both():
        output = network(x)
        return output, torch.autograd.grad(output.square().sum(), network[0].weight)[0]

    with products.in_haste():
        coarse = both()
    for rough, exact in zip(coarse, both(), strict=True):
        assert rough.dtype == torch.float32
        assert 1e-4 < (rough - exact).norm() / exact.norm() < 0.02
