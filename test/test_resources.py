"""A name means what is shipped, and a path the user's own file."""

import shutil

import pytest

from sim2real.errors import Refusal
from sim2real.learn.task_file import TaskFile
from sim2real.policy.gamepad import Gamepad
from sim2real.policy.stored_contract import load_contract
from sim2real.resources import share
from sim2real.robot.profile import Profile


@pytest.mark.parametrize(
    "load, shipped",
    [
        (Profile.load, "config/robots/crazyflie.yaml"),
        (TaskFile.read, "config/tasks/go2_walk.yaml"),
        (Gamepad.load, "config/gamepads/xbox.yaml"),
        (load_contract, "models/go2_walk.onnx"),
    ],
)
def test_a_shipped_file_does_not_stand_in_for_a_missing_copy(tmp_path, monkeypatch, load, shipped):
    monkeypatch.chdir(tmp_path)
    ours = share() / shipped
    assert load(ours.stem)
    for missing in (ours.name, shipped):
        with pytest.raises(Refusal, match=rf"{missing} does not exist.*write {ours.stem}\.$"):
            load(missing)


def test_a_copy_with_a_shipped_name_is_the_user_s(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "crazyflie.yaml").write_text(Profile.load("crazyflie").yaml_text)
    assert Profile.load("crazyflie.yaml").path == tmp_path / "crazyflie.yaml"


def test_a_task_moved_away_from_the_one_it_extends_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (home := tmp_path / "tasks").mkdir()
    (home / "go2_walk.yaml").write_text("format: 1\nextends: go2_flat\nminutes: 7\n")
    (home / "mine.yaml").write_text("format: 1\nextends: go2_walk.yaml\n")
    assert TaskFile.read(home / "mine.yaml").data["minutes"] == 7
    with pytest.raises(Refusal, match=r"go2_walk\.yaml does not exist"):
        TaskFile.read(shutil.move(home / "mine.yaml", tmp_path / "moved.yaml"))
