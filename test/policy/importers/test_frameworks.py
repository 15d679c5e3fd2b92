"""rl_sar, legged_gym, unitree_rl_gym and holosoma: small examples, and policies as published."""

import json
import math

import numpy as np
import onnxruntime
import pytest

from sim2real import RobotState
from sim2real.policy.importers import robots
from tiny_policies import linear
from training_tools import BASE, CHILD, CONFIG, GYM, PARENT


def write(folder, files):
    for name, content in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(
            content.encode() if isinstance(content, str) else content.SerializeToString()
        )
    return path


def test_rl_sar_maps_its_joints_and_gives_its_wheels_velocities(importer, tmp_path):
    weights = np.zeros((18, 3))
    weights[9:12] = np.eye(3) * 20  # the newest velocities, unscaled
    files = {"cart/mine/config.yaml": CONFIG, "cart/mine/policy.onnx": linear(weights)}
    model = write(tmp_path, files)
    assert "base.yaml" in importer.refusal(model)
    write(tmp_path, {"cart/base.yaml": BASE})
    policy = importer.policy(model)
    assert "Assumed" not in importer.printed
    assert (policy.contract.robot, policy.period) == ("cart", 0.01)
    assert policy.joint_names == ["wheel", "hip", "knee"]
    command = policy.act(RobotState([700, 0.2, -1], [3, 2, 6]))
    assert policy.observation[:6] == pytest.approx([0, 0, 0, 0, 0.2, 1])
    assert command.position == pytest.approx([700, 0.1 + 0.25 * 2, -1.5 + 0.125 * 4])
    assert command.velocity == pytest.approx([15, 0, 0])
    assert (command.kp.tolist(), command.kd.tolist()) == ([0, 20, 25], [0.5, 0.6, 0.7])


def test_names_are_matched_only_beyond_doubt(go2):
    theirs = [name.replace("calf", "knee") for name in go2.joints]
    assert robots.other_names(theirs, go2)["RL_knee_joint"] == "RL_calf_joint"
    shifted = [name.replace("hip", "abduction").replace("thigh", "hip") for name in go2.joints]
    assert robots.other_names(shifted, go2) == {}


def test_unitree_rl_gym_is_found_by_its_policy_path(importer, tmp_path, go2):
    other = GYM | {"policy_path": "deploy/pre_train/h1/motion.onnx", "kps": [99] * 12}
    files = {
        "deploy/deploy_mujoco/configs/a.yaml": json.dumps(other),
        "deploy/deploy_mujoco/configs/b.yaml": json.dumps(GYM),
        "deploy/pre_train/go2/motion.onnx": linear(np.zeros((47, 12))),
    }
    policy = importer.policy(write(tmp_path, files))
    assert (policy.period, policy.contract.kp[2], policy.contract.joints) == (0.02, 30, go2.joints)
    policy.act(RobotState(policy.default_pose, np.ones(12), angular_velocity=[4, 0, 0]), (1, 0, 2))
    clock = [math.sin(math.tau * 0.02 / 0.8), math.cos(math.tau * 0.02 / 0.8)]
    expected = [1, 0, 0, 0, 0, -1, 2, 0, 0.5, *[0] * 12, *[0.05] * 12, *[0] * 12, *clock]
    assert policy.observation == pytest.approx(expected)
    assert "clock of 0.8 s" in importer.printed


@pytest.fixture
def gym_run(tmp_path, go2):
    def make(inputs, scale="0.25"):
        pose = dict(zip(go2.joints, go2.keys.poses.stand.tolist(), strict=True))
        child = CHILD.format(marker=str(tmp_path / "ran"), pose=pose, scale=scale)
        files = {"gym/envs/base/robot_config.py": PARENT, "gym/envs/dog/dog_config.py": child}
        model = {"logs/flat_dog/exported/policies/policy_1.onnx": linear(np.zeros((inputs, 12)))}
        return write(tmp_path, files | model)

    return make


def test_legged_gyms_classes_are_read_and_not_run(importer, gym_run, tmp_path):
    contract = importer.policy(gym_run(48)).contract
    assert not (tmp_path / "ran").exists()
    assert contract.joints[::3] == ("FL_hip_joint", "FR_hip_joint", "RL_hip_joint", "RR_hip_joint")
    assert (contract.kp.tolist(), set(contract.action.scale)) == ([20, 20, 30] * 4, {0.25})
    assert [term.scale for term in contract.observation] == [2, 0.25, 1, [2, 2, 0.25], 1, 0.05, 1]
    assert (contract.period, contract.goal.limit) == (0.02, (1, 0.5, 1))
    assert contract.height_scan is None


