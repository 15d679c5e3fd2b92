"""`emulate so101`, `doctor` and `run`, as a user starts them. Nothing is timed."""

import json
import os
import shlex
import signal
import subprocess
import sys

import pytest

from live_graph import TIMEOUT, Session
from sim2real.cli.main import main
from sim2real.nodes import topics
from watching_policy import watcher

SIM2REAL = [sys.executable, "-m", "sim2real"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (
            ["emulate", "so101", "--hanging"],
            "--hanging is for the g1 or go2 or ros2_control emulator",
        ),
        (["emulate", "so101", "--inject", "tilt"], "no fault 'tilt'"),
        (["emulate", "so101", "--task", "stack"], "no task 'stack'"),
        (
            ["emulate", "go2", "--look", "plain"],
            "--look is for the feetech or ros2_control emulator",
        ),
        (
            ["emulate", "go2", "--episode", "0"],
            "--episode is for the dynamixel or feetech or franka or ros2_control emulator",
        ),
    ],
)
def test_flags_that_do_not_fit_are_refused(so101, capsys, arguments, cause):
    assert main(arguments) == 2
    assert cause in capsys.readouterr().err


def test_the_graph_arms_the_emulated_arm_and_names_a_pulled_cable(so101, patient_arm, tmp_path):
    (policy := tmp_path / "watcher.onnx").write_bytes(watcher(so101).model)
    port, file = tmp_path / "port", tmp_path / "arm.json"
    emulate = ["emulate", patient_arm, "--port", port, "--calibration", file, "--json"]
    with Session([*SIM2REAL, *emulate], tmp_path) as emulator:
        emulator.probe.wait(
            lambda: "--arm" in emulator.log or emulator.process.poll(), "the emulator"
        )
        (line,) = (line for line in emulator.log.splitlines() if "--arm" in line)
        command = [*SIM2REAL, *shlex.split(line)[1:], "--policy", policy, "--unchecked", "--json"]
        emulator.probe.listen(topics.CAMERA_IMAGE)
        assert emulator.probe.last(topics.CAMERA_IMAGE).width == so101.keys.camera.width
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, env=emulator.environment, **pipes) as run:
            try:
                emulator.probe.wait(lambda: emulator.probe.mode == "armed" or run.poll(), "arming")
                emulator.probe.wait_steps(5)
                emulator.process.send_signal(signal.SIGINT)  # Its port goes with it.
                result, log = run.communicate(timeout=TIMEOUT)
            finally:
                run.terminate()
        assert run.returncode == 1, log
        assert json.loads(result)["faults"][0].startswith(f"port_lost: {port} has gone")
        assert "Support the arm" in log
        assert emulator.finish() == 0
        assert emulator.result["commands"] > 0 == emulator.result["eeprom_writes"]
        assert not emulator.survivors()
    assert file.exists() and not os.path.lexists(port)


def test_the_doctor_names_a_missing_port_calibration_and_camera(so101, tmp_path):
    words = ["doctor", "--port", tmp_path / "port", "--calibration", tmp_path / "arm.json"]
    with Session([*SIM2REAL, *words, "--seconds", 1, "--json"], tmp_path) as doctor:
        assert doctor.finish() == 1
        found = {each["check"]: each["message"] for each in doctor.result["findings"]}
    assert "port does not exist" in found["port"]
    assert "arm.json does not exist" in found["start"]
    assert "Nothing publishes /camera/image_raw" in found["camera"]
