# For realsense2_camera 4.51.1 to 4.54.1.
/**:
  ros__parameters:
    device_type: l515
    publish_tf: false
    enable_color: true
    # Either of these would keep the laser on, just as enable_depth does.
    enable_infra: false
    enable_confidence: false
    # Otherwise stamps drift from the host's clock, and can jump back by over an hour.
    depth_module.global_time_enabled: true
    rgb_camera.global_time_enabled: true
    motion_module.global_time_enabled: true
    # The default depends on the middleware, and best effort loses images over 0.5 MB.
    color_qos: DEFAULT
    depth_qos: DEFAULT
