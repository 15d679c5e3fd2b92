import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from live_graph import TIMEOUT, new_domain, run
from sim2real.errors import Refusal
from sim2real.nodes import network
from sim2real.nodes.graph import plan
from sim2real.nodes.options import Options
from sim2real.resources import share
from sim2real.sim.engine import find_engine
from sockets import Socket, exposed
from watching_policy import watcher

TWO_TERMINALS = Path(__file__).parents[1] / "two_terminals.py"
# Both ends of the cable are inside the namespace. 192.0.2.0/24 is reserved for examples.
NETWORK = """ip link add eth0 type veth peer name cable; ip address add 192.0.2.1/24 dev eth0
ip link set eth0 up; ip link set cable up; ip route add default dev eth0"""
EVERYTHING = ["estop", "node frame", "service", "terminal frame"]
ON_LO = '<General><Interfaces><NetworkInterface name="lo"/></Interfaces></General>'

# A socket from before the block, one on every address, and one on eth0's, which then goes.
MOVED = """
import os, select, socket
from sim2real.loopback import new_sockets_on_loopback

def udp(address):
    made = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    made.bind((address, 0))
    return made

def hears(listener, address, sender):
    sender.sendto(b"hello", (address, listener.getsockname()[1]))
    return bool(select.select([listener], [], [], 0.2)[0] and listener.recv(5))

robots = udp("0.0.0.0")
with new_sockets_on_loopback():
    listener, sender = udp("0.0.0.0"), udp("192.0.2.1")
assert hears(robots, "192.0.2.1", udp("0.0.0.0"))
assert not hears(listener, "192.0.2.1", udp("0.0.0.0"))
os.system("ip link delete eth0")
assert hears(listener, "127.0.0.1", sender)
print("[]")
"""


@pytest.fixture
def shell(monkeypatch):
    """The environment of a user who has set nothing for DDS."""
    ours = ("FAST", "CYCLONE", "SKIP_DEFAULT", "ROS_AUTOMATIC", "ROS_LOCALHOST", network.OPT_IN)
    plain = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    monkeypatch.setattr(os, "environ", plain)
    return plain


@pytest.fixture
def computer(shell, tmp_path):
    """Runs Python in a network namespace of its own, and returns the JSON that it prints."""

    def python(*arguments, links=NETWORK, **variables):
        script = f'ip link set lo up\n{links}\nexec "$@"'
        inside = ["unshare", "--map-root-user", "--net", "sh", "-ec", script, "sh"]
        if subprocess.run([*inside, "true"], check=False).returncode:
            pytest.skip("no network namespace can be made here")
        variables |= {"ROS_DOMAIN_ID": str(new_domain()), "ROS_LOG_DIR": str(tmp_path)}
        command = [*inside, sys.executable, *arguments]
        options = {"env": shell | variables, "cwd": tmp_path, "timeout": TIMEOUT}
        return json.loads(subprocess.check_output(command, **options))

    return python


def test_an_unconfigured_terminal_reaches_a_node_on_loopback(computer, tmp_path):
    (tmp_path / "DEFAULT_FASTRTPS_PROFILES.xml").write_text(  # the defaults, which are open
        '<profiles><participant profile_name="open" is_default_profile="true">'
        "<rtps><name>open</name></rtps></participant></profiles>"
    )
    seen = computer(TWO_TERMINALS, "ros")
    assert seen["through"] == EVERYTHING
    assert {local.partition(":")[0] for local in seen["sockets"]} == {"127.0.0.1"}


@pytest.mark.parametrize("distro", ["jazzy", "humble"])
@pytest.mark.parametrize("terminal", [{}, {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}])
def test_a_terminal_s_estop_reaches_a_control_node_by_its_sockets(computer, distro, terminal):
    seen = computer(TWO_TERMINALS, "ros", TRAFFIC="control", ROS_DISTRO=distro, **terminal)
    assert seen["through"] == EVERYTHING
    assert set(seen["sockets"].values()) == {True}


def test_humble_s_profile_holds_against_the_user_s_own_and_takes_large_frames(computer):
    theirs = share() / "config/large_frames.xml"
    seen = computer(
        TWO_TERMINALS, "ros", ROS_DISTRO="humble", FASTRTPS_DEFAULT_PROFILES_FILE=theirs
    )
    assert seen["through"] == EVERYTHING
    assert set(seen["sockets"].values()) == {True}


@pytest.mark.parametrize("distro", ["jazzy", "humble"])
def test_usb_cam_s_frames_of_614_kb_reach_the_policy(computer, so101, tmp_path, distro):
    (tmp_path / "p.onnx").write_bytes(watcher(so101).model)
    seen = computer(TWO_TERMINALS.with_name("usb_cam.py"), "p.onnx", ROS_DISTRO=distro)
    assert (seen["frames"], seen["frame_id"]) == (30, "so101_camera_optical_frame")
    assert seen["rgb"] == pytest.approx([255, 0, 0], abs=20)
    assert set(seen["loopback"]) == {True}
    assert seen["shared_memory"] == (int(Path("/proc/sys/net/core/rmem_max").read_text()) < 2**21)


