"""The live ROS 2 graph: one file for each node, and the pieces that they share."""
