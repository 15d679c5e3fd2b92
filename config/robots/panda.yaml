# Franka's Panda under impedance control, with a tool between its closed fingers. Units are SI.
# docs/contact.md and docs/profiles.md describe every key. It needs: pip install '.[panda]'
format: 1
name: panda
urdf: package://example-robot-data/robots/panda_description/urdf/panda.urdf
base: fixed
joints:
  [panda_joint1, panda_joint2, panda_joint3, panda_joint4, panda_joint5, panda_joint6, panda_joint7]
state_rate: 100

poses:  # The tool points down, with its tip 0.45 m ahead and 9 cm over the table.
  stand: [0, 0.0608, 0, -2.5674, 0, 2.6282, 0.7854]
  rest: [0, 0.0608, 0, -2.5674, 0, 2.6282, 0.7854]
standing: {seconds: 0.5}

# The URDF has only meshes. `robot init` fitted these boxes to them.
shapes:
  panda_link3: [{box: [0.192, 0.166, 0.176], position: [0.041, 0.028, -0.033]}]
  panda_link4: [{box: [0.193, 0.179, 0.166], position: [-0.041, 0.034, 0.028]}]
  panda_link5: [{box: [0.11, 0.185, 0.317], position: [0, 0.037, -0.106]}]
  panda_link6: [{box: [0.18, 0.133, 0.1], position: [0.042, 0.015, 0.006]}]
  panda_hand: [{box: [0.063, 0.204, 0.092], position: [0, -0.002, 0.02]}]

hand:
  link: panda_hand_tcp
  position: [0, 0, 0.049]  # the tool's tip, 40 mm beyond the fingers
  workspace: [[0.25, 0.62], [-0.25, 0.25], [0, 0.55]]
  table: 0
  speed: 0.06  # The force limit allows no more.

compliance:
  stiffness: [1500, 40]
  damping: [200, 3]
  pull: [10, 4.5]
  limit: [20, 8]

actuators:
  servo: {kp: 20, kd: 3, gravity_compensation: true}  # These only keep the elbow in place.
  # Our choice: Franka publishes neither the rotors' inertia nor what its controller leaves of friction.
  armature: [0.6, 0.6, 0.46, 0.46, 0.2, 0.2, 0.2]
  damping: 0.5
  dry_friction: [0.4, 0.4, 0.4, 0.4, 0.15, 0.15, 0.15]

limits:
  target_rate: 0.5

safe_state: {mode: hold}

hazards:
  state_timeout: 0.1
  command_timeout: 0.1
  sit_timeout: 200  # The way back may be long, and is slow.

# The benchmark's field robots. No arm was measured for these. The parts' friction and the force's
# noise are those of FORGE (Noseworthy et al., 2024), and the joints' friction gives its dead zone.
field:
  ground_friction: [0.25, 1.25]  # between the tool and the part
  link_mass: [0.99, 1.01]  # what the arm's own model of its weight misses
  kp_factor: [0.75, 1.25]
  kd_factor: [0.85, 1.15]
  armature: {"*": [0.3, 0.8], "panda_joint[567]": [0.1, 0.3]}
  dry_friction: {"*": [0.1, 0.8], "panda_joint[567]": [0.05, 0.25]}
  damping: [0.1, 1]
  delay: [0.002, 0.02]
  noise:
    joint_position: 0.00002
    joint_velocity: 0.002
    joint_effort: 0.05
    force: 1
    force_bias: 2
    force_drift: 0.1
