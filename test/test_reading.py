"""Sound recordings of every kind, and which of their topics is which."""

import os
from functools import partial

import cv2
import dv_processing as dv
import numpy as np
import pytest
from mcap.writer import IndexType
from recording_formats import (
    as_libcaer,
    events_of,
    expected_events,
    in_order,
    read,
    write_aedat4,
    write_db3,
    write_mcap,
    write_mcap_zstd,
    write_ros1,
    write_rosbag2,
    write_split,
)
from small_recordings import (
    LEFT,
    PACKET_NS,
    START_NS,
    calibration_rows,
    event_rows,
    images,
    info_row,
    packets,
    read_bag,
    real_data,
    shifted,
    stereo_rig,
    stereo_rows,
    tf_row,
    write_bag,
)

from rock_perception.config import TopicsConfig
from rock_perception.errors import InputError
from rock_perception.events.packet import EventPacket
from rock_perception.events.wire import encode_events
from rock_perception.recordings.compressed_images import IMAGE_TYPES, decode_image
from rock_perception.recordings.conversions import depth_m_of, rgb_of, stamp_ns_of
from rock_perception.recordings.message_types import IMAGE, TYPESTORE, serialize
from rock_perception.recordings.messages import header_of, image_message
from rock_perception.recordings.opening import open_recording
from rock_perception.recordings.recording import Events, SensorImage, SensorInfo, Transforms
from rock_perception.recordings.selection import Selection
from rock_perception.recordings.sources import Sources, choose_cameras, choose_images
from rock_perception.replay import process_recording

COMPRESSED = IMAGE_TYPES[1]


def without_metadata(path, rows):
    (write_bag(path, rows) / 'metadata.yaml').unlink()
    return path


def with_empty_metadata(path, rows):
    (write_rosbag2(path, rows, compression='MESSAGE') / 'metadata.yaml').write_text('')
    return path


def read_only_with_an_odd_name(path, rows):
    path = write_rosbag2(path, rows).rename(path.with_name(os.fsdecode(b'#1?%41 \xe9')))
    (path / 'bag.db3').chmod(0o444)
    path.chmod(0o555)
    return path


def split_with_metadata(path, rows):
    names = 'b.mcap', 'a.mcap'
    write_split(path, rows, write_mcap, names)
    listed = f'rosbag2_bagfile_information: {{relative_file_paths: [bag/{", ".join(names)}]}}'
    (path / 'metadata.yaml').write_text(listed)
    return path


def retyped(change):
    return lambda path, rows: write_bag(path, map(change, rows))


BAGS = {
    'mcap': write_bag,
    'bare mcap': lambda path, rows: write_bag(path, rows) / 'bag.mcap',
    'mcap zstd': partial(write_rosbag2, storage='MCAP', compression='STORAGE'),
    'mcap lz4': partial(write_mcap, compression='LZ4'),
    'mcap without chunks, out of order': partial(write_mcap, use_chunking=False),
    'mcap without message indexes': partial(write_mcap, index_types=IndexType.CHUNK),
    'mcap compressed by message': partial(write_rosbag2, storage='MCAP', compression='MESSAGE'),
    'sqlite3': write_rosbag2,
    'bare sqlite3': write_db3,
    'sqlite3 compressed by file': partial(write_rosbag2, compression='FILE'),
    'no metadata': without_metadata,
    'empty metadata': with_empty_metadata,
    'odd name': read_only_with_an_odd_name,
    'split': split_with_metadata,
    'split sqlite3': partial(write_split, write=write_db3, names=['a_9.db3', 'a_10.db3']),
    'split zstd': partial(
        write_split, write=write_mcap_zstd, names=['a_0.mcap.zstd', 'a_1.mcap.zstd']
    ),
    'dvs_msgs': retyped(lambda row: (row[0], row[1].replace('dv_ros2', 'dvs'), *row[2:])),
    'libcaer': retyped(partial(as_libcaer, encoding='libcaer')),
    'libcaer_cmp': retyped(partial(as_libcaer, encoding='libcaer_cmp')),
    'ros1': write_ros1,
    'ros1 bz2': partial(write_ros1, compression='BZ2'),
    'ros1 lz4 dv_ros_msgs': partial(write_ros1, compression='LZ4', package='dv_ros_msgs'),
    'ros1 split': partial(write_split, write=write_ros1, names=['noon_0.bag', 'later_1.bag']),
}


