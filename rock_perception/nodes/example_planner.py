"""An example of a drill planner's side. It needs nothing of this package, so copy it freely.

It keeps to one site, by its id, for as long as that is offered, and publishes its pose as
`drill_target`: a PoseArray of one pose, or of none when it has no site that it may trust.
"""

import time
from contextlib import suppress
from typing import Any

import numpy as np
import rclpy
from geometry_msgs.msg import Point, Pose, PoseArray, Quaternion
from rclpy.clock import Clock, ClockType
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2, PointField

STRAP_HOLE = 1
PERIOD_S = 0.1
_FORMATS = {PointField.FLOAT32: '<f4', PointField.UINT32: '<u4', PointField.UINT8: 'u1'}


class ExamplePlanner(Node):
    def __init__(self) -> None:
        super().__init__('example_planner', namespace='rock_perception')
        self._target, self._id, self._void_s = PoseArray(), 0, 0.0
        self.create_subscription(PointCloud2, 'drill_sites/details', self._choose, 1)
        self._publisher = self.create_publisher(PoseArray, 'drill_target', 1)
        self.create_timer(PERIOD_S, self._act, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def _choose(self, cloud: PointCloud2) -> None:
        sites, is_news = sites_in(cloud), cloud.header.stamp != self._target.header.stamp
        self._target = PoseArray(header=cloud.header)
        # Each message replaces the last. Sites outside odom hold only for an instant.
        if not len(sites) or cloud.header.frame_id != 'odom':
            return
        site = max(sites, key=self._preference)
        self._target.poses, self._id = [pose_of(site)], site['id']
        if is_news:  # timed here, since the stamp is on the cameras' clock
            self._void_s = time.monotonic() + float(site['time_to_live_s'])

    def _preference(self, site: np.void) -> tuple[object, ...]:
        is_hole = site['kind'] == STRAP_HOLE
        return site['id'] == self._id, site['on_pattern'], is_hole, site['clearance_m']

    def _act(self) -> None:
        if time.monotonic() > self._void_s:
            self._target.poses = []
        self._publisher.publish(self._target)


def sites_in(cloud: PointCloud2) -> np.ndarray:
    layout: Any = {field.name: (_FORMATS[field.datatype], field.offset) for field in cloud.fields}
    return np.ndarray(cloud.width, np.dtype(layout), cloud.data, strides=cloud.point_step)


def pose_of(site: np.void) -> Pose:
    """Its x axis points into the rock."""
    turn = np.array([0, -site['axis_z'], site['axis_y'], 1 + site['axis_x']], float)
    x, y, z, w = (turn / np.linalg.norm(turn)).tolist()
    position = Point(x=float(site['x']), y=float(site['y']), z=float(site['z']))
    return Pose(position=position, orientation=Quaternion(x=x, y=y, z=z, w=w))


def main() -> None:
    rclpy.init()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(ExamplePlanner())
