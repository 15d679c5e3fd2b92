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
  # Curled round the cube. From the open hand, training finds a slow gait of two fingers.
  default_pose:
    {"*_spread": 0, "*_mcp": 0.8, "*_pip": 0.7, "*_dip": 0.7,
     thumb_cmc: 1.2, thumb_roll: 0.6, thumb_mcp: 0.2, thumb_ip: 0.5}
  target_range:  # These keep the fingertips off the palm, with which they do not collide.
    "*_spread": [-0.6, 0.6]
    "*_mcp": [0.2, 1.6]
    "*_pip": [-0.2, 1.5]
    "*_dip": [0, 1.5]
    thumb_cmc: [0.4, 2]
    thumb_roll: [-0.3, 1.8]
    thumb_mcp: [-0.6, 1.2]
    thumb_ip: [-0.6, 1.6]

critic: [object_place, object_turn, object_motion, object_build, finger_speeds]

rewards:
  turning: {weight: 2, speed: 1.2}
  straying: -150
  posture: -0.04
  effort: -0.1
  action_size: -0.001
  falling: -20

# A little beyond the benchmark's, on each side.
cubes: {edge: [0.058, 0.082], mass: [0.04, 0.17], friction: [0.4, 1.4]}
randomization: {widen: 0.1}

episode: {seconds: 14}
curriculum: {start: 0.5, steps: 3000000}
physics: {substeps: 10, coarse_substeps: 5, coarse_share: 0.75}

network: {actor: [192, 128], critic: [192, 128], estimates: [object_place, object_turn]}
ppo:
  robots: 256
  horizon: 16
  epochs: 3
  batches: 4
  discount: 0.97
  gae_lambda: 0.9
  noise: 0.8
  entropy: [0.003, 0.0005]
  kl: [0.03, 0.008]
  advantage_clip: 6
  estimation: 1
  optimizer: muon
