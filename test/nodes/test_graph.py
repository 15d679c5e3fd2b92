"""What is decided, and what is refused, before any process starts."""

import json

import onnx
import pytest

from sim2real import Refusal
from sim2real.cli.main import main
from sim2real.nodes.graph import plan
from sim2real.nodes.launcher import Launcher
from sim2real.nodes.options import Options, choices
from sim2real.policy.contract import METADATA_KEY
from sim2real.resources import share

MODEL, PROFILE = share() / "models/go2_walk.onnx", share() / "config/robots/go2.yaml"


def parameters(options, name):
    return next(node.parameters for node in plan(options).nodes if node.name == name)


def test_the_simulator_and_the_scorer_get_the_same_terrain():
    for name in ("sim_bridge", "autopilot"):
        assert parameters(Options(terrain="slope: 15.0"), name)["terrain"] == "slope:15"


@pytest.mark.parametrize(("interface", "starts"), [("lo", True), ("cable0", False)])
def test_a_real_biped_is_started_only_by_whoever_lowers_it(interface, starts):
    link = {"interface": interface}
    options = Options(backend="g1", robot="g1", arm=True, unchecked=True, link=link)
    own = parameters(options, "autopilot")
    assert (own["arm"], own["start"], plan(options).patient) == (True, starts, True)


def test_an_interface_that_the_driver_ignores_does_not_pass_for_an_emulator():
    link = {"interface": "lo"}
    options = Options(backend="ros2_control", robot="g1", arm=True, unchecked=True, link=link)
    assert parameters(options, "autopilot")["start"] is False


def test_a_hanging_biped_is_not_handed_back_to_its_own_controller(tmp_path):
    (path := tmp_path / "nodes.yaml").write_text("/**:\n  ros__parameters: {hand_back: true}")
    with pytest.raises(Refusal, match="Leave hand_back out"):
        plan(Options(backend="g1", robot="g1", params=str(path), link={"interface": "lo"}))


def with_metadata(path, change):
    model = onnx.load(MODEL)
    text = next(entry.value for entry in model.metadata_props if entry.key == METADATA_KEY)
    onnx.helper.set_model_props(model, {METADATA_KEY: change(text)} if change else {})
    onnx.save(model, path)


def with_scale(text, scale):
    contract = json.loads(text)
    contract["action"]["scale"] = scale
    return json.dumps(contract)


@pytest.fixture
def spoilt(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Launcher, "run", lambda *_: pytest.fail("a process was about to start"))
    (tmp_path / "corrupt.onnx").write_bytes(MODEL.read_bytes()[:5000])
    with_metadata(tmp_path / "bare.onnx", None)
    with_metadata(tmp_path / "a1.onnx", lambda text: text.replace('"go2"', '"a1"'))
    with_metadata(tmp_path / "new.onnx", lambda text: text.replace("{", "{ ", 1))
    (tmp_path / "typo.yaml").write_text(PROFILE.read_text().replace("target_rate", "target_rat"))
    (tmp_path / "params.yaml").write_text("policy: {goal_timout: 1}")
    (tmp_path / "mm.yaml").write_text("/**: {goal_limit: 500}")
    with_metadata(tmp_path / "deg.onnx", lambda text: with_scale(text, 14.3))
    (tmp_path / "old/bag").mkdir(parents=True)