def aedat4_pair(folder, names=('a_right.aedat4', 'b_left.aedat4'), cameras=('DAVIS_1', 'DAVIS_9')):
    folder.mkdir()
    for name, camera in zip(names, cameras, strict=True):
        write_aedat4(folder / name, [camera])
    return folder


@pytest.mark.parametrize('kind', BAGS)
def test_every_kind_of_bag_gives_the_same_messages(kind, tmp_path):
    sources, items = read(BAGS[kind](tmp_path / 'bag', stereo_rows() + calibration_rows()))
    assert events_of(items, 'left') == events_of(items, 'right') == expected_events()
    others = [item for item in items if not isinstance(item, Events)]
    assert [serialize(item.message) for item in others] == [r[3] for r in calibration_rows()]
    may_be_cut = kind in ('empty metadata', 'split sqlite3')
    assert ['may have been cut off' in said for said in sources.warnings] == [True] * may_be_cut


def test_every_driver_gives_the_same_results(tmp_path):
    rows = stereo_rows()
    paths = [BAGS[kind](tmp_path / kind, rows) for kind in ('mcap', 'ros1 bz2', 'libcaer_cmp')]
    paths += [write_aedat4(tmp_path / 'pair.aedat4'), aedat4_pair(tmp_path / 'two')]
    results = []
    for path in paths:
        process_recording(path, out := tmp_path / f'{path.name}_out', rig=stereo_rig())
        results.append(images(read_bag(out / 'bag')))
    assert all(results[0].values())
    assert all(result == results[0] for result in results)


def test_names_from_ros_1_lose_or_gain_their_slash(tmp_path):
    rows = [
        *(('davis/left/events', *row[1:]) for row in event_rows('left')),
        info_row('davis/left', frame=f'/{LEFT}'),
        tf_row(('/odom', '/rig_link', shifted()), topic='tf'),
    ]
    sources, items = read(write_ros1(tmp_path / 'a.bag', rows))
    assert sources.names == {'left': '/davis/left/events'}
    assert (type(items[0]), items[0].message.header.frame_id) == (SensorInfo, LEFT)
    (moving,) = items[1].message.transforms
    assert (moving.header.frame_id, moving.child_frame_id) == ('odom', 'rig_link')


@pytest.mark.parametrize(
    'kind', ['mcap', 'sqlite3', 'ros1', 'split', 'mcap without message indexes']
)
def test_a_span_has_its_own_events_and_what_was_latched_before_it(kind, tmp_path):
    rows = in_order(
        [*stereo_rows(), tf_row(('rig_link', LEFT, shifted()), at_ns=1), info_row('/davis/left')]
    )
    _, items = read(BAGS[kind](tmp_path / 'bag', rows), Selection(0.1, 0.05))
    assert events_of(items, 'left') == events_of(items, 'right') == expected_events()[4000:6000]
    assert [item.static for item in items if isinstance(item, Transforms)] == [True]
    assert [item.sensor for item in items if isinstance(item, SensorInfo)] == ['left']


def test_a_span_of_an_aedat4_is_cut_by_the_events_stamps(tmp_path):
    first_ns, path = expected_events()[0][0], write_aedat4(tmp_path / 'pair.aedat4')
    wanted = [e for e in expected_events() if 105e6 <= e[0] - first_ns < 155e6]
    with open_recording(path, TopicsConfig(), Selection(0.105, 0.05)) as recording:
        for _ in range(2):
            items = list(recording.items(set()))
            assert events_of(items, 'left') == events_of(items, 'right') == wanted


def test_a_start_beyond_the_end_is_refused(tmp_path):
    for path in write_aedat4(tmp_path / 'a.aedat4'), write_bag(tmp_path / 'bag', stereo_rows()):
        for start_s in 0.31, 1e300:
            with pytest.raises(InputError, match=r'lasts 0\.3 s'):
                read(path, Selection(start_s))


def test_the_first_camera_of_an_aedat4_is_the_left_unless_told_otherwise(tmp_path):
    path = write_aedat4(tmp_path / 'pair.aedat4')
    sources, _ = read(path)
    assert sources.names == {'left': 'DAVIS_9', 'right': 'DAVIS_1'}
    assert 'DAVIS_9' in sources.warnings[0]
    sources, _ = read(path, left_events='DAVIS_1')
    assert sources == Sources({'left': 'DAVIS_1', 'right': 'DAVIS_9'})


