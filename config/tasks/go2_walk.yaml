# Trot blind, and stay up on uneven ground, under pulls and kicks, and with faulty joints and sensors.
# It adds to go2_flat, which has the keys that are left out here.
format: 1
extends: go2_flat
minutes: 40
method: ppo

policy:
  observation:
    - {term: angular_velocity, scale: 0.25, frames: 4}
    - {term: projected_gravity, frames: 2}
    - {term: goal, frames: 1}
    - {term: joint_offset}
    - {term: joint_velocity, scale: 0.05, frames: 3}
    - {term: last_action, frames: 5}
    - {term: gait_clock, frames: 1}
  history: {length: 6}

gait: {lift: 0.28}
terrain: {rough: 0.09, slope: 20, steps: 0.08, start: 0.45, flat: 0.4}
critic:
  [base_velocity, base_rotation, gravity, mean_error, base_height, foot_heights, load, losses,
   ground, delay, pulling, joint_faults, terrain]

rewards:
  track_mean: {weight: 4.5, width: 0.14}
  foot_lift: {staggering: 0.25}
  fidgeting: {weight: -0.03, staggering: 0.25}
  tilt: -6
  effort: -0.35
  action_rate: -0.025
  crouching: {weight: -6, height: 0.94}
  collision: -1.5
  falling: -180

goals: {standing: 0.12}
events:
  pull: {every: [3, 9], share: 0.33, force: 0.3}
  kick: {every: [1.5, 3], share: 0.15, standing: 0.6, speed: 1.05}
  lose_commands: {every: [0.5, 3], share: 0.15, seconds: 0.12}
  tilt_imu: {share: 0.15, angle: 0.12}

randomization:
  ranges: {ground_friction: [0.28, 1.2]}
  rare:
    share: 0.06
    reach:
      {payload: 2.2, com_shift: 2.2, ground_friction: 1.2, strength: 3.2, encoder_offset: 6,
       dry_friction: 8, damping: 4, delay: 1.6, gyro_bias: 15, kp_factor: 5, backlash: 8,
       noise_factor: 6, dropout: 15, sensor_delay: 5}

curriculum: {faults: [2000000, 8000000], coping: 0.3, success: 0.5}
physics: {whole_body: true, substeps: 4, coarse_substeps: 2, coarse_share: 0.9}
network: {actor: [160, 128, 96], estimates: [base_velocity, mean_error, foot_heights]}
ppo:
  horizon: 16
  epochs: 1
  batches: 5
  discount: 0.975
  advantage_clip: 5
  entropy: [0.006, 0.0005]
  kl: [0.025, 0.002]
