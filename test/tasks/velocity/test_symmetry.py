import numpy as np
import pytest
import torch
from tensordict import TensorDict

from sim2real.envs.mirror import Mirror
from sim2real.envs.symmetry import history_mirror
from sim2real.errors import Refusal
from sim2real.learn.learner import Learner
from sim2real.learn.networks import MirroredMlp
from sim2real.policy.observation import Observer
from sim2real.tasks.velocity import symmetry as mirror
from sim2real.tasks.velocity.recipe import VelocityRecipe

GO2_JOINTS = Mirror(np.array([3, 4, 5, 0, 1, 2, 9, 10, 11, 6, 7, 8]), np.array([-1.0, 1, 1] * 4))


def test_go2_swaps_left_and_right_and_negates_its_hips(make_task):
    task = make_task()
    body = mirror.body_mirror(task.profile, task.contract.default_pose)
    assert body.joints.source.tolist() == GO2_JOINTS.source.tolist()
    assert body.joints.signs.tolist() == GO2_JOINTS.signs.tolist()
    assert body.feet.source.tolist() == [1, 0, 3, 2]


def test_the_mirror_follows_axes_and_not_names_or_order(other_robot):
    task = VelocityRecipe.load("go2_walk", other_robot)
    joints = task.profile.joints
    body = mirror.body_mirror(task.profile, task.contract.default_pose)
    for name, twin, sign in [(0, 3, -1), (1, 4, 1), (2, 5, -1), (11, 8, -1)]:
        j = joints.index(f"motor{name:02}")
        assert (joints[body.joints.source[j]], body.joints.signs[j]) == (f"motor{twin:02}", sign)
    assert body.feet.source.tolist() == [3, 2, 1, 0]


def test_a_frame_mirrors_as_its_physics_does(make_task):
    terms = ["angular_velocity", "projected_gravity", "goal", "gait_clock", "joint_velocity"]
    task = make_task(policy={"observation": [{"term": term} for term in terms]})
    image = mirror.frame_mirror(task.contract, GO2_JOINTS, 2.0)(np.arange(1.0, 24))
    assert image[:11].tolist() == [-1, 2, -3, 4, -5, 6, 7, -8, -9, -10, -11]
    assert image[11:].tolist() == [-15, 16, 17, -12, 13, 14, -21, 22, 23, -18, 19, 20]


def test_history_by_term_mirrors_each_frame_in_its_place(make_task):
    history = {"length": 2, "layout": "terms", "order": "oldest_first"}
    observation = [{"term": "goal"}, {"term": "angular_velocity"}]
    contract = make_task(policy={"observation": observation, "history": history}).contract
    frame = mirror.frame_mirror(contract, GO2_JOINTS, 2.0)
    image = history_mirror(frame, Observer(contract))(np.arange(1.0, 13))
    assert image.tolist() == [1, -2, -3, 4, -5, -6, -7, 8, -9, -10, 11, -12]


def test_a_trained_actor_answers_a_mirrored_input_with_the_mirrored_action(make_task):
    task = make_task()
    learner = Learner(task, seed=0)
    for _ in range(3):
        learner.iterate(0)
    frame = mirror.frame_mirror(task.contract, GO2_JOINTS, 2.0)
    seen = learner.environment.actor_input
    both = np.float32([*seen, *history_mirror(frame, learner.environment.observer)(seen)])
    with torch.no_grad():
        actions = learner.method.deployed(
            TensorDict({"actor": torch.from_numpy(both)}, [16])
        ).numpy()
    assert np.abs(actions[:8] - actions[8:]).max() > 1e-2
    np.testing.assert_allclose(GO2_JOINTS(actions[:8]), actions[8:], atol=1e-5)


def test_the_layers_gradients_are_those_of_plain_torch():
    layer = MirroredMlp(12, 12, [256], (GO2_JOINTS, GO2_JOINTS))[0]
    x = torch.randn(4001, 12, requires_grad=True)  # large enough to be split between threads
    leaves, pull = (x, layer.weight, layer.bias), torch.randn(4001, 256)
    ours = torch.autograd.grad(layer(x), leaves, pull)
    theirs = torch.autograd.grad(torch.nn.functional.linear(x, *layer.tied()), leaves, pull)
    torch.testing.assert_close(ours, theirs, atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ({"default_pose": [0.2, 0.8, -1.5] * 4}, "not symmetric about its default pose"),
        ({"action": {"scale": {"*": 0.3, "FL_hip_joint": 0.1}}}, "differs between left and right"),
        ({"observation": [{"term": "gait_phase", "frequency": 2}]}, "has no mirror image"),
    ],
)
def test_a_lopsided_task_trains_only_without_the_mirror(make_task, policy, message):
    with pytest.raises(Refusal, match=f"{message}.*network.mirror"):
        Learner(make_task(policy=policy), seed=0)
    Learner(make_task(policy=policy, network={"mirror": False}), seed=0).iterate(0)
