"""An arm and its camera in the simulated graph."""

import json
import signal
import time
from types import SimpleNamespace

import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped

from bag_contents import changes, read_bag, stamps
from live_graph import run
from sim2real import Policy, Refusal
from sim2real.cli.main import main
from sim2real.evaluate.tabletop import Setting
from sim2real.nodes import messages, topics
from sim2real.nodes.graph import plan
from sim2real.nodes.options import Options
from sim2real.sim.parameters import EVALUATION
from sim2real.sim.tabletop import layout
from watching_policy import DEFAULT_GOAL, watcher


@pytest.fixture(scope="module")
def tiny(so101, tmp_path_factory):
    path = tmp_path_factory.mktemp("policy") / "watcher.onnx"
    path.write_bytes(watcher(so101).model)
    return str(path)


def rows(message):
    return dict(zip(message.name, message.position, strict=True))


def test_a_policy_chooses_its_robot_and_only_one_that_sees_gets_the_camera_node(tiny):
    nodes = {node.name: node.parameters for node in plan(Options(robot="", policy=tiny)).nodes}
    assert nodes["camera_input"]["robot"].endswith("so101.yaml")
    assert nodes["safety_monitor"]["needs_images"]
    assert "camera_input" not in [node.name for node in plan(Options(robot="")).nodes]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"robot": "go2"}, "for the robot 'so101', not 'go2'"),
        ({"backend": "feetech"}, "serial port"),
        ({"recovery": "go2_recover"}, "cannot fall"),
        ({"terrain": "rough:0.05"}, "Leave out terrain and fallen"),
        ({"fallen": True}, "Leave out terrain and fallen"),
        ({"look": "unsen"}, "Did you mean 'unseen'"),
        ({"episode": -1}, "from 0 up"),
        ({"params": "/**: {image_topic: policy/image}"}, "which the graph has a use for"),
        ({"params": "/**: {image_topic: my camera}"}, "no ROS topic"),
        ({"params": "recorder: {image_budget: -1}"}, "image_budget is negative"),
    ],
)
def test_what_an_arm_cannot_do_is_refused_before_anything_starts(tiny, tmp_path, options, words):
    if "params" in options:
        (tmp_path / "params.yaml").write_text(options["params"])
        options = {"params": str(tmp_path / "params.yaml")}
    with pytest.raises(Refusal, match=words):
        plan(Options(**{"robot": "so101", "policy": tiny} | options))


@pytest.mark.parametrize("name", ["terrain", "gaits", "recovery", "estimator", "identify"])
def test_a_benchmark_of_walking_refuses_an_arm(so101, name, capsys):
    assert main(["bench", name, "--robot", "so101"]) == 2
    assert "has no feet" in capsys.readouterr().err


@pytest.mark.slow
def test_goals_are_taken_in_the_base_frame_and_a_silent_camera_holds_the_arm(tiny, tmp_path):
    def ask(frame, y):
        goal = messages.stamped(PoseStamped, 0, frame)
        goal.pose.position.x, goal.pose.position.y = 0.25, y
        probe.publish(topics.GOAL_POSE, goal)

    def goal():
        return [rows(probe.last(topics.POLICY_STEP))[f"goal/{i}"] for i in range(3)]

    with run(tmp_path, "--policy", tiny, "--exploration", "0.02") as session:
        probe = session.probe
        probe.listen(topics.POLICY_STEP)
        probe.wait(lambda: probe.phase == "running")
        probe.wait(lambda: ask("map", 0.05) or probe.diagnostics("policy").get("goal_problem"))
        assert "'map' was refused" in probe.diagnostics("policy")["goal_problem"]
        assert goal() == DEFAULT_GOAL
        probe.wait(lambda: ask("base_link", -0.05) or goal() != DEFAULT_GOAL)
        assert goal() == pytest.approx([0.25, -0.05, 0.0125])

        session.node("camera_input").kill()
        probe.wait(lambda: probe.mode == "fault")
        assert "stale_image" in probe.call("safety/reset").message
        probe.listen(topics.JOINT_COMMANDS)
        probe.wait(lambda: len(probe.heard[topics.JOINT_COMMANDS]) > 20)
        first, *_, last = probe.heard[topics.JOINT_COMMANDS]
        assert first.position == last.position
        assert min(last.position[6:]) > 0  # The gains: it is not limp.
        session.process.send_signal(signal.SIGINT)
        assert session.finish() == 1
        assert [fault.split(":")[0] for fault in session.result["faults"]] == [
            "stale_image",
            "node_died",
        ]


@pytest.fixture(scope="module")
def task(so101, tmp_path_factory):
    """The shipped policy, in the first episode that it does with room to spare without ROS."""
    setting = Setting(
        Policy.load("so101_pick_place"), so101, robots="nominal", look="plain", stream=EVALUATION
    )
    tries = (setting.play(number) for number in range(8))
    number = next(e.number for e in tries if not e.failure and e.seconds < 6 and e.error < 0.015)
    folder = tmp_path_factory.mktemp("task")
    arguments = "--robot", "so101", "--course", "short", "--episode", number, "--record", "bag"
    with run(folder, *arguments, namespace="arm") as session:
        session.probe.wait(lambda: session.probe.phase == "running")
        camera = session.node("camera_input")
        camera.suspend()  # for longer than a frame may be old
        time.sleep(0.5)
        camera.resume()
        return SimpleNamespace(
            status=session.finish(),
            result=session.result,
            survivors=session.survivors(),
            layout=layout("pick_place", number),
            folder=folder / "bag",
            bag={name.removeprefix("/arm/"): m for name, m in read_bag(folder / "bag").items()},
        )


@pytest.mark.slow
def test_the_shipped_policy_puts_the_cube_at_its_goal_and_goes_to_rest(task, so101):
    result = task.result
    assert (result["score"], result["fell"], result["faults"]) == (1, False, [])
    assert (task.status, task.survivors) == (0, [])
    cube = np.array([message.position[:3] for message in task.bag["ground_truth/tabletop"]])
    assert cube[0] == pytest.approx(task.layout.position, abs=1e-3)
    assert cube[:, 2].max() > 0.0325
    assert np.linalg.norm(cube - task.layout.goal, axis=1).min() < 0.03
    assert changes(m.header.frame_id for m in task.bag["policy/command"]) == [
        *("passive", "standing_up", "standing", "running", "stopping", "sitting_down", "passive")
    ]
    assert task.bag["joint_states"][-1].position == pytest.approx(so101.keys.poses.rest, abs=0.06)


@pytest.mark.slow
def test_each_step_sees_its_own_frame_however_slow_the_camera_node(task):
    steps = [m for m in task.bag["policy/step"] if m.header.frame_id != "passive"]
    seen = [round(rows(m)["image/sec"]) * 10**9 + round(rows(m)["image/nanosec"]) for m in steps]
    assert seen == [stamp - 20_000_000 for stamp in stamps(steps)]
    for topic in ("policy/image", "camera/image_raw"):
        assert set(seen) <= set(stamps(task.bag[topic]))
    assert task.bag["camera/camera_info"][0].width == task.bag["camera/image_raw"][0].width
    assert not {"imu", "foot_forces", "ground_truth/odom", "cmd_vel"} & set(task.bag)


@pytest.mark.slow
def test_replay_reproduces_every_command_of_the_arm(task, capfd):
    assert main(["replay", str(task.folder), "--json"]) == 0
    result = json.loads(capfd.readouterr().out)
    assert result["ok"] and result["max_error"] <= 1e-5
    assert result["policy"]["compared"] == len(task.bag["policy/step"])
    assert result["monitor"]["compared"] > 500
