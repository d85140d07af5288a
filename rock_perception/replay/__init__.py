"""The whole pipeline on a recording, with no ROS install."""

from rock_perception.replay.look_ahead import measure_clocks
from rock_perception.replay.process import process_recording
from rock_perception.report.summary import Score, Summary

__all__ = ['Score', 'Summary', 'measure_clocks', 'process_recording']
