"""A policy with two cameras and chunks, through the whole graph."""

import json
import shlex
import subprocess
import sys

import numpy as np
import psutil
import pytest

from bag_contents import read_bag
from chunk_policies import ramp
from live_graph import TIMEOUT, Session
from sim2real import Refusal
from sim2real.cli.main import main
from sim2real.nodes import topics
from sim2real.nodes.camera import policy_image
from sim2real.nodes.graph import plan
from sim2real.nodes.options import Options

SIM2REAL = [sys.executable, "-m", "sim2real"]


@pytest.fixture
def file(so101, tmp_path):
    (path := tmp_path / "ramp.onnx").write_bytes(ramp(so101, (640, 480), rise=0.002).model)
    return path


@pytest.mark.parametrize(
    ("entries", "words"),
    [
        ("[top=/usb]", "no camera 'top'"),
        ("[/usb]", "CAMERA=TOPIC"),
        ("[front=/camera/wrist/image_raw]", "two cameras one topic"),
        ("[front=joint_states]", "which the graph has a use for"),
    ],
)
def test_topics_that_do_not_fit_the_cameras_are_refused(file, tmp_path, entries, words):
    (params := tmp_path / "params.yaml").write_text(f"/**: {{image_topics: {entries}}}")
    with pytest.raises(Refusal, match=words):
        plan(Options(robot="so101", policy=str(file), params=str(params)))


def test_a_task_that_is_scored_needs_a_mount_for_each_camera(so101, tmp_path):
    (path := tmp_path / "reach.onnx").write_bytes(ramp(so101, goal={"kind": "reach"}).model)
    with pytest.raises(Refusal, match="workplace has no camera 'front'"):
        plan(Options(robot="so101", policy=str(path)))


@pytest.mark.slow
def test_a_dry_run_lets_the_delay_pass_in_simulated_time_and_replays(file, tmp_path, capfd):
    with Session(
        [*SIM2REAL, "run", "--policy", file, "--record", tmp_path / "bag", "--json"], tmp_path
    ) as session:
        session.probe.wait(lambda: session.probe.phase == "running")
        session.probe.wait_steps(60)
        session.process.terminate()
        session.finish()
        assert session.result["faults"] == []
    bag = read_bag(tmp_path / "bag")
    rows = [dict(zip(m.name, m.position, strict=True)) for m in bag["/policy/step"]]
    asked, arrived = (
        np.flatnonzero([row[f"chunk/{n}"] for row in rows]) for n in ("asked", "arrived")
    )
    assert len(arrived) > 2 and set(arrived - asked[: len(arrived)]) == {6}
    assert [frame.width for frame in bag["/policy/image/front"]] == [640] * len(asked)
    capfd.readouterr()
    assert main(["replay", str(tmp_path / "bag"), "--json"]) == 0
    assert json.loads(capfd.readouterr().out)["policy"]["compared"] == len(rows)


@pytest.mark.slow
def test_a_network_that_dies_beside_the_emulator_is_a_fault(file, patient_arm, tmp_path):
    with Session([*SIM2REAL, "emulate", patient_arm, "--policy", file], tmp_path) as emulator:
        probe = emulator.probe
        probe.wait(lambda: "--arm" in emulator.log or emulator.process.poll(), "the emulator")
        (line,) = (line for line in emulator.log.splitlines() if "--arm" in line)
        command = [*SIM2REAL, *shlex.split(line)[1:], "--unchecked", "--json"]
        with subprocess.Popen(
            command, env=emulator.environment, stdout=subprocess.PIPE, text=True
        ) as run:
            try:
                probe.listen(seen := policy_image("wrist"))
                probe.wait(lambda: probe.phase == "running" or run.poll(), "the policy")
                probe.wait(lambda: probe.last(topics.POLICY_COMMAND).position[0] > 0.02, "a chunk")
                assert probe.last(seen).width == 640
                children = psutil.Process(run.pid).children(recursive=True)
                (network,) = (c for c in children if "inference_process" in " ".join(c.cmdline()))
                network.kill()
                probe.wait(lambda: probe.mode == "fault", "the fault")
            finally:
                run.terminate()
            result = json.loads(run.communicate(timeout=TIMEOUT)[0])
    assert result["faults"] == ["inference_failed: the network's process has ended"]
