# For the capture_node of grasp-lyrl/dv-ros2-wrapper.
/**:
  ros__parameters:
    timeIncrement: 10000  # us in a packet; shorter ones cost time and gain nothing at 30 Hz
    readoutMode: 1  # events only, since each frame's exposure fires false events
    frames: false
    imu: false
    triggers: false
    noiseFiltering: false  # the accumulator filters, so that recordings keep every event
    undistortEvents: false