def test_legged_gyms_heights_run_sideways_first_and_are_clipped_before_the_scale(importer, gym_run):
    policy = importer.policy(gym_run(54))
    points = [[-0.2, -0.1], [-0.2, 0.1], [0, -0.1], [0, 0.1], [0.3, -0.1], [0.3, 0.1]]
    assert policy.contract.height_scan.points.tolist() == points
    still = {"linear_velocity": np.zeros(3), "height_scan": [-0.5, -0.3, -0.6, -2, 0, 0.7]}
    policy.act(RobotState(policy.default_pose, np.zeros(12), **still))
    assert policy.observation[48:] == pytest.approx([0, -1, 0.5, 5, -2.5, -5])


def test_what_legged_gym_leaves_open_is_not_guessed(importer, gym_run):
    assert "lacks 'action_scale'" in importer.refusal(gym_run(48, "1 / SCALE"))
    assert "does not give 'observation'. None of" in importer.refusal(gym_run(45))


def test_holosoma_joins_its_terms_by_the_alphabet(importer, tmp_path):
    names = ("sin_phase", "command_lin_vel", "cos_phase", "dof_vel", "command_ang_vel")
    control = {"control_type": "P", "action_scale": 0.25, "clip_actions": False}
    control |= {"action_scales_by_effort_limit_over_p_gain": True}
    group = {"history_length": 1, "terms": {n: {"scale": 0.1 if "dof" in n else 1} for n in names}}
    config = {
        "robot": {
            "control": control,
            "dof_effort_limit_list": [80, 20],
            "init_state": {"default_joint_angles": {"b": -1, "a": 0.5}},
        },
        "simulator": {"config": {"sim": {"fps": 200, "control_decimation": 4}}},
        "observation": {"groups": {"actor_obs": group}},
        "command": {"setup_terms": {"locomotion_gait": {"params": {"gait_period": 0.16}}}},
    }
    metadata = {"dof_names": ["a", "b"], "kp": [40, 20], "kd": [2, 1], "experiment_config": config}
    network = linear(np.zeros((9, 2)), {key: json.dumps(value) for key, value in metadata.items()})
    model = write(tmp_path, {"model.onnx": network})
    policy = importer.policy(model, importer.contract(whole=False, robot="arm"))
    assert (policy.default_pose.tolist(), policy.contract.action.scale.tolist()) == (
        [0.5, -1],
        [0.5, 0.25],
    )
    policy.act(state := RobotState([0, 0], [10, 20]), (0.3, 0.2, 0.1))
    half = math.sqrt(0.5)  # an eighth of a cycle
    assert policy.observation == pytest.approx([0.1, 0.3, 0.2, half, -half, 1, 2, half, -half])
    policy.act(state, (0, 0, 0))
    assert policy.observation == pytest.approx([0, 0, 0, -1, -1, 1, 2, 0, 0])


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
@pytest.mark.parametrize(
    ("file", "robot", "actions", "inputs"),
    [
        ("rl_sar/policy/go2/robot_lab/policy.pt", "go2", 12, 45),
        ("rl_sar/policy/go2w/robot_lab/policy.pt", "go2w", 16, 57),
        ("unitree_rl_gym/deploy/pre_train/g1/motion.pt", "g1", 12, 47),
        ("unitree_rl_lab/g1_velocity/exported/policy.onnx", "g1", 29, 480),
        ("holosoma/fastsac_g1_29dof.onnx", "g1", 29, 100),
    ],
)
def test_published_policies_import_as_they_are(importer, shared, file, robot, actions, inputs):
    source = shared / "published" / file
    if scripted := file.endswith(".pt"):
        torch = pytest.importorskip("torch")
    policy = importer.policy(source, "--trust")
    assert (policy.contract.robot, len(policy.contract.driven)) == (robot, actions)
    original = torch.jit.load(source) if scripted else onnxruntime.InferenceSession(source)
    for offset in np.random.default_rng(0).normal(0, 0.1, (20, len(policy.joint_names))):
        policy.act(RobotState(policy.default_pose + offset, 10 * offset), (0.5, 0, 0))
        seen = policy.observation.reshape(1, inputs)
        if scripted:
            expected = original(torch.from_numpy(seen)).detach().numpy()
        else:
            (expected,) = original.run(None, {original.get_inputs()[0].name: seen})
        assert policy.output[policy.contract.driven] == pytest.approx(expected.ravel(), abs=1e-5)
