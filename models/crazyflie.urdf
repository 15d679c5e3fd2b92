<?xml version="1.0"?>
<!-- A Crazyflie 2.1 Brushless as one rigid body. Mass and inertia are those that crazyflow (MIT)
     gives for its cf21B_500. The discs are the propellers. -->
<robot name="crazyflie">
  <link name="base">
    <inertial>
      <mass value="0.0434"/>
      <inertia ixx="25e-6" iyy="28e-6" izz="49e-6" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><geometry><box size="0.07 0.07 0.024"/></geometry></collision>
    <collision><origin xyz="0.0354 -0.0354 0.012"/><geometry><cylinder radius="0.0275" length="0.004"/></geometry></collision>
    <collision><origin xyz="-0.0354 -0.0354 0.012"/><geometry><cylinder radius="0.0275" length="0.004"/></geometry></collision>
    <collision><origin xyz="-0.0354 0.0354 0.012"/><geometry><cylinder radius="0.0275" length="0.004"/></geometry></collision>
    <collision><origin xyz="0.0354 0.0354 0.012"/><geometry><cylinder radius="0.0275" length="0.004"/></geometry></collision>
  </link>
</robot>
