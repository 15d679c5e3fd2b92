import os

import pytest

from sim2real.nodes import network


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    open_network = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET", "ROS_STATIC_PEERS": "localhost"}
    monkeypatch.setattr(os, "environ", open_network)


def test_ros_is_confined_to_this_computer_whatever_the_shell_says():
    network.confine_ros()
    assert os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "LOCALHOST"
    assert "ROS_STATIC_PEERS" not in os.environ


def test_humble_is_confined_in_its_own_way():
    os.environ["ROS_DISTRO"] = "humble"
    network.confine_ros()
    assert os.environ["ROS_LOCALHOST_ONLY"] == "1"


def test_opting_in_leaves_the_users_settings_alone():
    os.environ[network.OPT_IN] = "1"
    before = dict(os.environ)
    network.confine_ros()
    assert os.environ == before
