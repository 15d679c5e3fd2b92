"""The training tools' own files, as small examples written to their formats."""

import json

import numpy as np
import onnx
import pytest

from sim2real import RobotState
from sim2real.policy.importers.convert import import_policy
from tiny_policies import linear
from training_tools import DEPLOY, ENV, MJLAB, MJLAB_ENV

PARTS = ("hip", "thigh", "calf")
BY_TYPE = [f"{leg}_{part}_joint" for part in PARTS for leg in ("FL", "FR", "RL", "RR")]
MOTORS = [f"{leg}_{part}_joint" for leg in ("FR", "FL", "RR", "RL") for part in PARTS]


@pytest.fixture
def training_run(tmp_path):
    def write(inputs, **files):
        for folder in ("exported", "params"):
            (tmp_path / folder).mkdir()
        for name, text in files.items():
            (tmp_path / "params" / f"{name}.yaml").write_text(text)
        onnx.save(linear(np.zeros((inputs, 12))), tmp_path / "exported" / "policy.onnx")
        return tmp_path / "exported" / "policy.onnx"

    return write


def mjlab(tmp_path, inputs=16, **changes):
    metadata = {key: value for key, value in (MJLAB | changes).items() if value}
    onnx.save(linear(np.zeros((inputs, 2)), metadata), tmp_path / "mjlab.onnx")
    return tmp_path / "mjlab.onnx"


def described(contract):
    return [(term.term, term.scale, term.clip) for term in contract.observation]


def test_mjlab_lacks_only_the_period(importer, tmp_path):
    named = importer.contract(whole=False, robot="arm")
    refusal = importer.refusal(mjlab(tmp_path), named)
    assert "does not give 'period'" in refusal and "Give it with --period" in refusal
    assert "Give it with --robot" in importer.refusal(mjlab(tmp_path), "--period=0.02")
    contract = importer.policy(mjlab(tmp_path), named, "--period=0.02").contract
    assert (contract.kp.tolist(), contract.kd.tolist()) == ([15.895, 35.764], [1.012, 2.277])
    assert contract.action.scale.tolist() == [0.373, 0.249]
    # It clips before it scales.
    assert described(contract) == [
        ("angular_velocity", 0.25, 2),
        ("joint_offset", 1, None),
        ("goal", [2, 2, 0.25], [8, 8, 1]),
    ]
    assert tuple(dict(contract.history).values()) == (2, "terms", "oldest_first", "repeat")


def test_an_older_mjlab_says_what_it_assumes(importer, tmp_path):
    old = {key: None for key in MJLAB if key.startswith("observation_terms")}
    path = mjlab(tmp_path, 8, **old, action_scale="0.5")
    named = importer.contract(whole=False, robot="arm", period=0.02)
    assert importer.policy(path, named).contract.action.scale.tolist() == [0.5, 0.5]
    assert "Assumed: This mjlab embeds no observation scales" in importer.printed


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"observation_names": "actions,height_scan,command"}, "'height_scan', whose points"),
        ({"observation_names": "actions,mood,command"}, "'mood', which sim2real does not know"),
        ({"observation_names": "actions,motion_command,command"}, "follows a recorded motion"),
        ({"observation_terms_clip": "0;8,-inf;inf,-4;4"}, "clipped to [0, 8]"),
        ({"joint_damping": "1,soft"}, "not laid out as expected"),
    ],
)
def test_what_a_contract_cannot_express_is_refused_by_name(importer, tmp_path, changes, message):
    assert message in importer.refusal(mjlab(tmp_path, **changes))


def test_deploy_yaml_has_gains_in_the_motors_order_and_the_pose_in_the_policys(
    importer, training_run
):
    contract = importer.policy(training_run(16, deploy=DEPLOY)).contract
    assert list(contract.joints) == BY_TYPE
    assert contract.kp.tolist() == [23, 20, 29, 26, 24, 21, 30, 27, 25, 22, 31, 28]
    assert contract.kd.tolist() == [0.5] * 8 + [1] * 4
    assert contract.default_pose.tolist()[:7] == [0.1, -0.1, 0.1, -0.1, 0.8, 0.8, 1.0]
    assert described(contract)[:2] == [("goal", 1, None), ("angular_velocity", 0.2, 20)]
    assert contract.observation[2].model_extra == {"frequency": 2}
    assert contract.goal.range == ((-0.5, 1), (-0.4, 0.4), (-2, 1))
    assert (contract.goal.limit, contract.history.layout) == ((1, 0.4, 2), "terms")


