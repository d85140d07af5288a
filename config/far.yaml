# A roof 1 to 10 m away.
stereo:
  min_range_m: 0.9  # m; a shorter search is quicker, and has fewer false matches to choose from
  max_range_m: 15.0  # m; at 10 m one pixel of disparity spans metres, so leave room
