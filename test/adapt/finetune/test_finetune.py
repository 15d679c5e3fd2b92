import json
import os
import signal
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from sim2real import Policy
from sim2real.adapt.finetune import on_twin
from sim2real.adapt.finetune.actors import Retrained
from sim2real.adapt.finetune.choices import Choices
from sim2real.adapt.finetune.comparison import Comparison
from sim2real.adapt.finetune.finetuning import Hooks
from sim2real.adapt.finetune.parent import Parent
from sim2real.adapt.finetune.reinforcement import WARM_UP, continuing
from sim2real.adapt.identification.identify import Identification
from sim2real.cli.main import main
from sim2real.errors import Refusal
from sim2real.evaluate.tally import Episode, Tally
from sim2real.evaluate.task import resolve, task_of
from sim2real.policy.network import Network
from sim2real.policy.observation import Observer
from sim2real.robot.profile import Profile
from sim2real.sim.twin import Origin, Twin
from sim2real.tasks.velocity.finetuning import walking as finetune
from sim2real.tasks.velocity.finetuning.twin_recipe import SETTINGS, TwinRecipe
from sim2real.tasks.velocity.finetuning.walking import WalkingFinetuning


@pytest.fixture(autouse=True)
def few_robots(monkeypatch):
    monkeypatch.setitem(SETTINGS["ppo"], "robots", 8)


class Graded(Tally):
    graded = True


def tally(scores, stops=0):
    episodes = [Episode(score=score, fell=n < stops) for n, score in enumerate(scores)]
    return Graded(SimpleNamespace(conditions={}, is_sample=True), episodes)


def contract_of(policy):
    return {k: v for k, v in policy.contract.to_data().items() if k != "provenance"}


def test_the_critic_learns_before_the_actor_moves_and_then_by_a_bounded_step(go2, walker):
    parent = Parent(walker)
    recipe = TwinRecipe(walker, Twin.of(go2, {}))
    learner = continuing(recipe, parent, lambda _: Retrained(parent), recipe.noise, 0)
    child, x = learner.method.child, torch.from_numpy(learner.environment.actor_input)
    for _ in range(WARM_UP):
        learner.iterate(0)
    assert torch.equal(child({"actor": x}), parent(x))
    divergences = [learner.iterate(0)["ppo/kl"] for _ in range(8)]
    assert 0.01 < np.mean(divergences[-3:]) < 0.15


@pytest.mark.parametrize(
    "choices",
    [Choices("twin"), Choices("residual"), Choices("residual", bags_only=True), Choices("imitate")],
    ids=["twin", "residual", "bags only", "imitate"],
)
def test_an_imported_parent_keeps_its_contract_and_is_named(go2, log, make_imported, choices):
    policy = make_imported(provenance={"imported_from": "policy.pt"})
    finetuning = WalkingFinetuning(policy, go2, [log], choices, Twin.of(go2, {}))
    child = finetuning.learn(Hooks(stop=lambda: True))
    assert contract_of(child) == contract_of(policy)
    made = child.contract.provenance["finetune"]
    assert made["method"] == choices.method
    assert made["parent"]["sha256"] == policy.sha256
    assert made["parent"]["provenance"] == {"imported_from": "policy.pt"}
    assert [entry["sha256"] for entry in made["data"]] == [log.digest]


def test_a_later_method_leaves_a_frozen_column_as_it_was(go2, walker, log):
    twin = Twin.of(go2, {})
    first = WalkingFinetuning(walker, go2, [], Choices("progressive", steps=1), twin).learn(Hooks())
    second = WalkingFinetuning(first, go2, [log], Choices("imitate", steps=2000), twin).learn(
        Hooks()
    )
    assert (
        second.contract.provenance["finetune"]["parent"]["provenance"]["finetune"]["steps"] == 128
    )
    observer = Observer(first.contract)
    x = np.random.default_rng(0).normal(0, 0.2, (first.contract.history.length, 49))
    for task, same in (((0, 1), True), ((1, 0), False)):
        x[:, -2:] = task
        seen = x.ravel()[None, observer.layout].astype(np.float32)
        old, new = (Network(p.model, "")(seen) for p in (first, second))
        assert np.allclose(old, new, atol=1e-5) == same


