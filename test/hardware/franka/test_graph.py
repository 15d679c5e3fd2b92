"""`emulate franka` and `run`, as a user starts them, with limits that outwait a busy computer."""

import contextlib
import re
import shlex
import signal
import subprocess
import sys
import time

import psutil
import pytest

from live_graph import TIMEOUT, Session

pytestmark = pytest.mark.slow
SIM2REAL = [sys.executable, "-m", "sim2real"]
PATIENT = (
    "state_timeout: 5\n  command_timeout: 5\n  clock_jump: 5\n  frozen_window: 5\n"
    "  tracking: {window: 5}"
)


@pytest.fixture
def graph(arm, address, tmp_path):
    """Gives the emulator's session, the run's process, and a function that reads the run's log."""
    text, count = re.subn(r"state_timeout: .*\n  command_timeout: .*", PATIENT, arm.yaml_text)
    assert count == 1
    (profile := tmp_path / "patient.yaml").write_text(text)
    log = tmp_path / "run.log"

    @contextlib.contextmanager
    def start(*faults, course=False):
        words = ["emulate", profile, "--address", address, "--deadline", 10, "--json", *faults]
        with Session([*SIM2REAL, *words], tmp_path) as emulator, log.open("w") as out:
            emulator.probe.wait(lambda: "--arm" in emulator.log or emulator.process.poll())
            (line,) = (line for line in emulator.log.splitlines() if "--arm" in line)
            command = [*SIM2REAL, *shlex.split(line)[1 : None if course else -2], "--unchecked"]
            with subprocess.Popen(command, env=emulator.environment, stdout=out, stderr=out) as run:
                try:
                    # The probe would list libfranka's socket in the moment before it is tied.
                    deadline = time.monotonic() + TIMEOUT
                    while "armed, " not in log.read_text():
                        assert run.poll() is None and time.monotonic() < deadline
                        time.sleep(0.05)
                    yield emulator, run, log.read_text
                finally:
                    run.terminate()
                    print(log.read_text())

    return start


def counts_of(emulator):
    emulator.process.send_signal(signal.SIGINT)
    assert emulator.finish() == 0
    return emulator.result


def test_a_course_is_scored(graph):
    with graph(course=True) as (emulator, run, log):
        emulator.probe.wait(lambda: run.poll() is not None, "the course", 3 * TIMEOUT)
        assert run.returncode == 0 and "Score 1.00" in log()
        assert 1 < float(re.search(r"with at most (\S+) N", log())[1]) < 20
        assert counts_of(emulator)["reflexes"] == 0


def test_a_reflex_is_told_and_reset_and_a_killed_driver_causes_none(graph):
    with graph("--inject", "collision@1+0.02") as (emulator, run, log):
        probe = emulator.probe
        probe.wait(lambda: probe.mode == "fault" and "cartesian_reflex" in log(), "the reflex")
        probe.insist("safety/reset")
        probe.wait(lambda: probe.diagnostics("hardware_driver")["robot_mode"] == "reflex")
        probe.insist("safety/arm")
        probe.wait(lambda: probe.diagnostics("hardware_driver")["robot_mode"] == "move")

        processes = psutil.Process(run.pid).children(recursive=True)
        (loop,) = (each for each in processes if "sim2real.hardware.franka.loop" in each.cmdline())
        loop.parent().kill()
        probe.wait(lambda: has_ended(loop), "the loop to end by itself")
        assert counts_of(emulator)["reflexes"] == 1


def has_ended(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True
