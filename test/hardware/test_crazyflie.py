"""The driver and the real cflib, on the emulator, which steps only as the test says."""

import math
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import numpy as np
import pytest
from cflib.utils.encoding import compress_quaternion, decompress_quaternion
from pytest import approx

from sim2real.errors import Refusal
from sim2real.hardware.crazyflie import wire
from sim2real.hardware.crazyflie.connection import CrazyflieConnection
from sim2real.hardware.crazyflie.driver import CrazyflieBackend
from sim2real.hardware.crazyflie.emulator import Emulator
from sim2real.robot import rotations
from sim2real.robot.flight.motion import command_of
from sim2real.safety.gate import Gate
from sim2real.safety.limits import Limits
from sim2real.sim.engine import find_engine
from sim2real.sim.flight.multirotor import SimulatedMultirotor
from sim2real.sim.parameters import nominal


class Link:
    def __init__(self, profile):
        self.robot = SimulatedMultirotor(find_engine("mujoco"), profile, nominal(profile))
        self.emulator, self.heard = Emulator(self.robot, 0), threading.Semaphore(0)
        self.backend = self.beside(CrazyflieBackend, profile, self.emulator.uri, self.heard.release)
        self.beside(self.heard.acquire)

    def beside(self, function, *arguments):
        with ThreadPoolExecutor(1) as pool:
            call = pool.submit(function, *arguments)
            while not call.done():
                self.emulator.step()
                time.sleep(0.01)
        return call.result()

    def fly(self, command, steps):
        """Returns the last reading."""
        while self.heard.acquire(timeout=0.05):
            pass
        for _ in range(steps):
            if command:
                self.backend.write(command)
            self.emulator.step()
            assert self.heard.acquire(timeout=30)
        return list(iter(self.backend.read, None))[-1]


@pytest.fixture
def link(crazyflie):
    link = Link(crazyflie)
    yield link
    link.backend.close()
    link.emulator.close()


def test_an_orientation_is_packed_as_cflib_packs_it():
    for turn in map(rotations.from_rotation_vector, np.random.default_rng(0).normal(0, 2, (50, 3))):
        assert wire.pack_orientation(turn) == compress_quaternion(turn)
        packed = int(compress_quaternion(turn))
        assert wire.unpack_orientation(packed) == approx(decompress_quaternion(packed))


def test_nothing_moves_until_it_is_engaged_and_then_each_axis_turns_its_way(link):
    reading = link.fly(command_of(np.array([0.7, 0, 0, 0])), 20)
    assert reading.imu.linear_acceleration == approx([0, 0, 9.81], abs=0.05)
    assert reading.battery == approx(1, abs=0.01) and not link.emulator.counts["commands"]
    link.beside(link.backend.engage)
    link.fly(command_of(np.array([0.65, 0, 0, 0])), 30)
    reading = link.fly(command_of(np.array([0.55, 0.6, -0.9, 0.4])), 30)
    assert link.robot.torque[0] == approx(0.55, abs=1e-3)
    assert reading.imu.angular_velocity == approx([0.6, -0.9, 0.4], abs=0.17)
    assert abs(reading.imu.orientation @ link.robot.truth.orientation) == approx(1, abs=1e-4)
    link.fly(command_of(np.array([0.55, 0, 0, 0]), level=True), 60)
    assert rotations.tilt(link.robot.truth.orientation) < math.radians(2)


def test_without_setpoints_the_firmware_levels_then_cuts_and_stays_locked(link):
    link.beside(link.backend.engage)
    link.fly(command_of(np.array([0.6, 0, 0, 0])), 30)
    link.fly(command_of(np.array([0.5, 0.8, 0, 0])), 1)
    link.fly(None, 48)
    assert rotations.tilt(link.robot.truth.orientation) == approx(0.38, abs=0.05)
    link.fly(None, 140)
    assert rotations.tilt(link.robot.truth.orientation) < 0.02 and link.robot.torque[0] > 0.49
    link.fly(None, 20)
    assert not link.robot.torque.any()
    with pytest.raises(Refusal, match="locked the motors"):
        link.beside(link.backend.engage)


def test_the_propellers_do_not_idle_once_the_gate_has_closed(link, crazyflie):
    gate = Gate(crazyflie, Limits.of(crazyflie))
    host = Mock(profile=crazyflie, gate=gate, running=True, arming=True, now=lambda: 0.0)
    link.backend.close()
    setup = Mock(profile=crazyflie, settings={"uri": link.emulator.uri})
    connection = link.beside(CrazyflieConnection, setup, host)
    link.backend = connection.backend
    with ThreadPoolExecutor(1) as pool:
        pool.submit(connection.drive)
        try:
            link.beside(link.backend.engage)
            gate.open(0)
            host.arming = False
            link.beside(time.sleep, 0.2)
            assert link.emulator.armed
            gate.estop("pressed", 0)
            assert any(link.beside(time.sleep, 0.02) or not link.emulator.armed for _ in range(500))
        finally:
            host.running = False


def test_an_address_at_which_nothing_answers_is_named(link, crazyflie):
    (closed := Emulator(link.robot, 0)).close()
    with pytest.raises(Refusal, match=f"No Crazyflie answers at {closed.uri}"):
        CrazyflieBackend(crazyflie, closed.uri)
