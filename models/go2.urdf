<?xml version="1.0"?>
<!--
  A light description of the Unitree Go2, drawn with primitives.
  Dimensions, limits and mass properties are Unitree's figures (unitree_ros, go2_description).
  Each motor's rotor is counted in the link that carries it, and the head in the base.
-->
<robot name="go2">
  <material name="shell"><color rgba="0.72 0.75 0.8 1"/></material>
  <material name="rubber"><color rgba="0.12 0.12 0.14 1"/></material>

  <link name="base">
    <inertial>
      <origin xyz="0.020153 0 -0.005109"/>
      <mass value="7.279"/>
      <inertia ixx="0.025738" iyy="0.10312" izz="0.11281" ixy="0.0001217" ixz="0.0015342" iyz="-3.12e-05"/>
    </inertial>
    <visual><origin xyz="0 0 0"/><geometry><box size="0.376 0.16 0.114"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0 0"/><geometry><box size="0.376 0.16 0.114"/></geometry></collision>
    <visual><origin xyz="0.26 0 0.01"/><geometry><box size="0.14 0.09 0.09"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0.26 0 0.01"/><geometry><box size="0.14 0.09 0.09"/></geometry></collision>
    <visual><origin xyz="0.29 0 -0.05"/><geometry><sphere radius="0.045"/></geometry><material name="rubber"/></visual>
    <collision><origin xyz="0.29 0 -0.05"/><geometry><sphere radius="0.045"/></geometry></collision>
  </link>

  <joint name="FL_hip_joint" type="revolute">
    <parent link="base"/><child link="FL_hip"/>
    <origin xyz="0.1934 0.0465 0"/><axis xyz="1 0 0"/>
    <limit lower="-1.0472" upper="1.0472" effort="23.7" velocity="30.1"/>
  </joint>
  <link name="FL_hip">
    <inertial>
      <origin xyz="-0.0047734 0.0016975 -9.28e-05"/>
      <mass value="0.767"/>
      <inertia ixx="0.00054" iyy="0.0009981" izz="0.0006583" ixy="-2.1e-06" ixz="1.1e-06" iyz="-1.4e-06"/>
    </inertial>
    <visual><origin xyz="0 0.065 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.046" length="0.07"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0.065 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.046" length="0.07"/></geometry></collision>
  </link>
  <joint name="FL_thigh_joint" type="revolute">
    <parent link="FL_hip"/><child link="FL_thigh"/>
    <origin xyz="0 0.0955 0"/><axis xyz="0 1 0"/>
    <limit lower="-1.5708" upper="3.4907" effort="23.7" velocity="30.1"/>
  </joint>
  <link name="FL_thigh">
    <inertial>
      <origin xyz="-0.0034718 -0.023021 -0.030355"/>
      <mass value="1.241"/>
      <inertia ixx="0.0059963" iyy="0.0060013" izz="0.0010991" ixy="9.03e-05" ixz="-0.0002991" iyz="0.0008352"/>
    </inertial>
    <visual><origin xyz="0 0 -0.1065"/><geometry><box size="0.034 0.025 0.213"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0 -0.1065"/><geometry><box size="0.034 0.025 0.213"/></geometry></collision>
  </link>
  <joint name="FL_calf_joint" type="revolute">
    <parent link="FL_thigh"/><child link="FL_calf"/>
    <origin xyz="0 0 -0.213"/><axis xyz="0 1 0"/>
    <limit lower="-2.7227" upper="-0.83776" effort="45.43" velocity="15.7"/>
  </joint>
  <link name="FL_calf">
    <inertial>
      <origin xyz="0.00548 -0.000975 -0.115"/>
      <mass value="0.154"/>
      <inertia ixx="0.00108" iyy="0.0011" izz="3.29e-05" ixy="3e-07" ixz="1.72e-05" iyz="8.3e-06"/>
    </inertial>
    <visual><origin xyz="0.004 0 -0.095"/><geometry><box size="0.02 0.02 0.19"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0.004 0 -0.095"/><geometry><box size="0.02 0.02 0.19"/></geometry></collision>
  </link>
  <joint name="FL_foot_joint" type="fixed">
    <parent link="FL_calf"/><child link="FL_foot"/>
    <origin xyz="0 0 -0.213"/>
  </joint>
  <link name="FL_foot">
    <inertial>
      <origin xyz="0 0 0"/>
      <mass value="0.04"/>
      <inertia ixx="9.6e-06" iyy="9.6e-06" izz="9.6e-06" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 0"/><geometry><sphere radius="0.022"/></geometry><material name="rubber"/></visual>
    <collision><origin xyz="0 0 0"/><geometry><sphere radius="0.022"/></geometry></collision>
  </link>

  <joint name="FR_hip_joint" type="revolute">
    <parent link="base"/><child link="FR_hip"/>
    <origin xyz="0.1934 -0.0465 0"/><axis xyz="1 0 0"/>
    <limit lower="-1.0472" upper="1.0472" effort="23.7" velocity="30.1"/>
  </joint>
  <link name="FR_hip">
    <inertial>
      <origin xyz="-0.0047734 -0.0016975 -9.28e-05"/>
      <mass value="0.767"/>
      <inertia ixx="0.00054" iyy="0.0009981" izz="0.0006583" ixy="2.1e-06" ixz="1.1e-06" iyz="1.4e-06"/>
    </inertial>
    <visual><origin xyz="0 -0.065 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.046" length="0.07"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 -0.065 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.046" length="0.07"/></geometry></collision>
  </link>
  <joint name="FR_thigh_joint" type="revolute">
    <parent link="FR_hip"/><child link="FR_thigh"/>
    <origin xyz="0 -0.0955 0"/><axis xyz="0 1 0"/>
    <limit lower="-1.5708" upper="3.4907" effort="23.7" velocity="30.1"/>
  </joint>
  <link name="FR_thigh">
    <inertial>
      <origin xyz="-0.0034718 0.023021 -0.030355"/>
      <mass value="1.241"/>
      <inertia ixx="0.0059963" iyy="0.0060013" izz="0.0010991" ixy="-9.03e-05" ixz="-0.0002991" iyz="-0.0008352"/>
    </inertial>
    <visual><origin xyz="0 0 -0.1065"/><geometry><box size="0.034 0.025 0.213"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0 -0.1065"/><geometry><box size="0.034 0.025 0.213"/></geometry></collision>
  </link>
  <joint name="FR_calf_joint" type="revolute">
    <parent link="FR_thigh"/><child link="FR_calf"/>
    <origin xyz="0 0 -0.213"/><axis xyz="0 1 0"/>
    <limit lower="-2.7227" upper="-0.83776" effort="45.43" velocity="15.7"/>
  </joint>
  <link name="FR_calf">
    <inertial>
      <origin xyz="0.00548 0.000975 -0.115"/>
      <mass value="0.154"/>
      <inertia ixx="0.00108" iyy="0.0011" izz="3.29e-05" ixy="-3e-07" ixz="1.72e-05" iyz="-8.3e-06"/>
    </inertial>
    <visual><origin xyz="0.004 0 -0.095"/><geometry><box size="0.02 0.02 0.19"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0.004 0 -0.095"/><geometry><box size="0.02 0.02 0.19"/></geometry></collision>
  </link>
  <joint name="FR_foot_joint" type="fixed">
    <parent link="FR_calf"/><child link="FR_foot"/>
    <origin xyz="0 0 -0.213"/>
  </joint>
  <link name="FR_foot">
    <inertial>
      <origin xyz="0 0 0"/>
      <mass value="0.04"/>
      <inertia ixx="9.6e-06" iyy="9.6e-06" izz="9.6e-06" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 0"/><geometry><sphere radius="0.022"/></geometry><material name="rubber"/></visual>
    <collision><origin xyz="0 0 0"/><geometry><sphere radius="0.022"/></geometry></collision>
  </link>

  <joint name="RL_hip_joint" type="revolute">
    <parent link="base"/><child link="RL_hip"/>
    <origin xyz="-0.1934 0.0465 0"/><axis xyz="1 0 0"/>
    <limit lower="-1.0472" upper="1.0472" effort="23.7" velocity="30.1"/>
  </joint>
  <link name="RL_hip">
    <inertial>
      <origin xyz="0.0047734 0.0016975 -9.28e-05"/>
      <mass value="0.767"/>
      <inertia ixx="0.00054" iyy="0.0009981" izz="0.0006583" ixy="2.1e-06" ixz="-1.1e-06" iyz="-1.4e-06"/>
    </inertial>
    <visual><origin xyz="0 0.065 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.046" length="0.07"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0.065 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.046" length="0.07"/></geometry></collision>
  </link>
  <joint name="RL_thigh_joint" type="revolute">
    <parent link="RL_hip"/><child link="RL_thigh"/>
    <origin xyz="0 0.0955 0"/><axis xyz="0 1 0"/>
    <limit lower="-0.5236" upper="4.5379" effort="23.7" velocity="30.1"/>
  </joint>
  <link name="RL_thigh">
    <inertial>
      <origin xyz="-0.0034718 -0.023021 -0.030355"/>
      <mass value="1.241"/>
      <inertia ixx="0.0059963" iyy="0.0060013" izz="0.0010991" ixy="9.03e-05" ixz="-0.0002991" iyz="0.0008352"/>
    </inertial>
    <visual><origin xyz="0 0 -0.1065"/><geometry><box size="0.034 0.025 0.213"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0 -0.1065"/><geometry><box size="0.034 0.025 0.213"/></geometry></collision>
  </link>
  <joint name="RL_calf_joint" type="revolute">
    <parent link="RL_thigh"/><child link="RL_calf"/>
    <origin xyz="0 0 -0.213"/><axis xyz="0 1 0"/>
    <limit lower="-2.7227" upper="-0.83776" effort="45.43" velocity="15.7"/>
  </joint>
  <link name="RL_calf">
    <inertial>
      <origin xyz="0.00548 -0.000975 -0.115"/>
      <mass value="0.154"/>
      <inertia ixx="0.00108" iyy="0.0011" izz="3.29e-05" ixy="3e-07" ixz="1.72e-05" iyz="8.3e-06"/>
    </inertial>
    <visual><origin xyz="0.004 0 -0.095"/><geometry><box size="0.02 0.02 0.19"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0.004 0 -0.095"/><geometry><box size="0.02 0.02 0.19"/></geometry></collision>
  </link>
  <joint name="RL_foot_joint" type="fixed">
    <parent link="RL_calf"/><child link="RL_foot"/>
    <origin xyz="0 0 -0.213"/>
  </joint>
  <link name="RL_foot">
    <inertial>
      <origin xyz="0 0 0"/>
      <mass value="0.04"/>
      <inertia ixx="9.6e-06" iyy="9.6e-06" izz="9.6e-06" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 0"/><geometry><sphere radius="0.022"/></geometry><material name="rubber"/></visual>
    <collision><origin xyz="0 0 0"/><geometry><sphere radius="0.022"/></geometry></collision>
  </link>

  <joint name="RR_hip_joint" type="revolute">
    <parent link="base"/><child link="RR_hip"/>
    <origin xyz="-0.1934 -0.0465 0"/><axis xyz="1 0 0"/>
    <limit lower="-1.0472" upper="1.0472" effort="23.7" velocity="30.1"/>
  </joint>
  <link name="RR_hip">
    <inertial>
      <origin xyz="0.0047734 -0.0016975 -9.28e-05"/>
      <mass value="0.767"/>
      <inertia ixx="0.00054" iyy="0.0009981" izz="0.0006583" ixy="-2.1e-06" ixz="-1.1e-06" iyz="1.4e-06"/>
    </inertial>
    <visual><origin xyz="0 -0.065 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.046" length="0.07"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 -0.065 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.046" length="0.07"/></geometry></collision>
  </link>
  <joint name="RR_thigh_joint" type="revolute">
    <parent link="RR_hip"/><child link="RR_thigh"/>
    <origin xyz="0 -0.0955 0"/><axis xyz="0 1 0"/>
    <limit lower="-0.5236" upper="4.5379" effort="23.7" velocity="30.1"/>
  </joint>
  <link name="RR_thigh">
    <inertial>
      <origin xyz="-0.0034718 0.023021 -0.030355"/>
      <mass value="1.241"/>
      <inertia ixx="0.0059963" iyy="0.0060013" izz="0.0010991" ixy="-9.03e-05" ixz="-0.0002991" iyz="-0.0008352"/>
    </inertial>
    <visual><origin xyz="0 0 -0.1065"/><geometry><box size="0.034 0.025 0.213"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0 -0.1065"/><geometry><box size="0.034 0.025 0.213"/></geometry></collision>
  </link>
  <joint name="RR_calf_joint" type="revolute">
    <parent link="RR_thigh"/><child link="RR_calf"/>
    <origin xyz="0 0 -0.213"/><axis xyz="0 1 0"/>
    <limit lower="-2.7227" upper="-0.83776" effort="45.43" velocity="15.7"/>
  </joint>
  <link name="RR_calf">
    <inertial>
      <origin xyz="0.00548 0.000975 -0.115"/>
      <mass value="0.154"/>
      <inertia ixx="0.00108" iyy="0.0011" izz="3.29e-05" ixy="-3e-07" ixz="1.72e-05" iyz="-8.3e-06"/>
    </inertial>
    <visual><origin xyz="0.004 0 -0.095"/><geometry><box size="0.02 0.02 0.19"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0.004 0 -0.095"/><geometry><box size="0.02 0.02 0.19"/></geometry></collision>
  </link>
  <joint name="RR_foot_joint" type="fixed">
    <parent link="RR_calf"/><child link="RR_foot"/>
    <origin xyz="0 0 -0.213"/>
  </joint>
  <link name="RR_foot">
    <inertial>
      <origin xyz="0 0 0"/>
      <mass value="0.04"/>
      <inertia ixx="9.6e-06" iyy="9.6e-06" izz="9.6e-06" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 0"/><geometry><sphere radius="0.022"/></geometry><material name="rubber"/></visual>
    <collision><origin xyz="0 0 0"/><geometry><sphere radius="0.022"/></geometry></collision>
  </link>
</robot>
