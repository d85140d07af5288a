# AN EXAMPLE, NOT A CALIBRATION. These numbers describe no real rig, and nothing loads this file
# by default. Copy it, and replace every number with your own: wrong ones give wrong depth.
# The format is in docs/rig-file.md.
version: 1
frame: rig_link  # here x is forward, y left and z up, and the sensors look up at the roof
sensors:
  left:  # the left event camera, as seen from behind the pair; the only sensor that is required
    frame: davis_left_optical_frame
    xyz_m: [0.0, 0.06, 0.04]  # the optical frame's origin, in the rig's frame
    rpy_rad: [0.0, 0.0, -1.5707963268]  # its roll, pitch and yaw, as in a URDF origin
    width: 346
    height: 260
    fx: 324.0  # in pixels, like fy, cx and cy
    fy: 324.0
    cx: 172.5
    cy: 129.5
    distortion_model: plumb_bob  # or rational_polynomial, or equidistant
    distortion: [-0.3, 0.1, 0.0, 0.0, 0.0]  # k1, k2, p1, p2, k3
  right:
    frame: davis_right_optical_frame
    xyz_m: [0.0, -0.06, 0.04]
    rpy_rad: [0.0, 0.0, -1.5707963268]
    width: 346
    height: 260
    fx: 324.0
    fy: 324.0
    cx: 172.5
    cy: 129.5
    distortion_model: plumb_bob
    distortion: [-0.3, 0.1, 0.0, 0.0, 0.0]
  color:  # the L515's colour camera
    frame: camera_color_optical_frame
    xyz_m: [-0.064, 0.0, 0.03]
    rpy_rad: [0.0, 0.0, -1.5707963268]
    width: 1280
    height: 720
    fx: 910.0
    fy: 910.0
    cx: 639.5
    cy: 359.5
    distortion_model: plumb_bob
    distortion: [0.15, -0.48, 0.0, 0.0, 0.43]
  depth:  # the L515's depth camera
    frame: camera_depth_optical_frame
    xyz_m: [-0.05, 0.0, 0.03]
    rpy_rad: [0.0, 0.0, -1.5707963268]
    width: 640
    height: 480
    fx: 460.0
    fy: 460.0
    cx: 319.5
    cy: 239.5
    distortion_model: plumb_bob
    distortion: [0.0, 0.0, 0.0, 0.0, 0.0]
