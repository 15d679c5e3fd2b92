# Pick up a red cube that only the camera can find, and put it down at the user's goal.
# Units are SI. docs/manipulation.md describes every key.
format: 1
extends: so101_reach
kind: pick_place
minutes: 25

rewards:
  approach: {weight: 1, width: 0.06}
  lift: 1
  carry: 1.5
  precision: 0
  success: 2

episode: {seconds: 10, again: 0.2}

randomization: {grip_friction: [0.5, 1.2], cube_mass: [0.6, 2]}

physics: {substeps: 10}

network: {actor: [160, 128, 128], critic: [160, 128]}
ppo: {horizon: 24, robots: 384, discount: 0.98, gae_lambda: 0.9}

teacher:
  cloning: 300000
  steps: 900000
  tolerance: {start: 0.04, end: 0.02}
