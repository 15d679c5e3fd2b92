"""The guardian's decisions, on simulated time."""

import os

import numpy as np
import pytest

from safety_rig import CALF, STAND, command, damps, each, imu, rolled
from sim2real.hardware.unitree.standby import Order, Slot, Standby
from sim2real.robot.state import Reading
from sim2real.safety.limits import Limits


@pytest.fixture
def slot():
    with open(os.memfd_create("slot"), "wb") as file:
        file.truncate(Slot.SIZE)
        made = Slot(file.fileno(), 12)
    made.table[:] = command(limit=100).table()
    return made


@pytest.fixture
def standby(go2, slot):
    return Standby(go2, Limits.of(go2), slot)


def run(standby, seconds, gone=False):
    """The last command, if there was one."""
    steps = range(round(seconds / 0.002))
    return [standby.command(gone) if standby.due(0.002, gone) else None for _ in steps][-1]


def test_a_pause_is_braced_for_and_the_driver_may_then_go_on(standby, slot):
    assert run(standby, 0.058) is None
    assert run(standby, 0.4).kp == pytest.approx(each(60))
    assert slot.order is Order.NONE
    standby.hear_driver()
    assert run(standby, 0.058) is None


def test_a_descent_goes_on_beside_a_driver_that_wakes_until_that_is_limp(standby, slot):
    run(standby, 0.48 + 0.5)
    standby.hear_driver()
    assert run(standby, 0.5).position[CALF] == pytest.approx(-2.075, abs=0.003)
    assert slot.order is Order.LOWER
    assert damps(run(standby, 1.31))
    slot.table[:] = command(kp=0).table()
    standby.hear_driver()
    assert (slot.order, run(standby, 0.05)) == (Order.NONE, None)


@pytest.mark.parametrize(
    "cause",
    [
        Standby.hear_stop,
        lambda standby: standby.observe(Reading(0, STAND, each(0), imu(rolled(51)))),
        lambda standby: standby.observe(Reading(0, each(np.nan), each(0), imu())),
    ],
    ids=["a stop", "a fall", "NaN"],
)
def test_a_grave_hazard_cuts_its_descent_short_for_good(standby, slot, cause):
    run(standby, 0.1, gone=True)
    cause(standby)
    standby.observe(Reading(0, STAND, each(0), imu()))
    assert damps(run(standby, 0.002, gone=True))
    assert slot.order is Order.DAMP


def test_a_stop_that_the_driver_passes_on_itself_is_not_the_guardians(standby, slot):
    standby.hear_stop()
    assert run(standby, 0.006) is None
    slot.table[:] = command(kp=0).table()
    standby.hear_driver()
    assert run(standby, 0.05) is None


def test_it_keeps_to_the_torque_limit(standby, slot):
    slot.table[5] = 20
    run(standby, 0.2)
    standby.observe(Reading(0, STAND - 0.5, each(0), imu()))
    assert run(standby, 0.002).torque(STAND - 0.5, each(0)) == pytest.approx(each(20))
