"""Waiting for messages without rclpy's executor, which spends up to a millisecond on each one.

It goes through all of a node's services and timers every time. Here it gets only those, and is run
now and then.
"""

import time
from collections.abc import Callable, Iterator
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node

from rock_perception.events.windows import SECOND_NS


class InboxGroup(ReentrantCallbackGroup):
    """The executor passes over a subscription of this group, and `arrivals` serves it."""

    def can_execute(self, entity: Any) -> bool:
        return False


def arrivals(
    node: Node, period_s: float, nap_s: float = 0.0
) -> Iterator[tuple[Callable[[Any], object], Any]]:
    """For that long, each message with its callback. A backlog comes from all topics in turn.

    Waking costs more than most messages do, so with naps they come in cheaper batches.
    """
    end_s = time.monotonic() + period_s
    inbox = [each for each in node.subscriptions if isinstance(each.callback_group, InboxGroup)]
    if not inbox:
        time.sleep(period_s)
        return
    waiting = rclpy_implementation.WaitSet(len(inbox), 0, 0, 0, 0, 0, node.context.handle)
    while (left_s := end_s - time.monotonic()) > 0:
        waiting.clear_entities()
        for each in inbox:
            waiting.add_subscription(each.handle)
        waiting.wait(0 if nap_s else int(left_s * SECOND_NS))
        ready = [each for i, each in enumerate(inbox) if waiting.is_ready('subscription', i)]
        for each in ready:
            if taken := each.handle.take_message(each.msg_type, each.raw):
                yield each.callback, taken[0]
        if not ready:
            time.sleep(min(nap_s, left_s))


class Chores(SingleThreadedExecutor):
    """A node's services and timers."""

    def do_what_is_due(self) -> None:
        self._found_work = True
        while self._found_work:
            self._found_work = False
            self.spin_once(timeout_sec=0)

    def wait_for_ready_callbacks(self, *args: Any, **kwargs: Any) -> Any:
        work = super().wait_for_ready_callbacks(*args, **kwargs)  # it raises where there is none
        self._found_work = True
        return work
