"""A second graph for a robot is refused before it has loaded or started anything."""

import subprocess
import sys
from dataclasses import replace

import pytest

from sim2real import Refusal
from sim2real.nodes.locks import claim
from sim2real.nodes.options import Options

GO2 = Options("go2", link={"interface": "lo"}, namespace="first")


@pytest.fixture(autouse=True)
def domains(monkeypatch):
    monkeypatch.setenv("ROS_DOMAIN_ID", "7")
    monkeypatch.setenv("SIM2REAL_GO2_DOMAIN", "7")


def refused(options, words):
    with pytest.raises(Refusal, match=f"already running {words}"), claim(options):
        pass


def test_a_namespace_is_one_graphs_on_its_domain(monkeypatch):
    with claim(Options(namespace="dog")):
        monkeypatch.setenv("ROS_DOMAIN_ID", "07")
        refused(Options("mujoco", namespace="/dog/"), "in the namespace '/dog' on DDS domain 7")
        monkeypatch.setenv("ROS_DOMAIN_ID", "8")
        with claim(Options(namespace="dog")) as held:
            assert len(held) == 1


def test_a_go2_is_one_graphs_whatever_the_namespace_and_the_ros_domain(monkeypatch):
    with claim(GO2):
        monkeypatch.setenv("ROS_DOMAIN_ID", "8")
        refused(replace(GO2, namespace="second"), "the Go2 on lo")
        monkeypatch.setenv("SIM2REAL_GO2_DOMAIN", "8")
        with claim(GO2) as held:
            assert len(held) == 2


def test_a_port_is_known_under_any_of_its_names(tmp_path):
    (tmp_path / "by-id").symlink_to(tmp_path / "ttyACM0")
    with claim(Options("feetech", link={"port": str(tmp_path / "ttyACM0")})):
        refused(
            Options("feetech", link={"port": str(tmp_path / "by-id")}, namespace="b"), "the arm on"
        )


def test_a_controller_is_known_from_any_namespace_and_a_refusal_keeps_nothing(tmp_path):
    params = tmp_path / "params.yaml"
    params.write_text("hardware_driver: {command_topic: /a/robot/forward_controller/commands}")
    with claim(Options("ros2_control", namespace="a")):
        refused(Options("ros2_control", namespace="b", params=str(params)), "the robot on /a/robot")
        with claim(Options("ros2_control", namespace="b")) as held:
            assert len(held) == 2


def test_a_claim_lasts_as_long_as_a_node_that_shares_it():
    with claim(GO2) as held:
        node = subprocess.Popen(["cat"], stdin=subprocess.PIPE, pass_fds=held)
    refused(GO2, "the Go2")
    node.communicate()
    with claim(GO2) as held:
        assert len(held) == 2


def test_the_refusal_comes_before_anything_heavy_is_loaded():
    words = "-X importtime -m sim2real run --backend go2 --interface lo --namespace second"
    with claim(GO2):
        second = subprocess.run([sys.executable, *words.split()], capture_output=True, text=True)
    loaded = {line.rpartition("|")[2].strip() for line in second.stderr.splitlines()}
    assert (second.returncode, "already running the Go2" in second.stderr) == (2, True)
    assert "argparse" in loaded
    assert not loaded & {"numpy", "pydantic", "onnxruntime", "rclpy", "cyclonedds"}
