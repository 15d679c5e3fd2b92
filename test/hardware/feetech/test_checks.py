import errno
import os
import subprocess
import sys

import pytest

from sim2real.errors import Refusal
from sim2real.hardware.feetech import checks
from sim2real.hardware.feetech.bus import LINE
from sim2real.hardware.feetech.faults import Injection
from sim2real.hardware.findings import Level
from sim2real.hardware.serial_port import Port


def problems(rig, port=None, file=None):
    found = checks.examine(
        rig.profile, str(port or rig.port), str(file or rig.file), 0.5, rig.timing
    )
    text = " ".join(finding.message for finding in found if finding.level is not Level.OK)
    assert rig.emulator.counts["commands"] == 0
    return text


def test_a_sound_arm_has_no_problem(bench):
    assert problems(bench()) == ""


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("unplugged", "does not exist"),
        ("silent_servo", "from elbow_flex (id 3). Check the cable"),
        ("low_voltage", "gripper reports a voltage out of range"),
        ("five_volts", "At 5.0 V the servos give 1.35 N·m, and the profile assumes 2.94"),
        ("wrong_calibration", "not the calibration of the arm"),
    ],
)
def test_each_fault_is_named(bench, fault, cause):
    assert cause in problems(bench(injections=[Injection.parse(fault)]))


def test_the_servos_are_checked_even_without_a_calibration(bench, tmp_path):
    rig = bench()
    rig.emulator.servos.clear()
    rig.emulator.step = lambda: setattr(rig.robot, "stamp", rig.robot.stamp + 50_000_000)
    text = problems(rig, file=tmp_path / "none.json")
    assert "none.json does not exist" in text and "USB does not power them" in text


def test_a_file_is_no_port_and_is_left_as_it_was(bench):
    rig = bench()
    assert "no serial port" in problems(rig, port=rig.file)
    assert rig.file.read_text() == rig.emulator.calibration


def test_a_port_without_permission_names_the_group(bench, monkeypatch):
    def forbid(*_):
        raise PermissionError(errno.EACCES, "Permission denied")

    rig = bench()
    with monkeypatch.context() as patch:
        patch.setattr(os, "open", forbid)  # Root may open anything.
        assert "sudo usermod -aG" in problems(rig)


def test_a_port_has_one_user_at_a_time_even_one_that_takes_no_lock(bench):
    rig = bench()
    first = Port(str(rig.port), LINE)
    assert "in use" in problems(rig)
    first.close()
    opened = os.open(rig.port, os.O_RDWR | os.O_NOCTTY)
    command = [sys.executable, "-S", "-c", "print(flush=True); input()"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, pass_fds=[opened], **pipes) as other:
        os.close(opened)
        other.stdout.readline()
        with pytest.raises(Refusal, match=rf"in use by .* \(process {other.pid}\)"):
            Port(str(rig.port), LINE)
        other.communicate(b"\n")
    assert problems(rig) == ""
