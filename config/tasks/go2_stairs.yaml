# Trot up and down stairs by a height scan. docs/height-scan.md describes the signal.
format: 1
extends: go2_walk
minutes: 30

policy:
  height_scan:
    x: [-0.36, -0.28, -0.2, -0.12, -0.04, 0.04, 0.12, 0.2, 0.28, 0.36, 0.44, 0.52, 0.6]
    y: [-0.26, -0.13, 0.13, 0.26]
  observation:
    - {term: angular_velocity, scale: 0.25, frames: 3}
    - {term: projected_gravity, frames: 1}
    - {term: goal, frames: 1}
    - {term: joint_offset}
    - {term: joint_velocity, scale: 0.05, frames: 2}
    - {term: last_action, frames: 3}
    - {term: gait_clock, frames: 1}
    - {term: height_scan, offset: 0.3, clip: 0.7, frames: 1}
  history: {length: 4}

terrain: {rough: 0.1, slope: 0, steps: 0.18, start: 0.45, flat: 0.1}
gait: {frequency: 1.8, lift: 0.3}  # A longer swing leaves a knee the time to clear a riser.
critic:
  [base_velocity, base_rotation, gravity, mean_error, base_height, foot_heights, load, losses,
   ground, delay, pulling, height_scan]

# On stairs the base has to pitch, rise and fall, and no stride is like the last.
rewards:
  foot_lift: 0
  foot_clearance: 2.0
  stubbed_toes: -1.0
  track_mean: {weight: 2.5, width: 0.22}
  track_linearly: 1.0
  tilt: -2
  bouncing: -0.4
  rocking: -0.05
  crouching: {weight: -8, height: 0.96}
  collision: -0.8
  falling: -220
  effort: -0.12
  action_rate: -0.02

goals: {limit: [0.8, 0.4, 1.0], standing: 0.08}
events:
  cross_hills: {every: [0.2, 0.4], share: 0.75}
  pull: {share: 0.08, force: 0.2}
  kick: {share: 0.08, standing: 0.15, speed: 0.6}
  lose_commands: {seconds: 0.06}
  tilt_imu: {angle: 0.05}
episode: {push_every: [4, 12]}
curriculum: {coping: 0.4, success: 0.45, faults: [3000000, 8000000]}
randomization:
  ranges: {push: 0.6, delay: [0, 0.025], ground_friction: [0.4, 1.2]}
  rare: {share: 0.02}
  near_nominal: 0.1
  torque_cap: {share: 0}

ppo: {kl: [0.025, 0.003]}
