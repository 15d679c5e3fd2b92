<?xml version="1.0"?>
<!--
  A light description of the Unitree G1 with 29 joints, drawn with primitives.
  Dimensions, limits and mass properties are Unitree's figures (unitree_ros, g1_29dof_rev_1_0).
  Each foot stands on four points, as in theirs. The box above them is what the other leg meets.
-->
<robot name="g1">
  <material name="shell"><color rgba="0.72 0.75 0.8 1"/></material>
  <material name="dark"><color rgba="0.12 0.12 0.14 1"/></material>

  <link name="pelvis">
    <inertial>
      <origin xyz="0 0 -0.07605"/>
      <mass value="3.813"/>
      <inertia ixx="0.010549" iyy="0.0093089" izz="0.0079184" ixy="0" ixz="2.1e-06" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 -0.08"/><geometry><sphere radius="0.07"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0 0 -0.08"/><geometry><sphere radius="0.07"/></geometry></collision>
  </link>

  <joint name="pelvis_contour_joint" type="fixed">
    <parent link="pelvis"/><child link="pelvis_contour_link"/>
    <origin xyz="0 0 0"/>
  </joint>
  <link name="pelvis_contour_link">
    <inertial>
      <origin xyz="0 0 0"/>
      <mass value="0.001"/>
      <inertia ixx="1e-07" iyy="1e-07" izz="1e-07" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>

  <joint name="left_hip_pitch_joint" type="revolute">
    <parent link="pelvis"/><child link="left_hip_pitch_link"/>
    <origin xyz="0 0.064452 -0.1027"/><axis xyz="0 1 0"/>
    <limit lower="-2.5307" upper="2.8798" effort="88" velocity="32"/>
  </joint>
  <link name="left_hip_pitch_link">
    <inertial>
      <origin xyz="0.002741 0.047791 -0.02606"/>
      <mass value="1.35"/>
      <inertia ixx="0.001811" iyy="0.0014193" izz="0.0012812" ixy="3.68e-05" ixz="-3.44e-05" iyz="0.000171"/>
    </inertial>
    <visual><origin xyz="0 0.045 -0.02" rpy="1.5708 0 0"/><geometry><cylinder radius="0.045" length="0.08"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0.045 -0.02" rpy="1.5708 0 0"/><geometry><cylinder radius="0.045" length="0.08"/></geometry></collision>
  </link>

  <joint name="left_hip_roll_joint" type="revolute">
    <parent link="left_hip_pitch_link"/><child link="left_hip_roll_link"/>
    <origin xyz="0 0.052 -0.030465" rpy="0 -0.1749 0"/><axis xyz="1 0 0"/>
    <limit lower="-0.5236" upper="2.9671" effort="139" velocity="20"/>
  </joint>
  <link name="left_hip_roll_link">
    <inertial>
      <origin xyz="0.029812 -0.001045 -0.087934"/>
      <mass value="1.52"/>
      <inertia ixx="0.0023773" iyy="0.0024123" izz="0.0016595" ixy="-3.8e-06" ixz="-0.0003908" iyz="1.84e-05"/>
    </inertial>
    <visual><origin xyz="0.026 0 -0.045"/><geometry><cylinder radius="0.048" length="0.15"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0.026 0 -0.045"/><geometry><cylinder radius="0.048" length="0.15"/></geometry></collision>
  </link>

  <joint name="left_hip_yaw_joint" type="revolute">
    <parent link="left_hip_roll_link"/><child link="left_hip_yaw_link"/>
    <origin xyz="0.025001 0 -0.12412"/><axis xyz="0 0 1"/>
    <limit lower="-2.7576" upper="2.7576" effort="88" velocity="32"/>
  </joint>
  <link name="left_hip_yaw_link">
    <inertial>
      <origin xyz="-0.057709 -0.010981 -0.15078"/>
      <mass value="1.702"/>
      <inertia ixx="0.0057774" iyy="0.0076124" izz="0.003149" ixy="-0.0005411" ixz="-0.0023948" iyz="-0.0007072"/>
    </inertial>
    <visual><origin xyz="-0.037 0 -0.09" rpy="0 0.4 0"/><geometry><cylinder radius="0.045" length="0.2"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="-0.037 0 -0.09" rpy="0 0.4 0"/><geometry><cylinder radius="0.045" length="0.2"/></geometry></collision>
  </link>

  <joint name="left_knee_joint" type="revolute">
    <parent link="left_hip_yaw_link"/><child link="left_knee_link"/>
    <origin xyz="-0.078273 0.0021489 -0.17734" rpy="0 0.1749 0"/><axis xyz="0 1 0"/>
    <limit lower="-0.087267" upper="2.8798" effort="139" velocity="20"/>
  </joint>
  <link name="left_knee_link">
    <inertial>
      <origin xyz="0.005457 0.003964 -0.12074"/>
      <mass value="1.932"/>
      <inertia ixx="0.011329" iyy="0.011277" izz="0.0015168" ixy="4.82e-05" ixz="-4.49e-05" iyz="-0.0007146"/>
    </inertial>
    <visual><origin xyz="0.005 0 -0.12"/><geometry><cylinder radius="0.036" length="0.27"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0.005 0 -0.12"/><geometry><cylinder radius="0.036" length="0.27"/></geometry></collision>
  </link>

  <joint name="left_ankle_pitch_joint" type="revolute">
    <parent link="left_knee_link"/><child link="left_ankle_pitch_link"/>
    <origin xyz="0 -9.44e-05 -0.30001"/><axis xyz="0 1 0"/>
    <limit lower="-0.87267" upper="0.5236" effort="35" velocity="30"/>
  </joint>
  <link name="left_ankle_pitch_link">
    <inertial>
      <origin xyz="-0.007269 0 0.011137"/>
      <mass value="0.074"/>
      <inertia ixx="8.4e-06" iyy="1.89e-05" izz="1.26e-05" ixy="0" ixz="-2.9e-06" iyz="0"/>
    </inertial>
  </link>

  <joint name="left_ankle_roll_joint" type="revolute">
    <parent link="left_ankle_pitch_link"/><child link="left_ankle_roll_link"/>
    <origin xyz="0 0 -0.017558"/><axis xyz="1 0 0"/>
    <limit lower="-0.2618" upper="0.2618" effort="35" velocity="30"/>
  </joint>
  <link name="left_ankle_roll_link">
    <inertial>
      <origin xyz="0.026505 0 -0.016425"/>
      <mass value="0.608"/>
      <inertia ixx="0.0002231" iyy="0.0016161" izz="0.0016667" ixy="2e-07" ixz="8.91e-05" iyz="-1e-07"/>
    </inertial>
    <visual><origin xyz="0.038 0 -0.012"/><geometry><box size="0.2 0.072 0.026"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0.038 0 -0.012"/><geometry><box size="0.2 0.072 0.026"/></geometry></collision>
  </link>
  <joint name="left_foot_joint" type="fixed">
    <parent link="left_ankle_roll_link"/><child link="left_foot"/>
    <origin xyz="0.035 0 -0.03"/>
  </joint>
  <link name="left_foot">
    <collision><origin xyz="-0.085 0.025 0"/><geometry><sphere radius="0.005"/></geometry></collision>
    <collision><origin xyz="-0.085 -0.025 0"/><geometry><sphere radius="0.005"/></geometry></collision>
    <collision><origin xyz="0.085 0.03 0"/><geometry><sphere radius="0.005"/></geometry></collision>
    <collision><origin xyz="0.085 -0.03 0"/><geometry><sphere radius="0.005"/></geometry></collision>
  </link>

  <joint name="right_hip_pitch_joint" type="revolute">
    <parent link="pelvis"/><child link="right_hip_pitch_link"/>
    <origin xyz="0 -0.064452 -0.1027"/><axis xyz="0 1 0"/>
    <limit lower="-2.5307" upper="2.8798" effort="88" velocity="32"/>
  </joint>
  <link name="right_hip_pitch_link">
    <inertial>
      <origin xyz="0.002741 -0.047791 -0.02606"/>
      <mass value="1.35"/>
      <inertia ixx="0.001811" iyy="0.0014193" izz="0.0012812" ixy="-3.68e-05" ixz="-3.44e-05" iyz="-0.000171"/>
    </inertial>
    <visual><origin xyz="0 -0.045 -0.02" rpy="1.5708 0 0"/><geometry><cylinder radius="0.045" length="0.08"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 -0.045 -0.02" rpy="1.5708 0 0"/><geometry><cylinder radius="0.045" length="0.08"/></geometry></collision>
  </link>

  <joint name="right_hip_roll_joint" type="revolute">
    <parent link="right_hip_pitch_link"/><child link="right_hip_roll_link"/>
    <origin xyz="0 -0.052 -0.030465" rpy="0 -0.1749 0"/><axis xyz="1 0 0"/>
    <limit lower="-2.9671" upper="0.5236" effort="139" velocity="20"/>
  </joint>
  <link name="right_hip_roll_link">
    <inertial>
      <origin xyz="0.029812 0.001045 -0.087934"/>
      <mass value="1.52"/>
      <inertia ixx="0.0023773" iyy="0.0024123" izz="0.0016595" ixy="3.8e-06" ixz="-0.0003908" iyz="-1.84e-05"/>
    </inertial>
    <visual><origin xyz="0.026 0 -0.045"/><geometry><cylinder radius="0.048" length="0.15"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0.026 0 -0.045"/><geometry><cylinder radius="0.048" length="0.15"/></geometry></collision>
  </link>

  <joint name="right_hip_yaw_joint" type="revolute">
    <parent link="right_hip_roll_link"/><child link="right_hip_yaw_link"/>
    <origin xyz="0.025001 0 -0.12412"/><axis xyz="0 0 1"/>
    <limit lower="-2.7576" upper="2.7576" effort="88" velocity="32"/>
  </joint>
  <link name="right_hip_yaw_link">
    <inertial>
      <origin xyz="-0.057709 0.010981 -0.15078"/>
      <mass value="1.702"/>
      <inertia ixx="0.0057774" iyy="0.0076124" izz="0.003149" ixy="0.0005411" ixz="-0.0023948" iyz="0.0007072"/>
    </inertial>
    <visual><origin xyz="-0.037 0 -0.09" rpy="0 0.4 0"/><geometry><cylinder radius="0.045" length="0.2"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="-0.037 0 -0.09" rpy="0 0.4 0"/><geometry><cylinder radius="0.045" length="0.2"/></geometry></collision>
  </link>

  <joint name="right_knee_joint" type="revolute">
    <parent link="right_hip_yaw_link"/><child link="right_knee_link"/>
    <origin xyz="-0.078273 -0.0021489 -0.17734" rpy="0 0.1749 0"/><axis xyz="0 1 0"/>
    <limit lower="-0.087267" upper="2.8798" effort="139" velocity="20"/>
  </joint>
  <link name="right_knee_link">
    <inertial>
      <origin xyz="0.005457 -0.003964 -0.12074"/>
      <mass value="1.932"/>
      <inertia ixx="0.011329" iyy="0.011277" izz="0.0015168" ixy="-4.82e-05" ixz="4.49e-05" iyz="0.0007146"/>
    </inertial>
    <visual><origin xyz="0.005 0 -0.12"/><geometry><cylinder radius="0.036" length="0.27"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0.005 0 -0.12"/><geometry><cylinder radius="0.036" length="0.27"/></geometry></collision>
  </link>

  <joint name="right_ankle_pitch_joint" type="revolute">
    <parent link="right_knee_link"/><child link="right_ankle_pitch_link"/>
    <origin xyz="0 9.44e-05 -0.30001"/><axis xyz="0 1 0"/>
    <limit lower="-0.87267" upper="0.5236" effort="35" velocity="30"/>
  </joint>
  <link name="right_ankle_pitch_link">
    <inertial>
      <origin xyz="-0.007269 0 0.011137"/>
      <mass value="0.074"/>
      <inertia ixx="8.4e-06" iyy="1.89e-05" izz="1.26e-05" ixy="0" ixz="-2.9e-06" iyz="0"/>
    </inertial>
  </link>

  <joint name="right_ankle_roll_joint" type="revolute">
    <parent link="right_ankle_pitch_link"/><child link="right_ankle_roll_link"/>
    <origin xyz="0 0 -0.017558"/><axis xyz="1 0 0"/>
    <limit lower="-0.2618" upper="0.2618" effort="35" velocity="30"/>
  </joint>
  <link name="right_ankle_roll_link">
    <inertial>
      <origin xyz="0.026505 0 -0.016425"/>
      <mass value="0.608"/>
      <inertia ixx="0.0002231" iyy="0.0016161" izz="0.0016667" ixy="-2e-07" ixz="8.91e-05" iyz="1e-07"/>
    </inertial>
    <visual><origin xyz="0.038 0 -0.012"/><geometry><box size="0.2 0.072 0.026"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0.038 0 -0.012"/><geometry><box size="0.2 0.072 0.026"/></geometry></collision>
  </link>
  <joint name="right_foot_joint" type="fixed">
    <parent link="right_ankle_roll_link"/><child link="right_foot"/>
    <origin xyz="0.035 0 -0.03"/>
  </joint>
  <link name="right_foot">
    <collision><origin xyz="-0.085 0.025 0"/><geometry><sphere radius="0.005"/></geometry></collision>
    <collision><origin xyz="-0.085 -0.025 0"/><geometry><sphere radius="0.005"/></geometry></collision>
    <collision><origin xyz="0.085 0.03 0"/><geometry><sphere radius="0.005"/></geometry></collision>
    <collision><origin xyz="0.085 -0.03 0"/><geometry><sphere radius="0.005"/></geometry></collision>
  </link>

  <joint name="waist_yaw_joint" type="revolute">
    <parent link="pelvis"/><child link="waist_yaw_link"/>
    <origin xyz="0 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-2.618" upper="2.618" effort="88" velocity="32"/>
  </joint>
  <link name="waist_yaw_link">
    <inertial>
      <origin xyz="0.003494 0.000233 0.018034"/>
      <mass value="0.214"/>
      <inertia ixx="0.0001067" iyy="0.0001042" izz="0.0001625" ixy="2.7e-06" ixz="-7.6e-06" iyz="-2e-07"/>
    </inertial>
  </link>

  <joint name="waist_roll_joint" type="revolute">
    <parent link="waist_yaw_link"/><child link="waist_roll_link"/>
    <origin xyz="-0.0039635 0 0.044"/><axis xyz="1 0 0"/>
    <limit lower="-0.52" upper="0.52" effort="35" velocity="30"/>
  </joint>
  <link name="waist_roll_link">
    <inertial>
      <origin xyz="0 2.3e-05 0"/>
      <mass value="0.086"/>
      <inertia ixx="7.1e-06" iyy="6.3e-06" izz="8.2e-06" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>

  <joint name="waist_pitch_joint" type="revolute">
    <parent link="waist_roll_link"/><child link="torso_link"/>
    <origin xyz="0 0 0"/><axis xyz="0 1 0"/>
    <limit lower="-0.52" upper="0.52" effort="35" velocity="30"/>
  </joint>
  <link name="torso_link">
    <inertial>
      <origin xyz="0.000931 0.000346 0.15082"/>
      <mass value="6.78"/>
      <inertia ixx="0.05905" iyy="0.047014" izz="0.025652" ixy="3.33e-05" ixz="-0.0017715" iyz="-2.24e-05"/>
    </inertial>
    <visual><origin xyz="0.008 0 0.17"/><geometry><box size="0.14 0.2 0.28"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0.008 0 0.17"/><geometry><box size="0.14 0.2 0.28"/></geometry></collision>
  </link>

  <joint name="head_joint" type="fixed">
    <parent link="torso_link"/><child link="head_link"/>
    <origin xyz="0.0039635 0 -0.044"/>
  </joint>
  <link name="head_link">
    <inertial>
      <origin xyz="0.005267 0.000299 0.44987"/>
      <mass value="1.036"/>
      <inertia ixx="0.0040851" iyy="0.0041852" izz="0.0018079" ixy="-2.5e-06" ixz="-6.95e-05" iyz="-3.7e-06"/>
    </inertial>
    <visual><origin xyz="0.004 0 0.455"/><geometry><sphere radius="0.075"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0.004 0 0.455"/><geometry><sphere radius="0.075"/></geometry></collision>
  </link>

  <joint name="left_shoulder_pitch_joint" type="revolute">
    <parent link="torso_link"/><child link="left_shoulder_pitch_link"/>
    <origin xyz="0.0039563 0.10022 0.24778" rpy="0.27931 5.49e-05 -0.0001916"/><axis xyz="0 1 0"/>
    <limit lower="-3.0892" upper="2.6704" effort="25" velocity="37"/>
  </joint>
  <link name="left_shoulder_pitch_link">
    <inertial>
      <origin xyz="0 0.035892 -0.011628"/>
      <mass value="0.718"/>
      <inertia ixx="0.0004291" iyy="0.000453" izz="0.000423" ixy="-9.2e-06" ixz="6.4e-06" iyz="2.26e-05"/>
    </inertial>
    <visual><origin xyz="0 0.04 -0.01"/><geometry><sphere radius="0.036"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0.04 -0.01"/><geometry><sphere radius="0.036"/></geometry></collision>
  </link>

  <joint name="left_shoulder_roll_joint" type="revolute">
    <parent link="left_shoulder_pitch_link"/><child link="left_shoulder_roll_link"/>
    <origin xyz="0 0.038 -0.013831" rpy="-0.27925 0 0"/><axis xyz="1 0 0"/>
    <limit lower="-1.5882" upper="2.2515" effort="25" velocity="37"/>
  </joint>
  <link name="left_shoulder_roll_link">
    <inertial>
      <origin xyz="-0.000227 0.00727 -0.063243"/>
      <mass value="0.643"/>
      <inertia ixx="0.0006177" iyy="0.0006912" izz="0.0003894" ixy="-1e-06" ixz="8.7e-06" iyz="-5.3e-06"/>
    </inertial>
    <visual><origin xyz="0 0.005 -0.06"/><geometry><cylinder radius="0.032" length="0.08"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0.005 -0.06"/><geometry><cylinder radius="0.032" length="0.08"/></geometry></collision>
  </link>

  <joint name="left_shoulder_yaw_joint" type="revolute">
    <parent link="left_shoulder_roll_link"/><child link="left_shoulder_yaw_link"/>
    <origin xyz="0 0.00624 -0.1032"/><axis xyz="0 0 1"/>
    <limit lower="-2.618" upper="2.618" effort="25" velocity="37"/>
  </joint>
  <link name="left_shoulder_yaw_link">
    <inertial>
      <origin xyz="0.010773 -0.002949 -0.072009"/>
      <mass value="0.734"/>
      <inertia ixx="0.0009988" iyy="0.0010605" izz="0.0004354" ixy="7.9e-06" ixz="0.0001412" iyz="-2.86e-05"/>
    </inertial>
    <visual><origin xyz="0.008 0 -0.045"/><geometry><cylinder radius="0.033" length="0.11"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0.008 0 -0.045"/><geometry><cylinder radius="0.033" length="0.11"/></geometry></collision>
  </link>

  <joint name="left_elbow_joint" type="revolute">
    <parent link="left_shoulder_yaw_link"/><child link="left_elbow_link"/>
    <origin xyz="0.015783 0 -0.080518"/><axis xyz="0 1 0"/>
    <limit lower="-1.0472" upper="2.0944" effort="25" velocity="37"/>
  </joint>
  <link name="left_elbow_link">
    <inertial>
      <origin xyz="0.064956 0.004454 -0.010062"/>
      <mass value="0.6"/>
      <inertia ixx="0.0002891" iyy="0.0004152" izz="0.0004197" ixy="6.53e-05" ixz="1.72e-05" iyz="-5.6e-06"/>
    </inertial>
    <visual><origin xyz="0.06 0.002 -0.01" rpy="0 1.5708 0"/><geometry><cylinder radius="0.031" length="0.15"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0.06 0.002 -0.01" rpy="0 1.5708 0"/><geometry><cylinder radius="0.031" length="0.15"/></geometry></collision>
  </link>

  <joint name="left_wrist_roll_joint" type="revolute">
    <parent link="left_elbow_link"/><child link="left_wrist_roll_link"/>
    <origin xyz="0.1 0.0018879 -0.01"/><axis xyz="1 0 0"/>
    <limit lower="-1.9722" upper="1.9722" effort="25" velocity="37"/>
  </joint>
  <link name="left_wrist_roll_link">
    <inertial>
      <origin xyz="0.017139 0.0005376 5e-07"/>
      <mass value="0.085445"/>
      <inertia ixx="4.82e-05" iyy="3.72e-05" izz="5.48e-05" ixy="-4.2e-06" ixz="0" iyz="0"/>
    </inertial>
  </link>

  <joint name="left_wrist_pitch_joint" type="revolute">
    <parent link="left_wrist_roll_link"/><child link="left_wrist_pitch_link"/>
    <origin xyz="0.038 0 0"/><axis xyz="0 1 0"/>
    <limit lower="-1.6144" upper="1.6144" effort="5" velocity="22"/>
  </joint>
  <link name="left_wrist_pitch_link">
    <inertial>
      <origin xyz="0.023 -0.0011169 -0.0011166"/>
      <mass value="0.48405"/>
      <inertia ixx="0.0001658" iyy="0.0004295" izz="0.0004295" ixy="-1.23e-05" ixz="1.23e-05" iyz="8e-07"/>
    </inertial>
    <visual><origin xyz="0.035 0 0" rpy="0 1.5708 0"/><geometry><cylinder radius="0.028" length="0.09"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0.035 0 0" rpy="0 1.5708 0"/><geometry><cylinder radius="0.028" length="0.09"/></geometry></collision>
  </link>

  <joint name="left_wrist_yaw_joint" type="revolute">
    <parent link="left_wrist_pitch_link"/><child link="left_wrist_yaw_link"/>
    <origin xyz="0.046 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-1.6144" upper="1.6144" effort="5" velocity="22"/>
  </joint>
  <link name="left_wrist_yaw_link">
    <inertial>
      <origin xyz="0.022004 0.0004949 0.0005386"/>
      <mass value="0.084576"/>
      <inertia ixx="4.93e-05" iyy="5.97e-05" izz="3.93e-05" ixy="-5e-07" ixz="4.5e-06" iyz="4e-07"/>
    </inertial>
  </link>

  <joint name="left_hand_palm_joint" type="fixed">
    <parent link="left_wrist_yaw_link"/><child link="left_rubber_hand"/>
    <origin xyz="0.0415 0.003 0"/>
  </joint>
  <link name="left_rubber_hand">
    <inertial>
      <origin xyz="0.053613 -0.0029591 0.0021541"/>
      <mass value="0.17"/>
      <inertia ixx="0.000101" iyy="0.0002814" izz="0.0002189" ixy="3.62e-05" ixz="-7e-07" iyz="3.3e-06"/>
    </inertial>
    <visual><origin xyz="0.062 -0.01 0.005"/><geometry><box size="0.125 0.045 0.085"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0.062 -0.01 0.005"/><geometry><box size="0.125 0.045 0.085"/></geometry></collision>
  </link>

  <joint name="right_shoulder_pitch_joint" type="revolute">
    <parent link="torso_link"/><child link="right_shoulder_pitch_link"/>
    <origin xyz="0.0039563 -0.10021 0.24778" rpy="-0.27931 5.49e-05 0.0001916"/><axis xyz="0 1 0"/>
    <limit lower="-3.0892" upper="2.6704" effort="25" velocity="37"/>
  </joint>
  <link name="right_shoulder_pitch_link">
    <inertial>
      <origin xyz="0 -0.035892 -0.011628"/>
      <mass value="0.718"/>
      <inertia ixx="0.0004291" iyy="0.000453" izz="0.000423" ixy="9.2e-06" ixz="6.4e-06" iyz="-2.26e-05"/>
    </inertial>
    <visual><origin xyz="0 -0.04 -0.01"/><geometry><sphere radius="0.036"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 -0.04 -0.01"/><geometry><sphere radius="0.036"/></geometry></collision>
  </link>

  <joint name="right_shoulder_roll_joint" type="revolute">
    <parent link="right_shoulder_pitch_link"/><child link="right_shoulder_roll_link"/>
    <origin xyz="0 -0.038 -0.013831" rpy="0.27925 0 0"/><axis xyz="1 0 0"/>
    <limit lower="-2.2515" upper="1.5882" effort="25" velocity="37"/>
  </joint>
  <link name="right_shoulder_roll_link">
    <inertial>
      <origin xyz="-0.000227 -0.00727 -0.063243"/>
      <mass value="0.643"/>
      <inertia ixx="0.0006177" iyy="0.0006912" izz="0.0003894" ixy="1e-06" ixz="8.7e-06" iyz="5.3e-06"/>
    </inertial>
    <visual><origin xyz="0 -0.005 -0.06"/><geometry><cylinder radius="0.032" length="0.08"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 -0.005 -0.06"/><geometry><cylinder radius="0.032" length="0.08"/></geometry></collision>
  </link>

  <joint name="right_shoulder_yaw_joint" type="revolute">
    <parent link="right_shoulder_roll_link"/><child link="right_shoulder_yaw_link"/>
    <origin xyz="0 -0.00624 -0.1032"/><axis xyz="0 0 1"/>
    <limit lower="-2.618" upper="2.618" effort="25" velocity="37"/>
  </joint>
  <link name="right_shoulder_yaw_link">
    <inertial>
      <origin xyz="0.010773 0.002949 -0.072009"/>
      <mass value="0.734"/>
      <inertia ixx="0.0009988" iyy="0.0010605" izz="0.0004354" ixy="-7.9e-06" ixz="0.0001412" iyz="2.86e-05"/>
    </inertial>
    <visual><origin xyz="0.008 0 -0.045"/><geometry><cylinder radius="0.033" length="0.11"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0.008 0 -0.045"/><geometry><cylinder radius="0.033" length="0.11"/></geometry></collision>
  </link>

  <joint name="right_elbow_joint" type="revolute">
    <parent link="right_shoulder_yaw_link"/><child link="right_elbow_link"/>
    <origin xyz="0.015783 0 -0.080518"/><axis xyz="0 1 0"/>
    <limit lower="-1.0472" upper="2.0944" effort="25" velocity="37"/>
  </joint>
  <link name="right_elbow_link">
    <inertial>
      <origin xyz="0.064956 -0.004454 -0.010062"/>
      <mass value="0.6"/>
      <inertia ixx="0.0002891" iyy="0.0004152" izz="0.0004197" ixy="-6.53e-05" ixz="1.72e-05" iyz="5.6e-06"/>
    </inertial>
    <visual><origin xyz="0.06 -0.002 -0.01" rpy="0 1.5708 0"/><geometry><cylinder radius="0.031" length="0.15"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0.06 -0.002 -0.01" rpy="0 1.5708 0"/><geometry><cylinder radius="0.031" length="0.15"/></geometry></collision>
  </link>

  <joint name="right_wrist_roll_joint" type="revolute">
    <parent link="right_elbow_link"/><child link="right_wrist_roll_link"/>
    <origin xyz="0.1 -0.0018879 -0.01"/><axis xyz="1 0 0"/>
    <limit lower="-1.9722" upper="1.9722" effort="25" velocity="37"/>
  </joint>
  <link name="right_wrist_roll_link">
    <inertial>
      <origin xyz="0.017139 -0.0005376 5e-07"/>
      <mass value="0.085445"/>
      <inertia ixx="4.82e-05" iyy="3.72e-05" izz="5.48e-05" ixy="4.2e-06" ixz="0" iyz="0"/>
    </inertial>
  </link>

  <joint name="right_wrist_pitch_joint" type="revolute">
    <parent link="right_wrist_roll_link"/><child link="right_wrist_pitch_link"/>
    <origin xyz="0.038 0 0"/><axis xyz="0 1 0"/>
    <limit lower="-1.6144" upper="1.6144" effort="5" velocity="22"/>
  </joint>
  <link name="right_wrist_pitch_link">
    <inertial>
      <origin xyz="0.023 0.0011169 -0.0011166"/>
      <mass value="0.48405"/>
      <inertia ixx="0.0001658" iyy="0.0004295" izz="0.0004295" ixy="1.23e-05" ixz="1.23e-05" iyz="-8e-07"/>
    </inertial>
    <visual><origin xyz="0.035 0 0" rpy="0 1.5708 0"/><geometry><cylinder radius="0.028" length="0.09"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0.035 0 0" rpy="0 1.5708 0"/><geometry><cylinder radius="0.028" length="0.09"/></geometry></collision>
  </link>

  <joint name="right_wrist_yaw_joint" type="revolute">
    <parent link="right_wrist_pitch_link"/><child link="right_wrist_yaw_link"/>
    <origin xyz="0.046 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-1.6144" upper="1.6144" effort="5" velocity="22"/>
  </joint>
  <link name="right_wrist_yaw_link">
    <inertial>
      <origin xyz="0.022004 -0.0004949 0.0005386"/>
      <mass value="0.084576"/>
      <inertia ixx="4.93e-05" iyy="5.97e-05" izz="3.93e-05" ixy="5e-07" ixz="4.5e-06" iyz="-4e-07"/>
    </inertial>
  </link>

  <joint name="right_hand_palm_joint" type="fixed">
    <parent link="right_wrist_yaw_link"/><child link="right_rubber_hand"/>
    <origin xyz="0.0415 -0.003 0"/>
  </joint>
  <link name="right_rubber_hand">
    <inertial>
      <origin xyz="0.053613 0.0029591 0.0021541"/>
      <mass value="0.17"/>
      <inertia ixx="0.000101" iyy="0.0002814" izz="0.0002189" ixy="-3.62e-05" ixz="-7e-07" iyz="-3.3e-06"/>
    </inertial>
    <visual><origin xyz="0.062 0.01 0.005"/><geometry><box size="0.125 0.045 0.085"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0.062 0.01 0.005"/><geometry><box size="0.125 0.045 0.085"/></geometry></collision>
  </link>
</robot>
