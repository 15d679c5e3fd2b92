# robot_lab's Go2 policy as rl_sar ships it (Apache-2.0): fan-ziqi/rl_sar at e384912,
# policy/go2/robot_lab/policy.pt. That file is TorchScript, which is code, so it needs --trust.
#   sim2real import policy.pt --trust --contract go2_robot_lab -o robot_lab.onnx
format: 1
robot: go2
period: 0.02
joints:  # trained in Isaac Lab, but in the order of Unitree's motors
  [FR_hip_joint, FR_thigh_joint, FR_calf_joint, FL_hip_joint, FL_thigh_joint, FL_calf_joint,
   RR_hip_joint, RR_thigh_joint, RR_calf_joint, RL_hip_joint, RL_thigh_joint, RL_calf_joint]
default_pose: {"*_hip_joint": 0, "*_thigh_joint": 0.8, "*_calf_joint": -1.5}
kp: 20
kd: 0.5
torque_limit: 23.5  # for the calves too, which could give more
observation:  # 45 values, from the IMU and the encoders alone
  - {term: angular_velocity, scale: 0.25, clip: 100}
  - {term: projected_gravity, clip: 100}
  - {term: goal, clip: 100}
  - {term: joint_offset, clip: 100}
  - {term: joint_velocity, scale: 0.05, clip: 100}
  - {term: last_action, clip: 100}
action:
  scale: {"*": 0.25, "*_hip_joint": 0.125}
  clip: 100
