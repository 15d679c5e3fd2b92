# Insert an 8 mm peg. docs/contact.md describes this task.
format: 1
kind: assembly
robot: panda
minutes: 10

part:
  diameter: 0.008
  clearance: 0.0005
  face: 0.04
  bore: 0.029
  depth: 0.02
  error: [0.004, 0.004]
  seconds: 10

policy:
  period: 0.05
  observation:
    - {term: joint_position, joints: [x, y, z, roll, pitch], scale: [250, 250, 100, 15, 15]}
    - {term: target_error, joints: [x, y, z, roll, pitch], scale: [250, 250, 250, 50, 50]}
    - {term: tool_wrench, scale: [0.2, 0.2, 0.2, 10, 10, 0.3], clip: 5}
    - {term: joint_velocity, joints: [x, y, z], scale: 60, frames: 2}
  history: {length: 8, fill: repeat}

episode: {seconds: 8}
physics: {substeps: 20}
randomization: {widen: 0.1}
curriculum: {start: 0.4, steps: 2000000}

critic: [hole, contact, frictions]
rewards:
  progress: 1
  finishing: 1
  dawdling: -0.3
  slipping_off: -2
  pressing: -0.01
  prying: -1
  leaning: -5
  action_rate: -0.01

network: {actor: [128, 96, 64], critic: [128, 64], estimates: [hole]}
ppo:
  robots: 1024
  horizon: 32
  epochs: 2
  batches: 8
  discount: 0.985
  gae_lambda: 0.92
  noise: 0.7
  entropy: [0.002, 0]
  kl: [0.02, 0.005]
  estimation: 0.5
  optimizer: muon
