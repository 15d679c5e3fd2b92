# Trot up and down stairs by a height scan. docs/height-scan.md describes the signal.
format: 1
extends: go2_flat
minutes: 30
method: ppo  # The policy sees what a teacher would.

policy:
  height_scan:
    x: [-0.36, -0.28, -0.2, -0.12, -0.04, 0.04, 0.12, 0.2, 0.28, 0.36, 0.44, 0.52, 0.6]
    y: [-0.26, -0.13, 0.13, 0.26]
  observation:
    - {term: angular_velocity, scale: 0.25}
    - {term: projected_gravity}
    - {term: goal}
    - {term: joint_offset}
    - {term: joint_velocity, scale: 0.05}
    - {term: last_action}
    - {term: gait_clock}
    - {term: height_scan, offset: 0.3, clip: 0.7, frames: 1}

terrain: {rough: 0.1, slope: 20, steps: 0.18, start: 0.45, flat: 0.1}
gait: {frequency: 1.8, lift: 0.3}  # A longer swing leaves a knee the time to clear a riser.
critic:
  [base_velocity, base_rotation, mean_error, base_height, foot_heights, load, losses, ground, delay,
   height_scan]

# On stairs the base has to pitch, rise and fall, and no stride is like the last.
rewards:
  foot_lift: 0
  foot_clearance: 2.0
  stubbed_toes: -1.0
  track_mean: {width: 0.22}
  tilt: -1
  bouncing: -0.4
  rocking: -0.03
  crouching: {weight: -8, height: 0.96}
  falling: -200

goals: {limit: [0.8, 0.4, 1.0], standing: 0.08}
events:
  cross_hills: {every: [0.2, 0.4], share: 0.55}
episode: {push_every: [4, 12]}
curriculum: {coping: 0.45, success: 0.55}
randomization:
  ranges: {push: 0.6, delay: [0, 0.025]}
  near_nominal: 0.1
  torque_cap: {share: 0}

ppo: {horizon: 16, discount: 0.98, entropy: [0.005, 0.0005]}
