# Trot blind over rough ground, slopes and steps. docs/terrain.md describes the ground.
format: 1
extends: go2_flat
minutes: 10
method: ppo  # A teacher would lean on seeing the ground, which no student can.

terrain: {rough: 0.08, slope: 18, steps: 0.1, start: 0.6, flat: 0.1}
gait: {lift: 0.4}
critic:
  [base_velocity, base_rotation, mean_error, base_height, foot_heights, load, losses, ground, delay,
   terrain]

# On a hill the base has to pitch, rise and fall.
rewards:
  foot_lift: 2.0
  tilt: -1.5
  falling: -200
  bouncing: -0.5
  crouching: {weight: -6, height: 0.96}

goals: {limit: [0.8, 0.4, 1.0], standing: 0.05}
episode: {push_every: [4, 12]}
curriculum: {goals: 0.8, coping: 0.3, success: 0.5}
randomization:
  ranges: {push: 0.6, delay: [0, 0.025], dropout: 0, sensor_delay: 0}
  near_nominal: 0.1
  torque_cap: {share: 0}

physics: {coarse_share: 0.6}
ppo: {robots: 512, horizon: 16, discount: 0.98, entropy: [0.004, 0.0005]}
