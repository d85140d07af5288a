# A roof 1 to 2 m away. A match far beyond it can only be false.
stereo:
  min_range_m: 0.6  # m; leaves room for bolts and cables that hang below the roof
  max_range_m: 3.0  # m
