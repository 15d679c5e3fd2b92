"""The guardian keeps real time, so these wait for what it does and time nothing."""

import contextlib
import signal
import time

import pytest

from safety_rig import CALF, STAND, command, each
from sim2real.hardware.alarm import Alarm
from sim2real.hardware.go2.codec import Go2Codec
from sim2real.hardware.go2.wire import LOW_CMD, LOW_STATE
from sim2real.hardware.unitree import channels, remote
from sim2real.hardware.unitree.guardian import Guardian
from sim2real.hardware.unitree.interfaces import robot_domain
from sim2real.hardware.unitree.link import Link
from sim2real.hardware.unitree.standby import Order
from sim2real.safety.limits import Limits

ALARM = f"sim2real/test/{time.time_ns()}"


@pytest.fixture
def watch():
    link, started = Link("lo", robot_domain("go2")), []
    robot, _driver = (
        link.reader(channels.commands(Go2Codec), 4000),
        link.reader(channels.commands(Go2Codec)),
    )

    def start(profile):
        started.append(guardian := Guardian(link, Go2Codec(profile), Limits.of(profile), ALARM))
        deadline = time.monotonic() + 60
        while not guardian.watching():
            assert time.monotonic() < deadline
            time.sleep(0.02)
        return guardian, robot

    yield start
    for guardian in started:
        guardian.dismiss()
    link.close()


def heard(profile, robot):
    assert robot.wait(30)
    return [Go2Codec(profile).command(LOW_CMD.decode(packet)) for packet in robot.take()]


def falls_silent(robot):
    return any(robot.take() is not None and not robot.wait(0.3) for _ in range(5000))


def test_it_stands_in_for_a_hung_driver_that_was_commanding_and_for_no_other(watch, go2):
    guardian, robot = watch(go2)
    assert not robot.wait(0.3)
    guardian.guard(command())
    assert heard(go2, robot)[0].position == pytest.approx(STAND)
    guardian.rest()
    assert falls_silent(robot)


def test_it_lowers_for_a_dead_driver_at_once_outlives_ctrl_c_and_then_leaves(watch, patient):
    guardian, robot = watch(patient)
    guardian.guard(command())
    guardian.process.send_signal(signal.SIGINT)
    guardian.process.send_signal(signal.SIGTERM)
    assert not robot.wait(0.2)
    guardian.leave()
    assert guardian.process.wait(60) == 0
    sent = heard(patient, robot)
    calves = [each.position[CALF] for each in sent if each.kp.all()]
    assert calves == sorted(calves, reverse=True)
    assert (calves[0], calves[-1]) == pytest.approx((-1.5, -2.65), abs=0.01)
    assert (sent[-1].kp, sent[-1].kd) == (pytest.approx(each(0)), pytest.approx(each(3)))


def test_it_hears_of_the_monitors_stop_when_the_driver_does_not(watch, patient):
    guardian, robot = watch(patient)
    guardian.guard(command())
    Alarm(ALARM).ring()
    assert not heard(patient, robot)[0].kp.any()
    assert guardian.slot.order is Order.DAMP


def test_it_hears_the_remotes_b_long_before_it_would_stand_in(watch, patient):
    guardian, robot = watch(patient)
    record = LOW_STATE.record()
    record["wireless_remote"] = list(remote.pack(["B"]))
    with contextlib.closing(Link("lo", robot_domain("go2"))) as link:
        states = link.writer(channels.states(Go2Codec))
        while not states.listeners:
            time.sleep(0.01)
        guardian.guard(command())
        while not robot.wait(0.01):
            states.send(LOW_STATE.encode(record))
    assert not heard(patient, robot)[0].kp.any()


def test_it_leaves_in_silence_after_a_driver_that_never_commanded(watch, go2):
    guardian, robot = watch(go2)
    guardian.leave()
    assert guardian.process.wait(30) == 0
    assert robot.take() == []
