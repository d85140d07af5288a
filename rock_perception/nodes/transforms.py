"""TF, for a rigid rig whose recordings may loop."""

import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.serialization import deserialize_message
from rclpy.time import Time
from tf2_msgs.msg import TFMessage
from tf2_ros import Buffer, TransformException

from rock_perception.errors import InputError
from rock_perception.events.windows import SECOND_NS
from rock_perception.geometry.transforms import Link
from rock_perception.nodes.base import PerceptionNode
from rock_perception.nodes.endpoints import publisher, subscription
from rock_perception.nodes.inputs import Input
from rock_perception.recordings.conversions import frame_of, link_of, stamp_ns_of
from rock_perception.recordings.message_types import (
    TF_MESSAGE,
    TF_STATIC_TOPIC,
    TF_TOPIC,
    deserialize,
)
from rock_perception.recordings.messages import tf_message

JUMP_NS = SECOND_NS  # a transform may come this much out of order
SEARCH_S = 3.0  # how long after a failed lookup it is still looked for


class Transforms(Buffer):
    """tf2's buffer, which by itself would refuse a bag's second pass as old data.

    A busy /tf costs a listener a tenth of a core, and the rig does not bend. So unless the node
    `follows_motion`, it listens there only while a transform that it needs is not static.
    """

    def __init__(self, node: PerceptionNode, *, follows_motion: bool = False) -> None:
        super().__init__()
        self._faults = node.faults
        self._newest_ns: dict[str, int] = {}
        self._found: dict[tuple[str, str], np.ndarray] = {}
        self._found_ns: dict[tuple[str, str], int] = {}
        self._current: set[tuple[str, str]] = set()
        self._ours: dict[str, Link] = {}
        self.parents: dict[str, set[str]] = defaultdict(set)  # by child, as others publish them
        self.contested: set[str] = set()  # our frames that others put somewhere else
        self._missed_s: dict[tuple[str, str], float] = {}
        subscription(node, TF_MESSAGE, TF_STATIC_TOPIC, latched(100), self._take_static)
        Input(
            node, [TF_TOPIC], [TF_MESSAGE], self._take_moving, decode=_transforms_in, depth=100,
            wanted=lambda: follows_motion or self._is_searching(),
        )  # fmt: skip

    def claim(self, links: Iterable[Link]) -> None:
        self._ours = {link.child: link for link in links}

    def rigid(self, target: str, source: str, since_ns: int = 0) -> np.ndarray | None:
        """The 4x4 `target_from_source`. A static one holds until the static tree changes.

        One from /tf counts only if it is stamped `since_ns` or later.
        """
        if (target, source) not in self._current:
            self._missed_s[target, source] = time.monotonic()
            with suppress(TransformException, InputError):
                found = self.lookup_transform(target, source, Time())
                self._found[target, source] = link_of(found).parent_from_child
                self._found_ns[target, source] = stamp_ns_of(found)
                if not stamp_ns_of(found):  # one from /tf has a time, and the next may differ
                    self._current.add((target, source))
                    del self._missed_s[target, source]
        is_stale = 0 < self._found_ns.get((target, source), 0) < since_ns
        return None if is_stale else self._found.get((target, source))

    def set_transform(self, transform: Any, authority: str) -> None:
        child, stamp_ns = transform.child_frame_id, stamp_ns_of(transform)
        if stamp_ns < self._newest_ns.get(child, stamp_ns) - JUMP_NS:
            self.clear()  # static transforms survive this
            self._newest_ns.clear()
        self._newest_ns[child] = max(stamp_ns, self._newest_ns.get(child, stamp_ns))
        self._note_parent(transform)
        super().set_transform(transform, authority)

    def _is_searching(self) -> bool:
        return any(time.monotonic() - then_s < SEARCH_S for then_s in self._missed_s.values())

    def _take_moving(self, transforms: list[Any]) -> None:
        for transform in transforms:
            self.set_transform(transform, TF_TOPIC)

    def _take_static(self, data: bytes) -> None:
        self._current.clear()
        for transform in _transforms_in(data):
            try:
                link_of(transform)
            except InputError as error:
                self._faults.note_error(error, TF_STATIC_TOPIC)
            else:
                self._note_parent(transform)
                self.set_transform_static(transform, TF_STATIC_TOPIC)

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
        self._publisher = publisher(node, TF_MESSAGE, TF_STATIC_TOPIC, latched(1))
        self._sent: list[Link] = []

    def keep(self, links: list[Link]) -> None:
        if len(links) != len(self._sent) or not all(map(_agree, links, self._sent)):
            self._sent = links
            self._publisher.publish(tf_message(links, 0))


def latched(depth: int) -> QoSProfile:
    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def _transforms_in(data: bytes) -> list[Any]:
    """As rclpy's own objects, which tf2 insists on."""
    deserialize(data, TF_MESSAGE)  # rclpy's reader would trust a corrupt length
    return deserialize_message(data, TFMessage).transforms


def _agree(a: Link, b: Link) -> bool:
    difference = np.abs(a.parent_from_child - b.parent_from_child).max()
    return (a.parent, a.child) == (b.parent, b.child) and difference < 1e-6
