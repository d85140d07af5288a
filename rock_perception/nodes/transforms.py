"""TF, for a rigid rig whose recordings may loop."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from tf2_msgs.msg import TFMessage
from tf2_ros import Buffer, TransformException, TransformListener

from rock_perception.errors import InputError
from rock_perception.events.windows import SECOND_NS
from rock_perception.geometry.transforms import Link
from rock_perception.nodes.base import PerceptionNode
from rock_perception.recordings.conversions import frame_of, link_of, stamp_ns_of
from rock_perception.recordings.message_types import TF_STATIC_TOPIC
from rock_perception.recordings.messages import tf_message

JUMP_NS = SECOND_NS  # a transform may come this much out of order


class Transforms(Buffer):
    """tf2's buffer, which by itself would refuse a bag's second pass as old data."""

    def __init__(self, node: PerceptionNode) -> None:
        super().__init__()
        self._faults = node.faults
        self._newest_ns: dict[str, int] = {}
        self._found: dict[tuple[str, str], np.ndarray] = {}
        self._current: set[tuple[str, str]] = set()
        self._ours: dict[str, Link] = {}
        self.parents: dict[str, set[str]] = defaultdict(set)  # by child, as others publish them
        self.contested: set[str] = set()  # our frames that others put somewhere else
        self._listener = TransformListener(self, node)

    def claim(self, links: Iterable[Link]) -> None:
        self._ours = {link.child: link for link in links}

    def rigid(self, target: str, source: str) -> np.ndarray | None:
        """The 4x4 `target_from_source`. It holds until the static tree changes."""
        if (target, source) not in self._current:
            with suppress(TransformException, InputError):
                found = link_of(self.lookup_transform(target, source, Time()))
                self._found[target, source] = found.parent_from_child
                self._current.add((target, source))
        return self._found.get((target, source))

    def set_transform(self, transform: Any, authority: str) -> None:
        child, stamp_ns = transform.child_frame_id, stamp_ns_of(transform)
        if stamp_ns < self._newest_ns.get(child, stamp_ns) - JUMP_NS:
            self.clear()  # static transforms survive this
            self._newest_ns.clear()
        self._newest_ns[child] = max(stamp_ns, self._newest_ns.get(child, stamp_ns))
        self._note_parent(transform)
        super().set_transform(transform, authority)

    def set_transform_static(self, transform: Any, authority: str) -> None:
        try:
            link_of(transform)
        except InputError as error:
            self._faults.note_error(error, TF_STATIC_TOPIC)
            return
        self._current.clear()
        self._note_parent(transform)
        super().set_transform_static(transform, authority)

    def _note_parent(self, transform: Any) -> None:
        child = transform.child_frame_id.lstrip('/')
        if child in self._ours:
            with suppress(InputError):
                if _agree(link_of(transform), self._ours[child]):
                    return
            self.contested.add(child)
        self.parents[child].add(frame_of(transform))


class StaticLinks:
    """Our part of /tf_static. tf2's broadcaster cannot change or withdraw a link on Jazzy."""

    def __init__(self, node: Node) -> None:
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._publisher = node.create_publisher(TFMessage, TF_STATIC_TOPIC, latched)
        self._sent: list[Link] = []

    def keep(self, links: list[Link]) -> None:
        if len(links) != len(self._sent) or not all(map(_agree, links, self._sent)):
            self._sent = links
            self._publisher.publish(tf_message(links, 0))


def _agree(a: Link, b: Link) -> bool:
    difference = np.abs(a.parent_from_child - b.parent_from_child).max()
    return (a.parent, a.child) == (b.parent, b.child) and difference < 1e-6
