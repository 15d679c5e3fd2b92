"""States as Unitree's unitree_mujoco sends them: no CRC, tick, battery, remote or services."""

import contextlib
import threading
import time

import pytest

from sim2real.hardware.go2.channels import COMMANDS, STATES
from sim2real.hardware.go2.codec import Codec
from sim2real.hardware.go2.driver import Go2
from sim2real.hardware.go2.interfaces import DOMAIN_VARIABLE
from sim2real.hardware.go2.link import Link
from sim2real.hardware.go2.states import States
from sim2real.hardware.go2.wire import LOW_STATE, Corrupt
from sim2real.safety.limits import Limits


def packet(crc):
    record = LOW_STATE.record()
    record["imu_state"]["quaternion"] = 1, 0, 0, 0
    record["motor_state"]["q"][:12] = [0, 1.25, -2.5] * 4
    whole = LOW_STATE.encode(record)
    return whole if crc else whole[:-4] + bytes(4)


@pytest.mark.parametrize("crc", [False, True], ids=["Python bridge", "C++ bridge"])
def test_what_a_simulator_leaves_out_is_excused_on_loopback(go2, crc):
    states = States(Codec(go2), loopback=True)
    reading = states.reading(states.decode(packet(crc)), 0)
    assert (states.simulated, reading.battery, reading.joint_positions[1]) == (True, None, 1.25)


def test_nothing_is_excused_on_a_cable(go2):
    states = States(Codec(go2), loopback=False)
    with pytest.raises(Corrupt, match="CRC"):
        states.decode(packet(crc=False))
    assert states.reading(states.decode(packet(crc=True)), 0).battery == 0
    assert not states.simulated


def test_the_driver_finds_it_on_its_own_domain_and_takes_its_motors(patient, monkeypatch):
    monkeypatch.delenv(DOMAIN_VARIABLE)
    monkeypatch.setattr("sim2real.hardware.go2.link.robot_domain", lambda: 101)
    monkeypatch.setattr("sim2real.hardware.go2.link.SIMULATOR_DOMAIN", 100)
    done = threading.Event()
    with contextlib.ExitStack() as stack:
        simulator = stack.enter_context(contextlib.closing(Link("lo", 100)))
        states, _commands = simulator.writer(STATES), simulator.reader(COMMANDS)

        def publish():
            while not done.wait(0.005):
                states.send(packet(crc=False))

        (thread := threading.Thread(target=publish)).start()
        stack.callback(thread.join)
        stack.callback(done.set)
        driver = Go2(patient, Limits.of(patient), Link.to_robot("lo", 30))
        stack.callback(driver.close)
        driver.connect()
        driver.engage()
        before, deadline = driver.counts["states"], time.monotonic() + 30
        while driver.counts["states"] == before and time.monotonic() < deadline:
            driver.read()
        assert driver.counts["states"] > before, "a simulator at rest repeats itself"
        assert (driver.engaged, driver.hazards()) == (True, {})
