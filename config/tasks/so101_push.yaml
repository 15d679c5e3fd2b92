# Push a red cube that only the camera can find to the user's goal, without lifting it.
# Units are SI. docs/manipulation.md describes every key, and docs/extending.md this task.
format: 1
extends: so101_pick_place
task: push
minutes: 25

rewards:
  approach: 0
  lift: 0
  carry: 0
  nearness: 2

teacher:
  cloning: 600000
  steps: 600000
