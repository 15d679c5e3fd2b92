rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  custom_data:
    sim2real.contract: '{"format": 1, "robot": "go2", "period": 0.02, "joints": ["FL_hip_joint",
      "FL_thigh_joint", "FL_calf_joint", "FR_hip_joint", "FR_thigh_joint", "FR_calf_joint",
      "RL_hip_joint", "RL_thigh_joint", "RL_calf_joint", "RR_hip_joint", "RR_thigh_joint",
      "RR_calf_joint"], "default_pose": [0.0, 0.8, -1.5, 0.0, 0.8, -1.5, 0.0, 0.8,
      -1.5, 0.0, 0.8, -1.5], "kp": [60.0, 60.0, 60.0, 60.0, 60.0, 60.0, 60.0, 60.0,
      60.0, 60.0, 60.0, 60.0], "kd": [2.0, 2.0, 2.0, 2.0, 2.0, 2.0, 2.0, 2.0, 2.0,
      2.0, 2.0, 2.0], "observation": [{"term": "goal", "scale": 1.0}], "history":
      {"length": 1, "layout": "frames", "order": "newest_first", "fill": "zeros"},
      "action": {"scale": [0.25, 0.25, 0.25, 0.25, 0.25, 0.25, 0.25, 0.25, 0.25, 0.25,
      0.25, 0.25], "filter": 1.0}, "goal": {"kind": "velocity"}, "provenance": {}}'
    sim2real.format: '2'
    sim2real.limits: '{"torque": [23.7, 23.7, 45.43, 23.7, 23.7, 45.43, 23.7, 23.7,
      45.43, 23.7, 23.7, 45.43], "speed": [30.1, 30.1, 15.7, 30.1, 30.1, 15.7, 30.1,
      30.1, 15.7, 30.1, 30.1, 15.7], "goal": [1.2, 0.6, 1.2], "power": 1.0}'
    sim2real.policies: '[{"name": "tall", "sha256": "46193246c7035e2a6def469722347f8eb3bed694dd781459347ae67f5e379678",
      "contract": "{\"format\": 1, \"robot\": \"go2\", \"period\": 0.02, \"joints\":
      [\"FL_hip_joint\", \"FL_thigh_joint\", \"FL_calf_joint\", \"FR_hip_joint\",
      \"FR_thigh_joint\", \"FR_calf_joint\", \"RL_hip_joint\", \"RL_thigh_joint\",
      \"RL_calf_joint\", \"RR_hip_joint\", \"RR_thigh_joint\", \"RR_calf_joint\"],
      \"default_pose\": [0.0, 0.8, -1.5, 0.0, 0.8, -1.5, 0.0, 0.8, -1.5, 0.0, 0.8,
      -1.5], \"kp\": [60.0, 60.0, 60.0, 60.0, 60.0, 60.0, 60.0, 60.0, 60.0, 60.0,
      60.0, 60.0], \"kd\": [2.0, 2.0, 2.0, 2.0, 2.0, 2.0, 2.0, 2.0, 2.0, 2.0, 2.0,
      2.0], \"observation\": [{\"term\": \"goal\", \"scale\": 1.0}], \"history\":
      {\"length\": 1, \"layout\": \"frames\", \"order\": \"newest_first\", \"fill\":
      \"zeros\"}, \"action\": {\"scale\": [0.25, 0.25, 0.25, 0.25, 0.25, 0.25, 0.25,
      0.25, 0.25, 0.25, 0.25, 0.25], \"filter\": 1.0}, \"goal\": {\"kind\": \"velocity\"},
      \"provenance\": {}}"}, {"name": "low", "sha256": "c75ff9b9a77194f13709fe0fea5e1b029377870b02581ddfe044c5ba1d0f174c",
      "contract": "{\"format\": 1, \"robot\": \"go2\", \"period\": 0.025, \"joints\":
      [\"FL_hip_joint\", \"FL_thigh_joint\", \"FL_calf_joint\", \"FR_hip_joint\",
      \"FR_thigh_joint\", \"FR_calf_joint\", \"RL_hip_joint\", \"RL_thigh_joint\",
      \"RL_calf_joint\", \"RR_hip_joint\", \"RR_thigh_joint\", \"RR_calf_joint\"],
      \"default_pose\": [0.0, 0.8, -1.5, 0.0, 0.8, -1.5, 0.0, 0.8, -1.5, 0.0, 0.8,
      -1.5], \"kp\": [60.0, 60.0, 60.0, 60.0, 60.0, 60.0, 60.0, 60.0, 60.0, 60.0,
      60.0, 60.0], \"kd\": [2.0, 2.0, 2.0, 2.0, 2.0, 2.0, 2.0, 2.0, 2.0, 2.0, 2.0,
      2.0], \"observation\": [{\"term\": \"goal\", \"scale\": 1.0}], \"history\":
      {\"length\": 1, \"layout\": \"frames\", \"order\": \"newest_first\", \"fill\":
      \"zeros\"}, \"action\": {\"scale\": [0.25, 0.25, 0.25, 0.25, 0.25, 0.25, 0.25,
      0.25, 0.25, 0.25, 0.25, 0.25], \"filter\": 1.0}, \"goal\": {\"kind\": \"velocity\"},
      \"provenance\": {}}"}]'
    sim2real.policy_sha256: 
      46193246c7035e2a6def469722347f8eb3bed694dd781459347ae67f5e379678
    sim2real.profile: "# Unitree Go2. Units are SI. docs/profiles.md describes every
      key.\n# A per-joint value is one number, a list, or a map by joint name or pattern.\n\
      format: 1\nname: go2\nurdf: go2.urdf\nvisuals: package://example-robot-data/robots/go2_description/urdf/go2.urdf\
      \  # Unitree's meshes, if installed\njoints:\n  [FL_hip_joint, FL_thigh_joint,
      FL_calf_joint, FR_hip_joint, FR_thigh_joint, FR_calf_joint,\n   RL_hip_joint,
      RL_thigh_joint, RL_calf_joint, RR_hip_joint, RR_thigh_joint, RR_calf_joint]\n\
      state_rate: 200\n\nposes:\n  stand: {\"*_hip_joint\": 0.0, \"*_thigh_joint\"\
      : 0.8, \"*_calf_joint\": -1.5}\n  rest: {\"*_hip_joint\": 0.0, \"*_thigh_joint\"\
      : 1.36, \"*_calf_joint\": -2.65}  # as Unitree folds it\nstanding: {kp: 60,
      kd: 2, seconds: 1.5}\n\nfeet:\n  links: [FL_foot, FR_foot, RL_foot, RR_foot]\n\
      \  radius: 0.022\nimu:\n  position: [-0.02557, 0, 0.04232]  # from Unitree's
      URDF\n  rpy: [0, 0, 0]\n\n# Peak torque and top speed are in the URDF.\nactuators:\n\
      \  armature: 0.01\n  damping: 0.1\n  dry_friction: 0.1\n  fade_start: 0.45 \
      \ # driving torque fades from this share of top speed to zero at top speed\n\
      \n# torque, speed, lower and upper are the URDF's unless they are tightened
      here.\nlimits:\n  kp: 100\n  kd: 8\n  target_rate: 100  # healthy gaits step
      their targets by over 1 rad in 20 ms\n  stop_margin: 0.04\n  brake_kp: 100\n\
      \  brake_kd: 3\n  goal: [1.2, 0.6, 1.2]\n  goal_acceleration: [4, 4, 8]\n\n\
      safe_state: {mode: damp, kd: 3}\n\nhazards:\n  state_timeout: 0.08\n  command_timeout:
      0.06  # beyond the policy's period\n  tilt_degrees: 50\n  # Healthy motors have
      been seen at 78 °C. Unitree publishes no limit, so these are our choice.\n \
      \ heat: {warn: 80, sit: 85, stop: 90}\n  battery: {warn: 0.2, sit: 0.1}\n\n\
      # Getting up after a fall: the monitor's reduced limits, and the time allowed.\n\
      recovery: {torque_share: 0.6, speed: 8, seconds: 10}\n\n# For scoring: a base
      below this height has fallen.\nfall_height: 0.13\n\n# The benchmark's field
      robots. The joint losses are of the size that fits public logs of real Go2s.\n\
      field:\n  payload: [0, 4]\n  com_shift: [-0.04, 0.04]\n  ground_friction: [0.4,
      1.2]\n  strength: [0.8, 1.05]\n  encoder_offset: [-0.03, 0.03]\n  armature:
      {\"*\": [0.002, 0.015], \"*_calf_joint\": [0.01, 0.04]}\n  dry_friction: {\"\
      *\": [0.05, 0.3], \"*_calf_joint\": [0.3, 0.9]}\n  damping: [0.05, 0.3]\n  delay:
      [0.004, 0.024]\n  push: 0.6\n  noise:\n    joint_position: 0.002\n    joint_velocity:
      0.3\n    gyro: 0.05\n    attitude: 0.01\n    accelerometer: 0.2\n    joint_effort:
      0.3\n    foot_force: 3\n"
    sim2real.urdf: "<?xml version=\"1.0\"?>\n<!--\n  A light description of the Unitree
      Go2, drawn with primitives.\n  Dimensions, limits and mass properties are Unitree's
      figures (unitree_ros, go2_description).\n  Each motor's rotor is counted in
      the link that carries it, and the head in the base.\n-->\n<robot name=\"go2\"\
      >\n  <material name=\"shell\"><color rgba=\"0.72 0.75 0.8 1\"/></material>\n\
      \  <material name=\"rubber\"><color rgba=\"0.12 0.12 0.14 1\"/></material>\n\
      \n  <link name=\"base\">\n    <inertial>\n      <origin xyz=\"0.020153 0 -0.005109\"\
      />\n      <mass value=\"7.279\"/>\n      <inertia ixx=\"0.025738\" iyy=\"0.10312\"\
      \ izz=\"0.11281\" ixy=\"0.0001217\" ixz=\"0.0015342\" iyz=\"-3.12e-05\"/>\n\
      \    </inertial>\n    <visual><origin xyz=\"0 0 0\"/><geometry><box size=\"\
      0.376 0.16 0.114\"/></geometry><material name=\"shell\"/></visual>\n    <collision><origin
      xyz=\"0 0 0\"/><geometry><box size=\"0.376 0.16 0.114\"/></geometry></collision>\n\
      \    <visual><origin xyz=\"0.26 0 0.01\"/><geometry><box size=\"0.14 0.09 0.09\"\
      /></geometry><material name=\"shell\"/></visual>\n    <collision><origin xyz=\"\
      0.26 0 0.01\"/><geometry><box size=\"0.14 0.09 0.09\"/></geometry></collision>\n\
      \    <visual><origin xyz=\"0.29 0 -0.05\"/><geometry><sphere radius=\"0.045\"\
      /></geometry><material name=\"rubber\"/></visual>\n    <collision><origin xyz=\"\
      0.29 0 -0.05\"/><geometry><sphere radius=\"0.045\"/></geometry></collision>\n\
      \  </link>\n\n  <joint name=\"FL_hip_joint\" type=\"revolute\">\n    <parent
      link=\"base\"/><child link=\"FL_hip\"/>\n    <origin xyz=\"0.1934 0.0465 0\"\
      /><axis xyz=\"1 0 0\"/>\n    <limit lower=\"-1.0472\" upper=\"1.0472\" effort=\"\
      23.7\" velocity=\"30.1\"/>\n  </joint>\n  <link name=\"FL_hip\">\n    <inertial>\n\
      \      <origin xyz=\"-0.0047734 0.0016975 -9.28e-05\"/>\n      <mass value=\"\
      0.767\"/>\n      <inertia ixx=\"0.00054\" iyy=\"0.0009981\" izz=\"0.0006583\"\
      \ ixy=\"-2.1e-06\" ixz=\"1.1e-06\" iyz=\"-1.4e-06\"/>\n    </inertial>\n   \
      \ <visual><origin xyz=\"0 0.065 0\" rpy=\"1.5708 0 0\"/><geometry><cylinder
      radius=\"0.046\" length=\"0.07\"/></geometry><material name=\"shell\"/></visual>\n\
      \    <collision><origin xyz=\"0 0.065 0\" rpy=\"1.5708 0 0\"/><geometry><cylinder
      radius=\"0.046\" length=\"0.07\"/></geometry></collision>\n  </link>\n  <joint
      name=\"FL_thigh_joint\" type=\"revolute\">\n    <parent link=\"FL_hip\"/><child
      link=\"FL_thigh\"/>\n    <origin xyz=\"0 0.0955 0\"/><axis xyz=\"0 1 0\"/>\n\
      \    <limit lower=\"-1.5708\" upper=\"3.4907\" effort=\"23.7\" velocity=\"30.1\"\
      />\n  </joint>\n  <link name=\"FL_thigh\">\n    <inertial>\n      <origin xyz=\"\
      -0.0034718 -0.023021 -0.030355\"/>\n      <mass value=\"1.241\"/>\n      <inertia
      ixx=\"0.0059963\" iyy=\"0.0060013\" izz=\"0.0010991\" ixy=\"9.03e-05\" ixz=\"\
      -0.0002991\" iyz=\"0.0008352\"/>\n    </inertial>\n    <visual><origin xyz=\"\
      0 0 -0.1065\"/><geometry><box size=\"0.034 0.025 0.213\"/></geometry><material
      name=\"shell\"/></visual>\n    <collision><origin xyz=\"0 0 -0.1065\"/><geometry><box
      size=\"0.034 0.025 0.213\"/></geometry></collision>\n  </link>\n  <joint name=\"\
      FL_calf_joint\" type=\"revolute\">\n    <parent link=\"FL_thigh\"/><child link=\"\
      FL_calf\"/>\n    <origin xyz=\"0 0 -0.213\"/><axis xyz=\"0 1 0\"/>\n    <limit
      lower=\"-2.7227\" upper=\"-0.83776\" effort=\"45.43\" velocity=\"15.7\"/>\n\
      \  </joint>\n  <link name=\"FL_calf\">\n    <inertial>\n      <origin xyz=\"\
      0.00548 -0.000975 -0.115\"/>\n      <mass value=\"0.154\"/>\n      <inertia
      ixx=\"0.00108\" iyy=\"0.0011\" izz=\"3.29e-05\" ixy=\"3e-07\" ixz=\"1.72e-05\"\
      \ iyz=\"8.3e-06\"/>\n    </inertial>\n    <visual><origin xyz=\"0.004 0 -0.095\"\
      /><geometry><box size=\"0.02 0.02 0.19\"/></geometry><material name=\"shell\"\
      /></visual>\n    <collision><origin xyz=\"0.004 0 -0.095\"/><geometry><box size=\"\
      0.02 0.02 0.19\"/></geometry></collision>\n  </link>\n  <joint name=\"FL_foot_joint\"\
      \ type=\"fixed\">\n    <parent link=\"FL_calf\"/><child link=\"FL_foot\"/>\n\
      \    <origin xyz=\"0 0 -0.213\"/>\n  </joint>\n  <link name=\"FL_foot\">\n \
      \   <inertial>\n      <origin xyz=\"0 0 0\"/>\n      <mass value=\"0.04\"/>\n\
      \      <inertia ixx=\"9.6e-06\" iyy=\"9.6e-06\" izz=\"9.6e-06\" ixy=\"0\" ixz=\"\
      0\" iyz=\"0\"/>\n    </inertial>\n    <visual><origin xyz=\"0 0 0\"/><geometry><sphere
      radius=\"0.022\"/></geometry><material name=\"rubber\"/></visual>\n    <collision><origin
      xyz=\"0 0 0\"/><geometry><sphere radius=\"0.022\"/></geometry></collision>\n\
      \  </link>\n\n  <joint name=\"FR_hip_joint\" type=\"revolute\">\n    <parent
      link=\"base\"/><child link=\"FR_hip\"/>\n    <origin xyz=\"0.1934 -0.0465 0\"\
      /><axis xyz=\"1 0 0\"/>\n    <limit lower=\"-1.0472\" upper=\"1.0472\" effort=\"\
      23.7\" velocity=\"30.1\"/>\n  </joint>\n  <link name=\"FR_hip\">\n    <inertial>\n\
      \      <origin xyz=\"-0.0047734 -0.0016975 -9.28e-05\"/>\n      <mass value=\"\
      0.767\"/>\n      <inertia ixx=\"0.00054\" iyy=\"0.0009981\" izz=\"0.0006583\"\
      \ ixy=\"2.1e-06\" ixz=\"1.1e-06\" iyz=\"1.4e-06\"/>\n    </inertial>\n    <visual><origin
      xyz=\"0 -0.065 0\" rpy=\"1.5708 0 0\"/><geometry><cylinder radius=\"0.046\"\
      \ length=\"0.07\"/></geometry><material name=\"shell\"/></visual>\n    <collision><origin
      xyz=\"0 -0.065 0\" rpy=\"1.5708 0 0\"/><geometry><cylinder radius=\"0.046\"\
      \ length=\"0.07\"/></geometry></collision>\n  </link>\n  <joint name=\"FR_thigh_joint\"\
      \ type=\"revolute\">\n    <parent link=\"FR_hip\"/><child link=\"FR_thigh\"\
      />\n    <origin xyz=\"0 -0.0955 0\"/><axis xyz=\"0 1 0\"/>\n    <limit lower=\"\
      -1.5708\" upper=\"3.4907\" effort=\"23.7\" velocity=\"30.1\"/>\n  </joint>\n\
      \  <link name=\"FR_thigh\">\n    <inertial>\n      <origin xyz=\"-0.0034718
      0.023021 -0.030355\"/>\n      <mass value=\"1.241\"/>\n      <inertia ixx=\"\
      0.0059963\" iyy=\"0.0060013\" izz=\"0.0010991\" ixy=\"-9.03e-05\" ixz=\"-0.0002991\"\
      \ iyz=\"-0.0008352\"/>\n    </inertial>\n    <visual><origin xyz=\"0 0 -0.1065\"\
      /><geometry><box size=\"0.034 0.025 0.213\"/></geometry><material name=\"shell\"\
      /></visual>\n    <collision><origin xyz=\"0 0 -0.1065\"/><geometry><box size=\"\
      0.034 0.025 0.213\"/></geometry></collision>\n  </link>\n  <joint name=\"FR_calf_joint\"\
      \ type=\"revolute\">\n    <parent link=\"FR_thigh\"/><child link=\"FR_calf\"\
      />\n    <origin xyz=\"0 0 -0.213\"/><axis xyz=\"0 1 0\"/>\n    <limit lower=\"\
      -2.7227\" upper=\"-0.83776\" effort=\"45.43\" velocity=\"15.7\"/>\n  </joint>\n\
      \  <link name=\"FR_calf\">\n    <inertial>\n      <origin xyz=\"0.00548 0.000975
      -0.115\"/>\n      <mass value=\"0.154\"/>\n      <inertia ixx=\"0.00108\" iyy=\"\
      0.0011\" izz=\"3.29e-05\" ixy=\"-3e-07\" ixz=\"1.72e-05\" iyz=\"-8.3e-06\"/>\n\
      \    </inertial>\n    <visual><origin xyz=\"0.004 0 -0.095\"/><geometry><box
      size=\"0.02 0.02 0.19\"/></geometry><material name=\"shell\"/></visual>\n  \
      \  <collision><origin xyz=\"0.004 0 -0.095\"/><geometry><box size=\"0.02 0.02
      0.19\"/></geometry></collision>\n  </link>\n  <joint name=\"FR_foot_joint\"\
      \ type=\"fixed\">\n    <parent link=\"FR_calf\"/><child link=\"FR_foot\"/>\n\
      \    <origin xyz=\"0 0 -0.213\"/>\n  </joint>\n  <link name=\"FR_foot\">\n \
      \   <inertial>\n      <origin xyz=\"0 0 0\"/>\n      <mass value=\"0.04\"/>\n\
      \      <inertia ixx=\"9.6e-06\" iyy=\"9.6e-06\" izz=\"9.6e-06\" ixy=\"0\" ixz=\"\
      0\" iyz=\"0\"/>\n    </inertial>\n    <visual><origin xyz=\"0 0 0\"/><geometry><sphere
      radius=\"0.022\"/></geometry><material name=\"rubber\"/></visual>\n    <collision><origin
      xyz=\"0 0 0\"/><geometry><sphere radius=\"0.022\"/></geometry></collision>\n\
      \  </link>\n\n  <joint name=\"RL_hip_joint\" type=\"revolute\">\n    <parent
      link=\"base\"/><child link=\"RL_hip\"/>\n    <origin xyz=\"-0.1934 0.0465 0\"\
      /><axis xyz=\"1 0 0\"/>\n    <limit lower=\"-1.0472\" upper=\"1.0472\" effort=\"\
      23.7\" velocity=\"30.1\"/>\n  </joint>\n  <link name=\"RL_hip\">\n    <inertial>\n\
      \      <origin xyz=\"0.0047734 0.0016975 -9.28e-05\"/>\n      <mass value=\"\
      0.767\"/>\n      <inertia ixx=\"0.00054\" iyy=\"0.0009981\" izz=\"0.0006583\"\
      \ ixy=\"2.1e-06\" ixz=\"-1.1e-06\" iyz=\"-1.4e-06\"/>\n    </inertial>\n   \
      \ <visual><origin xyz=\"0 0.065 0\" rpy=\"1.5708 0 0\"/><geometry><cylinder
      radius=\"0.046\" length=\"0.07\"/></geometry><material name=\"shell\"/></visual>\n\
      \    <collision><origin xyz=\"0 0.065 0\" rpy=\"1.5708 0 0\"/><geometry><cylinder
      radius=\"0.046\" length=\"0.07\"/></geometry></collision>\n  </link>\n  <joint
      name=\"RL_thigh_joint\" type=\"revolute\">\n    <parent link=\"RL_hip\"/><child
      link=\"RL_thigh\"/>\n    <origin xyz=\"0 0.0955 0\"/><axis xyz=\"0 1 0\"/>\n\
      \    <limit lower=\"-0.5236\" upper=\"4.5379\" effort=\"23.7\" velocity=\"30.1\"\
      />\n  </joint>\n  <link name=\"RL_thigh\">\n    <inertial>\n      <origin xyz=\"\
      -0.0034718 -0.023021 -0.030355\"/>\n      <mass value=\"1.241\"/>\n      <inertia
      ixx=\"0.0059963\" iyy=\"0.0060013\" izz=\"0.0010991\" ixy=\"9.03e-05\" ixz=\"\
      -0.0002991\" iyz=\"0.0008352\"/>\n    </inertial>\n    <visual><origin xyz=\"\
      0 0 -0.1065\"/><geometry><box size=\"0.034 0.025 0.213\"/></geometry><material
      name=\"shell\"/></visual>\n    <collision><origin xyz=\"0 0 -0.1065\"/><geometry><box
      size=\"0.034 0.025 0.213\"/></geometry></collision>\n  </link>\n  <joint name=\"\
      RL_calf_joint\" type=\"revolute\">\n    <parent link=\"RL_thigh\"/><child link=\"\
      RL_calf\"/>\n    <origin xyz=\"0 0 -0.213\"/><axis xyz=\"0 1 0\"/>\n    <limit
      lower=\"-2.7227\" upper=\"-0.83776\" effort=\"45.43\" velocity=\"15.7\"/>\n\
      \  </joint>\n  <link name=\"RL_calf\">\n    <inertial>\n      <origin xyz=\"\
      0.00548 -0.000975 -0.115\"/>\n      <mass value=\"0.154\"/>\n      <inertia
      ixx=\"0.00108\" iyy=\"0.0011\" izz=\"3.29e-05\" ixy=\"3e-07\" ixz=\"1.72e-05\"\
      \ iyz=\"8.3e-06\"/>\n    </inertial>\n    <visual><origin xyz=\"0.004 0 -0.095\"\
      /><geometry><box size=\"0.02 0.02 0.19\"/></geometry><material name=\"shell\"\
      /></visual>\n    <collision><origin xyz=\"0.004 0 -0.095\"/><geometry><box size=\"\
      0.02 0.02 0.19\"/></geometry></collision>\n  </link>\n  <joint name=\"RL_foot_joint\"\
      \ type=\"fixed\">\n    <parent link=\"RL_calf\"/><child link=\"RL_foot\"/>\n\
      \    <origin xyz=\"0 0 -0.213\"/>\n  </joint>\n  <link name=\"RL_foot\">\n \
      \   <inertial>\n      <origin xyz=\"0 0 0\"/>\n      <mass value=\"0.04\"/>\n\
      \      <inertia ixx=\"9.6e-06\" iyy=\"9.6e-06\" izz=\"9.6e-06\" ixy=\"0\" ixz=\"\
      0\" iyz=\"0\"/>\n    </inertial>\n    <visual><origin xyz=\"0 0 0\"/><geometry><sphere
      radius=\"0.022\"/></geometry><material name=\"rubber\"/></visual>\n    <collision><origin
      xyz=\"0 0 0\"/><geometry><sphere radius=\"0.022\"/></geometry></collision>\n\
      \  </link>\n\n  <joint name=\"RR_hip_joint\" type=\"revolute\">\n    <parent
      link=\"base\"/><child link=\"RR_hip\"/>\n    <origin xyz=\"-0.1934 -0.0465 0\"\
      /><axis xyz=\"1 0 0\"/>\n    <limit lower=\"-1.0472\" upper=\"1.0472\" effort=\"\
      23.7\" velocity=\"30.1\"/>\n  </joint>\n  <link name=\"RR_hip\">\n    <inertial>\n\
      \      <origin xyz=\"0.0047734 -0.0016975 -9.28e-05\"/>\n      <mass value=\"\
      0.767\"/>\n      <inertia ixx=\"0.00054\" iyy=\"0.0009981\" izz=\"0.0006583\"\
      \ ixy=\"-2.1e-06\" ixz=\"-1.1e-06\" iyz=\"1.4e-06\"/>\n    </inertial>\n   \
      \ <visual><origin xyz=\"0 -0.065 0\" rpy=\"1.5708 0 0\"/><geometry><cylinder
      radius=\"0.046\" length=\"0.07\"/></geometry><material name=\"shell\"/></visual>\n\
      \    <collision><origin xyz=\"0 -0.065 0\" rpy=\"1.5708 0 0\"/><geometry><cylinder
      radius=\"0.046\" length=\"0.07\"/></geometry></collision>\n  </link>\n  <joint
      name=\"RR_thigh_joint\" type=\"revolute\">\n    <parent link=\"RR_hip\"/><child
      link=\"RR_thigh\"/>\n    <origin xyz=\"0 -0.0955 0\"/><axis xyz=\"0 1 0\"/>\n\
      \    <limit lower=\"-0.5236\" upper=\"4.5379\" effort=\"23.7\" velocity=\"30.1\"\
      />\n  </joint>\n  <link name=\"RR_thigh\">\n    <inertial>\n      <origin xyz=\"\
      -0.0034718 0.023021 -0.030355\"/>\n      <mass value=\"1.241\"/>\n      <inertia
      ixx=\"0.0059963\" iyy=\"0.0060013\" izz=\"0.0010991\" ixy=\"-9.03e-05\" ixz=\"\
      -0.0002991\" iyz=\"-0.0008352\"/>\n    </inertial>\n    <visual><origin xyz=\"\
      0 0 -0.1065\"/><geometry><box size=\"0.034 0.025 0.213\"/></geometry><material
      name=\"shell\"/></visual>\n    <collision><origin xyz=\"0 0 -0.1065\"/><geometry><box
      size=\"0.034 0.025 0.213\"/></geometry></collision>\n  </link>\n  <joint name=\"\
      RR_calf_joint\" type=\"revolute\">\n    <parent link=\"RR_thigh\"/><child link=\"\
      RR_calf\"/>\n    <origin xyz=\"0 0 -0.213\"/><axis xyz=\"0 1 0\"/>\n    <limit
      lower=\"-2.7227\" upper=\"-0.83776\" effort=\"45.43\" velocity=\"15.7\"/>\n\
      \  </joint>\n  <link name=\"RR_calf\">\n    <inertial>\n      <origin xyz=\"\
      0.00548 0.000975 -0.115\"/>\n      <mass value=\"0.154\"/>\n      <inertia ixx=\"\
      0.00108\" iyy=\"0.0011\" izz=\"3.29e-05\" ixy=\"-3e-07\" ixz=\"1.72e-05\" iyz=\"\
      -8.3e-06\"/>\n    </inertial>\n    <visual><origin xyz=\"0.004 0 -0.095\"/><geometry><box
      size=\"0.02 0.02 0.19\"/></geometry><material name=\"shell\"/></visual>\n  \
      \  <collision><origin xyz=\"0.004 0 -0.095\"/><geometry><box size=\"0.02 0.02
      0.19\"/></geometry></collision>\n  </link>\n  <joint name=\"RR_foot_joint\"\
      \ type=\"fixed\">\n    <parent link=\"RR_calf\"/><child link=\"RR_foot\"/>\n\
      \    <origin xyz=\"0 0 -0.213\"/>\n  </joint>\n  <link name=\"RR_foot\">\n \
      \   <inertial>\n      <origin xyz=\"0 0 0\"/>\n      <mass value=\"0.04\"/>\n\
      \      <inertia ixx=\"9.6e-06\" iyy=\"9.6e-06\" izz=\"9.6e-06\" ixy=\"0\" ixz=\"\
      0\" iyz=\"0\"/>\n    </inertial>\n    <visual><origin xyz=\"0 0 0\"/><geometry><sphere
      radius=\"0.022\"/></geometry><material name=\"rubber\"/></visual>\n    <collision><origin
      xyz=\"0 0 0\"/><geometry><sphere radius=\"0.022\"/></geometry></collision>\n\
      \  </link>\n</robot>\n"
  duration:
    nanoseconds: 55000000
  files:
  - duration:
      nanoseconds: 55000000
    message_count: 69
    path: bag-2_0.mcap
    starting_time:
      nanoseconds_since_epoch: 5000000
  message_count: 69
  relative_file_paths:
  - bag-2_0.mcap
  ros_distro: jazzy
  starting_time:
    nanoseconds_since_epoch: 5000000
  storage_identifier: mcap
  topics_with_message_count:
  - message_count: 12
    topic_metadata:
      name: /imu
      offered_qos_profiles: '- {history: 1, depth: 10, reliability: 1, durability:
        2, deadline: {sec: 9223372036, nsec: 854775807}, lifespan: {sec: 9223372036,
        nsec: 854775807}, liveliness: 1, liveliness_lease_duration: {sec: 9223372036,
        nsec: 854775807}, avoid_ros_namespace_conventions: false}'
      serialization_format: cdr
      type: sensor_msgs/msg/Imu
      type_description_hash: 
        RIHS01_7d9a00ff131080897a5ec7e26e315954b8eae3353c3f995c55faf71574000b5b
  - message_count: 12
    topic_metadata:
      name: /foot_forces
      offered_qos_profiles: '- {history: 1, depth: 10, reliability: 1, durability:
        2, deadline: {sec: 9223372036, nsec: 854775807}, lifespan: {sec: 9223372036,
        nsec: 854775807}, liveliness: 1, liveliness_lease_duration: {sec: 9223372036,
        nsec: 854775807}, avoid_ros_namespace_conventions: false}'
      serialization_format: cdr
      type: sensor_msgs/msg/JointState
      type_description_hash: 
        RIHS01_a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e
  - message_count: 12
    topic_metadata:
      name: /joint_states
      offered_qos_profiles: '- {history: 1, depth: 10, reliability: 1, durability:
        2, deadline: {sec: 9223372036, nsec: 854775807}, lifespan: {sec: 9223372036,
        nsec: 854775807}, liveliness: 1, liveliness_lease_duration: {sec: 9223372036,
        nsec: 854775807}, avoid_ros_namespace_conventions: false}'
      serialization_format: cdr
      type: sensor_msgs/msg/JointState
      type_description_hash: 
        RIHS01_a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e
  - message_count: 12
    topic_metadata:
      name: /odom
      offered_qos_profiles: '- {history: 1, depth: 10, reliability: 1, durability:
        2, deadline: {sec: 9223372036, nsec: 854775807}, lifespan: {sec: 9223372036,
        nsec: 854775807}, liveliness: 1, liveliness_lease_duration: {sec: 9223372036,
        nsec: 854775807}, avoid_ros_namespace_conventions: false}'
      serialization_format: cdr
      type: nav_msgs/msg/Odometry
      type_description_hash: 
        RIHS01_3cc97dc7fb7502f8714462c526d369e35b603cfc34d946e3f2eda2766dfec6e0
  - message_count: 3
    topic_metadata:
      name: /policy/command
      offered_qos_profiles: '- {history: 1, depth: 10, reliability: 1, durability:
        2, deadline: {sec: 9223372036, nsec: 854775807}, lifespan: {sec: 9223372036,
        nsec: 854775807}, liveliness: 1, liveliness_lease_duration: {sec: 9223372036,
        nsec: 854775807}, avoid_ros_namespace_conventions: false}'
      serialization_format: cdr
      type: sensor_msgs/msg/JointState
      type_description_hash: 
        RIHS01_a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e
  - message_count: 3
    topic_metadata:
      name: /policy/step
      offered_qos_profiles: '- {history: 1, depth: 10, reliability: 1, durability:
        2, deadline: {sec: 9223372036, nsec: 854775807}, lifespan: {sec: 9223372036,
        nsec: 854775807}, liveliness: 1, liveliness_lease_duration: {sec: 9223372036,
        nsec: 854775807}, avoid_ros_namespace_conventions: false}'
      serialization_format: cdr
      type: sensor_msgs/msg/JointState
      type_description_hash: 
        RIHS01_a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e
  - message_count: 12
    topic_metadata:
      name: /joint_commands
      offered_qos_profiles: '- {history: 1, depth: 10, reliability: 1, durability:
        2, deadline: {sec: 9223372036, nsec: 854775807}, lifespan: {sec: 9223372036,
        nsec: 854775807}, liveliness: 1, liveliness_lease_duration: {sec: 9223372036,
        nsec: 854775807}, avoid_ros_namespace_conventions: false}'
      serialization_format: cdr
      type: sensor_msgs/msg/JointState
      type_description_hash: 
        RIHS01_a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e
  - message_count: 2
    topic_metadata:
      name: /diagnostics
      offered_qos_profiles: '- {history: 1, depth: 10, reliability: 1, durability:
        2, deadline: {sec: 9223372036, nsec: 854775807}, lifespan: {sec: 9223372036,
        nsec: 854775807}, liveliness: 1, liveliness_lease_duration: {sec: 9223372036,
        nsec: 854775807}, avoid_ros_namespace_conventions: false}'
      serialization_format: cdr
      type: diagnostic_msgs/msg/DiagnosticArray
      type_description_hash: 
        RIHS01_5a8a36efb05fb25070fa0fb3810290c0e6cd4862b54a8fb975a1ee8dc55a333e
  - message_count: 1
    topic_metadata:
      name: /safety/mode
      offered_qos_profiles: '- {history: 1, depth: 10, reliability: 1, durability:
        1, deadline: {sec: 9223372036, nsec: 854775807}, lifespan: {sec: 9223372036,
        nsec: 854775807}, liveliness: 1, liveliness_lease_duration: {sec: 9223372036,
        nsec: 854775807}, avoid_ros_namespace_conventions: false}'
      serialization_format: cdr
      type: std_msgs/msg/String
      type_description_hash: 
        RIHS01_df668c740482bbd48fb39d76a70dfd4bd59db1288021743503259e948f6b1a18
  version: 8