@pytest.mark.usefixtures("spoilt")
@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--policy missing.onnx", ["missing.onnx does not exist"]),
        ("--policy corrupt.onnx", ["corrupt or not an ONNX model", "export it again"]),
        ("--policy bare.onnx", ["has no contract", "sim2real import"]),
        ("--policy a1.onnx", ["for the robot 'a1', not 'go2'"]),
        ("--policy deg.onnx", ["action.scale", "14.3"]),
        ("--params mm.yaml", ["goal_limit", "500"]),
        ("--robot typo.yaml", ["limits.target_rat'", "Did you mean 'target_rate'"]),
        ("--terrain steps", ["needs a size", "steps:0.08"]),
        ("--robot spot", ["no robot named 'spot'", "go2"]),
        ("--backend pybulet", ["no backend 'pybulet'", "Did you mean 'pybullet'"]),
        ("--backend go2", ["needs the network interface"]),
        ("--backend go2 --interface lo --policy new.onnx", ["sim2real check"]),
        ("--course marathon", ["no course 'marathon'", "standard"]),
        ("--task pace", ["has no task 'pace'"]),
        ("--exploration 0.3", ["exploration is 0.3", "0 to 0.2"]),
        ("--recovery go2_walk", ["not 'recovery'"]),
        ("--backend go2 --interface lo --fallen", ["fallen is for a simulator"]),
        ("--backend ros2_control --recovery go2_recover", ["Set servo_kp and servo_kd"]),
        ("--gamepad xbx", ["no gamepad map named 'xbx'", "xbox"]),
        ("--power 1.5", ["power is 1.5"]),
        ("--power nan", ["power is nan"]),
        ("--record old", ["already exists"]),
        ("--record typo.yaml/bag", ["no writable folder"]),
        ("--namespace 2-dogs", ["no ROS namespace"]),
        ("--look unseen", ["look and episode are for an arm's task"]),
        ("--port /dev/null", ["port is for the dynamixel or feetech backend"]),
        ("--backend feetech --port /dev/null", ["not for the feetech backend", "so101"]),
        ("--params params.yaml", ["Did you mean 'goal_timeout'"]),
    ],
)
def test_bad_input_is_refused_in_one_message_before_anything_starts(arguments, words, capsys):
    assert main(["run", "--json", *arguments.split()]) == 2
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert [word for word in words if word not in err] == []


def test_a_parameter_tightens_a_limit_and_cannot_loosen_one(tmp_path):
    file = tmp_path / "params.yaml"
    text = "/**/safety_monitor:\r\n  ros__parameters:\r\n    torque_limit: 3e1\r\n"
    file.write_bytes(b"\xef\xbb\xbf" + text.encode())
    for node in ("safety_monitor", "sim_bridge"):
        assert parameters(Options(params=str(file)), node)["torque_limit"] == [23.7, 23.7, 30] * 4


def test_every_node_gets_the_gamepad_of_the_option_or_else_of_the_parameters(tmp_path):
    file = tmp_path / "params.yaml"
    file.write_text("/**: {gamepad: game_controller}")
    choices = {
        "xbox": Options(),
        "game_controller": Options(params=str(file)),
        "playstation": Options(params=str(file), gamepad="playstation"),
    }
    for name, options in choices.items():
        assert {node.parameters["gamepad"] for node in plan(options).nodes} == {name}


def test_only_a_simulator_arms_itself():
    hardware = {"backend": "go2", "link": {"interface": "lo"}, "unchecked": True}
    choices = Options(), Options(manual=True), Options(**hardware), Options(**hardware, arm=True)
    assert [parameters(o, "autopilot")["arm"] for o in choices] == [True, False, False, True]


def test_launch_arguments_are_read_as_their_types():
    texts = {each.name: str(each.omitted) for each in choices()}
    options = Options.parse(texts | {"power": "5e-1", "gui": "True", "namespace": "1"})
    assert (options.power, options.gui, options.arm, options.namespace) == (0.5, True, False, "1")
    with pytest.raises(Refusal, match="gui: expected true or false"):
        Options.parse(texts | {"gui": "ture"})


@pytest.mark.parametrize(
    ("options", "waits"),
    [
        ({"policy": "crazyflie_race", "view": True}, True),
        ({"policy": "panda_insert", "view": True}, True),
        ({"policy": "crazyflie_race", "view": True, "course": "standard"}, False),
        ({"policy": "crazyflie_race", "view": True, "manual": True}, False),
        ({"policy": "crazyflie_race"}, False),
        ({"policy": "go2_walk", "view": True}, False),
    ],
)
def test_only_a_single_attempt_that_is_to_be_watched_waits_for_its_viewer(options, waits):
    assert parameters(Options(robot="", **options), "autopilot")["awaits_viewer"] is waits
