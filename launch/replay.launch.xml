<?xml version="1.0"?>
<!-- A bag through the live graph. The arguments of perception.launch.xml apply too. -->
<launch>
  <arg name="bag" description="A rosbag2 folder, a ROS 1 bag or an aedat4 file."/>
  <arg name="rate" default="1.0" description="The speed of the replay; 1 is the bag's own."/>
  <arg name="loop" default="false" description="Play it again and again."/>
  <arg name="rviz" default="true" description="Show the results."/>

  <let name="share" value="$(find-pkg-share rock_perception)"/>
  <include file="$(var share)/launch/perception.launch.xml">
    <arg name="use_sim_time" value="true"/>
  </include>

  <let name="rosbag2"
       value="$(eval &quot;not '''$(var bag)'''.lower().endswith(('.bag', '.active', '.aedat4'))&quot;)"/>
  <!-- when_ready holds the player back until the nodes are listening. -->
  <group if="$(var rosbag2)">
    <node unless="$(var loop)" pkg="rock_perception" exec="when_ready" output="screen"
          namespace="$(var root)/rock_perception"
          args="ros2 bag play $(var bag) --rate $(var rate) --clock 100"/>
    <node if="$(var loop)" pkg="rock_perception" exec="when_ready" output="screen"
          namespace="$(var root)/rock_perception"
          args="ros2 bag play $(var bag) --rate $(var rate) --clock 100 --loop"/>
  </group>
  <group unless="$(var rosbag2)">
    <node unless="$(var loop)" pkg="rock_perception" exec="when_ready" output="screen"
          namespace="$(var root)/rock_perception"
          args="ros2 run rock_perception rock-perception play $(var bag) --rate $(var rate) --namespace=$(var root) --config=$(var config)"/>
    <node if="$(var loop)" pkg="rock_perception" exec="when_ready" output="screen"
          namespace="$(var root)/rock_perception"
          args="ros2 run rock_perception rock-perception play $(var bag) --rate $(var rate) --namespace=$(var root) --config=$(var config) --loop"/>
  </group>

  <node if="$(var rviz)" pkg="rviz2" exec="rviz2" args="-d $(var share)/config/rock_perception.rviz">
    <param name="use_sim_time" value="true"/>
  </node>
</launch>
