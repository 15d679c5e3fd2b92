"""A value in the wrong unit, or a forgotten one, is refused in each file that users type."""

import re
from pathlib import Path

import numpy as np
import pytest

import tiny_policies
from sim2real import Policy, Refusal, resources
from sim2real.adapt.identification.unknowns import FITTED, unknown
from sim2real.learn.recipe import Recipe
from sim2real.nodes.settings import load_settings
from sim2real.policy.contract import Contract
from sim2real.policy.importers.convert import import_policy
from sim2real.policy.plausible import require_plausible
from sim2real.robot.profile import Profile
from sim2real.sim.twin import Twin

FORMATS = Path(__file__).parent / "formats"
HAZARDS = "\nhazards:\n"


@pytest.fixture
def typed(tmp_path):
    def write(text):
        (tmp_path / "my.yaml").write_text(text, encoding="utf-8")
        return tmp_path / "my.yaml"

    return write


def refused(key, fix):
    return pytest.raises(Refusal, match=rf"my\.yaml.*{re.escape(key)}.*{re.escape(fix)}")


def edited(profile, old, new):
    assert old in profile.yaml_text
    return profile.yaml_text.replace(old, new, 1)


@pytest.mark.parametrize(
    ("old", "new", "key", "fix"),
    [
        ("rpy: [0, 0, 0]", "rpy: [0, 0, 180]", "imu.rpy", "degrees, write 3.14"),
        ("rpy: [0, 0, 0]", "rpy: [0, -5, 0]", "imu.rpy", "degrees, write -0.0873"),
        ("-0.02557", "-25.57", "imu.position", "mm, write -0.0256"),
        ("radius: 0.022", "radius: 2.2", "feet.radius", "cm, write 0.022"),
        ("fall_height: 0.13", "fall_height: 130", "fall_height", "mm, write 0.13"),
        ('joint": 0.8', 'joint": 46', "poses.stand", "degrees, write 0.803"),
        ("80, sit: 85, stop: 90", "176, sit: 185, stop: 194", "heat.warn", "°F, write 80"),
        ("stop: 90", "stop: 363.15", "heat.stop", "kelvin, write 90"),
        ("warn: 80", "ambient: 68", "heat.ambient", "°F, write 20"),
        ("warn: 80", "time_constant: 120000", "time_constant", "ms, write 120"),
        ("warn: 0.2", "warn: 20", "battery.warn", "percent, write 0.2"),
        ("state_timeout: 0.08", "state_timeout: 80", "state_timeout", "ms, write 0.08"),
        ("tilt_degrees: 50", "tilt_degrees: 0.87", "tilt_degrees", "radians, write 49.8"),
        (HAZARDS, HAZARDS + "  tracking: {error: 69}\n", "tracking.error", "degrees, write 1.2"),
        (HAZARDS, HAZARDS + "  tracking: {travel: 40}\n", "travel", "degrees, write 0.698"),
        ("state_rate: 200", "state_rate: 0.005", "state_rate", "seconds, write 200"),
        ("stop_margin: 0.04", "stop_margin: 2.3", "stop_margin", "degrees, write 0.0401"),
        ("stop_margin: 0.04", "upper: 60", "limits.upper", "degrees, write 1.05"),
        ("stop_margin: 0.04", "torque:", "line", "'torque' has no value"),
        ("target_rate: 100", "target_rate: 5730", "target_rate", "degrees/s, write 100"),
        ("[1.2, 0.6, 1.2]", "[1200, 600, 1.2]", "limits.goal", "mm/s, write 1.2"),
        ("[1.2, 0.6, 1.2]", "[1.2, 0.6, 69]", "limits.goal", "degrees/s, write 1.2"),
        ("[4, 4, 8]", "[4, 4, 458]", "goal_acceleration", "degrees/s², write 7.99"),
        ("damp, kd: 3", "damp, kd: 0.052", "safe_state.kd", "N·m·s/degree, write 2.98"),
        ("brake_kp: 100", "brake_kp: 100000", "brake_kp", "N·mm/rad, write 100"),
        ("speed: 8", "speed: 458", "recovery.speed", "degrees/s, write 7.99"),
        ("armature: 0.01", "armature: 100", "armature", "kg·cm², write 0.01"),
        ("fade_start: 0.45", "top_speed: 286", "top_speed", "rpm, write 29.9"),
        ("fade_start: 0.45", "peak_torque: 23700", "peak_torque", "N·mm, write 23.7"),
        ("payload: [0, 4]", "payload: [0, 4000]", "field.payload", "grams, write 4"),
    ],
)
def test_a_slip_in_a_walkers_profile(go2, typed, old, new, key, fix):
    with refused(key, fix):
        Profile.load(typed(edited(go2, old, new)))


