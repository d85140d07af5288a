"""A node's statuses, on /diagnostics and in its log."""

import time
from collections.abc import Mapping

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from rock_perception.nodes.session import DIAGNOSTICS_TOPIC
from rock_perception.nodes.status import Level, Status

LOG_PERIOD_S = 5.0  # the least time between two lines about one part


class Diagnostics:
    def __init__(self, node: Node, prefix: str) -> None:
        self._node, self._prefix = node, prefix
        self._publisher = node.create_publisher(DiagnosticArray, DIAGNOSTICS_TOPIC, 10)
        self._logged: dict[str, tuple[str, float]] = {}

    def publish(self, statuses: Mapping[str, Status]) -> None:
        report = DiagnosticArray()
        report.header.stamp = self._node.get_clock().now().to_msg()
        for part, status in statuses.items():
            self._log_change(part, status)
            report.status.append(
                DiagnosticStatus(
                    level=getattr(DiagnosticStatus, status.level.name),
                    name=f'{self._prefix}{self._node.get_name()}: {part}',
                    message=status.message,
                    hardware_id=self._node.get_namespace(),
                    values=[KeyValue(key=k, value=str(v)) for k, v in status.values.items()],
                )
            )
        self._publisher.publish(report)

    def _log_change(self, part: str, status: Status) -> None:
        trouble = '' if status.level is Level.OK else status.message
        logged, quiet_until_s = self._logged.get(part, ('', 0.0))
        if trouble == logged or time.monotonic() < quiet_until_s:
            return
        self._logged[part] = trouble, time.monotonic() + LOG_PERIOD_S
        if trouble:
            self._node.get_logger().warning(f'{part}: {trouble}')
        else:
            self._node.get_logger().info(f'{part}: {status.message}')
