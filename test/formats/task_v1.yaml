# Format 1, kept as it is. checkpoint_v1.pt is 16 steps of this task.
format: 1
robot: go2
minutes: 1
policy:
  period: 0.02
  kp: {"*": 30, "*_calf_joint": 40}
  kd: 0.8
  observation: [{term: projected_gravity}, {term: goal}, {term: gait_clock}]
  action: {scale: 0.3}
gait: {frequency: 2, lift: 0.2}
critic: [base_velocity]
rewards:
  track_velocity: {weight: 1, width: 0.5}
  tilt: -2
randomization:
  field: false
  ranges: {delay: [0.01, 0.04]}
network: {actor: [2], critic: [2]}
ppo:
  robots: 2
  horizon: 4
  epochs: 1
  batches: 1
  discount: 0.97
  gae_lambda: 0.95
  noise: 0.5
  entropy: [0.005, 0.001]
  kl: [0.02, 0.01]
