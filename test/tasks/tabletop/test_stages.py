import shutil

import numpy as np
import pytest
import torch

from sim2real import Policy
from sim2real.errors import Refusal
from sim2real.learn.checkpoint import Budget, Checkpoint
from sim2real.learn.learner import Learner
from sim2real.learn.run import train
from sim2real.policy.camera import normalize
from sim2real.robot.state import Image, RobotState, level
from sim2real.tasks.tabletop.learning.student import Student
from sim2real.tasks.tabletop.recipe import TabletopRecipe


def weights(module):
    return torch.cat([weight.detach().flatten() for weight in module.parameters()])


@pytest.mark.parametrize("name", ["so101_reach", "so101_pick_place"])
def test_a_run_stopped_in_each_stage_ends_in_a_policy_that_acts_as_torch_does(tiny, tmp_path, name):
    task, seen = tiny(name), []
    for stop_at in (1, 2, 4, 99):
        status = train(
            task,
            tmp_path,
            budget=Budget(steps=64),
            resume=bool(seen),
            watch=seen.append,
            stop=lambda count=stop_at: len(seen) >= count,
        )
    stages = [next(iter(one.metrics)).split("/")[0] for one in seen]
    assert stages == ["cloning", "teacher", "teacher", "student", "student"]
    assert (status.steps, status.progress) == (64, 1)

    policy = Policy.load(tmp_path / "policy.onnx")
    provenance = policy.contract.provenance
    steps = {stage: record.get("steps") for stage, record in provenance["stages"].items()}
    assert steps == {"script": None, "cloning": 16, "teacher": 32, "student": 16}
    assert provenance["resumes"] == 3

    trained = Student(task)
    trained.load_state_dict(Checkpoint.load(tmp_path / "checkpoint.pt").learner["weights"])
    assert torch.equal(weights(Student.of(policy)), weights(trained))
    pixels = np.random.default_rng(0).integers(256, size=(96, 96, 3), dtype=np.uint8)
    angles = policy.default_pose - 0.1  # The wrist has no room the other way.
    state = RobotState(angles, np.zeros(6), level(), np.zeros(3), image=Image(0, pixels))
    moved = (policy.act(state).position - angles)[:5] / 0.05
    inputs = policy.observation, normalize(policy.pixels, task.camera)
    action = trained(*(torch.from_numpy(values[None]) for values in inputs))
    assert moved == pytest.approx(action[0, :5].detach().numpy(), abs=1e-4)


def test_each_stage_changes_its_own_weights_alone(tiny):
    learner, changed = Learner(tiny("so101_reach"), seed=0), []
    parts = (
        learner.method.student.head,
        learner.method.student.encoder,
        learner.method.student.locator,
    )
    for _ in range(4):
        before = [weights(part) for part in parts]
        learner.iterate(0.0)
        changed.append([not torch.equal(weights(p), b) for p, b in zip(parts, before, strict=True)])
    head, critic_alone, sight = [True, False, False], [False, False, False], [False, True, True]
    assert changed == [head, critic_alone, head, sight]


def test_a_short_budget_leaves_the_student_its_share(tiny):
    task = tiny("so101_reach", teacher={"cloning": 1e6, "steps": 3e6, "share": 0.8})
    learner, stages = Learner(task, seed=0), []
    for progress in (0.19, 0.21, 0.79, 0.81):
        learner.iterate(progress)
        stages.append(learner.method.stage)
    assert stages == ["cloning", "teacher", "teacher", "student"]


def test_a_teacher_is_taken_from_a_policy_that_has_its_shape(tiny):
    shipped = Policy.load("so101_reach")
    changes = {"teacher": {"policy": "so101_reach"}, "looks": "none"}
    with pytest.raises(Refusal, match="no weights that fit"):
        Learner(tiny("so101_reach", **changes), seed=0)
    actor = {"actor": shipped.contract.provenance["task"]["network"]["actor"]}
    learner = Learner(tiny("so101_reach", network=actor, **changes), seed=0)
    assert "student/action_loss" in learner.iterate(0.0)
    assert torch.equal(weights(learner.method.student.head), weights(Student.of(shipped).head))
    provenance = Policy(learner.export(), "new").contract.provenance
    assert (provenance["teacher"], provenance["task"]["looks"]) == (shipped.sha256, None)


def test_a_checkpoint_of_format_1_still_resumes(formats, tmp_path):
    shutil.copy(formats / "arm_checkpoint_v1.pt", tmp_path / "checkpoint.pt")
    task = TabletopRecipe.load(formats / "arm_task_v1.yaml")
    assert train(task, tmp_path, budget=Budget(steps=64), resume=True).steps == 64
