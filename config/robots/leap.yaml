# The right LEAP hand, palm up, with Dynamixel XC330-M288 servos. Units are SI.
# docs/profiles.md describes every key, and docs/leap.md the hand.
format: 1
name: leap
urdf: leap.urdf
base: fixed
joints:  # by their servos' ids, from 0
  [index_spread, index_mcp, index_pip, index_dip, middle_spread, middle_mcp, middle_pip, middle_dip,
   ring_spread, ring_mcp, ring_pip, ring_dip, thumb_cmc, thumb_roll, thumb_mcp, thumb_ip]
state_rate: 100
self_collision: ["*_proximal", "*_medial", "*_tip"]

poses:  # A cup: it keeps an object, and is open enough to be handed one.
  stand: &cup
    {"*_spread": 0, "*_mcp": 0.5, "*_pip": 0.6, "*_dip": 0.6,
     thumb_cmc: 0.4, thumb_roll: 0.8, thumb_mcp: 0.4, thumb_ip: 0.6}
  rest: *cup
standing: {seconds: 1.5}

# Torque and speed are ROBOTIS's at 5 V, and the gains those of the registers that docs/leap.md gives.
# Armature and dry friction are MuJoCo Playground's, and the damping is that of the makers' simulation.
actuators:
  peak_torque: 0.93
  top_speed: 8.48
  servo: {kp: {"*": 2.1, "*_spread": 1.6}, kd: 0.004}
  armature: 0.0015
  damping: 0.1
  dry_friction: 0.02

limits:
  torque: 0.28  # 541 mA, within the 550 that the makers allow these servos
  target_rate: 4
  stop_margin: 0.04

safe_state: {mode: hold}

hazards:
  state_timeout: 0.1
  command_timeout: 0.1  # beyond the policy's period
  sit_timeout: 10
  heat: {warn: 55, sit: 60, stop: 65, continuous_torque: 0.25}  # the servo shuts down at 70 °C

# The benchmark's field hands. None was measured: the ranges span the two simulations named above.
field:
  link_mass: [0.9, 1.1]
  strength: [0.75, 1.05]
  kp_factor: [0.8, 1.4]
  encoder_offset: [-0.04, 0.04]  # of a horn and its printed bracket
  armature: [0.001, 0.002]
  dry_friction: [0.01, 0.04]
  damping: [0.06, 0.2]
  backlash: [0.002, 0.015]
  delay: [0.005, 0.03]
  encoder_step: 0.00153398  # 4096 counts a turn
  noise:
    joint_position: 0.001
    joint_velocity: 0.05
    joint_effort: 0.01
