<?xml version="1.0"?>
<package format="3">
  <name>sim2real</name>
  <version>0.1.0</version>
  <description>Take a learned control policy from simulation to a robot and back.</description>
  <maintainer email="maintainers@sim2real.invalid">The sim2real maintainers</maintainer>
  <license>Apache-2.0</license>

  <!-- The Python dependencies are in setup.py: rosdep has no keys for most of them. -->
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <!-- rviz:=true needs rviz2, which a robot without a screen should not have to install. -->

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