def test_deploy_yaml_takes_the_motors_names_from_env_yaml_and_obeys_its_switches(
    importer, training_run
):
    env = ENV.replace("  robot:\n", f"  robot:\n    joint_sdk_names: {MOTORS[::-1]}\n")
    deploy = DEPLOY + "  use_gym_history: true\n  scale_first: true\n"
    contract = importer.policy(training_run(16, deploy=deploy, env=env)).contract
    assert contract.joints[:2] == ("RR_calf_joint", "RL_calf_joint")
    assert (contract.history.layout, contract.observation[1].clip) == ("frames", 100)


def test_env_yaml_resolves_its_patterns_and_says_which_order_it_assumes(importer, training_run):
    contract = importer.policy(training_run(15, env=ENV)).contract
    assert "Assumed: env.yaml does not list the joints" in importer.printed
    assert (list(contract.joints), contract.period) == (BY_TYPE, 0.02)
    assert contract.default_pose.tolist() == [0.1, 0, 0.1, 0, 0.8, 0.8, 1, 1, *[-1.5] * 4]
    assert contract.kp.tolist() == [20] * 4 + [25] * 4 + [30] * 4
    assert contract.torque_limit.tolist() == [23.5] * 8 + [40] * 4
    assert contract.action.scale.tolist() == [0.125] * 4 + [0.25] * 8
    assert contract.action.target_range[-1].tolist() == [-2.5, -1]
    assert described(contract) == [("angular_velocity", 0.25, 25), ("joint_offset", 1, None)]


def test_env_yaml_keeps_an_order_that_it_preserves(importer, training_run, tmp_path):
    env = ENV.replace("[.*]\n    preserve_order: false", f"{MOTORS}\n    preserve_order: true")
    model = training_run(15, env=env)
    mixed = importer.policy(model).contract
    assert (list(mixed.joints), mixed.observation[1].joints) == (MOTORS, BY_TYPE)
    importer.out.unlink()
    both = tmp_path / "both.yaml"
    entity = f"{{asset_cfg: {{joint_names: {MOTORS}, preserve_order: true}}}}"
    both.write_text(env.replace("params: {}", f"params: {entity}"))
    assert list(importer.policy(model, "--contract", both).contract.joints) == MOTORS
    assert "does not list the joints" not in importer.printed


def test_typed_keys_win_and_values_follow_their_joints(importer, training_run):
    typed = importer.contract(whole=False, joints=MOTORS, kd=2)
    contract = importer.policy(training_run(15, env=ENV), typed).contract
    assert (contract.kp.tolist(), set(contract.kd)) == ([20, 25, 30] * 4, {2})


SCANNING = ENV.replace(
    "height_scan: null",
    "scan: {func: 'mdp:height_scan', params: {sensor_cfg: {name: rays}}, clip: [-1, 1], scale: 2}",
).replace(
    "scene:\n",
    """scene:
  rays:
    prim_path: /World/envs/env_.*/Robot/base
    offset: {pos: [0.1, 0, 20], rot: [1.0, 0.0, 0.0, 0.0]}
    attach_yaw_only: null
    ray_alignment: yaw
    pattern_cfg: {func: "patterns:grid_pattern", resolution: 0.2, size: [0.5, 0.2], ordering: xy}
""",
)


@pytest.mark.parametrize(
    ("ordering", "first"),
    [
        ("xy", [[-0.15, -0.1], [0.05, -0.1], [0.25, -0.1]]),
        ("yx", [[-0.15, -0.1], [-0.15, 0.1], [0.05, -0.1]]),
    ],
)
def test_isaac_labs_scan_keeps_its_grid_offset_and_clip(importer, training_run, ordering, first):
    policy = importer.policy(training_run(21, env=SCANNING.replace(": xy", f": {ordering}")))
    assert policy.contract.height_scan.points[:3].tolist() == first
    scan = [-0.5, -0.3, -0.6, -2, 0, 0.7]
    policy.act(RobotState(policy.default_pose, np.zeros(12), height_scan=scan))
    assert policy.observation[15:] == pytest.approx([0, -0.4, 0.2, 2, -1, -2])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("alignment: yaw", "alignment: base", "yaw alone"),
        ("only: null", "only: false", "yaw alone"),
        ("Robot/base", "Robot/FL_foot", "'FL_foot', which is not the base"),
        (":grid_pattern", ":lidar_pattern", "is no grid"),
        ("rot: [1.0, 0.0, 0.0", "rot: [0.8, 0.0, 0.6", "straight down"),
        ("resolution: 0.2", "resolution: 1e-9", "too many points"),
    ],
)
def test_a_scan_that_is_no_level_grid_is_refused(importer, training_run, old, new, message):
    assert message in importer.refusal(training_run(21, env=SCANNING.replace(old, new)))


