"""Bags and aedat4 files in, bags out, and the ROS messages in them, with no ROS install."""
