"""`sim2real emulate` and `sim2real doctor`, as a user starts them."""

import json
import os
import re
import signal
import subprocess
import sys
import threading

import pytest
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Imu, JointState

from live_graph import Probe, new_domain
from sim2real.cli.main import main
from sim2real.nodes import messages, topics

SIM2REAL = [sys.executable, "-m", "sim2real"]


@pytest.fixture
def probe(monkeypatch):
    domain = new_domain()
    monkeypatch.setenv("ROS_DOMAIN_ID", str(domain))
    monkeypatch.setenv("SIM2REAL_GO2_DOMAIN", str(50 + os.getpid() % 50))
    probe = Probe(domain)
    yield probe
    probe.close()


def doctor(*words):
    done = subprocess.run([*SIM2REAL, "doctor", "--json", *words], capture_output=True, timeout=90)
    result = json.loads(done.stdout)
    assert done.returncode == (not result["ok"])
    return "\n".join(f"{f['level']} {f['message']}" for f in result["findings"])


def test_the_emulator_stands_up_publishes_the_truth_and_is_seen_by_the_doctor(probe):
    command = [*SIM2REAL, "emulate", "go2", "--json", "--inject", "battery_empty"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as emulator:
        try:
            probe.listen(topics.GROUND_TRUTH)
            probe.wait(lambda: probe.last(topics.GROUND_TRUTH).pose.pose.position.z > 0.25)
            found = doctor("--interface", "lo", "--seconds", "1")
        finally:
            emulator.send_signal(signal.SIGINT)
        result = json.loads(emulator.communicate(timeout=90)[0])
    assert "warning The built-in controller 'normal' is still on" in found
    assert "problem battery_empty: the battery is at 10%" in found
    assert (emulator.returncode, result["commands"], result["built_in"]) == (0, 0, "normal")


def test_the_doctor_names_a_low_rate_a_misnamed_topic_and_a_qos_mismatch(probe, go2):
    node, hasty = probe.node, QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
    joints = node.create_publisher(JointState, "/robot/joint_states", hasty)
    node.create_subscription(JointState, "/robot/joint_states", lambda _: None, 1)
    node.create_publisher(Imu, "/robot/imu/data", 1)
    message, done = messages.Rows(go2.joints).serialize(1), threading.Event()

    def publish():
        while not done.wait(0.02):
            joints.publish(message)

    thread = threading.Thread(target=publish)
    thread.start()
    try:
        found = doctor("--backend", "ros2_control", "--seconds", "1")
    finally:
        done.set()
        thread.join()
    assert "Hz, where 200 are needed" in found
    assert "Did you mean /robot/imu/data?" in found
    assert re.search(r"problem On /robot/joint_states, \w+ cannot hear \w+: the QoS differs", found)


@pytest.mark.parametrize(
    "words",
    [
        ["doctor", "--seconds", "0"],
        ["doctor", "--namespace", "a b"],
        ["bench", "safety", "--soak", "nan"],
        ["bench", "safety", "--repeats", "0"],
    ],
)
def test_bad_input_gets_one_line(words, capsys):
    assert main(words) == 2
    assert len(capsys.readouterr().err.splitlines()) == 1
