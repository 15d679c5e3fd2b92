# Fly to a place, and hold it. docs/crazyflie.md describes this task.
format: 1
kind: hover
robot: crazyflie
minutes: 4

policy:
  period: 0.02
  agility: 0.6
  observation:
    - {term: goal_offset, frames: 1}
    - {term: projected_gravity, frames: 1}
    - {term: angular_velocity, frames: 1}
    - {term: level_velocity}
    - {term: last_target}
  history: {length: 6, fill: repeat}

episode: {seconds: 10}
randomization:
  widen: 0.1
  ranges: {sensor_delay: [0, 0.015]}  # what the nodes and a real link add

critic: [airframe, error]
rewards:
  nearness: 2
  haste: -1
  crashing: -3
  braked: -1
  spinning: -0.03
  yawing: -0.3
  action_rate: -0.2
  overreach: -0.3

network: {actor: [96, 64], critic: [96, 64], estimates: [airframe]}
ppo:
  robots: 1024
  horizon: 32
  epochs: 2
  batches: 8
  discount: 0.98
  gae_lambda: 0.93
  noise: 0.4
  entropy: [0.001, 0]
  kl: [0.02, 0.004]
  estimation: 0.05
  optimizer: muon
