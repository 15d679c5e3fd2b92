"""Several policies on the command line, and in a running graph."""

import json

import pytest

pytest.importorskip("rclpy")

from sensor_msgs.msg import Joy
from std_msgs.msg import String

from live_graph import run
from safety_rig import command
from sim2real.cli.main import build_parser, main
from sim2real.errors import Refusal
from sim2real.nodes import cdr, messages, topics
from sim2real.nodes.graph import plan
from sim2real.nodes.options import Options, choices
from tiny_policies import statue


@pytest.fixture
def slow(go2, tmp_path):
    (path := tmp_path / "slow.onnx").write_bytes(statue(go2, period=0.1, torque_limit=20).model)
    return str(path)


def given(*words):
    return Options.of(vars(build_parser().parse_args(["run", *words])))


def test_commas_part_policies_unless_they_are_in_a_files_path(tmp_path):
    (odd := tmp_path / "lr=1,seed=2.onnx").touch()
    omitted = {each.name: str(each.omitted) for each in choices()}
    for text, names in {
        "a, b,": ("a", "b"),
        str(odd): (str(odd),),
        f"a,{odd},b": ("a", str(odd), "b"),
    }.items():
        flags = [word for name in names for word in ("--policy", name)]
        for options in (Options.parse(omitted | {"policy": text}), given(*flags)):
            assert (options.policy, *options.other_policies) == names


@pytest.mark.parametrize("name", [c.name for c in choices() if not isinstance(c.omitted, bool)])
def test_no_repeated_flag_is_dropped(name, capsys):
    words = f"--{name}", "0", f"--{name}", "1"
    if name == "policy":
        assert given(*words).other_policies == ("1",)
        return
    with pytest.raises(SystemExit, match="2"):
        given(*words)
    assert f"--{name} is given twice" in capsys.readouterr().err


def test_the_monitor_is_told_each_policys_period_and_limit(slow):
    nodes = plan(given("--policy", slow, "--policy", "go2_rough", "--power", "0.5")).nodes
    own = next(node.parameters for node in nodes if node.name == "safety_monitor")
    assert own["policy_period"] == [0.1, 0.02]
    assert own["policy_torque_limit"] == pytest.approx([10] * 12 + [11.85, 11.85, 22.715] * 4)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--policy go2_walk,go2_walk", "given twice"),
        ("--policy go2_walk,go2_recover", "--recovery"),
        ("--policy go2_walk,so101_reach", "for the robot 'so101'"),
        ("--policy go2_walk,go2_rough --task pace", "no task 'pace'"),
        ("--policy go2_walk,SLOW --backend go2 --interface lo", "sim2real check .*slow.onnx"),
        ("--policy " + "go2_walk," * 17, "at most 16"),
    ],
)
def test_each_policy_is_checked_before_anything_starts(slow, words, message):
    with pytest.raises(Refusal, match=message):
        plan(given(*words.replace("SLOW", slow).split()))


def test_an_arms_policies_share_their_frames_and_a_simulators_scene(so101, tmp_path):
    from arm_rig import drifter, six

    (blind := tmp_path / "blind.onnx").write_bytes(drifter(so101, six(0)).model)
    for other, message in ((blind, "no frames"), ("so101_pick_place", "different scenes")):
        with pytest.raises(Refusal, match=message):
            plan(given("--policy", f"so101_reach,{other}"))


@pytest.mark.parametrize("index", [-1, 0.5, 2, float("nan")])
def test_a_command_of_no_loaded_policy_is_malformed(go2, index):
    commands, read = messages.Commands(go2.joints, 2), cdr.JointReader()
    message = read(commands.serialize(command(limit=7), 0, "running", 1))
    assert (commands.policy_of(message), commands.decode(message).limit.tolist()) == (1, [7] * 12)
    with pytest.raises(messages.Malformed, match="names policy"):
        commands.policy_of(read(commands.serialize(command(), 0, "running", index)))


@pytest.mark.slow
def test_a_topic_a_service_and_a_button_switch_and_the_bag_replays(slow, tmp_path, capfd):
    def runs(name):
        probe.wait(lambda: probe.diagnostics("policy")["active"] == name, name)
        probe.wait_steps(10)
        return probe.heard[topics.JOINT_COMMANDS][-1].effort[12]

    flags = "--policy", "go2_walk", "--policy", slow, "--policy", "go2_gaits", "--task", "pace"
    with run(tmp_path, *flags, "--record", "bag", "--power", "0.8", real_time_factor=1) as session:
        probe = session.probe
        probe.wait(lambda: probe.phase == "running")
        probe.listen(topics.JOINT_COMMANDS)
        assert probe.diagnostics("policy")["policies"] == "go2_walk, slow, go2_gaits"
        probe.publish(topics.POLICY_SELECT, String(data="slow"))
        assert runs("slow") == pytest.approx(16)
        assert probe.call("policy/next_policy").message == "go2_gaits"
        assert runs("go2_gaits") == pytest.approx(0.8 * 23.7)
        assert probe.diagnostics("policy")["task"] == "pace"
        for down in ((), (4,), (4, 3), ()):
            buttons = [int(index in down) for index in range(11)]
            probe.publish(topics.JOY, Joy(axes=[0.0] * 8, buttons=buttons))
            probe.wait_steps(1)
        runs("go2_walk")
        assert probe.diagnostics("policy")["selected"] == "go2_walk"
        session.process.terminate()
        assert (session.finish(), session.result["faults"]) == (0, [])
    capfd.readouterr()
    assert main(["replay", str(tmp_path / "bag"), "--json"]) == 0
    result = json.loads(capfd.readouterr().out)
    assert (result["ok"], result["late_states"], len(result["turns"])) == (True, 0, 4)