def test_which_of_two_aedat4_files_is_the_left_is_never_guessed(tmp_path):
    sound = Sources({'left': 'DAVIS_9', 'right': 'DAVIS_1'})
    assert read(aedat4_pair(tmp_path / 'named'))[0] == sound
    folder = aedat4_pair(tmp_path / 'plain', ['a.aedat4', 'b.aedat4'])
    with pytest.raises(InputError, match=r'a\.aedat4 and b\.aedat4.*--right'):
        read(folder)
    assert read(folder, left_events='DAVIS_9')[0] == sound
    assert read(folder / 'b.aedat4', Selection(right=folder / 'a.aedat4'))[0] == sound
    with pytest.raises(InputError, match='a second'):
        read(folder / 'a.aedat4', Selection(right=folder / 'a.aedat4'))
    twins = aedat4_pair(tmp_path / 'left_boom', cameras=['DAVIS', 'DAVIS'])
    assert read(twins)[0].names['left'].endswith('b_left.aedat4')


def test_aedat4_cameras_are_put_in_step_by_their_known_offset(tmp_path):
    sent = packets(), packets(start_ns=START_NS + 200 * PACKET_NS)
    with open_recording(write_aedat4(tmp_path / 'a.aedat4', sent=sent), TopicsConfig()) as pair:
        pair.sources.right_offset_ns = 200 * PACKET_NS
        assert [item.side for item in pair.items(set())] == ['left', 'right'] * 30


@pytest.mark.parametrize('offset_ns', [-7 * PACKET_NS, 7 * PACKET_NS])
def test_a_span_of_an_aedat4_follows_the_right_cameras_clock(offset_ns, tmp_path):
    sent = packets(), packets(start_ns=START_NS + offset_ns)
    path = write_aedat4(tmp_path / 'a.aedat4', sent=sent)
    with open_recording(path, TopicsConfig(), Selection(0.105, 0.05)) as pair:
        list(pair.items(set()))  # as when the offset is still sought
        pair.sources.right_offset_ns = offset_ns
        items = list(pair.items(set()))
    rights = [(stamp_ns - offset_ns, *rest) for stamp_ns, *rest in events_of(items, 'right')]
    assert rights and rights == events_of(items)


@pytest.mark.parametrize('compression', ['NONE', 'LZ4_HIGH', 'ZSTD'])
def test_reads_each_aedat4_compression(compression, tmp_path):
    _, items = read(write_aedat4(tmp_path / 'a.aedat4', compression=compression))
    assert events_of(items) == expected_events()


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


def test_prefers_plain_images_and_takes_none_of_an_event_cameras():
    colors = ['/c/color/image_raw', '/c/color/image_raw/compressed', '/davis/image_color']
    depths = [f'/c/depth/image/{transport}' for transport in ('compressed', 'compressedDepth')]
    sources = Sources({'left': '/davis/events'})
    choose_images(sources, colors[2:], TopicsConfig())
    assert 'color' not in sources.names
    choose_images(sources, colors + depths, TopicsConfig())
    assert (sources.names['color'], sources.names['depth']) == (colors[0], depths[1])


def compressed(words, pixels, suffix='.png', before=b''):
    """As image_transport does it: by OpenCV, so with blue first."""
    data = np.frombuffer(before + cv2.imencode(suffix, pixels)[1].tobytes(), np.uint8)
    return serialize(TYPESTORE.types[COMPRESSED](header_of(START_NS, '/l515'), words, data))


