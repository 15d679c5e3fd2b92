# IIT DLS's Go2 policy (BSD-3-Clause): iit-DLSLab/basic-locomotion-dls-isaaclab at fe25711,
# tested_policies/go2/2025-09-07_19-13-16_go2_cuncurrent_se/exported/policy.onnx.
# It comes from a direct environment, whose observations are in code and not in its env.yaml.
#   sim2real import policy.onnx --contract go2_isaaclab_dls -o dls.onnx
format: 1
robot: go2
period: 0.02
joints:  # Isaac Lab's order: all hips, all thighs, all calves
  [FL_hip_joint, FR_hip_joint, RL_hip_joint, RR_hip_joint,
   FL_thigh_joint, FR_thigh_joint, RL_thigh_joint, RR_thigh_joint,
   FL_calf_joint, FR_calf_joint, RL_calf_joint, RR_calf_joint]
default_pose: {"*_hip_joint": 0, "*_thigh_joint": 0.9, "*_calf_joint": -1.8}
kp: 25
kd: 2
torque_limit: {"*": 23.7, "*_calf_joint": 45.43}
observation:  # 52 values in each frame
  - {term: linear_velocity}  # from our estimator; its authors use a learned one
  - {term: angular_velocity}
  - {term: projected_gravity}
  - {term: goal}
  - {term: joint_offset}
  - {term: joint_velocity}
  - {term: last_action}
  # A trot: one phase each for FL, FR, RL and RR, or -1 for all while the goal is zero.
  - {term: gait_phase, frequency: 1.4, offsets: [0, 0.5, 0.5, 0], idle_below: 0.01, idle_value: -1}
history: {length: 5, layout: frames, order: oldest_first, fill: zeros}
action: {scale: 0.5, clip: 3, filter: 0.8}  # 80% of this action and 20% of the one before
