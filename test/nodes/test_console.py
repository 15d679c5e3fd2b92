"""No output makes a process wait, whatever has become of its reader."""

import contextlib
import os
import select
import subprocess
import sys
import termios

import pytest

from sim2real.nodes.console import BACKLOG

# PyDLL keeps Python's lock during the call, as ROS's logger does.
PROGRAM = """
import ctypes, os, sys, time
from sim2real.nodes import console
done, must_end = int(sys.argv[1]), sys.argv[2] == "True"
console.PATIENCE = 0.1
with console.never_blocking(lambda: must_end):
    for _ in range(100):
        print("p" * 20_000)
        ctypes.PyDLL(None).write(2, b"c" * 100_000, 100_000)
        time.sleep(0.001)
    time.sleep(0.2)
    print("last words, terminal", console.on_terminal(), file=sys.stderr)
    os.write(done, b"+")
"""


@contextlib.contextmanager
def flooding(output, must_end=False):
    """Yields the process, once it has printed 12 MB."""
    heard, done = os.pipe()
    command = [sys.executable, "-c", PROGRAM, str(done), str(must_end)]
    with subprocess.Popen(command, stdout=output, stderr=output, pass_fds=[done]) as process:
        try:
            os.close(done)
            os.close(output)
            assert select.select([heard], [], [], 60)[0] and os.read(heard, 1) == b"+"
            yield process
        finally:
            process.kill()
            os.close(heard)


def read_all(descriptor):
    blocks = []
    with contextlib.suppress(OSError):  # A terminal's end is an error.
        while block := os.read(descriptor, 1 << 16):
            blocks.append(block)
    os.close(descriptor)
    return b"".join(blocks)


@pytest.mark.parametrize("terminal", [True, False], ids=["ctrl-s", "full pipe"])
def test_a_stalled_reader_costs_old_output_and_gets_the_last_words(terminal):
    reader, writer = os.openpty() if terminal else os.pipe()
    if terminal:
        os.write(reader, termios.tcgetattr(writer)[6][termios.VSTOP])
    with flooding(writer) as process:
        if terminal:
            os.write(reader, b"\x11")  # Ctrl-Q
        text = read_all(reader)
        assert process.wait() == 0
    assert text.rstrip().endswith(f"last words, terminal {terminal}".encode())
    assert b"some output was dropped" in text
    assert len(text) < 1.5 * BACKLOG


def test_a_process_that_must_end_does_not_wait_for_a_reader():
    reader, writer = os.pipe()
    with flooding(writer, must_end=True) as process:
        assert process.wait(30) == 0
    os.close(reader)


def test_a_full_disk_raises_nothing():
    with flooding(os.open("/dev/full", os.O_WRONLY)) as process:
        assert process.wait(30) == 0
