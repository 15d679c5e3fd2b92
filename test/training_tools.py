"""Small configs, written to the formats of the training tools."""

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

MJLAB_ENV = """\
decimation: 5
sim: {mujoco: {timestep: 0.002}}
commands:
  twist: {ranges: {lin_vel_x: [0.6, 1.2], lin_vel_y: [0, 0], ang_vel_z: [-0.5, 0.5]}}
observations:
  actor:
    terms:
      command: {scale: 2, params: {}}
      phase: {params: {period: 0.8, command_name: twist}}
"""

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

BASE = """\
cart:
  dt: 0.005
  decimation: 2
  num_of_dofs: 3
  wheel_indices: [0]
  default_dof_pos: [9, 9, 9]
  torque_limits: [10, 20, 30]
  joint_names: [hip, knee, wheel]
"""

CONFIG = """\
cart/mine:
  num_of_dofs: 3
  observations: [dof_pos, dof_vel, actions]
  observations_history: [1, 0]
  observations_history_priority: term
  clip_obs: 100.0
  clip_actions_lower: [-4, -4, -4]
  clip_actions_upper: [4, 4, 4]
  rl_kp: [0, 20, 25]
  rl_kd: [0.5, 0.6, 0.7]
  action_scale: [5, 0.25, 0.125]
  dof_pos_scale: 2.0
  dof_vel_scale: 0.05
  default_dof_pos: [0, 0.1, -1.5]
  joint_mapping: [2, 0, 1]
"""

GYM = {
    "policy_path": "{LEGGED_GYM_ROOT_DIR}/deploy/pre_train/go2/motion.onnx",
    "simulation_dt": 0.002,
    "control_decimation": 10,
    "kps": [20, 25, 30] * 4,
    "kds": [0.5] * 12,
    "default_angles": [0, 0.8, -1.5] * 4,
    "ang_vel_scale": 0.25,
    "dof_pos_scale": 1.0,
    "dof_vel_scale": 0.05,
    "action_scale": 0.25,
    "cmd_scale": [2.0, 2.0, 0.25],
    "num_obs": 47,
}

PARENT = """\
class Cfg:
    class init_state:
        default_joint_angles = {}
    class control:
        control_type = "P"
        action_scale = 0.5
        decimation = 4
    class asset:
        file = ""
    class terrain:
        measure_heights = True
        measured_points_x = [-0.2, 0., 0.3]
        measured_points_y = [-0.1, 0.1]
    class commands:
        class ranges:
            lin_vel_x = [-1.0, 1.0]
            lin_vel_y = [-0.5, 0.5]
            ang_vel_yaw = [-1, 1]
    class normalization:
        class obs_scales:
            lin_vel = 2.0
            ang_vel = 0.25
            dof_pos = 1.0
            dof_vel = 0.05
            height_measurements = 5.0
        clip_observations = 100.
        clip_actions = 100.
    class sim:
        dt = 0.005
"""

CHILD = """\
from gym.envs.base.robot_config import Cfg
open({marker!r}, "w")

class Dog(Cfg):
    class init_state(Cfg.init_state):
        default_joint_angles = {pose}
    class control(Cfg.control):
        stiffness = {{"joint": 20., "calf": 30.}}
        damping = {{"joint": 0.5}}
        action_scale = {scale}
    class asset(Cfg.asset):
        file = "{{ROOT}}/resources/robots/go2/urdf/go2.urdf"

class DogPPO:
    class runner:
        experiment_name = "flat_dog"
"""
