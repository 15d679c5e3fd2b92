"""A multirotor through the nodes."""

import json

import pytest
from geometry_msgs.msg import Pose, PoseArray

from live_graph import run
from pages import Page
from sim2real.cli.main import main
from sim2real.nodes import messages, topics
from sim2real.robot import rotations


@pytest.mark.slow
def test_a_race_is_flown_reported_identified_and_learned_from(tmp_path, capsys, monkeypatch):
    words = "--policy crazyflie_race --world race:2 --course standard --record bag"
    with run(tmp_path, *words.split(), field_robot=3) as session:
        assert session.finish() == 0
    assert (session.result["score"], session.result["gates"]) == (1, 4)
    monkeypatch.chdir(tmp_path)
    assert not main(["report", "bag"])
    assert "Flight" in Page((tmp_path / "bag.html").read_text()).texts
    capsys.readouterr()
    words = "finetune crazyflie_race --bag bag --out tuned --steps 150000 --runs 16 --json"
    assert not main(words.split())
    assert json.loads(capsys.readouterr().out)["after"]["score"] >= 0.5
    assert "rotor_lag" in (tmp_path / "tuned/twin.yaml").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("killed", ["policy", "state_estimator", "safety_monitor"])
def test_it_lands_when_a_node_is_killed(tmp_path, killed):
    with run(tmp_path, "--robot", "crazyflie") as session:
        probe = session.probe
        probe.listen(topics.GROUND_TRUTH)
        probe.wait(lambda: probe.phase == "running")
        truths = probe.heard[topics.GROUND_TRUTH]
        probe.wait(lambda: truths and truths[-1].pose.pose.position.z > 0.5)
        session.node(killed).kill()
        probe.wait(lambda: truths[-1].pose.pose.position.z < 0.02)
    assert min(each.twist.twist.linear.z for each in truths) > -0.8


@pytest.mark.slow
def test_gates_on_their_topic_are_flown_through(tmp_path):
    gate = messages.set_pose(Pose(), (1.2, 0.5, 0.9), rotations.from_rpy(0, 0, 0.5))
    with run(tmp_path, "--policy", "crazyflie_race", "--world", "wall:9") as session:
        probe = session.probe
        probe.listen(topics.GROUND_TRUTH)
        truths = probe.heard[topics.GROUND_TRUTH]
        probe.wait(
            lambda: probe.publish(topics.GATES, PoseArray(poses=[gate])) or probe.phase == "running"
        )
        probe.wait(lambda: probe.phase == "standing")
    places = [messages.vector_of(each.pose.pose.position) - (1.2, 0.5, 0.9) for each in truths]
    assert min(abs(place).max() for place in places) < 0.12