def test_no_python_tag_is_run(importer, training_run, tmp_path):
    marker = tmp_path / "made"
    importer.policy(training_run(15, env=f"{ENV}seed: !!python/object/apply:os.mkdir [{marker}]\n"))
    assert not marker.exists()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("height_scan: null", "scan: {func: 'mdp:height_scan'}", "it lacks 'sensor_cfg"),
        ("modifiers: null", "modifiers: [{func: f}]", "has modifiers"),
        (":JointPositionAction", ":JointEffortAction", "JointEffortAction"),
        ("use_default_offset: true", "use_default_offset: false", "not offset from"),
        (".*L_hip_joint", "left_hip_pitch", "'left_hip_pitch' matches none"),
        ("stiffness: 30.0", "stiffness: null", "does not give 'kp'."),
        ("    init_state:", "    start:", "it lacks 'init_state'"),
    ],
)
def test_an_environment_that_cannot_be_followed_is_refused(
    importer, training_run, old, new, message
):
    assert message in importer.refusal(training_run(15, env=ENV.replace(old, new)))


def test_mjlabs_terms_keep_their_own_numbers_of_frames(importer, tmp_path):
    path = mjlab(tmp_path, 14, observation_terms_history_length="2,0,2")
    made = importer.policy(path, importer.contract(whole=False, robot="arm", period=0.02))
    for turn in (1, 2):
        state = RobotState(made.default_pose + turn, np.zeros(2), angular_velocity=[turn, 0, 0])
        made.act(state, (0, turn, 0))
    gyro, offsets, goals = [0.25, 0, 0, 0.5, 0, 0], [2, 2], [0, 2, 0, 0, 4, 0]
    assert made.observation == pytest.approx([*gyro, *offsets, *goals])


def test_mjlabs_env_yaml_gives_the_periods_and_its_phase_is_zero_at_rest(importer, tmp_path):
    old = {key: None for key in MJLAB if key.startswith("observation_terms")}
    path = mjlab(tmp_path, 5, **old, observation_names="command,phase")
    (tmp_path / "params").mkdir()
    (tmp_path / "params/env.yaml").write_text(MJLAB_ENV)
    made = importer.policy(path, importer.contract(whole=False, robot="arm"))
    assert "Assumed" not in importer.printed
    assert (made.period, made.contract.goal.range[0]) == (0.01, (0.6, 1.2))
    state, seen = RobotState(made.default_pose, np.zeros(2)), []
    for speed in [0.09] * 19 + [0.11]:
        made.act(state, (speed, 0, 0))
        seen.append(made.observation)
    assert seen[-2] == pytest.approx([0.18, 0, 0, 0, 0])
    assert seen[-1] == pytest.approx([0.22, 0, 0, 1, 0], abs=1e-6)  # a quarter of 0.8 s


@pytest.mark.parametrize(
    "engine", ["newton_cfg: {num_substeps: 1}", "physics: {class_type: 'a.b:NewtonManager'}"]
)
def test_newton_orders_the_joints_leg_by_leg(importer, training_run, engine):
    model = training_run(15, env=ENV.replace("dt: 0.005", f"dt: 0.005, {engine}"))
    legs = [f"{leg}_{part}_joint" for leg in ("FL", "FR", "RL", "RR") for part in PARTS]
    assert importer.policy(model).joint_names == legs


def test_an_environment_of_another_robot_is_not_taken_for_the_go2(importer, training_run):
    env = ENV.replace("  robot:\n", "  robot:\n    spawn: {usd_path: /Robots/Unitree/B2/b2.usd}\n")
    model = training_run(15, env=env)
    assert "for the robot 'b2'" in importer.refusal(model)
    importer.policy(model, "--robot=go2")
    assert "though it was made for 'b2'" in importer.printed


