import json

import numpy as np
import pytest

from sim2real import Refusal
from sim2real.bags.lerobot.angles import Angles
from sim2real.bags.lerobot.dataset import Dataset
from sim2real.cli.main import main
from sim2real.evaluate.teaching import HOPELESS, Request, Teacher
from sim2real.learn.recipe import Recipe
from sim2real.tasks.tabletop import demonstrations

TASK = """
format: 1
extends: so101_pick_place
area: {goal: [0.22, 0.1]}
cameras:
  wrist: {width: 32, height: 32}
  front: {link: base_link, position: [0.6, 0, 0.35], look_at: [0.2, 0, 0], width: 48, height: 32}
"""


def test_a_script_brings_the_hand_to_the_goal_before_every_camera(
    tmp_path, so101, capfd, monkeypatch
):
    monkeypatch.setattr(demonstrations, "BATCH", 2)
    (task := tmp_path / "task.yaml").write_text(TASK)
    out = str(tmp_path / "set")
    assert main(["dataset", "--task", str(task), "--episodes", "1", "-o", out, "--json"]) == 0
    said, dataset = json.loads(capfd.readouterr().out), Dataset(out)
    assert dataset.cameras == {"wrist": (32, 32, 3), "front": (32, 48, 3)} and dataset.fps == 30
    assert dataset.origin.simulated and dataset.origin.workplace.area.goal == (0.22, 0.1)
    rows = Angles(dataset).rows(dataset.episodes[0])
    assert rows.goals is None and said["frames"] == len(rows.states) and said["episodes"] == 1
    assert so101.hand.position(rows.states[-1])[:2] == pytest.approx((0.22, 0.1), abs=0.03)
    # An action leads its own row's state, and is no copy of it.
    errors = [
        np.abs(rows.actions[:-9] - rows.states[lag:][: len(rows.states) - 9]) for lag in (0, 3)
    ]
    assert errors[1][:, :4].mean() < errors[0][:, :4].mean() / 2


def test_a_policy_teaches_at_another_rate_than_its_own(tmp_path, so101):
    words = ["--policy", "so101_pick_place", "--episodes", "1", "--fps", "10", "--size", "32x16"]
    assert main(["dataset", *words, "--units", "range", "--images", "-o", str(tmp_path)]) == 0
    dataset = Dataset(tmp_path)
    rows = Angles(dataset).rows(dataset.episodes[0])
    assert dataset.cameras == {"wrist": (16, 32, 3)} and 15 < len(rows.states) < 100
    assert so101.hand.position(rows.states[-1])[:2] == pytest.approx(rows.goals[0, :2], abs=0.04)


def test_a_named_look_is_the_same_workplace_in_each_episode(so101, monkeypatch):
    monkeypatch.setattr(demonstrations, "BATCH", 2)

    def difference(look):
        teacher = demonstrations.TableTeacher.of_task(
            lambda changes: Recipe.load("so101_reach", changes=changes),
            Request(2, fps=10, size=(16, 16), look=look),
        )
        frames = [next(iter(episode)).pixels["wrist"] for episode in teacher.episodes()]
        return np.ptp(np.median(frames, axis=(1, 2)), axis=0).max()

    assert difference("plain") < 5 < difference("")


class Given(Teacher):
    of_task = of_policy = None

    def __init__(self, attempts):
        super().__init__(None, Request(episodes=2))
        self._attempts = attempts

    def attempts(self):
        return iter(self._attempts)


def test_only_successes_are_kept_and_a_hopeless_teacher_is_stopped():
    teacher = Given([None, "a", *[None] * (HOPELESS - 1), "b", None, "c"])
    assert list(teacher.episodes()) == ["a", "b"] and teacher.failed == HOPELESS
    with pytest.raises(Refusal, match="in a row, after 1 successes"):
        list(Given(["a", *[None] * HOPELESS]).episodes())


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "Give one source"),
        (["bag", "--task", "so101_reach"], "Give one source"),
        (["bag", "--seed", "0"], "Leave out --seed"),
        (["--policy", "go2_walk"], "gives no demonstrations"),
        (["--task", "so101_reach", "--camera", "top=/image"], "are for bags"),
    ],
)
def test_a_wrong_request_writes_nothing(tmp_path, capsys, words, message):
    assert main(["dataset", *words, "-o", str(tmp_path / "set")]) == 2
    assert message in capsys.readouterr().err and not list(tmp_path.iterdir())
