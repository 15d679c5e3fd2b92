# MuJoCo Playground's joystick policy (Apache-2.0): google-deepmind/mujoco_playground at d5e6b47,
# mujoco_playground/experimental/sim2sim/onnx/go1_policy.onnx. Its normalizer is in the network.
#   sim2real import go1_policy.onnx --contract go1_playground -o playground.onnx
format: 1
robot: go2  # It was trained for the Go1, which has the same joints, and walks well on the Go2.
period: 0.02
joints:  # leg by leg, right before left
  [FR_hip_joint, FR_thigh_joint, FR_calf_joint, FL_hip_joint, FL_thigh_joint, FL_calf_joint,
   RR_hip_joint, RR_thigh_joint, RR_calf_joint, RL_hip_joint, RL_thigh_joint, RL_calf_joint]
default_pose:
  "*R_hip_joint": 0.1  # the opposite signs to legged_gym's and Isaac Lab's
  "*L_hip_joint": -0.1
  "*_thigh_joint": 0.9
  "*_calf_joint": -1.8
kp: 35
kd: 0.5  # passive joint damping in training
torque_limit: {"*": 23.7, "*_calf_joint": 35.55}  # the Go1's motors
observation:  # 48 values
  - {term: linear_velocity}  # from the estimator
  - {term: angular_velocity}
  - {term: projected_gravity}
  - {term: joint_offset}
  - {term: joint_velocity}
  - {term: last_action}
  - {term: goal}  # last, where most tools put it before the joints
action: {scale: 0.5}
