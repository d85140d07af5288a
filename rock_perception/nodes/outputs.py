"""A node's publishers. A message is built only if someone reads it."""

from collections.abc import Mapping

from rclpy.node import Node

from rock_perception.nodes.endpoints import publisher
from rock_perception.recordings.outputs import TOPIC_TYPES, Builders

DEPTH = 10  # reliable, which suits every reader; a slow one loses the oldest and delays no one


class Outputs:
    def __init__(self, node: Node, *topics: str, types: Mapping[str, str] = TOPIC_TYPES) -> None:
        self._publishers = {topic: publisher(node, types[topic], topic, DEPTH) for topic in topics}

    def read(self) -> frozenset[str]:
        return frozenset(t for t, p in self._publishers.items() if p.get_subscription_count())

    def are_read(self) -> bool:
        return bool(self.read())

    def publish(self, builders: Builders) -> None:
        for topic, build in builders.items():
            if self._publishers[topic].get_subscription_count():
                self.send(topic, build())

    def send(self, topic: str, data: bytes) -> None:
        self._publishers[topic].publish(data)
