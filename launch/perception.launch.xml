<?xml version="1.0"?>
<!-- The nodes alone, on whatever publishes the inputs. -->
<launch>
  <arg name="calibration" default="" description="A rig file. It wins over CameraInfo and TF."/>
  <arg name="config" default="" description="A file of parameters, such as config/near.yaml."/>
  <arg name="namespace" default="" description="Put before every topic, for twin booms."/>
  <arg name="frame_prefix" default="" description="Put before every frame but odom."/>
  <arg name="use_sim_time" default="false" description="Stamp the diagnostics by /clock."/>

  <let name="root" value="$(eval &quot;('/' + '$(var namespace)'.strip('/')).rstrip('/')&quot;)"/>
  <arg name="left_events" default="$(var root)/davis/left/events" description="An input topic."/>
  <arg name="left_info" default="$(var root)/davis/left/camera_info" description="An input topic."/>
  <arg name="right_events" default="$(var root)/davis/right/events" description="An input topic."/>
  <arg name="right_info" default="$(var root)/davis/right/camera_info" description="An input topic."/>
  <arg name="color_image" default="$(var root)/camera/color/image_raw" description="An input topic."/>
  <arg name="color_info" default="$(var root)/camera/color/camera_info" description="An input topic."/>
  <arg name="depth_image" default="$(var root)/camera/depth/image_rect_raw" description="An input topic."/>
  <arg name="depth_info" default="$(var root)/camera/depth/camera_info" description="An input topic."/>
  <arg name="depth_driver" default="$(var root)/camera/camera" description="The node that owns the laser."/>

  <node pkg="rock_perception" exec="event_accumulator" namespace="$(var root)/rock_perception"
        output="screen" respawn="true" respawn_delay="1.0">
    <param name="config" value="$(var config)" type="str"/>
    <param name="frames.prefix" value="$(var frame_prefix)" type="str"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
    <param name="calibration" value="$(var calibration)" type="str"/>
    <remap from="/davis/left/events" to="$(var left_events)"/>
    <remap from="/davis/left/camera_info" to="$(var left_info)"/>
    <remap from="/davis/right/events" to="$(var right_events)"/>
    <remap from="/camera/depth/image_rect_raw" to="$(var depth_image)"/>
    <remap from="/camera/depth/camera_info" to="$(var depth_info)"/>
    <remap from="/davis/right/camera_info" to="$(var right_info)"/>
  </node>

  <node pkg="rock_perception" exec="segmentation" namespace="$(var root)/rock_perception"
        output="screen" respawn="true" respawn_delay="1.0">
    <param name="config" value="$(var config)" type="str"/>
    <param name="frames.prefix" value="$(var frame_prefix)" type="str"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
  </node>

  <node pkg="rock_perception" exec="stereo_disparity" namespace="$(var root)/rock_perception"
        output="screen" respawn="true" respawn_delay="1.0">
    <param name="config" value="$(var config)" type="str"/>
    <param name="frames.prefix" value="$(var frame_prefix)" type="str"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
  </node>

  <node pkg="rock_perception" exec="roof_map" namespace="$(var root)/rock_perception"
        output="screen" respawn="true" respawn_delay="1.0">
    <param name="config" value="$(var config)" type="str"/>
    <param name="frames.prefix" value="$(var frame_prefix)" type="str"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
  </node>

  <node pkg="rock_perception" exec="l515_bridge" namespace="$(var root)/rock_perception"
        output="screen" respawn="true" respawn_delay="1.0">
    <param name="config" value="$(var config)" type="str"/>
    <param name="frames.prefix" value="$(var frame_prefix)" type="str"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
    <param name="calibration" value="$(var calibration)" type="str"/>
    <remap from="/camera/color/image_raw" to="$(var color_image)"/>
    <remap from="/camera/color/camera_info" to="$(var color_info)"/>
    <remap from="/camera/depth/image_rect_raw" to="$(var depth_image)"/>
    <remap from="/camera/depth/camera_info" to="$(var depth_info)"/>
    <remap from="/camera/camera/set_parameters_atomically"
           to="$(var depth_driver)/set_parameters_atomically"/>
  </node>

  <node pkg="rock_perception" exec="reprojection" namespace="$(var root)/rock_perception"
        output="screen" respawn="true" respawn_delay="1.0">
    <param name="config" value="$(var config)" type="str"/>
    <param name="frames.prefix" value="$(var frame_prefix)" type="str"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
    <param name="calibration" value="$(var calibration)" type="str"/>
    <remap from="/davis/left/camera_info" to="$(var left_info)"/>
    <remap from="/davis/right/camera_info" to="$(var right_info)"/>
  </node>
</launch>
