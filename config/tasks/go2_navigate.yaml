# Reach a place through clutter, by commanding a policy that walks.
# Units are SI. docs/navigation.md describes this task and its keys.
format: 1
kind: navigation
robot: go2
minutes: 20

policy:
  period: 0.1
  walker: go2_walk
  depth_rays: {count: 64, range: 3, field_of_view: 60}
  observation:
    - {term: depth_rays, frames: 1}
    - {term: visits, frames: 1}
    - {term: goal_bearing, frames: 1}
    - {term: joint_velocity}
    - {term: last_target}
  history: {length: 3}

# Wider than go2_walk's own on field robots, so that other walking policies fit too.
stand_in:
  gain: [0.75, 1.25]
  lag: [0.02, 0.2]
  delay: [0, 0.08]
  bias: 0.04
  wobble: [0.03, 0.15]
  noise: [0.03, 0.15]

camera:
  widest: 110
  blind: 0.2
  holes: 0.5
  lost: 0.4
  noise: 0.02
  swell: 0.08
  twist_degrees: 2
  drift: 0.02
  ghosts: 0.005

worlds: {thicket: 8, clutter: 2, rooms: 2}
episode: {seconds: 50}

critic: [way_ahead, way_left, gap, gait]
rewards:
  progress: 1
  arriving: 4
  touching: -16
  sticking: -6
  lingering: -0.12
  crowding: -0.5
  braked: -0.15
  action_rate: -0.03
  overreach: -0.3

network: {actor: [256, 192, 128], critic: [256, 128], estimates: [way_ahead]}
ppo:
  robots: 512
  horizon: 32
  epochs: 2
  batches: 4
  discount: 0.994
  gae_lambda: 0.93
  noise: 0.5
  entropy: [0.012, 0]
  kl: [0.025, 0.005]
  estimation: 0.15
  advantage_clip: 8
  optimizer: muon
