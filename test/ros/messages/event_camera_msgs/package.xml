<?xml version="1.0"?>
<package format="3">
  <name>event_camera_msgs</name>
  <version>0.0.0</version>
  <description>The wire format that rock_perception's tests need, under its usual name.</description>
  <maintainer email="maintainers@rock-perception.example">The rock_perception maintainers</maintainer>
  <license>Apache-2.0</license>
  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>rosidl_default_generators</buildtool_depend>
  <depend>std_msgs</depend>
  <member_of_group>rosidl_interface_packages</member_of_group>
  <export><build_type>ament_cmake</build_type></export>
</package>
