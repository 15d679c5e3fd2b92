"""The training tools' own files, as small examples written to their formats."""

import numpy as np
import onnx
import pytest

from tiny_policies import linear

PARTS = ("hip", "thigh", "calf")
BY_TYPE = [f"{leg}_{part}_joint" for part in PARTS for leg in ("FL", "FR", "RL", "RR")]
MOTORS = [f"{leg}_{part}_joint" for leg in ("FR", "FL", "RR", "RL") for part in PARTS]

MJLAB = {
    "joint_names": "a,b",
    "joint_stiffness": "15.895,35.764",
    "joint_damping": "1.012,2.277",
    "default_joint_pos": "0.100,-1.800",
    "action_scale": "0.373,0.249",
    "observation_names": "base_ang_vel,joint_pos,command",
    "observation_terms_scale": "0.250,1.000,2.000;2.000;0.250",
    "observation_terms_clip": "-8.000;8.000,-inf;inf,-4.000;4.000",
    "observation_terms_history_length": "2.000,2.000,2.000",
}

DEPLOY = """\
joint_ids_map: [3, 0, 9, 6, 4, 1, 10, 7, 5, 2, 11, 8]
step_dt: 0.02
stiffness: [20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31]
damping: [0.5, 0.5, 1.0, 0.5, 0.5, 1.0, 0.5, 0.5, 1.0, 0.5, 0.5, 1.0]
default_joint_pos: &pose [0.1, -0.1, 0.1, -0.1, 0.8, 0.8, 1.0, 1.0, -1.5, -1.5, -1.5, -1.5]
commands:
  base_velocity:
    ranges: {lin_vel_x: [-0.5, 1.0], lin_vel_y: [-0.4, 0.4], ang_vel_z: [-2, 1], heading: null}
actions:
  JointPositionAction:
    clip: null
    joint_names: [.*]
    scale: [0.1, 0.1, 0.1, 0.1, 0.25, 0.25, 0.25, 0.25, 0.25, 0.25, 0.25, 0.25]
    offset: *pose
    joint_ids: !!python/object/apply:builtins.slice [null, null, null]
observations:
  velocity_commands: {params: {}, clip: null, scale: [1.0, 1.0, 1.0], history_length: 2}
  base_ang_vel: {params: {}, clip: [-100, 100], scale: [0.2, 0.2, 0.2], history_length: 2}
  gait_phase: {params: {period: 0.5}, clip: null, scale: [1.0, 1.0], history_length: 2}
"""

ENV = """\
sim: {dt: 0.005}
decimation: 4
scene:
  robot:
    init_state:
      joint_pos:
        .*L_hip_joint: 0.1
        F[L,R]_thigh_joint: 0.8
        R[L,R]_thigh_joint: 1.0
        .*_calf_joint: -1.5
    actuators:
      upper:
        joint_names_expr: [.*_hip_joint, .*_thigh_joint]
        effort_limit: 23.5
        stiffness: {.*_hip_joint: 20.0, .*_thigh_joint: 25.0}
        damping: 0.5
      lower:
        joint_names_expr: [.*_calf_joint]
        effort_limit: null
        effort_limit_sim: 40.0
        stiffness: 30.0
        damping: 1.0
observations:
  policy:
    concatenate_terms: true
    history_length: null
    base_lin_vel: null
    gyro:
      func: isaaclab.envs.mdp.observations:base_ang_vel
      scale: 0.25
      history_length: 0
      clip: &clip !!python/tuple
      - -100.0
      - 100.0
    joint_pos:
      func: isaaclab.envs.mdp.observations:joint_pos_rel
      params: {}
      modifiers: null
      history_length: 0
    height_scan: null
  critic:
    height_scan: {func: "isaaclab.envs.mdp.observations:height_scan"}
actions:
  joint_pos:
    class_type: isaaclab.envs.mdp.actions.joint_actions:JointPositionAction
    joint_names: [.*]
    preserve_order: false
    scale: {.*_hip_joint: 0.125, "^(?!.*_hip_joint).*": 0.25}
    clip: {.*_calf_joint: !!python/tuple [-2.5, -1.0]}
    use_default_offset: true
"""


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
    assert "does not give 'period'. Give it with --period" in importer.refusal(mjlab(tmp_path))
    contract = importer.policy(mjlab(tmp_path), "--period=0.02").contract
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
    assert importer.policy(path, "--period=0.02").contract.action.scale.tolist() == [0.5, 0.5]
    assert "Assumed: This mjlab embeds no observation scales" in importer.printed


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"observation_names": "actions,height_scan,command"}, "'height_scan', but the robot"),
        ({"observation_names": "actions,mood,command"}, "'mood', which sim2real does not know"),
        ({"observation_terms_history_length": "2,0,2"}, "joint_pos 1, command 2"),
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
    assert "'joint_pos' lists the joints in another order" in importer.refusal(model)
    both = tmp_path / "both.yaml"
    entity = f"{{asset_cfg: {{joint_names: {MOTORS}, preserve_order: true}}}}"
    both.write_text(env.replace("params: {}", f"params: {entity}"))
    assert list(importer.policy(model, "--contract", both).contract.joints) == MOTORS
    assert "does not list the joints" not in importer.printed


def test_typed_keys_win_and_values_follow_their_joints(importer, training_run):
    typed = importer.contract(whole=False, joints=MOTORS, kd=2)
    contract = importer.policy(training_run(15, env=ENV), typed).contract
    assert (contract.kp.tolist(), set(contract.kd)) == ([20, 25, 30] * 4, {2})


def test_no_python_tag_is_run(importer, training_run, tmp_path):
    marker = tmp_path / "made"
    importer.policy(training_run(15, env=f"{ENV}seed: !!python/object/apply:os.mkdir [{marker}]\n"))
    assert not marker.exists()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("height_scan: null", "scan: {func: 'mdp:height_scan'}", "'height_scan', but the robot"),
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
