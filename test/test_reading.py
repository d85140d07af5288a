import os
import sqlite3
from contextlib import closing

import dv_processing as dv
import numpy as np
import pytest
from rosbags.rosbag2 import Writer
from small_recordings import LENS, event_rows, packets, real_data, stereo_rows, write_bag

from rock_perception.config import TopicsConfig
from rock_perception.errors import InputError
from rock_perception.recordings.bag_writer import BagWriter
from rock_perception.recordings.message_types import TYPESTORE
from rock_perception.recordings.opening import open_recording
from rock_perception.recordings.recording import Cut, Damage, Events
from rock_perception.recordings.sources import Sources, choose_cameras, choose_images
from rock_perception.replay import process_recording


def mcap_folder(folder):
    return write_bag(folder / 'bag', stereo_rows())


def mcap_file(folder):
    return mcap_folder(folder) / 'bag.mcap'


def dvs_msgs(folder):
    msgtype = 'dvs_msgs/msg/EventArray'
    rows = event_rows('left', msgtype=msgtype) + event_rows('right', msgtype=msgtype)
    return write_bag(folder / 'bag', rows)


def sqlite_folder(folder):
    with Writer(folder / 'bag', version=9) as writer:
        for rows in event_rows('left'), event_rows('right'):
            connection = writer.add_connection(*rows[0][:2], typestore=TYPESTORE)
            for row in rows:
                writer.write(connection, *row[2:])
    return folder / 'bag'


def sqlite_file_without_definitions(folder):
    path = sqlite_folder(folder) / 'bag.db3'
    with closing(sqlite3.connect(path)) as database:
        database.executescript('DROP TABLE message_definitions; UPDATE schema SET schema_version=3')
    return path


def without_metadata(folder):
    (mcap_folder(folder) / 'metadata.yaml').unlink()
    return folder / 'bag'


def read_only_sqlite_with_an_odd_name(folder):
    path = sqlite_folder(folder).rename(folder / os.fsdecode(b'#1?%41 \xe9'))
    (path / 'bag.db3').chmod(0o444)
    path.chmod(0o555)
    return path


