"""Goals in their frames, and the graph that walks to them."""

import json
import math

import pytest
from geometry_msgs.msg import PoseStamped
from pytest import approx
from sensor_msgs.msg import Joy

from live_graph import run
from pages import Page
from sim2real.bags.log import open_log
from sim2real.cli.main import main
from sim2real.errors import Refusal
from sim2real.evaluate.bag_report.page import render_page
from sim2real.evaluate.bag_report.surroundings import surroundings
from sim2real.evaluate.bag_report.survey import Survey
from sim2real.nodes import topics
from sim2real.nodes.navigator.goals import Goals
from sim2real.policy.runner import Policy
from sim2real.robot import rotations
from sim2real.robot.frames import FrameNames
from sim2real.robot.profile import Profile
from sim2real.robot.transforms import Transform
from sim2real.sim.twin import Twin

LEVEL, LEFT = (0, 0, 0, 1), tuple(rotations.from_rpy(0, 0, math.pi / 2))
BASE = (1, 2, 0.3, *LEFT)


@pytest.fixture
def goals(go2):
    return Goals(FrameNames.of(go2, "dog"))


@pytest.mark.parametrize(
    ("frame", "placed"),
    [("dog/odom", [3, 0, 0]), ("", [1, 5, math.pi / 2]), ("base", [1, 5, math.pi / 2])],
)
def test_a_goal_is_placed_by_its_frame(goals, frame, placed):
    goals.accept(frame, (3, 0, 0, *LEVEL), BASE)
    assert goals.goal == approx(placed)


def test_a_goal_on_the_map_follows_the_localizers_corrections(goals):
    goals.take_transforms([Transform("map", "dog/odom", (10, 0, 0, *LEFT))])
    goals.accept("map", (10, 3, 0, *LEFT), BASE)
    assert goals.goal == approx([3, 0, 0], abs=1e-9)
    goals.take_transforms([Transform("map", "dog/odom", (10, 1, 0, *LEFT))])
    assert goals.goal == approx([2, 0, 0], abs=1e-9)


@pytest.mark.parametrize(
    ("frame", "pose", "words"),
    [
        ("odom", (1, 0, 0, *LEVEL), "Give it in dog/odom or dog/base"),
        ("", (math.nan, 0, 0, *LEVEL), "finite"),
        ("", (1, 0, 0, 0, 0, 0, 0), "unit quaternion"),
        ("", (2500, 0, 0, *LEVEL), "over 100 m"),
    ],
)
def test_a_goal_is_never_guessed(goals, frame, pose, words):
    with pytest.raises(Refusal, match=words):
        goals.accept(frame, pose, BASE)


def goal(x):
    message = PoseStamped()
    message.header.frame_id, message.pose.position.x = "odom", float(x)
    return message


@pytest.mark.slow
def test_it_walks_round_a_crate_gives_way_to_a_person_and_reports_its_path(tmp_path):
    crate = '<collision><origin xyz="1.5 0 .3"/><geometry><box size=".4 .6 .6"/></geometry>'
    (tmp_path / "w.urdf").write_text(
        f'<robot name="w"><link name="w">{crate}</collision></link></robot>'
    )
    with run(tmp_path, "--navigate", "--world", "w.urdf", "--record", "bag") as session:
        probe = session.probe
        probe.listen(topics.GROUND_TRUTH, topics.NAVIGATION_STATUS)

        def state():
            heard = probe.heard[topics.NAVIGATION_STATUS]
            return heard[-1].status[0].message if heard else ""

        def send(x):
            probe.wait(lambda: probe.publish(topics.GOAL_POSE, goal(x)) or state() == "under_way")

        probe.wait(lambda: probe.phase == "running")
        send(3)
        probe.wait(lambda: state() == "reached")
        way = [each.pose.pose.position for each in probe.heard[topics.GROUND_TRUTH]]
        assert math.hypot(way[-1].x - 3, way[-1].y) < 0.5
        assert min(abs(place.y) for place in way if abs(place.x - 1.5) < 0.2) > 0.3 + 0.2
        send(50)
        held = Joy(axes=[0.0] * 8, buttons=[0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0])
        probe.wait_steps(
            10, lambda: probe.publish(topics.JOY, Joy(axes=held.axes, buttons=[0] * 11))
        )
        probe.wait(lambda: probe.publish(topics.JOY, held) or state() == "cancelled")
        probe.wait(lambda: probe.diagnostics("navigator").get("cause") == "someone else is driving")
        session.process.send_signal(2)
        assert session.finish() == 0
    source = open_log(tmp_path / "bag")
    seen, path, *_ = surroundings(source.bag).figure.data
    assert min(seen.x) == approx(1.3, abs=0.2) and max(path.x) > 2.7
    assert "Surroundings" in Page(render_page(Survey(source))).texts


@pytest.mark.slow
def test_a_policy_navigates_a_course_and_is_fine_tuned_from_its_bag(tmp_path, capsys):
    words = "--policy go2_navigate,go2_flat --course standard --backend mujoco --record bag"
    with run(tmp_path, *words.split()) as session:
        assert session.finish() == 0
    result = session.result
    assert (result["score"], result["navigation"], result["touched"]) == (1, "reached", False)
    (twin := tmp_path / "twin.yaml").write_text(Twin.of(Profile.load("go2"), {}).text)
    words = f"--bag {tmp_path}/bag --twin {twin} --out {tmp_path}/out --steps 150000 --runs 1"
    capsys.readouterr()
    assert not main(["finetune", "go2_navigate", *words.split(), "--json"])
    assert json.loads(capsys.readouterr().out)["after"]["score"] == 1
    fitted = Policy.load(tmp_path / "out/policy.onnx").contract.provenance["task"]["stand_in"]
    assert 0.6 < fitted["gain"][0] < 1 < fitted["gain"][1] < 1.5
