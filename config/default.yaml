# Every parameter, at its default. Copy what you change into a file of your own, and give that to
# `rock-perception process --config`, or to a launch file as `config:=`.
events:
  max_wait_s: 0.3  # s that a window waits for the right camera
  hot_pixel_ratio: 5.0  # a pixel is hot when it fires this many times as often as its neighbours
  filter_noise: true  # drop events that no neighbouring pixel supports
  max_misalignment_px: 0.7  # pixels between the two cameras' rows at which depth is withheld
  max_lidar_error_px: 0.7  # pixels of disparity from the L515's at which depth is withheld
segmentation:
  model: ''  # an ONNX file; empty for the shipped network
  color_model: ''  # likewise, for the L515's colour pictures
  rock_threshold: 0.8  # the least probability at which a pixel is called rock
  color_threshold: 0.7  # likewise, in colour pictures
stereo:
  model: ''
  min_range_m: 0.7  # m; the nearest surface that is searched for
  max_range_m: 12.0  # m; farther depth is unknown
  max_sigma_px: 0.8  # pixels; depth is unknown where the disparity is less certain
  sparse_sigma_px: 3.0  # likewise, for the edges that fire in a nearly silent view
roof:
  bit_diameter_m: 0.025  # m
  plate_size_m: 0.15  # m; a site's axis is the normal over this width
  clearance_m: 0.06  # m from the bit in open rock to straps, plates, cables and the unknown
  wire_clearance_m: 0.01  # m from the bit to the wires of a mesh
  hanging_depth_m: 0.5  # m that a cable may hang below the roof
  max_slope_deg: 30.0  # degrees of a site's axis from the vertical
  max_height_sigma_m: 0.012  # m; no site where the height is less certain
  max_axis_sigma_deg: 6.5  # degrees; no site where the axis is less certain
  bolt_spacing_m: 1.2  # m; 30 CFR 75.222 allows 1.5
  map_size_m: 6.4  # m; the side of the square that the map remembers
  max_age_s: 900.0  # s after which roof that has not been seen again is unknown
  time_to_live_s: 1.0  # s after their stamp at which sites are void
  map_file: ''  # for the roof_map node's save and load services
lidar:
  depth_scale_m: 0.001  # m in one unit of 16-bit depth; 0.00025 straight from the L515's SDK
  max_skew_s: 0.02  # s between paired colour and depth, at most
frames:
  prefix: ''  # put before every frame but odom
  odom: odom
  rig: rig_link
  left: davis_left_optical_frame  # where its CameraInfo names no frame
  right: davis_right_optical_frame
  rectified: davis_left_rect_optical_frame  # the frame of every result
topics:  # for `process` only; empty to find each by type and name
  left_events: ''
  right_events: ''
  color: ''
  depth: ''
live:  # for the nodes only
  max_lag_s: 0.2  # s that a stage may be behind before it skips to the newest frame
  max_event_lag_s: 1.0  # s that events may wait before they are dropped
  timeout_s: 1.0  # s of silence after which an input has stopped