def test_a_recovery_policy_is_refused(tmp_path, capsys):
    assert main(["finetune", "go2_recover", "--twin=twin.yaml", f"--out={tmp_path}/out"]) == 2
    assert "cannot be fine-tuned" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("before", "after", "objection"),
    [
        (((0.7, 0.8) * 3, 0), ((0.9, 0.85) * 3, 0), None),
        (((0.0, *[0.8] * 5), 1), ((0.85,) * 6, 0), None),  # better on every robot
        # Gains of 0.2 five times and 0 once: 0.167 ± 2.571 × 0.033.
        (((0.7,) * 6, 0), ((0.7, *[0.9] * 5), 0), None),
        (((0.7, 0.8) * 3, 0), ((0.8, 0.75) * 3, 0), "may be chance"),
        (((0.1,), 0), ((0.9,), 0), "needs --runs 6"),
        (((0.1,) * 5, 0), ((0.9,) * 5, 0), "needs --runs 6"),
        (((0.1,) * 6, 6), ((0.2, *[0.9] * 5), 1), "in 1 of 6 runs"),
        (((0.7, 0.8), 0), ((0.8, 0.7), 0), "no better"),
        (((0.6, 0.6), 0), ((0.95, 0.8), 1), "more often"),
        (((0.1, 0.2), 2), ((0.4, 0.5), 0), "under the 0.6"),
    ],
)
def test_only_a_better_result_that_walks_is_recommended(before, after, objection):
    comparison = Comparison(tally(*before), tally(*after), 6, True, "")
    assert comparison.to_data()["recommended"] == (objection is None)
    assert objection is None or objection in comparison.objection


@pytest.mark.parametrize(
    ("fit", "objection"),
    [({}, None), ({"rmse_after": 0.07}, "replays its log poorly"), ({"seconds": 3}, "only 3.0 s")],
)
def test_nothing_is_recommended_on_a_doubtful_twin(go2, walker, monkeypatch, fit, objection):
    sides = iter([tally((0.5,) * 6), tally((0.9,) * 6)])
    monkeypatch.setattr(finetune, "score", lambda *_: next(sides))
    good = {"seconds": 60, "fixed_base": False, "rmse_before": 0.05, "rmse_after": 0.02}
    twin = Twin.of(go2, {}, log=Origin(path="walk", sha256="0", **good | fit))
    finetuning = WalkingFinetuning(walker, go2, [], Choices(), twin)
    found = finetuning.compare(walker, None).objection
    assert found is None if objection is None else objection in found


@pytest.mark.parametrize("poor", [True, None], ids=["a poor replay", "no twin"])
def test_a_failed_identification_reaches_the_verdict(go2, walker, log, monkeypatch, poor):
    def identify(*_, **__):
        if poor:
            return Identification(Twin.of(go2, {}), {}, 0.25, (), poor, ())
        raise Refusal("The joints hardly move.")

    sides = iter([tally((0.5,) * 6), tally((0.9,) * 6)])
    monkeypatch.setattr(finetune, "score", lambda *_: next(sides))
    monkeypatch.setattr("sim2real.adapt.finetune.twins.identify", identify)
    finetuning = WalkingFinetuning(walker, go2, [log], Choices("imitate"))
    finetuning.prepare(print, print)
    comparison = finetuning.compare(walker, None)
    assert "says little about your robot" in comparison.objection


@pytest.mark.parametrize(("method", "steps"), [("progressive", 384), ("imitate", 800)])
def test_the_result_so_far_is_kept_and_that_changes_nothing(
    go2, log, make_imported, monkeypatch, method, steps
):
    monkeypatch.setattr("sim2real.adapt.finetune.finetuning.SAVE_EVERY", 0)
    choices, kept = Choices(method, steps=steps), []
    first, second = (
        WalkingFinetuning(make_imported(), go2, [log], choices, Twin.of(go2, {})).learn(hooks)
        for hooks in (Hooks(), Hooks(keep=kept.append))
    )
    assert len(kept) > 1
    x = np.ones((1, Observer(first.contract).size), np.float32)
    assert np.array_equal(Network(first.model, "")(x), Network(second.model, "")(x))


