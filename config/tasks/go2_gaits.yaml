# One policy that trots, paces or stands, as `policy/task` selects.
format: 1
extends: go2_flat
minutes: 4

gait: {tasks: [trot, pace, stand], frequency: 2.5, lift: 0.2}

# A pace sways from side to side, over feet that stand closer together.
rewards:
  foot_lift: 3
  stance_width: -2
  tilt: -4
  rocking: -0.02

physics: {coarse_share: 0.6}
ppo: {robots: 512}
