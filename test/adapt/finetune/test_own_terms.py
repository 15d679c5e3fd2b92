"""Fine-tuning a policy that was trained with its author's own terms."""

import pytest

from sim2real import Policy, Refusal
from sim2real.adapt.finetune.choices import Choices
from sim2real.adapt.finetune.finetuning import Hooks
from sim2real.cli.main import main
from sim2real.envs.script import Script
from sim2real.learn.learner import Learner
from sim2real.learn.recipe import Recipe
from sim2real.sim.twin import Twin
from sim2real.tasks.velocity.finetuning.walking import WalkingFinetuning

CODE = """from sim2real.envs.terms import reward_term
open(__file__ + ".ran", "w").close()
@reward_term
def lofty(env):
    return env.truth.height
"""


@pytest.fixture
def parent(task_file, tmp_path):
    (tmp_path / "mine.py").write_text(CODE)
    task = task_file(terms="mine.py", rewards={"lofty": 1, "collision": -1})
    model = Learner(Recipe.load(task, trust=lambda _: None), seed=0).export()
    (tmp_path / "policy.onnx").write_bytes(model)
    (tmp_path / "mine.py.ran").unlink()
    return Policy.load(tmp_path / "policy.onnx")


def test_a_file_runs_only_if_the_user_names_and_trusts_it(parent, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for words, message in (
        ("policy.onnx --trust", "from 'mine.py', which it does not hold. Add --terms FILE"),
        ("policy.onnx --terms mine.py", "add --trust"),
        ("go2_walk --terms mine.py --trust", "Leave --terms out"),
        ("policy.onnx --terms none", "twin.yaml does not exist"),
    ):
        assert main(["finetune", *words.split(), "--twin", "twin.yaml", "--out", "tuned"]) == 2
        assert message in capsys.readouterr().err
    assert not (tmp_path / "mine.py.ran").exists()


def test_a_child_learns_with_the_terms_or_without_and_says_which(parent, go2, tmp_path):
    def learned(*scripts):
        choices = Choices(steps=1, terms=scripts)
        child = WalkingFinetuning(parent, go2, [], choices, Twin.of(go2, {})).learn(Hooks())
        return child.contract.provenance["task"]

    bare = learned()
    assert "terms" not in bare and "lofty" not in bare["rewards"] and "collision" in bare["rewards"]
    assert not (tmp_path / "mine.py.ran").exists()
    edited = Script(tmp_path / "mine.py", CODE + "# edited\n")
    task = learned(edited)
    assert "lofty" in task["rewards"] and task["terms"][0]["sha256"] == edited.sha256
    with pytest.raises(Refusal, match="'lofty' is unknown"):
        learned(Script(tmp_path / "other.py", ""))
