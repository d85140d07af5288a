<?xml version="1.0"?>
<!-- The sensor rig by itself: xacro rig.urdf.xacro rig_file:=/absolute/path/rig.yaml -->
<robot name="sensor_rig" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:arg name="prefix" default=""/>
  <xacro:include filename="sensor_rig.xacro"/>
  <xacro:sensor_rig rig_file="$(arg rig_file)" prefix="$(arg prefix)"/>
</robot>
