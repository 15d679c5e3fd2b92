# Unitree G1 with 29 joints and no hands that move. Units are SI. docs/profiles.md describes every key.
format: 1
name: g1
urdf: g1.urdf
visuals: package://example-robot-data/robots/g1_description/urdf/g1_29dof_rev_1_0.urdf  # if installed
joints:  # in the order of the motors' slots
  [left_hip_pitch_joint, left_hip_roll_joint, left_hip_yaw_joint, left_knee_joint,
   left_ankle_pitch_joint, left_ankle_roll_joint,
   right_hip_pitch_joint, right_hip_roll_joint, right_hip_yaw_joint, right_knee_joint,
   right_ankle_pitch_joint, right_ankle_roll_joint,
   waist_yaw_joint, waist_roll_joint, waist_pitch_joint,
   left_shoulder_pitch_joint, left_shoulder_roll_joint, left_shoulder_yaw_joint, left_elbow_joint,
   left_wrist_roll_joint, left_wrist_pitch_joint, left_wrist_yaw_joint,
   right_shoulder_pitch_joint, right_shoulder_roll_joint, right_shoulder_yaw_joint, right_elbow_joint,
   right_wrist_roll_joint, right_wrist_pitch_joint, right_wrist_yaw_joint]
state_rate: 200

groups:
  legs: {joints: ["*_hip_*", "*_knee_*", "*_ankle_*"], safe_state: damp}
  waist: {joints: ["waist_*"], safe_state: damp}
  arms: {joints: ["*_shoulder_*", "*_elbow_*", "*_wrist_*"], safe_state: damp}

lifecycle: gantry
trunk: torso_link
# A leg meets the other one, and a forearm or a hand the body or a thigh.
self_collision:
  [torso_link, "*_hip_yaw_link", "*_knee_link", "*_ankle_roll_link", "*_elbow_link", "*_rubber_hand"]

poses:
  stand:
    {"*": 0, "*_hip_pitch_joint": -0.2, "*_knee_joint": 0.42, "*_ankle_pitch_joint": -0.22,
     "*_shoulder_pitch_joint": 0.2, left_shoulder_roll_joint: 0.22, right_shoulder_roll_joint: -0.22,
     "*_elbow_joint": 0.9}
standing:
  kp: {"*": 60, "*_hip_*": 200, "*_knee_*": 300, "*_ankle_*": 100, "waist_*": 300, "*_wrist_*": 20}
  kd: {"*": 2.5, "*_hip_*": 5, "*_knee_*": 6, "*_ankle_*": 2, "waist_*": 8, "*_wrist_*": 1}
  seconds: 2

feet:
  links: [left_foot, right_foot]
  radius: 0.005
  sensed: false
imu:
  position: [0.04525, 0, -0.08339]  # the one in the pelvis, from Unitree's URDF
  rpy: [0, 0, 0]

# Peak torque and top speed are in the URDF. The armatures are mjlab's figures for these motors;
# an ankle, and the waist's roll and pitch, have two motors each.
actuators:
  armature:
    {"*": 0.0036, "*_hip_*": 0.0102, "*_hip_roll_joint": 0.0251, "*_knee_*": 0.0251,
     "*_ankle_*": 0.0072, "waist_*": 0.0072, waist_yaw_joint: 0.0102,
     "*_wrist_pitch_joint": 0.0043, "*_wrist_yaw_joint": 0.0043}
  damping: 0.05
  dry_friction: 0.1
  fade_start: 0.45

limits:
  kp: 400
  kd: 12
  target_rate: 100
  stop_margin: 0.02
  brake_kp: 400
  brake_kd: {"*": 2, "*_hip_*": 5, "*_knee_*": 5, "waist_*": 4}
  goal: [1.1, 0.5, 1.0]
  goal_acceleration: [3, 3, 6]

safe_state:
  kd: {"*": 2, "*_hip_*": 8, "*_knee_*": 10, "waist_*": 6}

hazards:
  tilt_degrees: 45
  heat: {warn: 75, sit: 80, stop: 85}  # Unitree's SDK stops at a casing of 85 °C.

fall_height: 0.4

# The benchmark's field robots.
field:
  payload: [0, 4]
  com_shift: [-0.03, 0.03]
  ground_friction: [0.4, 1.2]
  strength: [0.85, 1.05]
  encoder_offset: [-0.02, 0.02]
  armature: [0.004, 0.025]
  dry_friction: [0.05, 0.4]
  delay: [0.004, 0.02]
  push: 0.4
  noise:
    joint_position: 0.002
    joint_velocity: 0.3
    gyro: 0.05
    attitude: 0.01
    accelerometer: 0.2
    joint_effort: 0.3
