<?xml version="1.0"?>
<!--
  The sensor rig, as its rig file describes it. In a bolter's URDF:

    <xacro:include filename="$(find rock_perception)/urdf/sensor_rig.xacro"/>
    <xacro:sensor_rig rig_file="/etc/bolter/rig.yaml" parent="mast_link" xyz="0.3 0 0.1"/>
-->
<robot xmlns:xacro="http://www.ros.org/wiki/xacro">
  <!-- With no parent, the rig's frame is the root. -->
  <xacro:macro name="sensor_rig" params="rig_file parent:='' xyz:='0 0 0' rpy:='0 0 0' prefix:=''">
    <xacro:property name="rig" value="${xacro.load_yaml(rig_file)}"/>
    <xacro:property name="sensors" value="${rig['sensors']}"/>
    <xacro:property name="rig_link" value="${prefix}${rig['frame']}"/>

    <!-- With no known centre, the rig's frame is the left camera's, and that makes the link. -->
    <xacro:unless value="${rig['frame'] == sensors['left']['frame']}">
      <link name="${rig_link}"/>
    </xacro:unless>
    <xacro:if value="${parent != ''}">
      <joint name="${rig_link}_joint" type="fixed">
        <parent link="${parent}"/>
        <child link="${rig_link}"/>
        <origin xyz="${xyz}" rpy="${rpy}"/>
      </joint>
    </xacro:if>

    <xacro:rig_sensor sensor="${sensors.get('left')}" size="0.04 0.06 0.025"/>
    <xacro:rig_sensor sensor="${sensors.get('right')}" size="0.04 0.06 0.025"/>
    <xacro:rig_sensor sensor="${sensors.get('color')}" size="0.01 0.01 0.026"/>
    <!-- Depth that is aligned to colour shares that camera's frame. -->
    <xacro:if value="${(sensors.get('depth') or dict()).get('frame') != (sensors.get('color') or dict()).get('frame')}">
      <xacro:rig_sensor sensor="${sensors.get('depth')}" size="0.061 0.061 0.025"/>
    </xacro:if>
  </xacro:macro>

  <!-- The box is only for the eye. It lies behind the lens. -->
  <xacro:macro name="rig_sensor" params="sensor size rig_link:=^ prefix:=^">
    <xacro:if value="${sensor is not None}">
      <link name="${prefix}${sensor['frame']}">
        <visual>
          <origin xyz="0 0 -0.013"/>
          <geometry><box size="${size}"/></geometry>
          <material name="rig_sensor"><color rgba="0.3 0.3 0.35 1"/></material>
        </visual>
      </link>
    </xacro:if>
    <xacro:if value="${sensor is not None and prefix + sensor['frame'] != rig_link}">
      <joint name="${prefix}${sensor['frame']}_joint" type="fixed">
        <parent link="${rig_link}"/>
        <child link="${prefix}${sensor['frame']}"/>
        <origin xyz="${' '.join(map(str, sensor['xyz_m']))}"
                rpy="${' '.join(map(str, sensor['rpy_rad']))}"/>
      </joint>
    </xacro:if>
  </xacro:macro>
</robot>
