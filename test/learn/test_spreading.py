import json
import socket
import subprocess
import sys

import pytest
import torch

from sim2real import Policy
from sim2real.cli.main import main

WORK = """
import sys, torch
from sim2real.cli.main import main
from sim2real.learn import learner

iterate = learner.Learner.iterate

def noting(self, progress):
    metrics = iterate(self, progress)
    payload = torch.from_numpy(self.environment.physics.parameters.payload)
    state = [self.method.actor.state_dict(), payload]
    torch.save(state, f"{sys.argv[1]}/rank{self.ranks.rank}.pt")
    return metrics

learner.Learner.iterate = noting
sys.exit(main(sys.argv[2:]))
"""


def test_two_ranks_of_torchrun_train_one_policy_on_different_robots(task_file, tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    (tmp_path / "work.py").write_text(WORK)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    torchrun += ["--master-addr=127.0.0.1", f"--master-port={port}", tmp_path / "work.py", tmp_path]
    arguments = ["train", task_file(), "--out", tmp_path / "run", "--steps", "192", "--json"]
    done = subprocess.run([*torchrun, *arguments], capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["steps"] == 192
    (first, robots), (second, others) = (torch.load(tmp_path / f"rank{rank}.pt") for rank in (0, 1))
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    assert len(robots) == len(others) == 4 and not torch.equal(robots, others)
    assert Policy.load(tmp_path / "run" / "policy.onnx").contract.provenance["processes"] == 2


def test_a_run_of_one_process_goes_on_in_two(task_file, tmp_path, capfd):
    arguments = ["train", str(task_file()), "--out", str(tmp_path / "run"), "--json"]
    assert main([*arguments, "--steps", "64"]) == 0
    assert main([*arguments, "--steps", "128", "--resume", "--processes", "2"]) == 0
    made = Policy.load(tmp_path / "run" / "policy.onnx").contract.provenance
    assert (made["steps"], made["processes"], made["resumes"]) == (128, 2, 1)
    assert "Traceback" not in capfd.readouterr().err


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a GPU")
def test_cuda_without_a_gpu_is_refused(task_file, tmp_path, capsys):
    assert (
        main(["train", str(task_file()), "--out", str(tmp_path / "run"), "--device", "cuda"]) == 2
    )
    assert "Leave --device out" in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def test_warp_without_its_extra_is_refused(task_file, tmp_path, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "mujoco_warp", None)
    assert main(["train", str(task_file()), "--out", str(tmp_path / "run"), "--physics=warp"]) == 2
    assert "pip install '.[gpu]'" in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def test_a_run_goes_on_with_another_number_of_robots(task_file, tmp_path):
    arguments = ["train", str(task_file()), "--out", str(tmp_path / "run"), "--steps"]
    assert main([*arguments, "64"]) == 0
    assert main([*arguments, "65", "--resume", "--robots", "24"]) == 0
    made = Policy.load(tmp_path / "run" / "policy.onnx").contract.provenance
    assert made["steps"] == 64 + 24 * 8 and "--robots 24" in made["command"]
