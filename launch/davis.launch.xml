<?xml version="1.0"?>
<!-- Two synchronised DAVIS346s, under either port of dv-ros2. -->
<launch>
  <arg name="left_serial" description="The left camera's serial number, such as 0466 or 00000466."/>
  <arg name="right_serial" description="The right camera's serial number."/>
  <arg name="master" default="left" description="The camera whose sync output holds the cable.">
    <choice value="left"/>
    <choice value="right"/>
  </arg>
  <arg name="driver" default="grasp" description="grasp-lyrl/dv-ros2-wrapper, or Telios/dv-ros2.">
    <choice value="grasp"/>
    <choice value="telios"/>
  </arg>
  <arg name="namespace" default="" description="Put before every topic, for twin booms."/>
  <arg name="frames" default="false" description="Send frames too, for calibrating. They trigger events."/>
  <arg name="driver_calibration" default="" description="An exported dv.json, for the drivers' own CameraInfo."/>

  <let name="left_name" value="DAVIS346_$(eval &quot;'$(var left_serial)'.zfill(8)&quot;)"/>
  <let name="right_name" value="DAVIS346_$(eval &quot;'$(var right_serial)'.zfill(8)&quot;)"/>
  <!-- A launch file can refuse only by a choice that is not met. -->
  <arg name="serials" description="Do not set. left_serial and right_serial must differ."
       default="$(eval &quot;'two different serials' if len({'$(var left_name)', '$(var right_name)', 'DAVIS346_00000000'}) == 3 else 'equal or empty serials'&quot;)">
    <choice value="two different serials"/>
  </arg>

  <let name="slave" value="$(eval &quot;'right' if '$(var master)' == 'left' else 'left'&quot;)"/>
  <let name="master_name" value="$(var $(var master)_name)"/>
  <let name="slave_name" value="$(var $(var slave)_name)"/>
  <let name="davis" value="$(eval &quot;('/' + '$(var namespace)'.strip('/')).rstrip('/')&quot;)/davis"/>
  <let name="settings" value="$(find-pkg-share rock_perception)/config/drivers/davis_$(var driver).yaml"/>

  <let name="send_frames" value="$(eval &quot;'$(var frames)'.lower() in ('true', '1')&quot;)"/>
  <let name="readout" value="$(eval &quot;0 if $(var send_frames) else 1&quot;)"/>

  <!-- The drivers' /tf would give each camera a second parent, its IMU, so it is moved aside. -->
  <group if="$(eval &quot;'$(var driver)' == 'grasp'&quot;)">
    <node pkg="dv_ros2_capture" exec="capture_node" namespace="$(var davis)/$(var master)" output="screen">
      <param from="$(var settings)"/>
      <param name="cameraName" value="$(var master_name)"/>
      <param name="syncDevices" value="[$(var slave_name)]"/>
      <param name="readoutMode" value="$(var readout)"/>
      <param name="frames" value="$(var send_frames)"/>
      <param name="cameraCalibrationFilePath" value="$(var driver_calibration)" type="str"/>
      <remap from="camera/image" to="image_raw"/>
      <remap from="/tf" to="driver_tf"/>
    </node>
    <node pkg="dv_ros2_capture" exec="capture_node" namespace="$(var davis)/$(var slave)" output="screen">
      <param from="$(var settings)"/>
      <param name="cameraName" value="$(var slave_name)"/>
      <param name="waitForSync" value="true"/>
      <param name="readoutMode" value="$(var readout)"/>
      <param name="frames" value="$(var send_frames)"/>
      <param name="cameraCalibrationFilePath" value="$(var driver_calibration)" type="str"/>
      <remap from="camera/image" to="image_raw"/>
      <remap from="/tf" to="driver_tf"/>
    </node>
  </group>

  <group if="$(eval &quot;'$(var driver)' == 'telios'&quot;)">
    <node pkg="dv_ros2_capture" exec="dv_ros2_capture_node" namespace="$(var davis)/$(var master)" output="screen">
      <param from="$(var settings)"/>
      <param name="camera_name" value="$(var master_name)"/>
      <param name="sync_device_list" value="[$(var slave_name)]"/>
      <param name="frames" value="$(var send_frames)"/>
      <param name="camera_calibration_file_path" value="$(var driver_calibration)" type="str"/>
      <remap from="frame" to="image_raw"/>
      <remap from="/tf" to="driver_tf"/>
    </node>
    <node pkg="dv_ros2_capture" exec="dv_ros2_capture_node" namespace="$(var davis)/$(var slave)" output="screen">
      <param from="$(var settings)"/>
      <param name="camera_name" value="$(var slave_name)"/>
      <!-- This port has the switch inverted: a slave with it off never publishes. -->
      <param name="wait_for_sync" value="true"/>
      <param name="frames" value="$(var send_frames)"/>
      <param name="camera_calibration_file_path" value="$(var driver_calibration)" type="str"/>
      <remap from="frame" to="image_raw"/>
      <remap from="/tf" to="driver_tf"/>
    </node>
  </group>
</launch>
