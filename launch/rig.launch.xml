<?xml version="1.0"?>
<!-- Drivers, URDF and nodes. The arguments of davis.launch.xml and perception.launch.xml apply too. -->
<launch>
  <arg name="calibration" default="" description="A rig file, or another calibration. Depth needs one."/>
  <arg name="left_serial" description="The left camera's serial number, such as 0466 or 00000466."/>
  <arg name="right_serial" description="The right camera's serial number."/>
  <arg name="l515" default="true" description="Start the L515's driver."/>
  <arg name="laser" default="false" description="Only for collecting training data: it triggers events."/>
  <arg name="record" default="" description="A new folder, in which to record the inputs."/>
  <arg name="urdf" default="true" description="False where the bolter's own URDF holds the rig."/>

  <let name="share" value="$(find-pkg-share rock_perception)"/>
  <!-- xacro would look for a relative path beside its own file. -->
  <let name="rig_file"
       value="$(eval &quot;(lambda p: p / 'rig.yaml' if p.is_dir() else p)(__import__('pathlib').Path('$(var calibration)').expanduser().absolute())&quot;)"/>
  <!-- Only a rig file makes a URDF. The nodes publish what other calibrations say on /tf_static. -->
  <let name="with_urdf"
       value="$(eval &quot;'$(var urdf)'.lower() in ('true', '1') and '$(var calibration)' != '' and (lambda p: p.is_file() and b'rpy_rad' in p.read_bytes())(__import__('pathlib').Path('$(var rig_file)'))&quot;)"/>

  <!-- The nodes choose this transport by themselves. The drivers and the recorder need it too. -->
  <let name="profile"
       value="$(env FASTDDS_DEFAULT_PROFILES_FILE $(env FASTRTPS_DEFAULT_PROFILES_FILE $(var share)/config/fastdds.xml))"/>
  <set_env name="FASTRTPS_DEFAULT_PROFILES_FILE" value="$(var profile)"/>
  <set_env name="FASTDDS_DEFAULT_PROFILES_FILE" value="$(var profile)"/>

  <include file="$(var share)/launch/davis.launch.xml">
    <arg name="left_serial" value="$(var left_serial)"/>
    <arg name="right_serial" value="$(var right_serial)"/>
  </include>
  <include file="$(var share)/launch/perception.launch.xml"/>

  <node if="$(var l515)" pkg="realsense2_camera" exec="realsense2_camera_node" name="camera"
        namespace="$(var root)/camera" output="screen">
    <param from="$(var share)/config/drivers/l515.yaml"/>
    <param name="camera_name" value="$(var frame_prefix)camera"/>
    <param name="enable_depth" value="$(eval &quot;'$(var laser)'.lower() in ('true', '1')&quot;)"/>
    <!-- The rig file places its optical frames. The driver's own are only for calibrating. -->
    <param name="publish_tf" value="$(var send_frames)"/>
    <remap from="/tf_static" to="driver_tf_static"/>
  </node>

  <node if="$(var with_urdf)" pkg="robot_state_publisher" exec="robot_state_publisher"
        namespace="$(var root)/rock_perception">
    <param name="robot_description" type="str"
           value="$(command &quot;xacro '$(var share)/urdf/rig.urdf.xacro' 'rig_file:=$(var rig_file)' 'prefix:=$(var frame_prefix)'&quot;)"/>
  </node>

  <executable if="$(eval &quot;'$(var record)' != '' and $(var send_frames)&quot;)" output="screen"
              cmd="ros2 bag record --output $(var record) $(var davis)/left/image_raw $(var davis)/right/image_raw
                   $(var color_image) $(var depth_info) $(var root)/camera/driver_tf_static"/>
  <executable if="$(eval &quot;'$(var record)' != '' and not $(var send_frames)&quot;)" output="screen"
              cmd="ros2 bag record --output $(var record) /tf /tf_static
                   $(var left_events) $(var left_info) $(var right_events) $(var right_info)
                   $(var color_image) $(var color_info) $(var depth_image) $(var depth_info)"/>
</launch>
