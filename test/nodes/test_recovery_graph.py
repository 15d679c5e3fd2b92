"""A live graph that starts on its back, with a policy of two tasks and exploration noise."""

import numpy as np
import pytest
from std_msgs.msg import String

from live_graph import run
from sim2real.nodes import topics
from tiny_policies import contract, linear, policy

pytestmark = pytest.mark.slow

UP = ["recovering", "disarmed"]


@pytest.fixture(scope="module")
def probe(go2, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fallen")
    rules = contract(
        robot="go2",
        joints=list(go2.joints),
        default_pose=go2.keys.poses.stand.tolist(),
        kp=60,
        kd=2,
        observation=["task"],
        goal={"tasks": ["tall", "low"]},
    )
    (folder / "two.onnx").write_bytes(policy(linear([[0] * 12, [0, 0.8, -1.6] * 4]), rules).model)
    options = "--fallen --recovery go2_recover --policy two.onnx --task low --exploration 0.05"
    with run(folder, *options.split()) as session:
        session.probe.listen(topics.GROUND_TRUTH, topics.POLICY_STEP)
        session.probe.wait(lambda: session.probe.phase == "passive" and session.probe.mode)
        yield session.probe


def get_up(probe):
    probe.insist("safety/recover")
    probe.wait(lambda: [m.data for m in probe.heard[topics.SAFETY_MODE]][-2:] == UP)


def row(probe, name):
    step = probe.last(topics.POLICY_STEP)
    return step.position[step.name.index(name)]


def test_a_fallen_robot_gets_up_when_asked_and_then_waits_to_be_armed(probe):
    probe.wait(lambda: "leans 1" in probe.call("safety/arm").message)
    get_up(probe)
    probe.wait_steps(10)
    assert (probe.mode, probe.phase) == ("disarmed", "passive")
    assert not probe.call("policy/stand").success
    pose = probe.last(topics.GROUND_TRUTH).pose.pose
    assert max(np.hypot(pose.orientation.x, pose.orientation.y), pose.position.z) < 0.15


def test_a_task_is_selected_while_running_and_each_step_records_it_and_its_noise(probe):
    if "tilt" in probe.diagnostics("safety_monitor")["hazards"]:
        get_up(probe)
    for service in ("safety/arm", "policy/stand", "policy/start"):
        probe.insist(service)
    probe.wait(lambda: row(probe, "FL_calf_joint/noise"))
    assert row(probe, "task") == 1
    probe.wait(
        lambda: probe.publish(topics.POLICY_TASK, String(data="tall")) or not row(probe, "task")
    )
    probe.wait_steps(5, lambda: probe.publish(topics.POLICY_TASK, String(data="gallop")))
    assert row(probe, "task") == 0
    assert probe.call("policy/next_task").message == "low"
    step = probe.wait(lambda: row(probe, "task") and probe.last(topics.POLICY_STEP))
    commands = probe.heard[topics.POLICY_COMMAND]
    command = probe.wait(lambda: [c for c in commands if c.header == step.header])[0]
    noise = step.position[step.name.index("FL_calf_joint/noise")]
    assert command.position[2] == pytest.approx(-1.5 - 0.25 * 1.6 + noise)


def test_a_stray_word_of_a_recovery_is_a_fault_while_armed(probe):
    if probe.mode != "armed":
        get_up(probe)
        probe.insist("safety/arm")
    probe.publish(topics.SAFETY_MODE, String(data="recovering"))
    probe.wait(lambda: "no recovery was granted" in probe.diagnostics("safety_monitor")["fault"])