@pytest.mark.parametrize(
    ("old", "new", "key", "fix"),
    [
        ("55, sit: 60, stop: 65", "131, sit: 140, stop: 149", "heat.warn", "°F, write 55"),
        ("[0.08, 0.42]", "[0.08, 42]", "hand.workspace", "cm, write 0.42"),
        ("table: 0", "table: -20", "hand.table", "mm, write -0.02"),
        ("speed: 0.9", "speed: 90", "hand.speed", "cm/s, write 0.9"),
        ("peak_torque: 2.94", "peak_torque: 30", "peak_torque", "kg·cm, write 2.94"),
        ("top_speed: 4.7", "top_speed: 45", "top_speed", "rpm, write 4.71"),
        ("target_rate: 4", "target_rate: 229", "target_rate", "degrees/s, write 4"),
        ("rpy: [2.7,", "rpy: [155,", "camera.rpy", "degrees, write 2.71"),
        ("fov_degrees: 100", "fov_degrees: 1.75", "fov_degrees", "radians, write 100"),
        ("[0.087, 0.1, 0.068]", "[8.7, 10, 6.8]", "base_link[0].box", "cm, write 0.087"),
    ],
)
def test_a_slip_in_an_arms_profile(so101, typed, old, new, key, fix):
    with refused(key, fix):
        Profile.load(typed(edited(so101, old, new)))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"0 0 -0.2"', '"0 0 -200"', "lengths are in mm"),
        ('value="2"', 'value="2000"', "masses are in grams"),
        ('"-1.5" upper="1.5"', '"-86" upper="86"', "the URDF's.* degrees, write -1.5"),
        ('velocity="20"', 'velocity="1146"', "the URDF's.* degrees/s, write 20"),
    ],
)
def test_a_slip_in_a_urdf(old, new, cause):
    text, urdf = ((FORMATS / f"profile_1.{kind}").read_text() for kind in ("yaml", "urdf"))
    with pytest.raises(Refusal, match=cause):
        Profile.parse(text, urdf.replace(old, new), "my.yaml", typed=True)


def test_the_profile_in_a_bag_opens_with_the_mistakes_that_it_was_recorded_with(go2):
    text = edited(go2, "rpy: [0, 0, 0]", "rpy: [0, 0, 180]").replace("stop_margin: 0.04", "torque:")
    assert Profile.parse(text, go2.urdf_text, "the bag").keys.imu.rpy == (0, 0, 180)


@pytest.fixture
def imported(tmp_path, typed):
    """The policy of a Go2's contract with this line, with no profile named."""
    model = tmp_path / "model.onnx"
    model.write_bytes(tiny_policies.linear(np.zeros((45, 12))).SerializeToString())
    whole = resources.share() / "config/contracts/go2_robot_lab.yaml"
    return lambda line: import_policy(model, [whole, typed(line)], trust=lambda: None).policy


@pytest.mark.parametrize(
    ("line", "key", "fix"),
    [
        ("action: {scale: 14.3}", "action.scale", "degrees, write 0.25"),
        ("action: {scale: 2.9, relative: true}", "action.scale", "degrees, write 0.0506"),
        ("action: {reach: 11.5}", "action.reach", "degrees, write 0.201"),
        ("action: {target_range: [-150, 60]}", "target_range", "degrees, write -2.62"),
        ("action: {clip: }", "line 1", "'clip' has no value"),
        ("default_pose: {'*': 0, '*_thigh_joint': 46}", "'FR_thigh_joint'", "degrees, write 0.803"),
        ("torque_limit:", "line 1", "'torque_limit' has no value"),
        ("torque_limit: {'*': 23,5}", "line 1", "Write decimals with a point"),
        ("torque_limit: 23500", "torque_limit", "N·mm, write 23.5"),
        ("kp: 0.35", "kp", "N·m/degree, write 20.1"),
        ("period: 50", "period", "Hz, write 0.02"),
        ("goal: {limit: [1, 0.5, 57]}", "goal.limit", "degrees/s, write 0.995"),
        ("robot: mine\naction: {scale: 14.3}", "action.scale", "degrees, write 0.25"),
    ],
)
def test_a_slip_in_a_contract(imported, line, key, fix):
    with refused(key, fix):
        imported(line)


def test_no_limit_can_still_be_said_on_purpose(imported):
    assert imported("torque_limit: null").contract.torque_limit is None
    loose = imported("torque_limit: 1e9\naction: {target_range: [-100, 100]}").contract
    assert (loose.torque_limit[0], loose.action.target_range[0, 1]) == (1e9, 100)


def test_a_stored_policy_with_a_slip_opens_and_is_not_plausible(go2):
    stored = tiny_policies.statue(go2, action={"scale": 14.3})
    with pytest.raises(Refusal, match=r"action\.scale of 'FL_hip_joint' is 14\.3"):
        require_plausible(stored.contract, go2, stored.source)


