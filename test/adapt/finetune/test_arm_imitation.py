"""Learning an object from demonstrations."""

import json

import numpy as np
import pytest
from pytest import approx

from sim2real import Policy
from sim2real.bags.log import read_log
from sim2real.cli.main import main
from sim2real.learn.recipe import Recipe
from sim2real.tasks.tabletop.adaptation import imitating, tuning
from sim2real.tasks.tabletop.adaptation.lessons import read_lessons, thing_in
from sim2real.tasks.tabletop.hindsight import Motion
from sim2real.tasks.tabletop.learning import trial
from sim2real.tasks.tabletop.learning.student import Student
from sim2real.tasks.tabletop.recipe import TabletopRecipe

TASK = "extends: so101_pick_place\nobject: {box: [0.034, 0.034, 0.03], colour: blue}\nlooks: none\n"


@pytest.fixture(scope="module")
def dataset(so101, tmp_path_factory):
    folder = tmp_path_factory.mktemp("blue")
    (folder / "task.yaml").write_text(TASK)
    more = ["--episodes", "2", "--fps", "10", "--images", "-o", str(folder / "dataset")]
    assert main(["dataset", "--task", str(folder / "task.yaml"), *more]) == 0
    return folder / "dataset"


@pytest.mark.parametrize(
    ("name", "within"), [("so101_reach", 0.01), ("so101_pick_place", 0.008), ("so101_push", 0.02)]
)
def test_hindsight_finds_the_object_where_it_really_was(so101, name, within):
    task = Recipe.load(name, changes={"events": {"nudge": None}, "episode": {"again": 0}})
    env, script = task.environment(np.random.default_rng(1), 3, staggered=False), task.script()
    rows, ends = [], np.zeros(3, int)
    while not ends.all():
        seen = env.truth.joint_positions.copy(), env.command.object.positions
        env.step(script(env.actor_input, env.command.sighting))
        rows.append((*seen, env.targets.copy()))
        ends[env.command.judged & (ends == 0)] = len(rows)
    for arm, end in enumerate(ends):
        joints, truth, targets = (np.array(part)[:end, arm] for part in zip(*rows, strict=True))
        found = task.hindsight(Motion(0.05 * np.arange(end), joints, targets))
        assert np.median(np.linalg.norm(found.positions - truth, axis=1)) < within


def test_jaws_that_close_on_nothing_demonstrate_nothing(so101):
    joints = np.linspace(so101.keys.poses.stand, so101.keys.poses.rest, 60)
    joints[:, 5] = -0.1
    task, times = Recipe.load("so101_pick_place"), 0.05 * np.arange(60)
    assert task.hindsight(Motion(times, joints, joints)) is None


def test_the_frames_give_the_colour_and_the_jaws_the_width(so101, dataset):
    task = Recipe.load("so101_pick_place")
    lessons, others = read_lessons(task, [read_log(dataset, so101)], None)
    thing = thing_in(lessons, task)
    assert (len(lessons), others) == (2, 0)
    assert thing.box[:2] == approx((0.034, 0.034), abs=0.003)
    assert np.divide(thing.colour, thing.colour[2]) == approx((0.12, 0.26, 1), abs=0.06)


@pytest.mark.parametrize("able", [0, 1.1])
def test_the_child_is_for_the_new_object_and_keeps_a_grasp_that_serves(
    dataset, tmp_path, monkeypatch, capfd, able
):
    for name, value in {"robots": 4, "batch": 8, "reuse": 1}.items():
        monkeypatch.setitem(tuning.STUDENT, name, value)
    monkeypatch.setattr(imitating, "ARMS", 4)
    monkeypatch.setattr(imitating, "ABLE", able)
    monkeypatch.setattr(trial, "EPISODES", 2)
    capfd.readouterr()
    more = ["--steps", "32", "--runs", "1", "--jobs", "1", "--out", str(tmp_path / "out"), "--json"]
    command = ["finetune", "so101_pick_place", "--bag", str(dataset), "--method", "imitate"]
    assert main(command + more) == 0
    told = json.loads(capfd.readouterr().out)
    child, parent = Policy.load(told["policy"]).contract, Policy.load("so101_pick_place").contract
    assert not told["recommended"]
    assert np.argmax(child.workplace.object.colour) == 2
    assert child.to_data()["action"] == parent.to_data()["action"]
    assert child.provenance["finetune"]["demonstrations"] == 2
    heads = []
    for policy in map(Policy.load, (told["policy"], "so101_pick_place")):
        (student := Student(TabletopRecipe.of(policy))).load_from(policy)
        heads.append(student.head.control(np.zeros((1, 15)), np.array([[0, 0, 0.1, 0, 1, 1]])))
    assert np.allclose(*heads) == (not able)
