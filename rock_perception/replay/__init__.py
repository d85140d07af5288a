"""The whole pipeline on a recording, with no ROS install."""

from rock_perception.replay.process import process_recording
from rock_perception.report.summary import Score, Summary

__all__ = ['Score', 'Summary', 'process_recording']
