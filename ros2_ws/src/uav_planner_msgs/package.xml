<?xml version="1.0"?>
<package format="3">
  <name>uav_planner_msgs</name>
  <version>0.2.0</version>
  <description>The messages between uav_planner's stages, and its actions.</description>
  <maintainer email="maintainers@uav-planner.invalid">The uav_planner authors</maintainer>
  <license>BSD-3-Clause</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>rosidl_default_generators</buildtool_depend>
  <depend>action_msgs</depend>
  <depend>builtin_interfaces</depend>
  <depend>geometry_msgs</depend>
  <exec_depend>rosidl_default_runtime</exec_depend>
  <member_of_group>rosidl_interface_packages</member_of_group>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