def test_compressed_images_come_with_their_camera_info(tmp_path):
    red, depth_mm = np.full((6, 8, 3), (0, 0, 200), np.uint8), np.full((6, 8), 1500, np.uint16)
    sent = {
        'color/image_raw/compressed': compressed('rgb8; jpeg compressed bgr8', red, '.jpg'),
        'depth/image_rect_raw/compressedDepth': compressed(
            '16UC1; compressedDepth png', depth_mm, before=bytes(12)
        ),
    }
    rows = [(f'/camera/{topic}', COMPRESSED, START_NS, data) for topic, data in sent.items()]
    rows += [info_row('/camera/depth'), *event_rows('left')]
    _, items = read(write_ros1(tmp_path / 'a.bag', rows))
    shots = {item.sensor: item.message for item in items if isinstance(item, SensorImage)}
    np.testing.assert_allclose(rgb_of(shots['color']), red[..., ::-1], atol=2)
    np.testing.assert_allclose(depth_m_of(shots['depth'], 0.001), 1.5, 1e-6)
    assert (stamp_ns_of(shots['depth']), shots['depth'].header.frame_id) == (START_NS, 'l515')
    assert [item.sensor for item in items if isinstance(item, SensorInfo)] == ['depth']


def test_compressed_float_depth_comes_back_in_metres():
    scale, offset = 10100.0, -1009.0
    levels = np.array([[scale / 2 + offset, 0]], np.uint16)
    header = np.array([0, scale, offset], '<f4').tobytes()
    image = decode_image(compressed('32FC1; compressedDepth', levels, before=header), COMPRESSED)
    np.testing.assert_allclose(depth_m_of(image, 0.001), [[2, np.nan]])


@pytest.mark.parametrize(
    ('words', 'shape', 'before', 'cause'),
    [
        ('16UC1; compressedDepth rvl', (2, 2), b'', 'RVL'),
        ('png', (2, 2), b'junk', 'corrupt'),
        ('png', (1, 4097), b'', '4096'),
    ],
)
def test_says_why_a_compressed_image_is_unusable(words, shape, before, cause):
    with pytest.raises(InputError, match=cause):
        decode_image(compressed(words, np.zeros(shape, np.uint8), before=before), COMPRESSED)


def test_libcaer_drivers_16_bit_frames_are_pictures_too():
    image = decode_image(image_message(np.uint16([[0x8000, 0xFFC0]]), 0, ''), IMAGE)
    image.encoding = 'mono16'
    assert rgb_of(image).tolist() == [[[128] * 3, [255] * 3]]


def test_says_what_a_bag_of_event_images_is_good_for(tmp_path):
    row = '/left/event_image', IMAGE, START_NS, image_message(np.zeros((2, 2), np.uint8), 0, '')
    with pytest.raises(InputError, match=r'\(/left/event_image\) but no events.*extract'):
        read(write_bag(tmp_path / 'bag', [row]))


def test_names_an_unsupported_event_type(tmp_path):
    rows = event_rows('left', msgtype='other_msgs/msg/EventArray')
    with pytest.raises(InputError, match='unsupported type other_msgs/msg/EventArray'):
        read(write_mcap(tmp_path / 'a.mcap', rows))


@pytest.mark.parametrize('size', [(2049, 1), (0, 0)])
def test_a_sensor_beyond_the_limit_is_refused_on_opening(size, tmp_path):
    data = encode_events(EventPacket(next(packets()).events, *size))
    path = write_bag(tmp_path / 'bag', [(*row[:3], data) for row in event_rows('left')])
    with pytest.raises(InputError, match='1 to 2048'), open_recording(path, TopicsConfig()):
        pytest.fail('It was opened.')


def test_a_real_libcaer_bag_gives_its_known_events():
    sources, items = read(real_data('bags/libcaer_davis346'))
    events = np.concatenate([item.packet.events for item in items])
    assert np.bincount(events['on']).tolist() == [360_223, 211_043]
    assert events['stamp_ns'][0] // 1000 == 1744227144732712
    assert (events['x'].max(), events['y'].max(), sources.warnings) == (345, 259, [])


def test_a_real_bag_of_another_camera_is_refused_by_its_encoding():
    with pytest.raises(InputError, match="encoding 'evt3'"):
        read(real_data('bags/prophesee_evt3'))


@pytest.mark.parametrize('name', ['emlb_demo-01', 'evlib_sample'])
def test_real_aedat4_events_are_those_that_dv_processing_reads(name):
    path = real_data(f'aedat4/{name}.aedat4')
    batches = iter(dv.io.MonoCameraRecording(str(path)).getNextEventBatch, None)
    theirs = [(t * 1000, *rest) for batch in batches for t, *rest in batch.numpy().tolist()]
    assert [event for item in read(path)[1] for event in item.packet.events.tolist()] == theirs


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
