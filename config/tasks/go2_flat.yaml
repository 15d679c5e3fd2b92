# Trot on flat ground at a commanded velocity, and stand at a zero goal.
# Units are SI. docs/tasks.md describes every key.
# Poses, heights, goal limits and ranges come from the profile, so --robot trains another quadruped.
format: 1
robot: go2
minutes: 20
method: student

policy:
  period: 0.02
  kp: 35
  kd: 0.8
  observation:
    - {term: angular_velocity, scale: 0.25}
    - {term: projected_gravity}
    - {term: goal}
    - {term: joint_offset}
    - {term: joint_velocity, scale: 0.05}
    - {term: last_action}
    - {term: gait_clock}
  history: {length: 4, fill: repeat}
  action: {scale: 0.3, clip: 6}

gait: {frequency: 2, lift: 0.22, idle_below: 0.05, primer: 1}

# The critic sees the policy's newest frame and these true values.
critic:
  [base_velocity, base_rotation, mean_error, base_height, foot_heights, load, losses, ground, delay]

rewards:
  track_velocity: {weight: 1.5, width: 0.6}
  track_yaw_rate: {weight: 0.6, width: 0.5}
  track_mean: {weight: 2.0, width: 0.16}
  foot_lift: 2.3
  foot_slip: -0.25
  stance_width: -4
  tilt: -8
  rocking: -0.04
  bouncing: -1
  crouching: {weight: -4, height: 0.92}
  posture: -0.05
  fidgeting: -0.02
  action_rate: -0.02
  effort: -0.15
  saturation: -3
  joint_stops: {weight: -3, margin: 0.15}
  falling: -100

goals: {seconds: [1.5, 5], zero_axis: 0.35, standing: 0.08}
episode: {seconds: 12, pose_noise: 0.15, push_every: [2, 6]}

randomization:
  widen: 0.05
  ranges:  # joined with the profile's field ranges and its nominal robot
    delay: [0, 0.03]
    gyro_bias: [-0.01, 0.01]
    push: 0.8
    link_mass: [0.95, 1.05]
    link_inertia: [0.9, 1.2]
    gravity: [9.7, 9.9]
    restitution: [0, 0.15]
    contact_time: [0.01, 0.025]
    joint_stiffness: [0, 0.3]
    kp_factor: [0.92, 1.08]
    kd_factor: [0.85, 1]
    backlash: [0, 0.01]
    saturation: [0.9, 1]
    warmth: [0, 0.8]
    derating: [0, 0.2]
    action_noise: [0, 0.01]
    noise_factor: [0, 1.4]
    encoder_step: [0, 0.002]
    dropout: [0, 0.02]
    sensor_delay: [0, 0.004]
  near_nominal: 0.3
  armature_in_links: 0.5
  torque_cap: {share: 0.15, range: [0.45, 0.7]}

curriculum: {start: 0.3, steps: 1000000}
physics: {substeps: 4}

teacher: {share: 0.5, polish: 0.333}

network: {actor: [128, 96], critic: [128, 96], mirror: true}
ppo:
  robots: 1024
  horizon: 12
  epochs: 2
  batches: 4
  discount: 0.97
  gae_lambda: 0.92
  noise: 0.35
  entropy: [0.006, 0.001]
  kl: [0.03, 0.006]
  optimizer: muon
