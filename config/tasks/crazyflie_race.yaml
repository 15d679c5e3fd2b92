# Fly through gates whose true places are told late. docs/crazyflie.md describes this task.
format: 1
kind: race
robot: crazyflie
minutes: 30

policy:
  period: 0.02
  observation:
    - {term: gates, frames: 1}
    - {term: gate_approach, frames: 1}
    - {term: poles, frames: 1}
    - {term: nearest_obstacle, frames: 1, seconds: [0, 0.12, 0.24], curved: true}
    - {term: fence, frames: 1}
    - {term: projected_gravity, frames: 1}
    - {term: angular_velocity, frames: 1}
    - {term: level_velocity}
    - {term: last_target}
  history: {length: 4, fill: repeat}

generated: 0.5
episode: {seconds: 9}
randomization:
  widen: 0.05
  ranges: {sensor_delay: [0, 0.015]}  # what the nodes and a real link add

critic: [airframe, race]
rewards:
  progress: {weight: 1, fastest: 4}
  passing: 2
  finishing: 3
  dawdling: -1.2
  crashing: -7
  crowding: -2
  braked: -2
  spinning: -0.004
  yawing: -0.1
  action_rate: -0.05
  overreach: -0.15

curriculum: {start: 0.15, steps: 14000000}
network: {actor: [192, 128, 96], critic: [192, 128]}
ppo:
  robots: 1024
  horizon: 32
  epochs: 2
  batches: 4
  discount: 0.992
  gae_lambda: 0.95
  noise: 0.5
  entropy: [0.008, 0]
  kl: [0.03, 0.004]
  advantage_clip: 8
  optimizer: muon
