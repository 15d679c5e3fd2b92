import numpy as np
import onnx
import pytest
import torch
from tensordict import TensorDict

from sim2real import Policy, RobotState
from sim2real.errors import Refusal
from sim2real.learn.export import export
from sim2real.learn.learner import Learner
from sim2real.learn.statistics import InputStatistics
from sim2real.policy.observation import Observer
from sim2real.tasks.velocity.recipe import VelocityRecipe


@pytest.fixture
def learner(make_task):
    task = make_task(network={"actor": [32, 16]}, episode={"seconds": 0.5}, gait={"primer": 1})
    learner = Learner(task, seed=0)
    for _ in range(3):
        learner.iterate(0)
    with torch.no_grad():
        learner.method.actor.mlp[-1].weight.mul_(10)  # to actions as large as a trained policy's
    return learner


def exported(learner):
    return export(learner.method.deployed, learner.recipe.contract, learner.environment.actor_input)


def test_deployment_sees_and_does_what_training_does_across_episodes(learner):
    policy, contract = Policy(exported(learner), "exported"), learner.recipe.contract
    environment, episodes = learner.recipe.environment(np.random.default_rng(1)), 0
    for _ in range(60):
        sensed, seen = environment.sensed, environment.actor_input
        state = RobotState(
            sensed.joint_positions[0],
            sensed.joint_velocities[0],
            sensed.orientation[0],
            sensed.angular_velocity[0],
        )
        command = policy.act(state, environment.command.goals.current[0])
        np.testing.assert_array_equal(policy.observation, seen[0])

        deployed = (command.position - contract.default_pose) / contract.action.scale
        with torch.no_grad():
            action = learner.method.deployed(
                TensorDict({"actor": torch.from_numpy(seen)}, [8])
            ).numpy()
        np.testing.assert_allclose(deployed, action[0].clip(-6, 6), rtol=0, atol=1e-5)

        action[0] = deployed
        step = environment.step(action)
        if step.failed[0] or step.timed_out[0]:
            policy.reset()
            episodes += 1
    assert episodes >= 2


def test_the_file_is_old_enough_for_onnx_runtime_1_17(learner):
    model = onnx.load_from_string(exported(learner))
    assert model.ir_version == 7
    assert [(entry.domain, entry.version) for entry in model.opset_import] == [("", 13)]


def test_the_file_holds_no_paths_and_only_the_weights_in_effect(learner):
    content = exported(learner)
    assert b".py" not in content
    weights = sum(weight.numel() for weight in learner.method.actor.mlp.parameters())
    assert len(onnx.load_from_string(content).graph.SerializeToString()) < 1.5 * 4 * weights


class AcrossRobots(torch.nn.Module):
    def forward(self, x):
        return x - x.mean(0)


def test_an_export_that_differs_from_torch_is_refused(learner):
    learner.method.actor.mlp[1] = AcrossRobots()
    with pytest.raises(Refusal, match="differs from the trained one"):
        exported(learner)


class Rounding(torch.nn.Module):
    """Its actions are of that size, and 3e-5 larger in the file."""

    def __init__(self, size):
        super().__init__()
        self.size = size

    def forward(self, seen):
        return 0 * seen["actor"][:, :12] + self.size + 3e-5 * torch.jit.is_tracing()


def test_large_actions_may_be_rounded_in_proportion(learner):
    given = learner.recipe.contract, learner.environment.actor_input
    assert export(Rounding(5.0), *given)
    with pytest.raises(Refusal, match="differs from the trained one"):
        export(Rounding(1.0), *given)


def test_input_statistics_are_reported_for_each_term(make_task):
    task = make_task(policy={"observation": [{"term": "gait_clock"}, {"term": "goal"}]})
    statistics = InputStatistics(Observer(task.contract))
    statistics.add(np.float32([[9, 9, 1, 0, -1], [9, 9, 1, 0, 1]]))
    statistics.add(np.float32([[9, 9, 5, 0, -1], [9, 9, 5, 0, 1]]))
    assert statistics.by_term()[1] == {
        "term": "goal",
        "mean": [3, 0, 0],
        "std": [2, 0, 1],
        "min": [1, 0, -1],
        "max": [5, 0, 1],
    }


@pytest.mark.parametrize(
    "name", ["go2_walk", "go2_stairs", "go2_flat", "go2_rough", "go2_gaits", "g1_walk"]
)
def test_a_shipped_policy_was_trained_on_its_shipped_task(name):
    task, shipped = VelocityRecipe.load(name), Policy.load(name).contract
    assert shipped.model_copy(update={"provenance": {}}).to_json() == task.contract.to_json()
    others = {"noise", "rotor_lag", "drag", "charge"}
    for key, bounds in task.ranges.model_dump(mode="json", exclude=others).items():
        assert np.allclose(shipped.provenance["ranges"][key], bounds), key
    assert shipped.provenance["task"]["method"] == task.keys.method
    assert shipped.provenance["task"]["rewards"] == task.keys.model_dump()["rewards"]