@pytest.fixture
def command(tmp_path):
    (tmp_path / "twin.yaml").write_text("parameters: {payload: 1}")
    return ["finetune", "go2_walk", f"--twin={tmp_path}/twin.yaml", f"--out={tmp_path}/out"]


def test_a_closed_terminal_ends_the_learning_and_keeps_it(command, tmp_path, monkeypatch):
    window, terminal = os.openpty()

    def describe(status):
        if status.steps == 256 and os.isatty(terminal):
            os.close(window)
            for number in (signal.SIGHUP, signal.SIGINT, signal.SIGINT):
                signal.raise_signal(number)
        return ""

    monkeypatch.setattr("sim2real.learn.progress._describe", describe)
    monkeypatch.setattr(finetune, "score", lambda *_: tally((0.9,)))
    with open(terminal, "w") as stream, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", stream)
        patch.setattr(sys, "stderr", stream)
        assert main(command) == 128 + signal.SIGHUP
    made = Policy.load(tmp_path / "out/policy.onnx").contract.provenance["finetune"]
    assert (made["steps"], made["after"]["score"]) == (256, 0.9)


def test_ctrl_c_while_comparing_keeps_the_learning(command, tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(finetune, "score", lambda *_: signal.default_int_handler(2, None))
    assert main([*command, "--steps=128"]) == 130
    assert "policy.onnx is kept" in capfd.readouterr().out
    made = Policy.load(tmp_path / "out/policy.onnx").contract.provenance["finetune"]
    assert (made["steps"], made["recommended"]) == (128, False)
    assert (tmp_path / "out/twin.yaml").read_text() == "parameters: {payload: 1}"


def test_the_command_identifies_compares_and_advises_against_a_ruined_result(
    go2, bag, tmp_path, capfd
):
    out = tmp_path / "out"
    # A clone of 8 s of walk, with two goals, forgets how to follow the others.
    words = ["--method", "imitate", "--steps", "2e4", "--runs", "1", "--jobs", "1", "--json"]
    assert main(["finetune", "go2_walk", "--bag", str(bag), "--out", str(out), *words]) == 0
    printed = capfd.readouterr()
    result = json.loads(printed.out)
    assert result["before"]["score"] > max(result["after"]["score"], 0.8)
    assert result["recommended"] is False
    assert "Not recommended" in printed.err
    assert sorted(path.name for path in out.iterdir()) == ["policy.onnx", "twin.yaml"]
    assert Twin.load(result["twin"], go2).parameters.payload == pytest.approx(3, abs=0.7)
    assert Policy.load(result["policy"]).contract.provenance["finetune"]["recommended"] is False


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "nothing to learn from"),
        (["--method", "imitate", "--twin", "twin.yaml"], "nothing to learn from"),
        (["--bag", "nowhere"], "does not exist"),
        (["--bag", "b", "--bags-only"], "is for --method residual"),
        (["--bag", "b", "--bound", "0.1"], "is for --method residual"),
        (["--bag", "b", "--method", "residual", "--bound", "nan"], "Choose above 0"),
        (["--bag", "b", "--out", "."], "is not empty"),
    ],
)
def test_bad_arguments_are_refused_and_leave_nothing(tmp_path, monkeypatch, capsys, words, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    assert main(["finetune", "go2_walk", "--out", "new", *words]) == 2
    assert message in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


@pytest.mark.parametrize("name", ["crazyflie_race", "panda_insert", "leap_rotate"])
def test_what_learned_from_a_twin_alone_must_gain_there(name, monkeypatch):
    policy, same = Policy.load(name), tally((1,) * 40)
    profile = Profile.load(policy.contract.robot)
    monkeypatch.setattr(on_twin, "play_all", lambda *_: (same, same))
    kind = resolve(task_of(policy).finetuning)
    finetuning = kind(policy, profile, [], Choices(), Twin.load_or_nominal(None, profile))
    assert "no better" in finetuning.compare(policy, None).objection