def aedat4(folder, compression='LZ4'):
    path = folder / 'pair.aedat4'
    cameras = (
        dv.io.MonoCameraWriter.EventOnlyConfig(
            n, LENS.size, getattr(dv.CompressionType, compression)
        )
        for n in ('DAVIS_9', 'DAVIS_1')
    )
    writer = dv.io.StereoCameraWriter(str(path), *cameras)
    for packet in packets():
        store = dv.EventStore()
        for stamp_ns, x, y, on in packet.events.tolist():
            store.push_back(stamp_ns // 1000, x, y, bool(on))
        writer.left.writeEvents(store)
        writer.right.writeEvents(store)
    return path


def read(path, **topics):
    with open_recording(path, TopicsConfig(**topics)) as recording:
        return recording.sources, list(recording.items(set()))


@pytest.mark.parametrize(
    'make',
    [
        mcap_folder,
        mcap_file,
        dvs_msgs,
        sqlite_folder,
        sqlite_file_without_definitions,
        without_metadata,
        read_only_sqlite_with_an_odd_name,
        aedat4,
    ],
)
def test_every_format_gives_the_same_events(make, tmp_path):
    _, items = read(make(tmp_path))
    expected = [event for packet in packets() for event in packet.events.tolist()]
    for side in 'left', 'right':
        assert [e for i in items if i.side == side for e in i.packet.events.tolist()] == expected


def test_the_first_camera_of_an_aedat4_is_the_left_unless_told_otherwise(tmp_path):
    path = aedat4(tmp_path)
    sources, _ = read(path)
    assert sources.names == {'left': 'DAVIS_9', 'right': 'DAVIS_1'}
    assert 'DAVIS_9' in sources.warnings[0]
    sources, _ = read(path, left_events='DAVIS_1')
    assert sources == Sources({'left': 'DAVIS_1', 'right': 'DAVIS_9'})


@pytest.mark.parametrize(
    ('names', 'config', 'expected'),
    [
        (['/dvs/events'], {}, ['/dvs/events']),
        (['/a/Right/ev', '/b/LEFT/ev', '/c/ev'], {}, ['/b/LEFT/ev', '/a/Right/ev']),
        (['/a', '/b'], {'right_events': 'a'}, ['/b', '/a']),
        (['/left', '/right'], {'left_events': '/right'}, ['/right', '/left']),
        (['/a', '/b', '/c'], {'left_events': '/c', 'right_events': '/a'}, ['/c', '/a']),
        (['/a', '/b', '/c'], {'left_events': '/c'}, ['/c']),
    ],
)
def test_finds_the_cameras(names, config, expected):
    assert list(choose_cameras(names, TopicsConfig(**config)).names.values()) == expected


@pytest.mark.parametrize(
    ('names', 'config'),
    [
        (['/cam0', '/cam1'], {}),
        (['/a/left', '/a/right', '/b/left', '/b/right'], {}),
        (['/left/events', '/left/filtered'], {}),
        (['/left', '/right'], {'left_events': '/lfet'}),
    ],
)
def test_lists_the_choices_where_it_cannot_tell(names, config):
    with pytest.raises(InputError, match=', '.join(names)):
        choose_cameras(names, TopicsConfig(**config))


def test_finds_the_depth_camera_under_any_prefix():
    names = ['/c/c/aligned_depth_to_color/image_raw', '/c/c/depth/image_rect_raw']
    sources = Sources()
    choose_images(sources, [*names, '/a/color/image_raw', '/b/color/image_raw'], TopicsConfig())
    assert sources.names == {'depth': names[1]}
    assert '/a/color/image_raw, /b/color/image_raw' in sources.warnings[0]


@pytest.mark.parametrize('name', ['x.mcap', 'x.db3', 'x.aedat4', 'x.txt'])
@pytest.mark.parametrize('contents', [None, b'', b'a foreign file' * 100])
def test_refuses_what_is_not_a_recording(name, contents, tmp_path):
    if contents is not None:
        (tmp_path / name).write_bytes(contents)
    with pytest.raises(InputError, match=name):
        read(tmp_path / name)


@pytest.mark.parametrize('make', [mcap_folder, mcap_file, without_metadata])
@pytest.mark.parametrize('kept_bytes', [10, 5000, -1])
def test_says_that_an_mcap_was_cut_short(make, kept_bytes, tmp_path):
    path, file = make(tmp_path), tmp_path / 'bag/bag.mcap'
    file.write_bytes(file.read_bytes()[:kept_bytes])
    with pytest.raises(InputError, match=r'bag.mcap was cut short.*mcap recover'):
        read(path)


def test_never_reads_only_a_part_of_a_split_bag(tmp_path):
    (without_metadata(tmp_path) / 'bag_1.mcap').touch()
    with pytest.raises(InputError, match='ros2 bag reindex'):
        read(tmp_path / 'bag')


@pytest.mark.parametrize('compression', ['NONE', 'LZ4_HIGH', 'ZSTD'])
def test_reads_each_aedat4_compression(compression, tmp_path):
    _, items = read(aedat4(tmp_path, compression))
    last = [item for item in items if item.side == 'left'][-1].packet.events[-1]
    assert last.tolist() == list(packets())[-1].events[-1].tolist()


def test_a_corrupt_aedat4_packet_is_skipped_and_a_cut_file_is_read_to_the_cut(tmp_path):
    path = aedat4(tmp_path)
    whole, data = read(path)[1], path.read_bytes()
    path.write_bytes(data.replace(bytes.fromhex('04224d18'), b'junk', 1))  # an LZ4 frame's start
    assert [type(item) for item in read(path)[1]] == [Damage] + [Events] * (len(whole) - 1)
    path.write_bytes(data[: len(data) * 3 // 4])
    assert {type(item) for item in read(path)[1]} == {Events, Cut}


@pytest.mark.parametrize('compression', ['NONE', 'LZ4', 'ZSTD'])
def test_damage_to_an_aedat4_is_reported_and_never_a_crash(compression, tmp_path):
    path, random = aedat4(tmp_path, compression), np.random.default_rng(0)
    data, outcomes = np.fromfile(path, np.uint8), set()
    description_end = data.tobytes().index(b'</dv>')
    for _ in range(150):
        damaged, at = data.copy(), random.choice([14, description_end]) + random.integers(60)
        damaged[at : at + 3] = random.integers(256, size=3)
        damaged.tofile(path)
        try:
            outcomes |= {type(item) for item in read(path)[1]}
        except InputError:
            outcomes.add(InputError)
    assert outcomes == {Events, Damage, Cut, InputError}


def test_a_bag_is_read_up_to_its_damage(tmp_path):
    with BagWriter(tmp_path / 'bag', compress=True) as bag:
        for row in event_rows('left', 400):
            bag.write(*row)
    path = tmp_path / 'bag/bag.mcap'
    path.write_bytes(b'junk'.join(path.read_bytes().rsplit(bytes.fromhex('28b52ffd'), 1)))
    summary = process_recording(path, tmp_path / 'out')
    assert 0 < summary.ticks < 120
    assert 'The recording is damaged' in ' '.join(summary.warnings)


@pytest.mark.parametrize('name', ['emlb_demo-01', 'evlib_sample'])
def test_real_aedat4_events_are_those_that_dv_processing_reads(name):
    path = real_data(f'aedat4/{name}.aedat4')
    batches = iter(dv.io.MonoCameraRecording(str(path)).getNextEventBatch, None)
    theirs = [(t * 1000, *rest) for batch in batches for t, *rest in batch.numpy().tolist()]
    assert [event for item in read(path)[1] for event in item.packet.events.tolist()] == theirs


def test_names_an_unsupported_event_type():
    with pytest.raises(InputError, match='event_camera_msgs/msg/EventPacket'):
        read(real_data('bags/prophesee_evt3'))


@pytest.mark.parametrize(
    ('name', 'events', 'duration_s'),
    [('emlb_demo-01', 319_512, 0.511), ('evlib_sample', 6_676, 0.170)],
)
def test_real_aedat4_files(name, events, duration_s, tmp_path):
    summary = process_recording(real_data(f'aedat4/{name}.aedat4'), tmp_path / 'out')
    left = summary.cameras['left']
    assert (left.events, left.mistimed_events, left.width, left.height) == (events, 0, 346, 260)
    assert (left.last_ns - left.first_ns) / 1e9 == pytest.approx(duration_s, abs=0.001)
    assert summary.ticks == pytest.approx(30 * duration_s, abs=1)
    assert 'one camera' in summary.why_no_depth