def test_the_listing_finds_the_sockets_that_opting_in_opens(computer):
    seen = computer(TWO_TERMINALS, "ros", **{network.OPT_IN: "1"})
    assert False in seen["sockets"].values()


def test_cyclone_starts_and_is_reached_from_a_shell_that_unitree_s_script_has_set_up(computer):
    pytest.importorskip("cyclonedds")
    theirs = f"<CycloneDDS><Domain>{ON_LO}</Domain></CycloneDDS>"
    seen = computer(TWO_TERMINALS, "cyclone", links="", CYCLONEDDS_URI=theirs)
    assert seen["through"] == ["estop"]
    assert set(seen["sockets"].values()) == {True}


def test_on_a_network_cyclone_is_given_its_address_and_announces_loopback(computer):
    show = "import json, sim2real.nodes.cyclone_config as c; print(json.dumps(c.cyclone_config()))"
    config = computer("-c", show)
    assert 'address="192.0.2.1"' in config
    assert "<ExternalNetworkAddress>127.0.0.1<" in config


def test_moved_sockets_hear_only_loopback_and_outlive_the_network(computer):
    assert computer("-c", MOVED) == []


@pytest.mark.parametrize(
    ("local", "safe"),
    [
        ("127.0.0.1:7410", True),
        ("[::1]:7410", True),
        ("0.0.0.0%lo:7410", True),
        ("0.0.0.0:7410", False),
        ("*:7410", False),
        ("239.255.0.1:7400", False),
        ("0.0.0.0%eth0:7410", False),
    ],
)
def test_what_counts_as_loopback(local, safe):
    assert Socket("", "udp", local).on_loopback == safe


@pytest.mark.slow
def test_every_socket_of_a_run_in_gazebo_is_on_loopback(tmp_path):
    """Each Session checks this, and other tests have one for the other engines and emulators."""
    try:
        find_engine("gazebo")
    except Refusal:
        pytest.skip("Gazebo is not installed")
    with run(tmp_path, "--backend", "gazebo") as session:
        session.probe.wait_steps(1)
        session.probe.list_sockets()
        sockets = session.probe.sockets
    assert not exposed(sockets)
    owners = " ".join(each.owner for each in sockets.values())
    for name in ("sim_bridge", "state_estimator", "policy", "safety_monitor"):
        assert f"sim2real.nodes.{name}" in owners
    assert "0.0.0.0%lo:10317" in (each.local for each in sockets.values())  # Gazebo's discovery


def test_nothing_in_the_shell_adds_to_the_profiles(shell):
    theirs = {
        "ROS_LOCALHOST_ONLY": "1",
        "ROS_STATIC_PEERS": "localhost",
        "ROS_DISCOVERY_SERVER": "localhost:11811",
        "FASTDDS_ENVIRONMENT_FILE": "servers.json",
        "FASTDDS_DEFAULT_PROFILES_FILE": "mine.xml",
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "CYCLONEDDS_URI": ON_LO,
    }
    shell.update(theirs)
    assert "ignore your FASTDDS_DEFAULT_PROFILES_FILE and" in network.describe_network(False)
    network.confine_ros()
    assert not theirs.items() & shell.items()
    assert "ignore" not in network.describe_network(False)


def test_opting_in_leaves_the_users_settings_alone(shell):
    shell.update({network.OPT_IN: "1", "RMW_IMPLEMENTATION": "rmw_zenoh_cpp"})
    before = dict(shell)
    network.confine_ros()
    assert shell == before


@pytest.mark.parametrize(
    ("middleware", "distro"),
    [("rmw_zenoh_cpp", "jazzy"), ("rmw_connextdds", "humble"), ("rmw_cyclonedds_cpp", "rolling")],
)
def test_a_middleware_that_cannot_be_confined_needs_the_network_option(shell, middleware, distro):
    shell.update(RMW_IMPLEMENTATION=middleware, ROS_DISTRO=distro)
    for start in (network.confine_ros, lambda: plan(Options())):
        with pytest.raises(Refusal, match=f"{middleware} cannot be kept.*network:=true"):
            start()
    assert plan(Options(network=True)).environment[network.OPT_IN] == "1"


@pytest.mark.parametrize("distro", ["humble", "jazzy"])
def test_unitree_s_choice_of_middleware_is_accepted(shell, distro):
    shell.update(RMW_IMPLEMENTATION="rmw_cyclonedds_cpp", ROS_DISTRO=distro)
    assert plan(Options()).environment[network.OPT_IN] == "0"
