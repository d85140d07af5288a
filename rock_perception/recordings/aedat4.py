"""Reading iniVation's aedat4 files, of one camera or two. They hold no calibration."""

import heapq
import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import dv_processing as dv
import numpy as np

from rock_perception.config import TopicsConfig
from rock_perception.errors import InputError
from rock_perception.events.packet import EVENT, SIDES, EventPacket, Side
from rock_perception.events.wire import check_sensor_size
from rock_perception.geometry.rig import SensorName
from rock_perception.recordings.recording import Cut, Events, Item
from rock_perception.recordings.sources import choose_cameras

_MAGIC = b'#!AER-DAT4.0\r\n'
_MAX_HEADER_BYTES = 1 << 20


class Aedat4Recording:
    def __init__(self, path: Path, config: TopicsConfig) -> None:
        self.share_read = 0.0
        try:
            streams = _event_streams(path)
            self.sources = choose_cameras(list(streams), config, in_order=True)
            names = {side: self.sources.names[side] for side in SIDES if side in self.sources.names}
            self._cameras = {
                side: _CameraReader(path, name, streams[name]) for side, name in names.items()
            }
        except (RuntimeError, ValueError, IndexError, MemoryError, ElementTree.ParseError) as error:
            raise InputError(f'{path} is a damaged aedat4 file ({_cause(error)}).') from error

    def calibration_items(self) -> Iterator[Item]:
        return iter(())

    def items(self, images: set[SensorName]) -> Iterator[Item]:
        streams = [camera.packets(side) for side, camera in self._cameras.items()]
        try:
            for item in heapq.merge(*streams, key=lambda item: item.packet.events['stamp_ns'][-1]):
                self.share_read = self._cameras['left'].share_read
                yield item
        except (RuntimeError, ValueError, IndexError, MemoryError) as error:
            yield Cut(_cause(error))


class _CameraReader:
    def __init__(self, path: Path, name: str, stream: str) -> None:
        self._file, self._stream = dv.io.MonoCameraRecording(str(path), name), stream
        self._size = self._file.getEventResolution(stream) or (0, 0)
        check_sensor_size(*self._size)
        self._first_us, self._last_us = self._file.getTimeRange()  # (0, 0) in some files
        self.share_read = 0.0

    def packets(self, side: Side) -> Iterator[Events]:
        while (store := self._file.getNextEventBatch(self._stream)) is not None:
            if store.isEmpty():
                continue
            batch = store.numpy()
            events = np.empty(len(batch), EVENT)
            events['stamp_ns'], events['on'] = batch['timestamp'] * 1000, batch['polarity'] != 0
            events['x'], events['y'] = batch['x'], batch['y']
            if span_us := self._last_us - self._first_us:
                self.share_read = (store.getHighestTime() - self._first_us) / span_us
            yield Events(side, EventPacket(events, *self._size))


def _event_streams(path: Path) -> dict[str, str]:
    """Each camera's stream of events. dv-processing cannot list a file's cameras."""
    with path.open('rb') as file:
        header = file.read(_MAX_HEADER_BYTES)
    description = re.search(rb'<dv .*?</dv>', header, re.DOTALL)
    if not header.startswith(_MAGIC) or description is None:
        raise InputError(f'{path} is not an aedat4 file. DV can convert the older aedat formats.')
    streams: dict[str, str] = {}
    for node in ElementTree.fromstring(description[0]).iterfind('node/node'):
        facts = {fact.get('key'): fact.text or '' for fact in node.iter('attr')}
        if facts.get('typeIdentifier') == 'EVTS':
            streams.setdefault(facts.get('source', ''), facts.get('originalOutputName', 'events'))
    if not streams:
        raise InputError(f"{path} has no events. Record the camera's event stream.")
    return streams


def _cause(error: Exception) -> str:
    return ' '.join(str(error).partition('Stacktrace')[0].split())
