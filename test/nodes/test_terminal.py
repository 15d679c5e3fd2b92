"""The graph on a pseudo-terminal, with the keys that a user presses."""

import contextlib
import os
import signal
import sys

import pytest
from std_msgs.msg import String

from live_graph import Session
from sim2real.nodes import topics

pytestmark = pytest.mark.slow

CTRL_S, CTRL_Z = b"\x13", b"\x1a"
# The leader of a session gets the first terminal that it opens as its own.
ON_TERMINAL = 'exec "$@" <>"$0" >&0 2>&0'


class Terminal:
    def __init__(self):
        self._keys, self._line = os.openpty()
        os.set_blocking(self._keys, False)
        self._shown = b""

    def command(self, *words):
        return ["bash", "-c", ON_TERMINAL, os.ttyname(self._line), *words]

    def press(self, key):
        os.write(self._keys, key)

    def shows(self, text):
        with contextlib.suppress(BlockingIOError):
            while True:
                self._shown += os.read(self._keys, 1 << 16)
        return text.encode() in self._shown

    def close(self):
        os.close(self._keys)
        os.close(self._line)


@pytest.fixture
def terminal():
    with contextlib.closing(Terminal()) as terminal:
        yield terminal


def test_ctrl_s_holds_up_no_node_and_ctrl_z_sits_the_robot_down(tmp_path, terminal):
    (tmp_path / "params.yaml").write_text("sim_bridge: {real_time_factor: 0}")
    words = ["-m", "sim2real", "run", "--params", "params.yaml"]
    with Session(terminal.command(sys.executable, *words), tmp_path) as session:
        probe = session.probe
        probe.wait(lambda: terminal.shows("armed, running\x1b"), "a line that is redrawn")
        session.children()
        terminal.press(CTRL_S)
        probe.wait_steps(50, lambda: probe.publish(topics.POLICY_TASK, String(data="gallop")))
        assert (probe.mode, probe.phase, terminal.shows("gallop")) == ("armed", "running", False)
        terminal.press(CTRL_Z)
        assert session.finish() == 0
        assert terminal.shows("gallop") and terminal.shows("armed, sitting down")
        assert (probe.mode, session.survivors()) == ("disarmed", [])


def test_a_dead_monitor_shows_in_the_status_line_and_in_the_exit_status(tmp_path, terminal):
    with Session(terminal.command(sys.executable, "-m", "sim2real", "run"), tmp_path) as session:
        session.probe.wait(lambda: terminal.shows("armed, "))
        session.node("safety_monitor").kill()
        session.probe.wait(lambda: terminal.shows("\x1b[?7lsafety_monitor is silent"))
        session.process.send_signal(signal.SIGQUIT)
        assert session.finish() == 1
        assert terminal.shows("Fault: node_died: safety_monitor")
