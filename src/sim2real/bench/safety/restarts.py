"""Whole runs as a user starts them, one after another, against one emulator on loopback."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator

from sim2real.bench.safety.rig import driver_for
from sim2real.errors import Refusal
from sim2real.hardware.unitree.interfaces import domain_variable
from sim2real.nodes.options import Options
from sim2real.robot.profile import Profile

RUN_TIMEOUT = 180.0  # s


def runs(options: Options, count: int, course: str) -> Iterator[tuple[int, str]]:
    """The exit status of each, and the end of what it printed."""
    backend = driver_for(Profile.load(options.robot)).robot
    environment = os.environ | {domain_variable(backend): str(50 + os.getpid() % 50)}
    program, robot = [sys.executable, "-m", "sim2real"], ["--robot", options.robot]
    run = [
        *program,
        "run",
        *robot,
        "--backend",
        backend,
        "--interface",
        "lo",
        "--unchecked",
        "--arm",
    ]
    run += ["--course", course, "--namespace", f"runs_{os.getpid()}_{time.monotonic_ns() % 10**6}"]
    run += ["--policy", options.policy] if options.policy else []
    emulate = [*program, "emulate", backend, "--profile", options.robot]
    with subprocess.Popen(emulate, env=environment, stdout=subprocess.DEVNULL) as emulator:
        try:
            for _ in range(count):
                done = subprocess.run(
                    run, env=environment, capture_output=True, text=True, timeout=RUN_TIMEOUT
                )
                if emulator.poll() is not None:
                    raise Refusal("The emulator has ended. Mend the cause that it gave above.")
                yield done.returncode, (done.stdout + done.stderr)[-1000:]
        finally:
            emulator.terminate()
