<?xml version="1.0"?>
<!--
  A light description of the right LEAP hand, palm up on a post, drawn with primitives.
  Joint axes, zeros, limits, masses and inertias are its makers' figures (Shaw, Agarwal and Pathak, 2023).
  Sizes and centres of mass follow those measured for MuJoCo Playground. The post is ours.
  With the hand flat, every frame has x along the fingers and z up. That of `palm` is where an object is laid.
-->
<robot name="leap">
  <material name="shell"><color rgba="0.72 0.75 0.8 1"/></material>
  <material name="servo"><color rgba="0.25 0.26 0.3 1"/></material>
  <material name="rubber"><color rgba="0.92 0.92 0.88 1"/></material>

  <link name="post">
    <visual><origin xyz="-0.04 0 0.037"/><geometry><box size="0.03 0.03 0.074"/></geometry><material name="servo"/></visual>
  </link>
  <joint name="mount" type="fixed">
    <parent link="post"/><child link="palm"/>
    <origin xyz="0 0 0.12"/>
  </joint>
  <link name="palm">
    <inertial>
      <origin xyz="-0.0145 0.013 -0.0243"/><mass value="0.237"/>
      <inertia ixx="354e-6" iyy="261e-6" izz="529e-6" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="-0.03 0.003 -0.023"/><geometry><box size="0.07 0.116 0.046"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="-0.03 0.003 -0.023"/><geometry><box size="0.07 0.116 0.046"/></geometry></collision>
    <visual><origin xyz="0.021 0.007 -0.0235"/><geometry><box size="0.032 0.116 0.034"/></geometry><material name="servo"/></visual>
    <collision><origin xyz="0.021 0.007 -0.0235"/><geometry><box size="0.032 0.116 0.034"/></geometry></collision>
  </link>

  <joint name="index_mcp" type="revolute">
    <parent link="palm"/><child link="index_knuckle"/>
    <origin xyz="0.0279 -0.0384 -0.0158"/><axis xyz="0 -1 0"/>
    <limit lower="-0.314" upper="2.23" effort="0.95" velocity="8.48"/>
  </joint>
  <link name="index_knuckle">
    <inertial>
      <origin xyz="0.0339 0 0.0013"/><mass value="0.044"/>
      <inertia ixx="7.8e-6" iyy="14.8e-6" izz="11.5e-6" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0.0186 0 0"/><geometry><box size="0.019 0.034 0.02"/></geometry><material name="shell"/></visual>
  </link>
  <joint name="index_spread" type="revolute">
    <parent link="index_knuckle"/><child link="index_proximal"/>
    <origin xyz="0.0381 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-1.047" upper="1.047" effort="0.95" velocity="8.48"/>
  </joint>
  <link name="index_proximal">
    <inertial>
      <origin xyz="0.0075 0 -0.0012"/><mass value="0.032"/>
      <inertia ixx="4.8e-6" iyy="2.9e-6" izz="4.2e-6" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0.0075 0 -0.0012"/><geometry><box size="0.034 0.026 0.022"/></geometry><material name="servo"/></visual>
    <collision><origin xyz="0.0075 0 -0.0012"/><geometry><box size="0.034 0.026 0.022"/></geometry></collision>
  </link>
  <joint name="index_pip" type="revolute">
    <parent link="index_proximal"/><child link="index_medial"/>
    <origin xyz="0.015 0 0.0008"/><axis xyz="0 -1 0"/>
    <limit lower="-0.506" upper="1.885" effort="0.95" velocity="8.48"/>
  </joint>
  <link name="index_medial">
    <inertial>
      <origin xyz="0.029 0 -0.0055"/><mass value="0.037"/>
      <inertia ixx="5.7e-6" iyy="6.7e-6" izz="5.5e-6" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0.0315 0 -0.0075"/><geometry><box size="0.029 0.026 0.034"/></geometry><material name="servo"/></visual>
    <collision><origin xyz="0.0315 0 -0.0075"/><geometry><box size="0.029 0.026 0.034"/></geometry></collision>
  </link>
  <joint name="index_dip" type="revolute">
    <parent link="index_medial"/><child link="index_tip"/>
    <origin xyz="0.0361 0 0"/><axis xyz="0 -1 0"/>
    <limit lower="-0.366" upper="2.042" effort="0.95" velocity="8.48"/>
  </joint>
  <link name="index_tip">
    <inertial>
      <origin xyz="0.0269 0 0.0005"/><mass value="0.016"/>
      <inertia ixx="1.6e-6" iyy="2.9e-6" izz="3.4e-6" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0.0219 0 0.0005"/><geometry><sphere radius="0.012"/></geometry><material name="rubber"/></visual>
    <collision><origin xyz="0.0219 0 0.0005"/><geometry><sphere radius="0.012"/></geometry></collision>
    <visual><origin xyz="0.0375 0 0.0013"/><geometry><sphere radius="0.012"/></geometry><material name="rubber"/></visual>
    <collision><origin xyz="0.0375 0 0.0013"/><geometry><sphere radius="0.012"/></geometry></collision>
  </link>

  <joint name="middle_mcp" type="revolute">
    <parent link="palm"/><child link="middle_knuckle"/>
    <origin xyz="0.0279 0.0071 -0.0158"/><axis xyz="0 -1 0"/>
    <limit lower="-0.314" upper="2.23" effort="0.95" velocity="8.48"/>
  </joint>
  <link name="middle_knuckle">
    <inertial>
      <origin xyz="0.0339 0 0.0013"/><mass value="0.044"/>
      <inertia ixx="7.8e-6" iyy="14.8e-6" izz="11.5e-6" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0.0186 0 0"/><geometry><box size="0.019 0.034 0.02"/></geometry><material name="shell"/></visual>
  </link>
  <joint name="middle_spread" type="revolute">
    <parent link="middle_knuckle"/><child link="middle_proximal"/>
    <origin xyz="0.0381 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-1.047" upper="1.047" effort="0.95" velocity="8.48"/>
  </joint>
  <link name="middle_proximal">
    <inertial>
      <origin xyz="0.0075 0 -0.0012"/><mass value="0.032"/>
      <inertia ixx="4.8e-6" iyy="2.9e-6" izz="4.2e-6" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0.0075 0 -0.0012"/><geometry><box size="0.034 0.026 0.022"/></geometry><material name="servo"/></visual>
    <collision><origin xyz="0.0075 0 -0.0012"/><geometry><box size="0.034 0.026 0.022"/></geometry></collision>
  </link>
  <joint name="middle_pip" type="revolute">
    <parent link="middle_proximal"/><child link="middle_medial"/>
    <origin xyz="0.015 0 0.0008"/><axis xyz="0 -1 0"/>
    <limit lower="-0.506" upper="1.885" effort="0.95" velocity="8.48"/>
  </joint>
  <link name="middle_medial">
    <inertial>
      <origin xyz="0.029 0 -0.0055"/><mass value="0.037"/>
      <inertia ixx="5.7e-6" iyy="6.7e-6" izz="5.5e-6" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0.0315 0 -0.0075"/><geometry><box size="0.029 0.026 0.034"/></geometry><material name="servo"/></visual>
    <collision><origin xyz="0.0315 0 -0.0075"/><geometry><box size="0.029 0.026 0.034"/></geometry></collision>
  </link>
  <joint name="middle_dip" type="revolute">
    <parent link="middle_medial"/><child link="middle_tip"/>
    <origin xyz="0.0361 0 0"/><axis xyz="0 -1 0"/>
    <limit lower="-0.366" upper="2.042" effort="0.95" velocity="8.48"/>
  </joint>
  <link name="middle_tip">
    <inertial>
      <origin xyz="0.0269 0 0.0005"/><mass value="0.016"/>
      <inertia ixx="1.6e-6" iyy="2.9e-6" izz="3.4e-6" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0.0219 0 0.0005"/><geometry><sphere radius="0.012"/></geometry><material name="rubber"/></visual>
    <collision><origin xyz="0.0219 0 0.0005"/><geometry><sphere radius="0.012"/></geometry></collision>
    <visual><origin xyz="0.0375 0 0.0013"/><geometry><sphere radius="0.012"/></geometry><material name="rubber"/></visual>
    <collision><origin xyz="0.0375 0 0.0013"/><geometry><sphere radius="0.012"/></geometry></collision>
  </link>

  <joint name="ring_mcp" type="revolute">
    <parent link="palm"/><child link="ring_knuckle"/>
    <origin xyz="0.0279 0.0525 -0.0158"/><axis xyz="0 -1 0"/>
    <limit lower="-0.314" upper="2.23" effort="0.95" velocity="8.48"/>
  </joint>
  <link name="ring_knuckle">
    <inertial>
      <origin xyz="0.0339 0 0.0013"/><mass value="0.044"/>
      <inertia ixx="7.8e-6" iyy="14.8e-6" izz="11.5e-6" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0.0186 0 0"/><geometry><box size="0.019 0.034 0.02"/></geometry><material name="shell"/></visual>
  </link>
  <joint name="ring_spread" type="revolute">
    <parent link="ring_knuckle"/><child link="ring_proximal"/>
    <origin xyz="0.0381 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-1.047" upper="1.047" effort="0.95" velocity="8.48"/>
  </joint>
  <link name="ring_proximal">
    <inertial>
      <origin xyz="0.0075 0 -0.0012"/><mass value="0.032"/>
      <inertia ixx="4.8e-6" iyy="2.9e-6" izz="4.2e-6" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0.0075 0 -0.0012"/><geometry><box size="0.034 0.026 0.022"/></geometry><material name="servo"/></visual>
    <collision><origin xyz="0.0075 0 -0.0012"/><geometry><box size="0.034 0.026 0.022"/></geometry></collision>
  </link>
  <joint name="ring_pip" type="revolute">
    <parent link="ring_proximal"/><child link="ring_medial"/>
    <origin xyz="0.015 0 0.0008"/><axis xyz="0 -1 0"/>
    <limit lower="-0.506" upper="1.885" effort="0.95" velocity="8.48"/>
  </joint>
  <link name="ring_medial">
    <inertial>
      <origin xyz="0.029 0 -0.0055"/><mass value="0.037"/>
      <inertia ixx="5.7e-6" iyy="6.7e-6" izz="5.5e-6" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0.0315 0 -0.0075"/><geometry><box size="0.029 0.026 0.034"/></geometry><material name="servo"/></visual>
    <collision><origin xyz="0.0315 0 -0.0075"/><geometry><box size="0.029 0.026 0.034"/></geometry></collision>
  </link>
  <joint name="ring_dip" type="revolute">
    <parent link="ring_medial"/><child link="ring_tip"/>
    <origin xyz="0.0361 0 0"/><axis xyz="0 -1 0"/>
    <limit lower="-0.366" upper="2.042" effort="0.95" velocity="8.48"/>
  </joint>
  <link name="ring_tip">
    <inertial>
      <origin xyz="0.0269 0 0.0005"/><mass value="0.016"/>
      <inertia ixx="1.6e-6" iyy="2.9e-6" izz="3.4e-6" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0.0219 0 0.0005"/><geometry><sphere radius="0.012"/></geometry><material name="rubber"/></visual>
    <collision><origin xyz="0.0219 0 0.0005"/><geometry><sphere radius="0.012"/></geometry></collision>
    <visual><origin xyz="0.0375 0 0.0013"/><geometry><sphere radius="0.012"/></geometry><material name="rubber"/></visual>
    <collision><origin xyz="0.0375 0 0.0013"/><geometry><sphere radius="0.012"/></geometry></collision>
  </link>

  <joint name="thumb_cmc" type="revolute">
    <parent link="palm"/><child link="thumb_base"/>
    <origin xyz="-0.0474 -0.0288 -0.0129"/><axis xyz="-1 0 0"/>
    <limit lower="-0.349" upper="2.094" effort="0.95" velocity="8.48"/>
  </joint>
  <link name="thumb_base">
    <inertial>
      <origin xyz="0.002 0 -0.0075"/><mass value="0.032"/>
      <inertia ixx="4.2e-6" iyy="2.9e-6" izz="4.8e-6" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0.002 0 -0.0075"/><geometry><box size="0.022 0.026 0.034"/></geometry><material name="servo"/></visual>
  </link>
  <joint name="thumb_roll" type="revolute">
    <parent link="thumb_base"/><child link="thumb_knuckle"/>
    <origin xyz="0 -0.0143 0"/><axis xyz="0 -1 0"/>
    <limit lower="-0.47" upper="2.443" effort="0.95" velocity="8.48"/>
  </joint>
  <link name="thumb_knuckle">
    <inertial>
      <origin xyz="0 -0.0069 0"/><mass value="0.003"/>
      <inertia ixx="0.59e-6" iyy="0.22e-6" izz="0.55e-6" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 -0.0039 0"/><geometry><box size="0.02 0.008 0.03"/></geometry><material name="shell"/></visual>
  </link>
  <joint name="thumb_mcp" type="revolute">
    <parent link="thumb_knuckle"/><child link="thumb_medial"/>
    <origin xyz="0 -0.017 0"/><axis xyz="0 0 1"/>
    <limit lower="-1.2" upper="1.9" effort="0.95" velocity="8.48"/>
  </joint>
  <link name="thumb_medial">
    <inertial>
      <origin xyz="-0.0021 -0.0159 -0.0006"/><mass value="0.038"/>
      <inertia ixx="8.5e-6" iyy="3.8e-6" izz="7.7e-6" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 -0.0105 -0.0005"/><geometry><box size="0.02 0.04 0.024"/></geometry><material name="servo"/></visual>
    <collision><origin xyz="0 -0.0105 -0.0005"/><geometry><box size="0.02 0.04 0.024"/></geometry></collision>
  </link>
  <joint name="thumb_ip" type="revolute">
    <parent link="thumb_medial"/><child link="thumb_tip"/>
    <origin xyz="0 -0.0466 0"/><axis xyz="0 0 1"/>
    <limit lower="-1.34" upper="1.88" effort="0.95" velocity="8.48"/>
  </joint>
  <link name="thumb_tip">
    <inertial>
      <origin xyz="-0.001 -0.0243 -0.0002"/><mass value="0.049"/>
      <inertia ixx="20.4e-6" iyy="4.3e-6" izz="19.8e-6" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 -0.0085 0.0003"/><geometry><box size="0.02 0.036 0.024"/></geometry><material name="servo"/></visual>
    <collision><origin xyz="0 -0.0085 0.0003"/><geometry><box size="0.02 0.036 0.024"/></geometry></collision>
    <visual><origin xyz="0.0009 -0.0343 -0.0002"/><geometry><sphere radius="0.012"/></geometry><material name="rubber"/></visual>
    <collision><origin xyz="0.0009 -0.0343 -0.0002"/><geometry><sphere radius="0.012"/></geometry></collision>
    <visual><origin xyz="0.0013 -0.0496 -0.0002"/><geometry><sphere radius="0.012"/></geometry><material name="rubber"/></visual>
    <collision><origin xyz="0.0013 -0.0496 -0.0002"/><geometry><sphere radius="0.012"/></geometry></collision>
  </link>
</robot>
