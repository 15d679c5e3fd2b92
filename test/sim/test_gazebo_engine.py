import os
import signal
import struct
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest

from sim2real import resources
from sim2real.errors import Refusal
from sim2real.sim import gazebo_install
from sim2real.sim.engine import Scene, find_engine
from sim2real.sim.gazebo_install import find_gazebo
from sim2real.sim.gazebo_server import wrench_force
from sim2real.sim.gazebo_world import write_world
from sim2real.sim.parameters import nominal

# Steps at each line that it reads. With "fork", a copy of it keeps Gazebo's socket open.
OWNER = """
import os, signal, sys
from sim2real.robot.profile import Profile
from sim2real.sim.engine import find_engine
from sim2real.sim.parameters import nominal
from sim2real.sim.simulated_robot import SimulatedRobot

for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
    signal.signal(number, lambda *_: None)
go2 = Profile.load("go2")
robot = SimulatedRobot(find_engine("gazebo"), go2, nominal(go2))
robot.step()
if "fork" in sys.argv and os.fork() == 0:
    os._exit(len(sys.stdin.read()))
print(robot.engine.process.pid, flush=True)
for line in sys.stdin:
    print(robot.step().stamp, flush=True)
"""


@pytest.fixture
def owner(gazebo):
    started = []

    def start(*arguments):
        process = subprocess.Popen(
            [sys.executable, "-c", OWNER, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        started.append(process)
        return process, psutil.Process(int(process.stdout.readline()))

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def scene(go2):
    return Scene(go2, nominal(go2), 0.0025, go2.keys.poses.stand, 1.0)


def ends(process):
    for _ in range(400):
        try:
            if process.status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.05)
    return False


def prefix(folder, python="exit 1"):
    """What `find_gazebo` looks for, with a shell script in the place of Python."""
    (folder / "lib/python3.11/site-packages/gz").mkdir(parents=True)
    (folder / "lib/python3.11/site-packages/gz/sim8.so").touch()
    (folder / "bin").mkdir()
    (folder / "bin/python3").write_text(f"#!/bin/sh\n{python}\n")
    (folder / "bin/python3").chmod(0o755)
    return folder


def test_gazebo_outlives_signals_and_ends_with_an_owner_that_never_closes_it(owner):
    process, server = owner()
    for count, number in enumerate((signal.SIGINT, signal.SIGTERM, signal.SIGHUP)):
        os.killpg(process.pid, number)
        server.send_signal(number)
        print(file=process.stdin, flush=True)
        assert int(process.stdout.readline()) == (count + 2) * 5_000_000
    process.stdin.close()
    assert process.wait(20) == 0
    assert not server.is_running()


@pytest.mark.parametrize("arguments", [(), ("fork",)])
def test_gazebo_ends_when_its_owner_is_killed(owner, arguments):
    process, server = owner(*arguments)
    process.kill()
    assert ends(server)


def test_gazebo_serves_on_loopback_and_its_death_is_a_refusal(gazebo, closing, scene):
    sim = closing(gazebo(scene))
    sim.step(np.zeros(12))
    server = psutil.Process(sim.process.pid)
    assert {c.laddr.ip for c in server.net_connections("tcp")} == {"127.0.0.1"}
    server.kill()
    for _ in range(2):
        with pytest.raises(Refusal, match="Gazebo stopped"):
            sim.step(np.zeros(12))
    assert not server.is_running()


def test_a_broken_installation_is_refused_with_its_last_words(monkeypatch, tmp_path, scene):
    broken = prefix(tmp_path, "echo 'ImportError: libgz-sim8.so.8' >&2; exit 1")
    monkeypatch.setenv("SIM2REAL_GAZEBO", str(broken))
    with pytest.raises(Refusal, match=r"ImportError: libgz-sim8.*make gazebo"):
        find_engine("gazebo")(scene)


def test_gazebo_is_looked_for_in_order_and_then_refused(monkeypatch, tmp_path):
    places = [tmp_path / name for name in ("named", ".gazebo", "conda", "usr")]
    monkeypatch.delenv("SIM2REAL_GAZEBO", raising=False)
    monkeypatch.setattr(resources, "share", lambda: tmp_path)
    monkeypatch.setenv("CONDA_PREFIX", str(places[2]))
    monkeypatch.setattr(gazebo_install, "SYSTEM", places[3])
    with pytest.raises(Refusal, match=r"not installed.*make gazebo"):
        find_engine("gazebo")
    for place in places[:0:-1]:
        prefix(place)
        assert find_gazebo().prefix == place
    monkeypatch.setenv("SIM2REAL_GAZEBO", str(places[0]))
    with pytest.raises(Refusal, match=r"SIM2REAL_GAZEBO is .*named"):
        find_gazebo()
    prefix(places[0])
    assert find_gazebo().prefix == places[0]


def test_each_simulation_has_its_own_partition_whatever_the_shell_says(monkeypatch, tmp_path):
    for name in ("GZ_IP", "GZ_RELAY", "GZ_PARTITION", "LD_LIBRARY_PATH"):
        monkeypatch.setenv(name, "the-shells")
    first, second = (gazebo_install.Installation(tmp_path).environment() for _ in "ab")
    assert "the-shells" not in first.values()
    assert first["GZ_IP"] == "127.0.0.1"
    assert first["GZ_PARTITION"] != second["GZ_PARTITION"]


def test_the_world_names_nothing_remote(go2, tmp_path):
    write_world(Scene(go2, nominal(go2), 0.0025, go2.keys.poses.stand, 1.0, gui=True), tmp_path)
    assert ["://" in path.read_text() for path in tmp_path.iterdir()] == [False, False]


def test_a_wrench_is_read_past_a_long_header_with_zeros_left_out():
    header = b"\x0a\x82\x01" + bytes(130)
    force = b"\x12\x12" + b"\x11" + struct.pack("<d", 1.5) + b"\x21" + struct.pack("<d", -40.0)
    torque = b"\x1a\x09" + b"\x19" + struct.pack("<d", 9.0)
    assert wrench_force(header + force + torque) == [1.5, 0.0, -40.0]
    assert wrench_force(header) == [0.0, 0.0, 0.0]
