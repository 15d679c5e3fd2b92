"""The graph with a depth camera."""

import pytest
from sensor_msgs.msg import Image

from live_graph import run
from sim2real.nodes import messages, point_cloud, topics


@pytest.mark.slow
def test_cmd_vel_stops_before_a_wall_and_a_second_camera_is_a_hazard(tmp_path):
    with run(tmp_path, "--depth", "--world", "wall:1.6") as session:
        probe = session.probe
        probe.listen(topics.GROUND_TRUTH, topics.OBSTACLES)
        probe.wait(lambda: probe.phase == "running")
        forward = messages.encode_goal((1.2, 0, 0), None)
        probe.wait_steps(200, lambda: probe.publish(topics.cmd_vel(False), forward))
        farthest = max(each.pose.pose.position.x for each in probe.heard[topics.GROUND_TRUTH])
        assert 0.7 < farthest < 1.6 - 0.34 - 0.15
        wall = point_cloud.decode(probe.last(topics.OBSTACLES))
        assert wall[:, 0].min() == pytest.approx(1.6, abs=0.2)
        probe.publish(topics.DEPTH_IMAGE, Image())
        probe.wait(lambda: "Several nodes" in probe.diagnostics("policy").get("depth_lost", ""))
        assert probe.mode == "armed"
