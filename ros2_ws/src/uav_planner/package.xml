<?xml version="1.0"?>
<package format="3">
  <name>uav_planner</name>
  <version>0.2.0</version>
  <description>Depth in, PX4 setpoints out: learned planning behind a safety filter.</description>
  <maintainer email="maintainers@uav-planner.invalid">The uav_planner authors</maintainer>
  <license>BSD-3-Clause</license>

  <!-- The Python libraries come from pip: see pyproject.toml and docs/ros.md. -->
  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>px4_msgs</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>uav_planner_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>

  <!-- For the overlay node alone: everything else runs without them. -->
  <exec_depend>cv_bridge</exec_depend>
  <exec_depend>python3-opencv</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
