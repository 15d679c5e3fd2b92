import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures.process import BrokenProcessPool

import pytest

from sim2real import Policy
from sim2real.cli.main import main
from sim2real.learn.checkpoint import Checkpoint


def saved_steps(folder):
    path = folder / "checkpoint.pt"
    return Checkpoint.load(path).steps if path.exists() else 0


def test_a_run_goes_on_after_a_kill(task_file, tmp_path, capfd):
    folder = tmp_path / "run"
    arguments = ["train", str(task_file()), "--out", str(folder), "--json"]
    with subprocess.Popen([sys.executable, "-m", "sim2real", *arguments, "--seed", "5"]) as process:
        try:
            while not saved_steps(folder):
                assert process.poll() is None
                time.sleep(0.05)
        finally:
            process.kill()
    steps = saved_steps(folder) + 64
    assert main(arguments) == 2
    assert "--resume" in capfd.readouterr().err
    assert main([*arguments, "--resume", "--steps", str(steps)]) == 0
    result = json.loads(capfd.readouterr().out)
    assert (result["steps"], result["finished"]) == (steps, True)
    assert result["seconds"] > 0
    provenance = Policy.load(folder / "policy.onnx").contract.provenance
    assert (provenance["steps"], provenance["seed"], provenance["resumes"]) == (steps, 5, 1)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_training_and_leaves_its_policy(
    task_file, tmp_path, capfd, monkeypatch, number
):
    def describe(status):
        if status.steps == 192:
            os.kill(os.getpid(), number)
        return ""

    monkeypatch.setattr("sim2real.learn.progress._describe", describe)
    handler = signal.getsignal(number)
    assert (
        main(["train", str(task_file()), "--out", str(tmp_path / "run"), "--json"]) == 128 + number
    )
    output = capfd.readouterr()
    assert json.loads(output.out)["finished"] is False
    assert "--resume" in output.err
    assert Policy.load(tmp_path / "run" / "policy.onnx").contract.provenance["steps"] == 192
    assert saved_steps(tmp_path / "run") == 192
    assert signal.getsignal(number) == handler


def test_a_closed_pipe_costs_no_training(task_file, tmp_path, monkeypatch):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "w") as pipe, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", pipe)
        patch.setattr(sys, "stderr", pipe)
        status = main(["train", str(task_file()), "--out", str(tmp_path / "run"), "--steps=128"])
    assert (status, saved_steps(tmp_path / "run")) == (0, 128)


def test_minutes_end_a_run(task_file, tmp_path, capfd):
    assert (
        main(["train", str(task_file()), "--out", str(tmp_path / "run"), "--minutes", "1e-6"]) == 0
    )
    assert "policy.onnx after 64 steps" in capfd.readouterr().out


@pytest.mark.parametrize("option", ["--minutes=0", "--minutes=nan", "--steps=1.5", "--seed=-1"])
def test_a_bad_number_is_refused(tmp_path, capsys, option):
    with pytest.raises(SystemExit, match="2"):
        main(["train", "go2_walk", "--out", str(tmp_path), option])
    assert "expected a" in capsys.readouterr().err


def test_a_refused_task_leaves_no_folder(tmp_path, capsys):
    assert main(["train", "go2_wlak", "--out", str(tmp_path / "run")]) == 2
    assert "Did you mean 'go2_walk'" in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def test_a_video_is_refused_before_training_and_its_failure_spares_the_policy(
    task_file, tmp_path, capfd, monkeypatch
):
    pytest.importorskip("av")
    folder, video = tmp_path / "run", tmp_path / "walk.mp4"
    words = [
        "train",
        str(task_file()),
        f"--out={folder}",
        "--steps=64",
        f"--video={video}",
        "--json",
    ]
    video.write_text("mine")
    assert main(words) == 2
    assert "--force" in capfd.readouterr().err and not folder.exists()

    def apart(function, *arguments):
        if arguments:
            raise BrokenProcessPool("It died.")

    monkeypatch.setattr("sim2real.cli.train_command.apart", apart)
    assert main([*words, "--force"]) == 1
    out, err = capfd.readouterr()
    result = json.loads(out)
    assert (result["finished"], result["video"]) == (True, None) and "is whole" in err
    assert Policy.load(result["policy"]).contract and video.read_text() == "mine"