def test_an_environment_may_drive_some_joints_and_some_by_velocity(importer, training_run):
    env = ENV.replace("joint_names: [.*]", "joint_names: [.*_calf_joint]")
    env = env.replace(r"""{.*_hip_joint: 0.125, "^(?!.*_hip_joint).*": 0.25}""", "0.25")
    env = env.replace(".*_hip_joint: 20.0", ".*_hip_joint: 0.0")
    env += "  rolling: {class_type: 'm:JointVelocityAction', joint_names: FL_hip_joint, scale: 5}\n"
    model = training_run(15, env=env)
    onnx.save(linear(np.zeros((15, 5))), model)
    contract = importer.policy(model).contract
    assert list(contract.action.joints) == [*BY_TYPE[8:], "FL_hip_joint"]
    assert contract.action.velocity_joints == ("FL_hip_joint",)
    assert contract.action.scale.tolist() == [0.25] * 4 + [5] + [0] * 7
    assert contract.observation[1].joints == BY_TYPE


def test_a_humanoids_deploy_yaml_is_no_go2s(importer, tmp_path):
    data = {
        "joint_ids_map": [*range(28, -1, -1)],
        "step_dt": 0.02,
        "stiffness": [*range(40, 69)],
        "damping": [2] * 29,
        "default_joint_pos": [0] * 29,
        "actions": {"JointPositionAction": {"scale": 0.25}},
        "observations": {"last_action": {}},
    }
    (tmp_path / "deploy.yaml").write_text(json.dumps(data))
    onnx.save(linear(np.zeros((29, 29))), model := tmp_path / "policy.onnx")
    assert "og1" in importer.refusal(model, "--robot=og1")
    contract = importer.policy(model, "--robot=g1").contract
    assert (contract.robot, contract.joints[0], contract.kp[0]) == (
        "g1",
        "right_wrist_yaw_joint",
        68,
    )
    assert contract.joints[-4] == "left_knee_joint"


def test_gaps_are_marked_in_a_draft_that_imports_once_it_is_filled_in(importer, training_run):
    model = training_run(15, env=ENV.replace("stiffness: 30.0", "stiffness: null"))
    form = importer.out.with_suffix(".draft.yaml")
    assert str(form) in importer.refusal(model)
    assert [line[:3] for line in form.read_text().splitlines() if "# MISSING" in line] == ["kp:"]
    assert "# Assumed: env.yaml does not list the joints" in form.read_text()
    assert "'kp' has no value" in importer.refusal(model, "--contract", form)
    form.write_text(filled := form.read_text().replace("\nkp:", "\nkp: 33"))
    importer.refusal(model)
    assert form.read_text() == filled
    contract = importer.policy(model, "--contract", form).contract
    assert (list(contract.joints), set(contract.kp)) == (BY_TYPE, {33})


def test_simulation_finds_the_order_that_walks(importer, training_run, walker):
    pytest.importorskip("mujoco")
    own = walker.contract.to_data()
    model = training_run(15, env=ENV)
    bare = onnx.load_from_string(walker.model)
    del bare.metadata_props[:]
    onnx.save(bare, model)
    by_name = {
        key: dict(zip(own["joints"], own[key], strict=True)) for key in ("default_pose", "kp", "kd")
    }
    scale = dict(zip(own["joints"], own["action"]["scale"], strict=True))
    action = own["action"] | {"scale": scale, "target_range": None}
    rest = {key: own[key] for key in ("observation", "history")}
    typed = importer.contract(whole=False, action=action, **by_name, **rest)
    assert importer.policy(model, typed).joint_names == walker.joint_names != BY_TYPE
    assert "In simulation that scores 0.9" in importer.printed


def test_an_answer_to_a_gap_does_not_settle_what_simulation_can(training_run):
    model = training_run(15, env=ENV.replace("stiffness: 30.0", "stiffness: null"))
    imported = import_policy(
        model,
        [],
        trust=None,
        ask=lambda key: 25,
        rank=lambda _, __, each: [0.9 * (list(c.joints) != BY_TYPE) for c in each],
    )
    assert imported.policy.joint_names[:2] == ["FL_hip_joint", "FL_thigh_joint"]
