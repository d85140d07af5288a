"""A subscription that follows its publisher's name, type and QoS."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from rock_perception.errors import InputError
from rock_perception.nodes.base import PerceptionNode
from rock_perception.nodes.endpoints import message_class, subscription
from rock_perception.nodes.status import Level, Rate, Status
from rock_perception.recordings.message_types import CAMERA_INFO, MARKER_ARRAY, deserialize

LOSSY = (
    'It is best effort, and Fast DDS loses such messages over 0.5 MB: make it reliable, or start '
    'it with FASTRTPS_DEFAULT_PROFILES_FILE set to config/fastdds.xml.'
)
_LASTING = CAMERA_INFO, MARKER_ARRAY


class Route(NamedTuple):
    topic: str
    msgtype: str
    reliability: ReliabilityPolicy = ReliabilityPolicy.RELIABLE
    durability: DurabilityPolicy = DurabilityPolicy.VOLATILE


class Input:
    """Messages arrive as bytes, which `decode` reads without copying.

    Reliable is the first choice, since Fast DDS loses large best-effort messages. But it hears
    nothing from a best-effort publisher, so the subscription is made again when one appears.
    """

    def __init__(
        self, node: PerceptionNode, topics: Sequence[str], msgtypes: Sequence[str],
        receive: Callable[[Any], object], *, decode: Callable[[bytes], Any] | None = None,
        depth: int = 10, wanted: Callable[[], bool] = lambda: True,
    ) -> None:  # fmt: skip
        """Of `topics` and `msgtypes`, it takes whichever is published, and until then the first."""
        self._node, self._topics, self._depth, self._wanted = node, topics, depth, wanted
        self._msgtypes = sorted(msgtypes, key=lambda name: message_class(name) is None)
        self._receive, self._decode = receive, decode or partial(deserialize, msgtype=msgtypes[0])
        self._usual = Route(topics[0], self._msgtypes[0])
        self._route: Route | None = None
        self._subscription: Any = None
        self._offered_types: list[str] = []
        self._heard_s = time.monotonic()
        self.messages, self._rejected = Rate(), 0
        node.polls.append(self._follow)
        self._follow()

    @property
    def name(self) -> str:
        return self._node.resolve_topic_name(self._usual.topic)

    @property
    def has_publisher(self) -> bool:
        return bool(self._offered_types)

    @property
    def silent_s(self) -> float:
        return time.monotonic() - self._heard_s

    def status(self, remedy: str, level: Level = Level.ERROR) -> Status:
        """`remedy` and `level` are for when nothing comes."""
        values: dict[str, object] = {
            'topic': self.name,
            'reliability': self._usual.reliability.name.lower(),
            'rate_hz': self.messages.per_second(),
            'messages': self.messages.total,
            'rejected': self._rejected,
        }
        if not self._wanted():
            return Status(Level.OK, 'Idle, since nothing reads the results.', values)
        if wrong := self.wrong_type():
            return Status(Level.ERROR, wrong, values)
        if not self.has_publisher:
            return Status(level, f'Nothing publishes {self.name}. {remedy}', values)
        if self.silent_s > self._node.config.live.timeout_s:
            if self._usual.reliability == ReliabilityPolicy.BEST_EFFORT:
                remedy = f'{LOSSY} {remedy}'
            return Status(level, f'{self.name} has a publisher, but is silent. {remedy}', values)
        return Status(Level.OK, f'Listening to {self.name}.', values)

    def wrong_type(self) -> str:
        for offered in self._offered_types:
            if offered not in self._msgtypes:
                needed = ' or '.join(self._msgtypes)
                return f'{self.name} has the unsupported type {offered}. Use {needed}.'
            if message_class(offered) is None:
                return f'{self.name} has the type {offered}. Build its package, and source it.'
        return ''

    def _follow(self) -> None:
        self._look_for_publishers()
        route = self._usual if self._wanted() and message_class(self._usual.msgtype) else None
        if route == self._route:
            return
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
        self._route, self._subscription, self._heard_s = None, None, time.monotonic()
        if route:
            topic, msgtype, reliability, durability = route
            qos = QoSProfile(depth=self._depth, reliability=reliability, durability=durability)
            self._subscription = subscription(self._node, msgtype, topic, qos, self._take)
            self._route = route  # last, so that a failure is tried again

    def _look_for_publishers(self) -> None:
        for topic in self._topics:
            if offers := self._node.get_publishers_info_by_topic(topic):
                break
        self._offered_types = [offer.topic_type for offer in offers]
        for msgtype in filter(message_class, self._msgtypes):
            if profiles := [o.qos_profile for o in offers if o.topic_type == msgtype]:
                self._usual = _fitting(Route(topic, msgtype), profiles)
                return

    def _take(self, data: bytes) -> None:
        self._heard_s = time.monotonic()
        self.messages.total += 1
        try:
            self._receive(self._decode(data))
        except InputError as error:
            self._rejected += 1
            self._node.faults.note_error(error, self.name)


def _fitting(route: Route, offered: Sequence[QoSProfile]) -> Route:
    if any(qos.reliability == ReliabilityPolicy.BEST_EFFORT for qos in offered):
        return route._replace(reliability=ReliabilityPolicy.BEST_EFFORT)
    # A lens or a zone that was latched once still holds. Old images and events would be stale.
    latched = DurabilityPolicy.TRANSIENT_LOCAL
    if route.msgtype in _LASTING and all(qos.durability == latched for qos in offered):
        return route._replace(durability=latched)
    return route
