# Turn a cube about the vertical on the upturned LEAP hand, by the feel of its joints alone.
# Units are SI. docs/tasks.md describes the usual keys, and docs/leap.md those of this task.
format: 1
kind: in_hand
robot: leap
minutes: 30

policy:
  period: 0.08
  observation: [joint_offset, {term: target_error, scale: 4}]
  history: {length: 4, fill: repeat}
  step: 0.1
  reach: 0.25
  target_range:  # These keep the fingertips off the palm, with which they do not collide.
    "*_spread": [-0.6, 0.6]
    "*_mcp": [-0.1, 1.6]
    "*_pip": [-0.4, 1.5]
    "*_dip": [-0.3, 1.5]
    thumb_cmc: [0.7, 2]  # The thumb rises as it starts. Left low, it learns a slower gait.
    thumb_roll: [-0.4, 1]
    thumb_mcp: [-0.6, 1.2]
    thumb_ip: [-0.6, 1.6]

critic: [object_place, object_turn, object_motion, object_build, finger_speeds]

rewards:
  turning: {weight: 2, speed: 1.2}
  straying: -200
  posture: -0.02
  effort: -0.3
  action_size: -0.003
  falling: -50

# A little beyond the benchmark's, on each side.
cubes: {edge: [0.058, 0.082], mass: [0.04, 0.17], friction: [0.4, 1.4]}
randomization: {widen: 0.1}

episode: {seconds: 14}
curriculum: {start: 0.3, steps: 3000000}
physics: {substeps: 10, coarse_substeps: 5, coarse_share: 0.75}

network: {actor: [192, 128], critic: [192, 128], estimates: [object_place, object_turn]}
ppo:
  robots: 256
  horizon: 16
  epochs: 3
  batches: 4
  discount: 0.96
  gae_lambda: 0.9
  noise: 0.8
  entropy: [0.003, 0.0005]
  kl: [0.018, 0.004]
  advantage_clip: 6
  optimizer: muon
