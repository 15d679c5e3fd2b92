import numpy as np
import onnxruntime
import pytest
import torch

from sim2real import Policy
from sim2real.envs.symmetry import history_mirror
from sim2real.learn.checkpoint import Budget
from sim2real.learn.learner import Learner
from sim2real.learn.run import train
from sim2real.tasks.velocity import symmetry as mirror
from sim2real.tasks.velocity.recipe import VelocityRecipe

SAC = {"memory": 4000, "batch": 64, "updates": 1}
METHODS = ["sac", "student", "adaptation"]


@pytest.mark.parametrize("method", METHODS)
def test_each_method_resumes_and_leaves_a_symmetric_policy_that_needs_no_secret(
    make_task, tmp_path, method
):
    task = make_task(method=method, sac=SAC, teacher={"share": 0.3, "polish": 0.3})
    train(task, tmp_path / "run", budget=Budget(steps=256))
    before = Policy.load(tmp_path / "run" / "policy.onnx")
    train(task, tmp_path / "run", resume=True)
    after = Policy.load(tmp_path / "run" / "policy.onnx")
    assert after.contract.provenance["task"]["method"] == method

    observer = Learner(task, 0).environment.observer
    joints = mirror.body_mirror(task.profile, task.contract.default_pose).joints
    image = history_mirror(mirror.frame_mirror(task.contract, joints, 2), observer)
    seen = np.random.default_rng(0).normal(0, 0.1, (5, observer.size))

    def act(policy, inputs):
        session = onnxruntime.InferenceSession(policy.model)
        return session.run(None, {"observation": np.float32(inputs)})[0]

    assert np.ptp(act(after, seen), axis=0).max() > 1e-3
    np.testing.assert_array_equal(act(after, seen), act(before, seen))
    np.testing.assert_allclose(act(after, image(seen)), joints(act(after, seen)), atol=1e-4)


@pytest.mark.parametrize("method", ["student", "adaptation"])
def test_a_pupil_comes_to_act_as_its_teacher_does(make_task, method):
    task = make_task(
        method=method,
        teacher={"share": 0.75, "polish": 0},
        critic=["base_rotation"],
        network={"actor": [32]},
        ppo={"robots": 32, "epochs": 4},
    )
    learner = Learner(task, seed=0)
    learner.iterate(0)
    teacher = learner.method.player
    with torch.no_grad():
        teacher.mlp[-1].weight.mul_(3)
    frozen = [weight.clone() for weight in teacher.parameters()]

    def gap():
        seen = learner.method.seen()
        with torch.no_grad():
            return (
                (learner.method.deployed({"actor": seen["actor"]}) - teacher(seen)).square().mean()
            )

    first = gap()
    for _ in range(12):
        learner.iterate(0.76)
    assert gap() < 0.3 * first
    assert all(map(torch.equal, frozen, teacher.parameters()))


def test_polishing_moves_the_student_and_leaves_the_teacher(make_task):
    learner = Learner(make_task(method="student", teacher={"share": 0.4, "polish": 0.4}), seed=0)

    def weights():
        models = learner.method.teacher, learner.method.actor
        return [torch.nn.utils.parameters_to_vector(model.parameters()) for model in models]

    for progress, moving, metric in [
        (0, 0, "ppo/noise"),
        (0.5, 1, "pupil/loss"),
        (0.7, 1, "ppo/noise"),
    ]:
        before = weights()
        assert metric in learner.iterate(progress)
        assert [torch.equal(*pair) for pair in zip(before, weights(), strict=True)] == [
            moving,
            1 - moving,
        ]


def test_sac_learns_to_move_off_a_stop(make_nominal_task):
    rewards = dict.fromkeys(VelocityRecipe.load("go2_flat").rewards, 0)
    task = make_nominal_task(
        method="sac",
        sac={**SAC, "updates": 2, "learning_rate": 0.01, "discount": 0.3},
        policy={"default_pose": [0, 0.45, -0.85] * 4},  # The knees' stop is at −0.838.
        rewards={**rewards, "track_yaw_rate": {"weight": 50, "width": 99}, "joint_stops": -30},
        curriculum={"start": 1},
        network={"critic": [32]},
        ppo={"robots": 32},
    )
    learner = Learner(task, seed=0)
    penalties = [-learner.iterate(0)["reward/joint_stops"] for _ in range(14)]
    assert penalties[-1] < 0.5 * penalties[1]


def test_ppo_is_given_the_likelihoods_and_returns_of_what_was_done(make_task):
    method = Learner(make_task(episode={"seconds": 0.2}, ppo={"horizon": 13}), seed=0).method
    steps = method.collect(0)
    method._complete_storage()
    storage, flat = method.algorithm.storage, method.algorithm.storage.observations.flatten(0, 1)
    with torch.no_grad():
        means, values = method.actor(flat), method.algorithm.critic(flat).view(13, 8)
    likelihood = torch.distributions.Normal(means, 0.5).log_prob(storage.actions.flatten(0, 1))
    torch.testing.assert_close(storage.actions_log_prob.flatten(), likelihood.sum(1))
    assert steps[11].timed_out.all()
    cut_short = torch.from_numpy(steps[11].reward).float() + 0.97 * values[11]
    torch.testing.assert_close(storage.returns[11, :, 0], cut_short)
