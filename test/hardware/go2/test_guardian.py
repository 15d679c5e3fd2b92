"""The guardian keeps real time, so these wait for what it does and time nothing."""

import signal
import time

import pytest

from sim2real.hardware.go2.channels import COMMANDS
from sim2real.hardware.go2.guardian import Guardian
from sim2real.hardware.go2.link import Link
from sim2real.hardware.go2.wire import LOW_CMD

DAMPING = LOW_CMD.encode(LOW_CMD.record())


@pytest.fixture
def watch():
    link, started = Link("lo"), []
    robot, _driver = link.reader(COMMANDS), link.reader(COMMANDS)

    def start(patience):
        started.append(guardian := Guardian(link, DAMPING, patience))
        deadline = time.monotonic() + 60
        while not guardian.watching():
            assert time.monotonic() < deadline
            time.sleep(0.02)
        return guardian, robot

    yield start
    for guardian in started:
        guardian.dismiss()
    link.close()


def falls_silent(robot):
    return any(robot.take() is not None and not robot.wait(0.3) for _ in range(5000))


def test_it_damps_for_a_hung_driver_that_was_commanding_and_for_no_other(watch):
    guardian, robot = watch(0.02)
    assert not robot.wait(0.3)
    guardian.guard()
    assert robot.wait(30)
    assert robot.take() == [DAMPING]
    guardian.rest()
    assert falls_silent(robot)


def test_it_damps_for_a_dead_driver_without_waiting_outlives_ctrl_c_and_then_leaves(watch):
    guardian, robot = watch(3600)
    guardian.guard()
    guardian.process.send_signal(signal.SIGINT)
    guardian.process.send_signal(signal.SIGTERM)
    assert not robot.wait(0.2)
    guardian._socket.close()  # as the kernel does for a process that dies
    assert robot.wait(30)
    assert robot.take() == [DAMPING]
    assert guardian.process.wait(30) == 0


def test_it_leaves_in_silence_after_a_driver_that_never_commanded(watch):
    guardian, robot = watch(0.02)
    guardian._socket.close()
    assert guardian.process.wait(30) == 0
    assert robot.take() == []
