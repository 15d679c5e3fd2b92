<robot name="hopper">
  <link name="base">
    <inertial><mass value="2"/><inertia ixx="0.01" iyy="0.01" izz="0.01"/></inertial>
  </link>
  <joint name="hip" type="revolute">
    <parent link="base"/><child link="thigh"/><axis xyz="0 1 0"/>
    <limit lower="-1.5" upper="1.5" effort="10" velocity="20"/>
  </joint>
  <link name="thigh">
    <inertial>
      <origin xyz="0 0 -0.1"/><mass value="0.5"/><inertia ixx="0.002" iyy="0.002" izz="0.0002"/>
    </inertial>
  </link>
  <joint name="knee" type="revolute">
    <parent link="thigh"/><child link="shin"/><origin xyz="0 0 -0.2"/><axis xyz="0 1 0"/>
    <limit lower="-2.5" upper="0" effort="12" velocity="15"/>
  </joint>
  <link name="shin">
    <inertial>
      <origin xyz="0 0 -0.1"/><mass value="0.2"/><inertia ixx="0.001" iyy="0.001" izz="0.0001"/>
    </inertial>
  </link>
  <joint name="ankle" type="fixed">
    <parent link="shin"/><child link="foot"/><origin xyz="0 0 -0.2"/>
  </joint>
  <link name="foot"><collision><geometry><sphere radius="0.02"/></geometry></collision></link>
</robot>
