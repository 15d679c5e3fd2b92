# Bring the hand to a red ball that only the camera can find.
# Units are SI. docs/manipulation.md describes every key.
format: 1
kind: reach
robot: so101
minutes: 10

policy:
  period: 0.05
  camera: {size: [64, 64], mean: 0.5, std: 0.25}

script: {speed: 0.25, gain: 3.5}

rewards:
  approach: 1
  precision: 1
  success: 0.5
  out_of_view: -1
  action_size: -0.03
  action_rate: -0.1
  held_back: -50

episode: {seconds: 4, pose_noise: 0.15}

randomization:
  widen: 0.1
  ranges:  # joined with the profile's field ranges and its nominal robot
    delay: [0, 0.05]
    kp_factor: [0.8, 1.2]
    sensor_delay: [0, 0.015]

looks: {}  # every range at its default

physics: {substeps: 5}

network: {actor: [128, 128], critic: [128, 96], encoder: [16, 32, 32], locator: [128, 128]}
ppo:
  robots: 512
  horizon: 12
  epochs: 2
  batches: 4
  discount: 0.95
  gae_lambda: 0.85
  noise: 0.15
  entropy: [0, 0]
  kl: [0.01, 0.003]
  optimizer: muon

teacher:
  cloning: 100000
  steps: 500000
  share: 0.9
  error: 0.03
  tolerance: {start: 0.04, end: 0.012}

student: {robots: 128, memory: 40000, batch: 128, reuse: 6, frame_age: [0, 0.1]}
