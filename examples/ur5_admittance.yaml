# A UR5 that gives way through ros2_control, with a peg on its flange: docs/contact.md.
# It began as the draft of `robot init`, so the servos' gains and the field are guesses.
format: 1
name: ur5
urdf: package://example-robot-data/robots/ur_description/urdf/ur5_robot.urdf
base: fixed
joints:
  [shoulder_pan_joint, shoulder_lift_joint, elbow_joint, wrist_1_joint, wrist_2_joint, wrist_3_joint]
state_rate: 100

poses:
  stand: [-0.24, -1.5, 2.15, -2.2208, -1.5708, -0.24]
  rest: [-0.24, -1.5, 2.15, -2.2208, -1.5708, -0.24]
standing: {seconds: 0.5}

hand:
  link: tool0
  position: [0, 0, 0.08]
  workspace: [[0.25, 0.65], [-0.3, 0.3], [0, 0.5]]
  speed: 0.03

compliance:
  control: admittance
  stiffness: [1500, 40]
  damping: [800, 15]
  pull: [10, 4.5]
  limit: [20, 8]

actuators:
  servo:
    kp: [5000, 5000, 5000, 930, 930, 930]
    kd: [230, 230, 140, 29, 29, 21]
    gravity_compensation: true
  armature: [1.2, 1.2, 1.2, 0.22, 0.22, 0.22]
  damping: [6.7, 6.7, 6.7, 1.2, 1.2, 1.2]
  dry_friction: [0.67, 0.67, 0.67, 0.13, 0.13, 0.13]

limits: {target_rate: 0.5}
safe_state: {mode: hold}
hazards: {state_timeout: 0.1, command_timeout: 0.1, sit_timeout: 400}

field:
  ground_friction: [0.25, 1.25]
  delay: [0.002, 0.012]
  noise: {joint_position: 0.00002, joint_velocity: 0.002, force: 1, force_bias: 2, force_drift: 0.1}
