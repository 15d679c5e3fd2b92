# Walk on two legs on flat ground at a commanded velocity, and stand at a zero goal.
# Units are SI. docs/tasks.md describes every key.
# Joints, gains, poses and ranges come from the profile, so --robot trains another biped.
format: 1
robot: g1
minutes: 85
method: ppo

policy:
  period: 0.02
  drives: legs
  observation:
    - {term: angular_velocity, scale: 0.25, frames: 4}
    - {term: projected_gravity, frames: 3}
    - {term: goal, frames: 1}
    - {term: joint_offset}
    - {term: joint_velocity, scale: 0.05, frames: 3}
    - {term: last_action, frames: 5}
    - {term: gait_clock, frames: 1}
    # It runs on at a zero goal, so that a robot that is pushed knows which foot to step with.
    - {term: gait_wave, offsets: [0, 0.25], frames: 1}
  history: {length: 6, fill: repeat}
  action: {scale: 0.3, clip: 6}

gait: {tasks: [walk], frequency: 1.6, lift: 0.085, stance: 0.56, idle_below: 0.05, primer: 0.7}

critic:
  [base_velocity, base_rotation, gravity, mean_error, base_height, foot_heights, foot_places,
   load, losses, ground, delay, pulling]

rewards:
  track_velocity: {weight: 1.5, width: 0.6}
  track_yaw_rate: {weight: 0.8, width: 0.6}
  track_mean: {weight: 4, width: 0.16}
  track_linearly: 4
  foot_lift: {weight: 2.5, staggering: 0.15}
  foot_slip: -0.6
  foot_tilt: -3
  foot_heading: -3
  feet_apart: {weight: -45, share: 0.7}
  stomping: -0.5
  stance_width: -1.5
  tilt: -12
  rocking: -0.1
  bouncing: -1
  crouching: {weight: -60, height: 0.985}
  posture: -0.15
  fidgeting: {weight: -0.08, staggering: 0.15}
  action_rate: -0.04
  effort: -0.6
  saturation: -2
  joint_stops: {weight: -3, margin: 0.07}
  falling: -300

goals: {seconds: [1.5, 5], zero_axis: 0.4, standing: 0.18}
episode: {seconds: 14, pose_noise: 0.1, push_every: [1.5, 5]}
terminations:
  too_low: {height: 0.72}
  feet_crossed: {}
events:
  pull: {every: [3, 9], share: 0.2, force: 0.07}
  hoist: {every: [2, 5], share: 0.04, standing: 0.15, force: 0.6}
  kick: {every: [1.5, 3], share: 0.08, standing: 0.6, speed: 0.25}
  lose_commands: {every: [0.5, 3], share: 0.15, seconds: 0.1}
  tilt_imu: {share: 0.2, angle: 0.03}

randomization:
  widen: 0.05
  ranges:  # joined with the profile's field ranges and its nominal robot
    ground_friction: [0.32, 1.2]
    delay: [0, 0.028]
    gyro_bias: [-0.01, 0.01]
    push: 0.5
    link_mass: [0.96, 1.04]
    link_inertia: [0.9, 1.2]
    restitution: [0, 0.1]
    contact_time: [0.01, 0.025]
    kp_factor: [0.94, 1.06]
    kd_factor: [0.85, 1.05]
    backlash: [0, 0.005]
    noise_factor: [0, 1.3]
    sensor_delay: [0, 0.004]
  near_nominal: 0.25
  armature_in_links: 0.5
  torque_cap: {share: 0.06, range: [0.5, 0.8]}

curriculum: {start: 0.3, steps: 4000000, faults: [5000000, 15000000]}
physics: {substeps: 4, coarse_substeps: 2, coarse_share: 0.75, implicit_damping: true, welded: true}

network:
  {actor: [192, 128, 96], critic: [160, 128], mirror: true,
   estimates: [base_velocity, mean_error, foot_heights]}
ppo:
  robots: 1024
  horizon: 20
  epochs: 1
  batches: 6
  discount: 0.98
  gae_lambda: 0.93
  noise: 0.35
  advantage_clip: 5
  entropy: [0.005, 0.0005]
  kl: [0.025, 0.002]
  optimizer: muon
