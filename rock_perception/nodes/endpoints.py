"""Publishers and subscriptions of CDR bytes, by the name of their type."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile

from rock_perception.nodes.inbox import InboxGroup

try:
    from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import PublisherEventCallbacks, SubscriptionEventCallbacks

# rclpy's own callbacks only warn of mismatches that an Input mends, and the executor goes through
# every one of them every time.


@cache
def message_class(msgtype: str) -> Any:
    """None where its package is not installed."""
    module, _, name = msgtype.rpartition('/')
    try:
        return getattr(import_module(module.replace('/', '.')), name)
    except ImportError:
        return None


def publisher(node: Node, msgtype: str, topic: str, qos: QoSProfile | int) -> Any:
    quiet = PublisherEventCallbacks(use_default_callbacks=False)
    return node.create_publisher(message_class(msgtype), topic, qos, event_callbacks=quiet)


def subscription(
    node: Node, msgtype: str, topic: str, qos: QoSProfile, take: Callable[[bytes], object]
) -> Any:
    quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
    return node.create_subscription(
        message_class(msgtype), topic, take, qos,
        raw=True, event_callbacks=quiet, callback_group=InboxGroup(),
    )  # fmt: skip
