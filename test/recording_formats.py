"""The same rows, as each recorder would have stored them."""

import sqlite3
from contextlib import closing
from functools import cache

import dv_processing as dv
import numpy as np
import zstandard
from mcap.writer import CompressionType, Writer as McapWriter
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from small_recordings import LENS, packets

from rock_perception.config import TopicsConfig
from rock_perception.events.wire import EVENT_ARRAY, EVENT_ARRAY_TYPES, EVENT_PACKET, decode_events
from rock_perception.recordings.event_messages import TYPESTORE
from rock_perception.recordings.message_types import TF_MESSAGE, serialize
from rock_perception.recordings.messages import header_of
from rock_perception.recordings.opening import open_recording
from rock_perception.recordings.recording import Events
from rock_perception.recordings.selection import WHOLE


def read(path, selection=WHOLE, **topics):
    with open_recording(path, TopicsConfig(**topics), selection) as recording:
        return recording.sources, list(recording.items({'color', 'depth'}))


def events_of(items, side='left'):
    chosen = (item for item in items if isinstance(item, Events) and item.side == side)
    return [event for item in chosen for event in item.packet.events.tolist()]


def expected_events(count=30):
    return [event for packet in packets(count) for event in packet.events.tolist()]


def in_order(rows):
    return sorted(rows, key=lambda row: row[2])


def write_rosbag2(path, rows, storage='SQLITE3', compression=None):
    writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage])
    if compression:
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    with writer:
        connection = cache(lambda *named: writer.add_connection(*named, typestore=TYPESTORE))
        for topic, msgtype, at_ns, data in in_order(rows):
            writer.write(connection(topic, msgtype), at_ns, data)
    return path


def write_mcap(path, rows, compression='NONE', chunk_size=30_000, **options):
    """By the reference library, in the rows' own order, and with no message definitions."""
    with path.open('wb') as file:
        writer = McapWriter(file, chunk_size, CompressionType[compression], **options)
        writer.start('ros2')

        @cache
        def channel(topic, msgtype):
            return writer.register_channel(topic, 'cdr', writer.register_schema(msgtype, '', b''))

        for topic, msgtype, at_ns, data in rows:
            writer.add_message(channel(topic, msgtype), at_ns, data, at_ns)
        writer.finish()
    return path


def write_ros1(path, rows, compression=None, package='dvs_msgs', chunk_size=30_000):
    """Events become that package's, and TF gets its oldest name."""
    store = _ros1_store(package)
    renamed = {EVENT_ARRAY: f'{package}/msg/EventArray', TF_MESSAGE: 'tf/msg/tfMessage'}
    writer = rosbag1.Writer(path)
    writer.chunk_threshold = chunk_size
    if compression:
        writer.set_compression(writer.CompressionFormat[compression])
    with writer:
        connection = cache(lambda *named: writer.add_connection(*named, typestore=store))
        for topic, msgtype, at_ns, data in in_order(rows):
            old = bytes(TYPESTORE.cdr_to_ros1(data, msgtype))
            writer.write(connection(topic, renamed.get(msgtype, msgtype)), at_ns, old)
    return path


@cache
def _ros1_store(package):
    store = get_typestore(Stores.ROS1_NOETIC)
    for name, fields in {
        f'{package}/msg/Event': 'uint16 x\nuint16 y\ntime ts\nbool polarity',
        f'{package}/msg/EventArray': 'Header header\nuint32 height\nuint32 width\nEvent[] events',
        'tf/msg/tfMessage': 'geometry_msgs/TransformStamped[] transforms',
    }.items():
        store.register(get_types_from_msg(fields, name))
    return store


def write_split(folder, rows, write, names):
    folder.mkdir()
    rows, each = in_order(rows), -(-len(rows) // len(names))
    for index, name in enumerate(names):
        write(folder / name, rows[index * each :][:each])
    return folder


def write_db3(path, rows):
    """One bare file, as Humble writes it: with no message definitions."""
    folder = write_rosbag2(path.with_name('whole'), rows)
    (folder / 'whole.db3').rename(path)
    (folder / 'metadata.yaml').unlink()
    folder.rmdir()
    with closing(sqlite3.connect(path)) as database:
        database.executescript('DROP TABLE message_definitions; UPDATE schema SET schema_version=3')
    return path


def write_mcap_zstd(path, rows):
    path.write_bytes(zstandard.compress(write_mcap(path, rows).read_bytes()))
    return path


def write_aedat4(
    path, cameras=('DAVIS_9', 'DAVIS_1'), compression='LZ4', sent=None, size=LENS.size
):
    """`sent` has each camera's packets."""
    kind = getattr(dv.CompressionType, compression)
    configs = [dv.io.MonoCameraWriter.EventOnlyConfig(name, size, kind) for name in cameras]
    if len(cameras) == 2:
        pair = dv.io.StereoCameraWriter(str(path), *configs)
        writers = pair.left, pair.right
    else:
        writers = [dv.io.MonoCameraWriter(str(path), *configs)]
    for writer in writers:
        writer.setPackagingCount(400)
    for together in zip(*(sent or [packets() for _ in cameras]), strict=True):
        for writer, packet in zip(writers, together, strict=True):
            store = dv.EventStore()
            for stamp_ns, x, y, on in packet.events.tolist():
                store.push_back(stamp_ns // 1000, x, y, bool(on))
            writer.writeEvents(store)
    return path


def event_packet(encoding, payload, base_ns, size=LENS.size):
    fields = size[1], size[0], 0, base_ns, encoding, False, np.frombuffer(payload, np.uint8)
    return serialize(TYPESTORE.types[EVENT_PACKET](header_of(0, 'camera'), *fields))


def as_libcaer(row, encoding):
    """A row of EventArray as libcaer_driver would have sent it, to the microsecond."""
    if row[1] not in EVENT_ARRAY_TYPES:
        return row
    packet = decode_events(row[3])
    x, y, on = (packet.events[name].astype(int) for name in ('x', 'y', 'on'))
    base_ns = int(packet.events['stamp_ns'][0]) - 5_000_000
    us = (packet.events['stamp_ns'] - base_ns) // 1000
    if encoding == 'libcaer':
        payload = np.column_stack([x << 17 | y << 2 | on << 1 | 1, us]).astype('<u4')
    else:
        words = us >> 12, 0x1000 | us & 0xFFF, 0x2000 | x, 0x3000 | on << 11 | y
        payload = np.column_stack(words).astype('<u2')
    data = event_packet(encoding, payload.tobytes(), base_ns, (packet.width, packet.height))
    return row[0], EVENT_PACKET, row[2], data
