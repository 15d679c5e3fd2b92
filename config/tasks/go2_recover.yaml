# Roll upright after a fall and fold the legs, under the limits in the profile's `recovery`.
# Units are SI. docs/tasks.md describes every key, and docs/recovery.md this task.
format: 1
kind: recovery
robot: go2
minutes: 6

policy:
  period: 0.02  # the walking policy's
  default_pose: {"*_hip_joint": 0, "*_thigh_joint": 1.3, "*_calf_joint": -2.5}  # nearly at rest
  kp: {"*": 24, "*_calf_joint": 30}
  kd: 1
  observation:
    - {term: angular_velocity, scale: 0.25}
    - {term: projected_gravity}
    - {term: joint_offset}
    - {term: joint_velocity, scale: 0.05}
    - {term: last_action}
  history: {length: 2, fill: repeat}
  action:
    scale: {"*": 0.6, "*_thigh_joint": 1}
    clip: 4
    reach: 0.58  # times kp, just within the reduced torque; and a pinned leg is no fault
    target_range:
      "*_hip_joint": [-0.98, 0.98]
      "F?_thigh_joint": [-1.45, 3.4]
      "R?_thigh_joint": [-0.4, 4.4]
      "*_calf_joint": [-2.65, -0.9]

critic: [base_velocity, base_rotation, base_height, foot_heights, load, ground]

rewards:
  righting: 3
  bracing: 1.2
  settled: 2
  crossing: -0.6
  rocking: -0.02
  fidgeting: -0.004
  action_rate: -0.015
  effort: -0.04

goals: {standing: 1}
episode: {seconds: 3}

randomization:
  widen: 0.05
  ranges:
    delay: [0, 0.03]
    gyro_bias: [-0.01, 0.01]
    contact_time: [0.01, 0.025]
  armature_in_links: 0.4
  torque_cap: {share: 0.3, range: [0.8, 1]}  # power:=0.5 leaves 0.83 of the reduced torque

curriculum: {start: 0.3, steps: 1000000}
physics: {substeps: 4, coarse_substeps: 2, coarse_share: 0.8}

network: {actor: [128, 96], critic: [128, 96], mirror: true}
ppo:
  robots: 256
  horizon: 24
  epochs: 2
  batches: 4
  discount: 0.985
  gae_lambda: 0.92
  noise: 0.8
  entropy: [0.006, 0.001]
  kl: [0.03, 0.008]
  optimizer: muon
