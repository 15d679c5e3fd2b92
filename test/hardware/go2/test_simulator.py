"""States as Unitree's unitree_mujoco sends them: no CRC, tick, battery, remote or services."""

import contextlib
import threading
import time

import pytest

from sim2real.hardware.go2.codec import Go2Codec
from sim2real.hardware.go2.driver import Go2
from sim2real.hardware.go2.wire import LOW_STATE
from sim2real.hardware.unitree import channels
from sim2real.hardware.unitree.interfaces import domain_variable
from sim2real.hardware.unitree.link import Link
from sim2real.hardware.unitree.states import States
from sim2real.hardware.unitree.wire import Corrupt
from sim2real.safety.limits import Limits


def packet(crc):
    record = LOW_STATE.record()
    record["imu_state"]["quaternion"] = 1, 0, 0, 0
    record["motor_state"]["q"][:12] = [0, 1.25, -2.5] * 4
    whole = LOW_STATE.encode(record)
    return whole if crc else whole[:-4] + bytes(4)


@pytest.mark.parametrize("crc", [False, True], ids=["Python bridge", "C++ bridge"])
def test_what_a_simulator_leaves_out_is_excused_on_loopback(go2, crc):
    states = States(Go2Codec(go2), loopback=True)
    reading = states.reading(states.decode(packet(crc)), 0)
    assert (states.simulated, reading.battery, reading.joint_positions[1]) == (True, None, 1.25)


def test_nothing_is_excused_on_a_cable(go2):
    states = States(Go2Codec(go2), loopback=False)
    with pytest.raises(Corrupt, match="CRC"):
        states.decode(packet(crc=False))
    assert states.reading(states.decode(packet(crc=True)), 0).battery == 0
    assert not states.simulated


def test_the_driver_finds_it_on_its_own_domain_and_takes_its_motors(patient, monkeypatch):
    monkeypatch.delenv(domain_variable("go2"))
    monkeypatch.setattr("sim2real.hardware.unitree.link.robot_domain", lambda _: 101)
    monkeypatch.setattr("sim2real.hardware.unitree.link.SIMULATOR_DOMAIN", 100)
    done = threading.Event()
    with contextlib.ExitStack() as stack:
        simulator = stack.enter_context(contextlib.closing(Link("lo", 100)))
        states, _commands = (
            simulator.writer(channels.states(Go2Codec)),
            simulator.reader(channels.commands(Go2Codec)),
        )

        def publish():
            while not done.wait(0.005):
                states.send(packet(crc=False))

        (thread := threading.Thread(target=publish)).start()
        stack.callback(thread.join)
        stack.callback(done.set)
        driver = Go2(
            Go2Codec(patient), Limits.of(patient), Link.to_robot(Go2Codec(patient), "lo", 30)
        )
        stack.callback(driver.close)
        driver.connect()
        driver.engage()
        before, deadline = driver.counts["states"], time.monotonic() + 30
        while driver.counts["states"] == before and time.monotonic() < deadline:
            driver.read()
        assert driver.counts["states"] > before, "a simulator at rest repeats itself"
        assert (driver.engaged, driver.hazards()) == (True, {})
