"""The whole graph on the emulator. It is real time, so windows are long and nothing is timed."""

import dataclasses
import math
import os
import select
import signal

import numpy as np
import psutil
import pytest
from sensor_msgs.msg import Joy

from sim2real import Policy, RobotState
from sim2real.bench.safety.rig import Rig
from sim2real.bench.safety.trials import run_trial, trials
from sim2real.bench.safety.wild import wild_policy
from sim2real.nodes.options import Options
from sockets import exposed, sockets_of

WAIT = 60  # s. Only a hang should reach it.


@pytest.fixture(scope="module")
def patient(go2, tmp_path_factory):
    text = go2.yaml_text.replace("state_timeout: 0.08", "state_timeout: 1\n  clock_jump: 5")
    text = text.replace("command_timeout: 0.06", "command_timeout: 1")
    # On a busy machine the emulator falls behind, and its joints seem slow to follow.
    text = text.replace("tilt_degrees: 50", "tilt_degrees: 50\n  tracking: {window: 5}")
    text = text.replace("seconds: 10}", "seconds: 30}")
    path = tmp_path_factory.mktemp("go2") / "patient.yaml"
    path.write_text(text)
    return str(path)


@pytest.mark.slow
def test_a_recovery_yields_to_an_estop_keeps_its_torque_and_hands_nothing_back(patient, go2):
    with Rig(Options(robot=patient, recovery="go2_recover", fallen=True)) as rig:
        assert rig.until(lambda: rig.monitor("hazards").endswith("°"), WAIT)
        rig.insist("safety/estop")
        assert rig.until(lambda: "Any other fault is" in rig.call("safety/reset")[1], WAIT)
        pending = [rig.send("safety/recover")]

        def handing_over():
            if pending[-1].done():  # It was refused: the robot is not yet at rest.
                pending.append(rig.send("safety/recover"))
            rig.pause(0.1)
            return not rig.emulator.built_in.mode

        assert rig.until(handing_over, WAIT)
        rig.insist("safety/estop")
        assert rig.until(pending[-1].done, WAIT)
        assert "e-stop came" in pending[-1].result().message

        rig.call("safety/reset")
        rig.peak_torque[:] = 0
        rig.insist("safety/recover")
        assert rig.until(lambda: rig.monitor("mode") == "recovering", WAIT)
        assert rig.until(lambda: rig.monitor("mode") != "recovering", WAIT)
        assert (rig.monitor("mode"), rig.monitor("hazards")) == ("disarmed", ""), rig.log()
        assert (rig.peak_torque < 1.1 * 0.6 * go2.allowed.torque).all()
        rig.launcher.stop()
        assert rig.emulator.built_in.mode == ""


@pytest.fixture(scope="module")
def rig(patient):
    with Rig(Options(robot=patient)) as rig:
        yield rig
        print(rig.log())


@pytest.mark.slow
def test_it_moves_only_once_armed_obeys_the_remote_and_latches_its_estop(rig):
    emulator, sticks = rig.emulator, []
    rig.node.create_subscription(Joy, "remote", lambda joy: sticks.append(list(joy.axes)), 1)
    emulator.sticks["lx"] = 0.5
    assert rig.until(lambda: [-0.5, 0, 0] in sticks, WAIT)
    emulator.sticks["lx"] = 0.0
    assert (emulator.counts["commands"], emulator.built_in.mode) == (0, "normal")

    rig.arm()
    assert emulator.built_in.mode == ""
    for button, phase in (("stand", "standing"), ("start", "running")):
        assert rig.until(lambda b=button, p=phase: press(rig, b) == p, WAIT)
    start = emulator.robot.truth.position
    emulator.sticks["ly"] = 0.5
    assert rig.until(lambda: emulator.robot.truth.position[0] > start[0] + 0.3, WAIT)
    emulator.sticks["ly"] = 0.0

    rig.inject("estop")
    assert rig.until(lambda: rig.damping_since and rig.monitor("mode") == "fault", WAIT)
    assert rig.monitor("fault").startswith("estop: B was pressed")
    since = rig.damping_since
    assert rig.until(lambda: not rig.monitor("hazards"), WAIT)
    assert "fault is latched" in rig.call("safety/arm")[1]
    assert rig.damping_since == since


@pytest.mark.slow
def test_every_socket_of_the_emulator_the_link_and_the_nodes_is_on_loopback(rig):
    assert rig.until(lambda: {"hardware_driver", "safety_monitor"} <= rig.statuses.keys(), WAIT)
    sockets = sockets_of([psutil.Process(), *psutil.Process().children(recursive=True)])
    assert not exposed(sockets)
    assert any("hardware_driver" in s.owner and "%lo" in s.local for s in sockets.values())


@pytest.mark.slow
@pytest.mark.parametrize("node", ["hardware_driver", "safety_monitor", "state_estimator"])
def test_a_control_node_shares_no_lock_with_a_listener_that_could_hang(rig, node):
    assert rig.until(lambda: node in rig.statuses, WAIT)
    mapped = [each.path for each in psutil.Process(*rig.pids(node)).memory_maps()]
    assert any("libfastrtps" in path or "libfastdds" in path for path in mapped)
    assert not [path for path in mapped if path.startswith("/dev/shm/fast")]


def press(rig, button):
    rig.inject(button)
    rig.pause(0.25)
    return rig.says("policy")


@pytest.mark.slow
def test_the_dead_man_lowers_for_a_hung_monitor_and_holds_when_that_wakes(rig):
    [trial] = [each for each in trials(rig.profile) if each.name == "SIGSTOP safety_monitor"]
    # It stands, since this patient profile would hold a stride for a whole second.
    outcome = run_trial(rig, dataclasses.replace(trial, window=WAIT, speed=None))
    assert outcome.seconds < math.inf
    assert outcome.stayed_safe
    assert rig.until(lambda: rig.monitor("mode") == "fault", WAIT)


@pytest.mark.slow
def test_the_guardian_lowers_for_a_killed_driver_and_the_next_one_stays_disarmed(rig):
    emulator = rig.emulator
    rig.arm()
    assert rig.until(lambda: rig.call("policy/stand")[0], WAIT)
    assert rig.until(lambda: not rig.damping_since, WAIT)
    guardian = os.pidfd_open(*rig.pids("guardian"))
    rig.launcher.processes["hardware_driver"].send_signal(signal.SIGKILL)
    assert rig.until(lambda: rig.damping_since, WAIT)

    rig.restart("hardware_driver")
    assert rig.until(lambda: rig.monitor("mode") == "fault", WAIT)
    assert select.select([guardian], [], [], WAIT)[0]  # It damps until it has ended.
    os.close(guardian)
    rig.pause(0.1)
    commands = emulator.counts["commands"]
    rig.pause(0.5)
    assert emulator.counts["commands"] == commands
    assert emulator.damping


@pytest.mark.parametrize("kind", ["noise", "steps"])
def test_the_benchmarks_wild_policies_are_wild(kind, walker, go2, tmp_path):
    path = tmp_path / "wild.onnx"
    path.write_bytes(wild_policy(kind, walker, go2))
    policy, state = Policy.load(path), RobotState(walker.default_pose, np.zeros(12))
    targets = [policy.act(state, (0, 0, 0)).position - walker.default_pose for _ in range(300)]
    targets -= np.mean(targets, axis=0)
    flips = np.mean(np.diff(np.sign(targets), axis=0) != 0)
    expected = (1, 0.5) if kind == "noise" else (1.65, 0.1)  # The ranges are 2.1, 5.1 and 1.9 rad.
    assert (np.std(targets), flips) == pytest.approx(expected, rel=0.2)
