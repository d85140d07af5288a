"""Segmentation and stereo at run time, without torch."""
