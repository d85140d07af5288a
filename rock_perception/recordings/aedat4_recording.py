"""An aedat4 file of one camera or two, or a file for each camera, as a recording."""

import heapq
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from rock_perception.config import TopicsConfig
from rock_perception.errors import InputError
from rock_perception.events.packet import SIDES, EventPacket, Side
from rock_perception.geometry.rig import SensorName
from rock_perception.recordings.aedat4 import Aedat4File, events_in
from rock_perception.recordings.bag_files.folder import several_recordings
from rock_perception.recordings.pairing import middle_stamp_ns
from rock_perception.recordings.recording import Cut, Damage, Events, Item
from rock_perception.recordings.selection import END_OF_TIME_NS, Selection
from rock_perception.recordings.sources import Sources, choose_cameras


@dataclass
class _Camera:
    file: Aedat4File
    stream: str
    # How many come before each start. A second pass need not decompress those.
    early_packets: Counter[int] = field(default_factory=Counter)


class Aedat4Recording:
    def __init__(self, paths: list[Path], config: TopicsConfig, selection: Selection) -> None:
        self._cameras = _cameras_in(paths)
        if len(paths) == 1:
            self.sources = choose_cameras(list(self._cameras), config, in_order=True)
        else:
            self.sources = self._pair_of_files(config, in_order=selection.right is not None)
        self._selection, self._span_ns = selection, range(END_OF_TIME_NS)
        packets = (item.packet for item in self._camera_items('left') if isinstance(item, Events))
        first = next((packet for packet in packets if len(packet.events)), None)
        self._first_ns = int(first.events['stamp_ns'][0]) if first else 0
        self._span_ns = selection.span_ns(self._first_ns)

    @property
    def share_read(self) -> float:
        return self._cameras[self.sources.names['left']].file.share_read

    def calibration_items(self) -> Iterator[Item]:
        return iter(())

    def items(self, images: set[SensorName]) -> Iterator[Item]:
        """By event time: a writer may hold a quiet camera's events back for long."""
        cameras = [self._timed_items(side) for side in SIDES if side in self.sources.names]
        return (item for _, item in heapq.merge(*cameras, key=lambda timed: timed[0]))

    def _timed_items(self, side: Side) -> Iterator[tuple[int, Item]]:
        """No item is timed later than the next, so that a mistimed packet holds nothing up."""
        offset_ns, held = self._offset_ns(side), None
        for item in self._camera_items(side):
            stamp_ns = middle_stamp_ns(item)
            time_ns = stamp_ns - offset_ns if stamp_ns is not None else held[0] if held else 0
            if held:
                yield min(held[0], time_ns), held[1]
            held = time_ns, item
        if held:
            yield held

    def _camera_items(self, side: Side) -> Iterator[Item]:
        name, span_ns = self.sources.names[side], _shifted(self._span_ns, self._offset_ns(side))
        camera, has_begun, last_ns = self._cameras[name], not span_ns.start, None
        size, early = camera.file.streams[camera.stream].size, camera.early_packets
        try:
            for events in camera.file.decoded(camera.stream, events_in, early[span_ns.start]):
                if events is not None and len(events):
                    if events['stamp_ns'].min() >= span_ns.stop:
                        return
                    last_ns = int(events['stamp_ns'][-1])
                    has_begun |= last_ns >= span_ns.start
                if not has_begun:
                    early[span_ns.start] += 1
                elif events is None:
                    yield Damage(name, 'An event packet is corrupt.')
                else:
                    yield Events(side, EventPacket(_within(events, span_ns), *size))
        except EOFError:
            yield Cut(f'{camera.file.path.name} was cut off, as by a power failure')
        if side == 'left' and not has_begun and last_ns is not None:
            raise self._selection.starts_too_late(last_ns - self._first_ns)

    def _offset_ns(self, side: Side) -> int:
        return self.sources.right_offset_ns if side == 'right' else 0

    def _pair_of_files(self, config: TopicsConfig, in_order: bool) -> Sources:
        if in_order:
            return Sources(dict(zip(SIDES, self._cameras, strict=True)))
        if config.left_events or config.right_events:
            return choose_cameras(list(self._cameras), config)
        names = {camera.file.path.name: name for name, camera in self._cameras.items()}
        try:
            by_file = choose_cameras(list(names), config).names
        except InputError as error:
            raise InputError(
                f'It is not clear which of {" and ".join(names)} is the left camera. Put "left" '
                "in its name, or give that file, and the other one's with --right."
            ) from error
        return Sources({side: names[file] for side, file in by_file.items()})


def aedat4_files(path: Path, selection: Selection) -> list[Path]:
    """The files of an aedat4 recording; none if it is of another kind."""
    paths = sorted(p for p in path.glob('[!.]*') if _is_aedat4(p)) if path.is_dir() else [path]
    if selection.right:
        if not (_is_aedat4(path) and _is_aedat4(selection.right)) or path.samefile(selection.right):
            raise InputError("--right takes a second .aedat4 file, beside the left camera's.")
        return [path, selection.right]
    if path.is_dir() and len(paths) > len(SIDES):
        raise several_recordings(path, [each.name for each in paths])
    return list(filter(_is_aedat4, paths))


def _is_aedat4(path: Path) -> bool:
    return path.suffix.lower() == '.aedat4' and not path.is_dir()


def _cameras_in(paths: list[Path]) -> dict[str, _Camera]:
    """By their devices' names, or by their files' where those are the same."""
    files = [Aedat4File(path, 'EVTS') for path in paths]
    for file in files:
        if not file.streams:
            raise InputError(f"{file.path} has no events. Record the camera's event stream.")
        if len(files) > 1 and len(file.streams) > 1:
            raise InputError(f'{file.path} has two cameras already. Give it by itself.')
    cameras = [_Camera(file, stream) for file in files for stream in file.streams]
    named = {camera.stream: camera for camera in cameras}
    return named if len(named) == len(cameras) else {str(c.file.path): c for c in cameras}


def _shifted(span_ns: range, by_ns: int) -> range:
    """An open end stays open."""
    start_ns, stop_ns = (
        end_ns if end_ns in (0, END_OF_TIME_NS) else min(max(end_ns + by_ns, 0), END_OF_TIME_NS)
        for end_ns in (span_ns.start, span_ns.stop)
    )
    return range(start_ns, stop_ns)


def _within(events: np.ndarray, span_ns: range) -> np.ndarray:
    if span_ns == range(END_OF_TIME_NS):
        return events
    stamps_ns = events['stamp_ns']
    return events.compress((span_ns.start <= stamps_ns) & (stamps_ns < span_ns.stop))
