"""The keep-out zones that others publish, placed in the map's frame."""

from typing import Any

import numpy as np
from visualization_msgs.msg import Marker

from rock_perception.errors import InputError
from rock_perception.geometry.known_calibration import Lookup
from rock_perception.geometry.transforms import moved
from rock_perception.nodes.base import PerceptionNode
from rock_perception.nodes.endpoints import subscription
from rock_perception.nodes.inputs import Input
from rock_perception.nodes.status import Level, Status
from rock_perception.nodes.transforms import latched
from rock_perception.recordings.conversions import frame_of
from rock_perception.recordings.markers import corners_of
from rock_perception.recordings.message_types import MARKER_ARRAY, deserialize

TOPIC = 'keep_out'
MOST_ZONES = 100


class KeepOut:
    """A zone holds until it is deleted: a dead publisher must not free the roof over a boom."""

    def __init__(self, node: PerceptionNode, lookup: Lookup) -> None:
        self._lookup = lookup
        self._markers: dict[tuple[str, int], Any] = {}
        self._trouble = ''
        self._overflowed = False
        self._input = Input(node, [TOPIC], [MARKER_ARRAY], self._take)
        # Beside a volatile publisher the input turns volatile, and would miss a latched zone.
        subscription(node, MARKER_ARRAY, TOPIC, latched(10), self._take_latched)

    def zones_m(self, frame_id: str) -> list[np.ndarray] | None:
        """Each one's corners as they are now, or None if any zone cannot be placed."""
        try:
            if wrong := self._input.wrong_type():
                raise InputError(wrong)
            if self._overflowed:
                raise InputError(f'There were over {MOST_ZONES} keep-out zones. Send DELETEALL.')
            zones_m = [self._placed(marker, frame_id) for marker in self._markers.values()]
        except InputError as error:
            self._trouble = str(error)
            return None
        self._trouble = ''
        return zones_m

    def status(self) -> Status:
        values: dict[str, object] = {'zones': len(self._markers)}
        if self._trouble:
            return Status(Level.ERROR, f'Sites are withdrawn. {self._trouble}', values)
        return Status(Level.OK, 'Every zone is placed.', values)

    def _placed(self, marker: Any, frame_id: str) -> np.ndarray:
        corners_m, source = corners_of(marker), frame_of(marker)
        if (frame_from_source := self._lookup(frame_id, source)) is None:
            raise InputError(f'TF does not place the keep-out frame {source!r} in {frame_id}.')
        return moved(corners_m, frame_from_source)

    def _take_latched(self, data: bytes) -> None:
        self._take(deserialize(data, MARKER_ARRAY))

    def _take(self, array: Any) -> None:
        for marker in array.markers:
            if marker.action == Marker.DELETEALL:
                self._markers, self._overflowed = {}, False
            elif marker.action == Marker.DELETE:
                self._markers.pop((marker.ns, marker.id), None)
            elif len(self._markers) < MOST_ZONES or (marker.ns, marker.id) in self._markers:
                self._markers[marker.ns, marker.id] = marker
            else:
                self._overflowed = True
