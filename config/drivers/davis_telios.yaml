# For the dv_ros2_capture_node of Telios/dv-ros2.
/**:
  ros__parameters:
    time_increment: 10000  # us in a packet; its queue holds only ten of them
    frames: false
    imu: false
    triggers: false
    noise_filtering: false  # the accumulator filters, so that recordings keep every event
