"""tf, `robot_description` and /clock of running graphs, as a user's own nodes meet them."""

import json
import os
import sys
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from geometry_msgs.msg import TwistStamped
from rosbags.typesys import Stores, get_typestore
from scipy.spatial.transform import Rotation
from std_msgs.msg import String

from bag_contents import read_bag
from live_graph import run
from sim2real.bags.log import read_log
from sim2real.nodes import cdr, messages, topics
from sim2real.robot.transforms import Transform

pytestmark = pytest.mark.slow
TYPES = get_typestore(Stores.ROS2_JAZZY)
CLOCK = replace(topics.CLOCK, name="/clock")
STILL = (0, 0, 0, 0, 0, 0, 1)


class Listener:
    """Decodes with the rosbags library."""

    def __init__(self, probe):
        self.moving, self.fixed = [], []
        for topic, heard in zip(topics.tf(True), (self.moving, self.fixed), strict=True):

            def hear(data, heard=heard, kind=topic.type_name):
                heard.append(
                    {t.child_frame_id: t for t in TYPES.deserialize_cdr(data, kind).transforms}
                )

            probe.node.create_subscription(
                topic.type, topic.name, hear, topic.qos(100, True), raw=True
            )

    def newest(self):
        return {
            k: t for message in (*self.fixed[-1:], *self.moving[-20:]) for k, t in message.items()
        }

    def in_odom(self, frame):
        tree, point = self.newest(), np.zeros(3)
        while frame != "dog/odom":
            link = tree[frame].transform
            point = Rotation.from_quat(messages.quaternion_of(link.rotation)).apply(point)
            point, frame = point + messages.vector_of(link.translation), tree[frame].header.frame_id
        return point


@pytest.fixture
def failing_rviz(tmp_path, monkeypatch):
    """No RViz runs on the wheels. This notes what it is given, and ends as a refusing node does."""
    program = tmp_path / "rviz2"
    program.write_text(
        f"#!{sys.executable}\nimport json, sys\n"
        "json.dump([sys.argv[3:], json.load(open(sys.argv[2]))], open('given.json', 'w'))\n"
        "sys.exit(2)"
    )
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")


@pytest.mark.usefixtures("failing_rviz")
def test_a_namespaced_walk_has_a_whole_tree_and_gives_way_to_the_user_s_nodes(tmp_path):
    bag = tmp_path / "bag"
    with run(tmp_path, "--record", bag, "--rviz", namespace="dog", real_time_factor=1) as session:
        probe = session.probe
        tf = Listener(probe)
        probe.listen(topics.ROBOT_DESCRIPTION, topics.IMU, topics.ODOM, topics.GROUND_TRUTH, CLOCK)
        probe.wait(lambda: probe.phase == "running" and "dog/world" in tf.newest())

        description = ElementTree.fromstring(probe.last(topics.ROBOT_DESCRIPTION).data)
        links = {f"dog/{link.get('name')}" for link in description.findall("link")}
        assert set(tf.newest()) == links | {"dog/world"}
        odom, truth = probe.last(topics.ODOM), probe.last(topics.GROUND_TRUTH)
        assert (odom.header.frame_id, odom.child_frame_id) == ("dog/odom", "dog/base")
        assert (truth.header.frame_id, truth.child_frame_id) == ("dog/world", "dog/base")
        assert probe.last(topics.IMU).header.frame_id == "dog/imu" and "dog/imu" in links
        # A foot's ball of 22 mm stands on the simulator's ground.
        feet = [tf.in_odom(f"dog/{leg}_foot")[2] for leg in ("FL", "FR", "RL", "RR")]
        assert min(feet) - tf.in_odom("dog/world")[2] == pytest.approx(0.022, abs=0.02)
        assert abs(probe.last(CLOCK).clock.sec - odom.header.stamp.sec) <= 2

        goal = TwistStamped()
        goal.twist.linear.x = 0.4
        probe.wait_steps(100, lambda: probe.publish(topics.cmd_vel(True), goal))
        assert probe.last(topics.ODOM).twist.twist.linear.x > 0.2
        probe.withdraw(topics.cmd_vel(True))
        goal.twist.linear.x = 0.375
        probe.wait_steps(25, lambda: probe.publish(topics.cmd_vel(False), goal.twist))

        # A robot_state_publisher whose root is base_link, and a second source of time.
        moving, fixed = topics.tf(True)
        theirs = [
            Transform("dog/base_link", "dog/base", STILL),
            Transform("dog/base", "dog/imu", STILL),
        ]
        probe.publish(fixed, cdr.write_transforms(theirs))
        probe.publish(topics.ROBOT_DESCRIPTION, String(data="<robot/>"))
        probe.publish(CLOCK, CLOCK.type())

        def given_way():
            probe.publish(
                moving, cdr.write_transforms([Transform("dog/base", "dog/FL_hip", STILL)])
            )
            probe.wait_steps(5)
            ours = [message for message in tf.moving if "dog/FR_hip" in message][-5:]
            named = {frame for message in ours for frame in message} | set(tf.fixed[-1])
            return "dog/base_link" in named and not named & {"dog/base", "dog/FL_hip", "dog/imu"}

        probe.wait(given_way)
        for name in ("/clock", "/dog/robot_description"):
            probe.wait(lambda name=name: probe.node.count_publishers(name) == 1)
        for topic in (fixed, moving, CLOCK):
            probe.withdraw(topic)
        probe.wait(lambda: {"dog/base", "dog/FL_hip"} <= tf.moving[-1].keys())
        probe.wait(lambda: {"dog/imu", "dog/FL_foot"} <= tf.fixed[-1].keys())
        probe.heard[CLOCK].clear()
        assert probe.last(CLOCK).clock.sec > 0

        session.process.terminate()
        assert session.finish() == 0
    recorded = read_bag(bag)
    assert {message.twist.linear.x for message in recorded["/dog/cmd_vel"]} == {0.4, 0.375}
    assert recorded["/tf"] and recorded["/tf_static"]
    assert np.nanmax(read_log(bag).segments[-1].goals[:, 0]) == pytest.approx(0.4)

    assert "RViz has ended with status 2" in session.log
    words, config = json.loads((tmp_path / "given.json").read_text())
    assert {"use_sim_time:=true", "/clock:=/dog/clock", "__ns:=/dog", "/tf:=/tf"} <= set(words)
    assert config["Visualization Manager"]["Global Options"]["Fixed Frame"] == "dog/odom"
