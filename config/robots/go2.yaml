# Unitree Go2. Units are SI. docs/profiles.md describes every key.
# A per-joint value is one number, a list, or a map by joint name or pattern.
format: 1
name: go2
urdf: go2.urdf
visuals: package://example-robot-data/robots/go2_description/urdf/go2.urdf  # Unitree's meshes, if installed
joints:
  [FL_hip_joint, FL_thigh_joint, FL_calf_joint, FR_hip_joint, FR_thigh_joint, FR_calf_joint,
   RL_hip_joint, RL_thigh_joint, RL_calf_joint, RR_hip_joint, RR_thigh_joint, RR_calf_joint]
state_rate: 200

poses:
  stand: {"*_hip_joint": 0.0, "*_thigh_joint": 0.8, "*_calf_joint": -1.5}
  rest: {"*_hip_joint": 0.0, "*_thigh_joint": 1.36, "*_calf_joint": -2.65}  # as Unitree folds it
standing: {kp: 60, kd: 2, seconds: 1.5}

feet:
  links: [FL_foot, FR_foot, RL_foot, RR_foot]
  radius: 0.022
imu:
  position: [-0.02557, 0, 0.04232]  # from Unitree's URDF
  rpy: [0, 0, 0]

# Peak torque and top speed are in the URDF.
actuators:
  armature: 0.01
  damping: 0.1
  dry_friction: 0.1
  fade_start: 0.45  # driving torque fades from this share of top speed to zero at top speed

# torque, speed, lower and upper are the URDF's unless they are tightened here.
limits:
  kp: 100
  kd: 8
  target_rate: 100  # healthy gaits step their targets by over 1 rad in 20 ms
  stop_margin: 0.04
  brake_kp: 100
  brake_kd: 3
  goal: [1.2, 0.6, 1.2]
  goal_acceleration: [4, 4, 8]

safe_state: {mode: damp, kd: 3}

hazards:
  state_timeout: 0.08
  command_timeout: 0.06  # beyond the policy's period
  tilt_degrees: 50
  # Healthy motors have been seen at 78 °C. Unitree publishes no limit, so these are our choice.
  heat: {warn: 80, sit: 85, stop: 90}
  battery: {warn: 0.2, sit: 0.1}

# Getting up after a fall: the monitor's reduced limits, and the time allowed.
recovery: {torque_share: 0.6, speed: 8, seconds: 10}

# For scoring: a base below this height has fallen.
fall_height: 0.13

# The benchmark's field robots. The joint losses are of the size that fits public logs of real Go2s.
field:
  payload: [0, 4]
  com_shift: [-0.04, 0.04]
  ground_friction: [0.4, 1.2]
  strength: [0.8, 1.05]
  encoder_offset: [-0.03, 0.03]
  armature: {"*": [0.002, 0.015], "*_calf_joint": [0.01, 0.04]}
  dry_friction: {"*": [0.05, 0.3], "*_calf_joint": [0.3, 0.9]}
  damping: [0.05, 0.3]
  delay: [0.004, 0.024]
  push: 0.6
  noise:
    joint_position: 0.002
    joint_velocity: 0.3
    gyro: 0.05
    attitude: 0.01
    accelerometer: 0.2
    joint_effort: 0.3
    foot_force: 3