def test_a_hands_goal_in_millimetres(so101):
    region = {"radius": [160, 270]}
    goal = {"kind": "pick_place", "default": [250, 0, 0], "region": region}
    data = Policy.load("so101_pick_place").contract.to_data() | {"goal": goal}
    with refused("goal.default", "mm, write 0.25"):
        require_plausible(Contract.parse(data, "my.yaml"), so101, "my.yaml")


def test_all_that_is_shipped_is_plausible():
    contracts = [Contract.load(path) for path in resources.share().glob("config/contracts/*.yaml")]
    contracts += [Policy.load(path).contract for path in resources.share().glob("models/*.onnx")]
    assert len(contracts) >= 9
    for contract in contracts:
        require_plausible(contract, Profile.load(contract.robot), "shipped")


@pytest.mark.parametrize(
    ("text", "key", "fix"),
    [
        ("parameters: {payload: 500}", "payload", "grams, write 0.5"),
        ("parameters: {com_shift: [20, 0, 0]}", "com_shift", "mm, write 0.02"),
        ("parameters: {strength: {'RL_calf*': 80}}", "'RL_calf_joint'", "percent, write 0.8"),
        ("parameters: {gravity: 1}", "gravity", "g, write 9.81"),
        ("parameters: {push: 600}\nranges: {push: 1}", "push", "mm/s, write 0.6"),
        ("parameters: {noise: {attitude: 0.6}}", "noise.attitude", "degrees, write 0.0105"),
        ("ranges: {encoder_offset: [-1.7, 1.7]}", "encoder_offset", "degrees, write -0.0297"),
        ("ranges: {gyro_bias: {z: [0, 0.6]}}", "gyro_bias", "degrees/s, write 0.0105"),
        ("robot: go2\nlog:", "line 2", "'log' has no value"),
    ],
)
def test_a_slip_in_a_twin(go2, typed, text, key, fix):
    with refused(key, fix):
        Twin.load(typed(text), go2)


@pytest.mark.parametrize("robot", ["go2", "so101"])
def test_the_widest_twin_that_identify_can_write_opens(robot, request, typed):
    profile = request.getfixturevalue(robot)
    fits = {name: unknown(name, Twin.load_or_nominal(None, profile)) for name in FITTED}
    bounds = {name: np.stack([fit.lowest, fit.highest], axis=-1) for name, fit in fits.items()}
    assert Twin.load(typed(Twin.of(profile, {}, bounds).text), profile).ranges.strength.max() == 2


@pytest.mark.parametrize(
    ("task", "line", "key", "fix"),
    [
        ("go2_walk", "policy: {action: {scale: 14.3}}", "action.scale", "degrees, write 0.25"),
        ("go2_walk", "policy: {period: 20}", "policy.period", "ms, write 0.02"),
        ("go2_walk", "policy: {default_pose: }", "line 2", "'default_pose' has no value"),
        ("go2_walk", "goals: {limit: [1, 0.5, 57]}", "goals.limit", "degrees/s, write 0.995"),
        ("go2_walk", "terrain: {steps: 10}", "terrain.steps", "cm, write 0.1"),
        ("go2_walk", "terrain: {slope: 0.3}", "terrain.slope", "radians, write 17.2"),
        ("go2_walk", "randomization: {ranges: {backlash: 1}}", "backlash", "degrees, write 0.0175"),
        ("so101_reach", "policy: {step: 2.9}", "policy.step", "degrees, write 0.0506"),
        ("so101_reach", "script: {speed: 250}", "script.speed", "mm/s, write 0.25"),
        ("so101_reach", "teacher: {tolerance: {start: 4}}", "tolerance.start", "cm, write 0.04"),
    ],
)
def test_a_slip_in_a_task(so101, typed, task, line, key, fix):
    with refused(key, fix):
        Recipe.load(typed(f"extends: {task}\n{line}"))


@pytest.mark.parametrize(
    ("line", "key", "fix"),
    [
        ("torque_limit: 10000", "torque_limit", "N·mm, write 10"),
        ("torque_limit: ", "line 1", "'torque_limit' has no value"),
        ("speed_limit: 90", "speed_limit", "degrees/s, write 1.57"),
        ("goal_limit: [0.5, .inf, 45]", "goal_limit", "degrees/s, write 0.785"),
        ("goal_timeout: 500", "goal_timeout", "ms, write 0.5"),
        ("servo_kp: 0.35", "servo_kp", "N·m/degree, write 20.1"),
    ],
)
def test_a_slip_in_the_nodes_parameters(go2, typed, line, key, fix):
    with refused(key, fix):
        load_settings(typed(f"/**: {{ros__parameters: {{{line}}}}}"), go2)


def test_parameters_that_tighten_a_limit_or_leave_it_are_taken(go2, typed):
    settings = load_settings(typed("/**: {torque_limit: 30, goal_limit: [0.5, .inf, 1]}"), go2)
    assert (settings["**"]["torque_limit"], settings["**"]["goal_limit"]) == (
        [30],
        [0.5, np.inf, 1],
    )
