"""Recordings after a power failure, a bad sector or a careless copy."""

import shutil
import sqlite3
import struct
from contextlib import closing
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from recording_formats import (
    events_of,
    expected_events,
    in_order,
    read,
    write_aedat4,
    write_db3,
    write_mcap,
    write_mcap_zstd,
    write_ros1,
    write_split,
)
from small_recordings import (
    EVENTS_PER_PACKET,
    START_NS,
    TICKS,
    calibration_rows,
    event_rows,
    stereo_rows,
    write_bag,
)

from rock_perception.errors import InputError
from rock_perception.events.wire import decode_events, encode_events
from rock_perception.recordings.recording import Cut, Damage, Events
from rock_perception.recordings.selection import Selection
from rock_perception.replay import process_recording

YEAR_NS = 365 * 86400 * 10**9
ROWS = in_order(stereo_rows() + calibration_rows())
WRITERS = {
    'one_chunk.mcap': partial(write_mcap, chunk_size=10**6),
    'no_chunks.mcap': partial(write_mcap, use_chunking=False),
    'zstd.mcap': partial(write_mcap, compression='ZSTD'),
    'lz4.mcap': partial(write_mcap, compression='LZ4'),
    'a.mcap.zstd': write_mcap_zstd,
    'a.db3': write_db3,
    'one_chunk.bag': partial(write_ros1, chunk_size=10**6),
    'bz2.bag': partial(write_ros1, compression='BZ2'),
    'lz4.bag': partial(write_ros1, compression='LZ4'),
    'a.aedat4': lambda path, _: write_aedat4(path),
}


@pytest.mark.parametrize('name', ['x.mcap', 'x.db3', 'x.bag', 'x.aedat4', 'x.txt'])
@pytest.mark.parametrize(
    ('contents', 'cause'),
    [(None, 'no recording'), (b'', 'is empty'), (b'foreign' * 99, 'is not a')],
)
def test_refuses_what_is_not_a_recording(name, contents, cause, tmp_path):
    if contents is not None:
        (tmp_path / name).write_bytes(contents)
    with pytest.raises(InputError, match=cause) as refusal:
        read(tmp_path / name)
    assert name in str(refusal.value)


def test_says_what_a_folder_holds_instead(tmp_path):
    with pytest.raises(InputError, match='holds no recording'):
        read(tmp_path)
    for name in 'monday', 'tuesday':
        write_bag(tmp_path / name, ROWS)
    with pytest.raises(InputError, match=r'several recordings.*monday, tuesday'):
        read(tmp_path)


@pytest.mark.parametrize('name', WRITERS)
def test_a_cut_file_is_read_up_to_the_cut(name, tmp_path):
    path = WRITERS[name](tmp_path / name, ROWS)
    data, whole = path.read_bytes(), expected_events()
    for share, zeros in (0.5, 0), (0.8, 0), (0.8, 100_000):
        path.write_bytes(data[: int(share * len(data))] + bytes(zeros))
        items = read(path)[1]
        events, lost = events_of(items), 0.35 if name.endswith('zstd') else 0.1
        assert events == whole[: len(events)]
        assert len(events) > (share - lost) * len(whole)
        assert f'{name} was cut off' in next(i.reason for i in items if isinstance(i, Cut))
    path.write_bytes(data[:30])
    with pytest.raises(InputError, match=name):
        read(path)


def test_a_cut_is_no_warning_for_the_time_before_it_and_results_stop_at_it(tmp_path):
    path = write_mcap(tmp_path / 'a.mcap', ROWS)
    path.write_bytes(path.read_bytes()[:250_000])
    summary = process_recording(path, tmp_path / 'out')
    assert summary.ticks == pytest.approx(TICKS * 250_000 / 390_000, abs=1)
    assert 'a.mcap was cut off' in ' '.join(summary.warnings)
    sources, items = read(path, Selection(duration_s=0.1))
    assert not sources.warnings and Cut not in map(type, items)


def test_a_ros_1_bag_whose_last_chunk_was_still_open(tmp_path):
    path = write_ros1(tmp_path / 'a.bag.active', ROWS, chunk_size=10**6)
    data = bytearray(path.read_bytes())
    size_at = data.index(b'size=') + 5
    chunk_at = data.index(b'op=\5') - 8
    length_at = chunk_at + 4 + struct.unpack_from('<I', data, chunk_at)[0]
    end = length_at + 4 + struct.unpack_from('<I', data, length_at)[0]
    for at, count in (size_at, 4), (length_at, 4), (data.index(b'index_pos=') + 10, 8):
        data[at : at + count] = bytes(count)
    path.write_bytes(data[:end])
    items = read(path)[1]
    assert (events_of(items), type(items[-1])) == (expected_events(), Cut)


def test_a_long_sqlite_bag_is_read_though_its_tree_is_lost(tmp_path):
    path = write_db3(tmp_path / 'a.db3', event_rows('left', 700))
    path.write_bytes(path.read_bytes()[:2_000_000])
    events = events_of(read(path)[1])
    assert events == expected_events(len(events) // EVENTS_PER_PACKET)
    assert len(events) > 230 * EVENTS_PER_PACKET


def test_messages_in_a_journal_are_read_and_the_files_stay_as_they_were(tmp_path):
    rows = event_rows('left')
    (tmp_path / 'live').mkdir()
    with closing(sqlite3.connect(write_db3(tmp_path / 'live/a.db3', rows[:10]))) as recorder:
        recorder.execute('PRAGMA journal_mode = WAL')
        insert = 'INSERT INTO messages (topic_id, timestamp, data) VALUES (1, ?, ?)'
        recorder.executemany(insert, [row[2:] for row in rows[10:]])
        recorder.commit()
        folder = shutil.copytree(tmp_path / 'live', tmp_path / 'after')
    before = {path: path.read_bytes() for path in folder.iterdir()}
    items = read(folder)[1]
    assert (events_of(items), type(items[-1])) == (expected_events(), Cut)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize('name', ['zstd.mcap', 'bz2.bag'])
@pytest.mark.parametrize('share', [0.1, 0.5])
def test_reading_goes_on_after_a_corrupt_chunk(name, share, tmp_path):
    path = WRITERS[name](tmp_path / name, in_order(event_rows('left', 100)))
    data, whole = bytearray(path.read_bytes()), expected_events(100)
    at = data.index(b'BZh9' if 'bz2' in name else bytes.fromhex('28b52ffd'), int(share * len(data)))
    data[at + 100 : at + 200] = bytes(100)
    path.write_bytes(data)
    sources, items = read(path)
    events = events_of(items)
    assert 0.8 * len(whole) < len(events) < len(whole)
    assert events[-1] == whole[-1] and len(set(events)) == len(events) and set(events) < set(whole)
    assert f'{name} is corrupt' in sources.warnings[0]


def test_a_split_bag_says_which_of_its_files_are_lost(tmp_path):
    folder = write_split(tmp_path / 'bag', ROWS, write_mcap, [f'a_{n}.mcap' for n in range(5)])
    (folder / 'a_1.mcap').unlink()
    (folder / 'a_2.mcap').write_bytes((folder / 'a_2.mcap').read_bytes()[:40_000])
    (folder / 'a_5.mcap').touch()
    sources, items = read(folder)
    assert events_of(items)[-1] == expected_events()[-1]
    causes = 'number 1 is missing', 'a_5.mcap is empty', 'a_2.mcap was cut off'
    assert all(cause in said for cause, said in zip(causes, sources.warnings, strict=True))


@pytest.mark.parametrize('names', [('a.bag', 'b.bag'), ('run_1.bag', 'run_2.bag')])
def test_separate_runs_in_one_folder_are_never_joined(names, tmp_path):
    write_ros1(tmp_path / names[0], ROWS)
    write_ros1(tmp_path / names[1], [(*row[:2], row[2] + 60 * 10**9, row[3]) for row in ROWS])
    with pytest.raises(InputError, match='several recordings'):
        read(tmp_path)


def test_a_corrupt_aedat4_packet_is_skipped(tmp_path):
    path = write_aedat4(tmp_path / 'a.aedat4')
    whole, data = read(path)[1], path.read_bytes()
    path.write_bytes(data.replace(bytes.fromhex('04224d18'), b'junk', 1))  # an LZ4 frame's start
    assert [type(item) for item in read(path)[1]] == [Damage] + [Events] * (len(whole) - 1)


def test_an_impossible_count_in_a_ros_1_packet_costs_only_that_packet(tmp_path):
    path = write_ros1(tmp_path / 'a.bag', event_rows('left'))
    sizes = struct.pack('<3I', 48, 64, EVENTS_PER_PACKET)
    path.write_bytes(path.read_bytes().replace(sizes, sizes[:8] + b'\xff' * 4, 1))
    assert [type(item) for item in read(path)[1]] == [Damage] + [Events] * 29


def test_a_year_between_two_stamps_adds_only_seconds_of_results(tmp_path):
    later = [(*row[:2], row[2] + YEAR_NS, row[3]) for row in event_rows('left', offset_ns=YEAR_NS)]
    path = write_bag(tmp_path / 'bag', event_rows('left') + later)
    summary = process_recording(path, tmp_path / 'out')
    assert 2 * TICKS <= summary.ticks <= 2 * TICKS + 5 * 30 + 2
    assert summary.cameras['left'].last_ns > START_NS + YEAR_NS


@pytest.mark.parametrize('name', WRITERS)
def test_any_damage_is_reported_and_never_a_crash(name, tmp_path):
    path, random = WRITERS[name](tmp_path / name, ROWS[:15]), np.random.default_rng(0)
    data, outcomes = np.fromfile(path, np.uint8), set()
    for _ in range(60):
        damaged = data[: random.choice([len(data), random.integers(len(data))]) + 1].copy()
        near = random.choice([0, 4096, len(damaged) - 600, random.integers(len(damaged))])
        damaged[(near + random.integers(600, size=3)) % len(damaged)] = random.integers(256, size=3)
        damaged.tofile(path)
        try:
            outcomes |= {type(item) for item in read(path)[1]}
        except InputError:
            outcomes.add(InputError)
    assert outcomes & {Damage, Cut, InputError} and Events in outcomes


@pytest.mark.parametrize('name', ['no_chunks.mcap', 'one_chunk.bag'])
def test_a_message_that_is_too_large_is_skipped_and_the_rest_is_read(name, tmp_path, monkeypatch):
    monkeypatch.setattr('rock_perception.recordings.bag_files.streams.MAX_MESSAGE_BYTES', 70_000)
    topic, msgtype, at_ns, data = next(row for row in ROWS[9:] if 'left/events' in row[0])
    packet = decode_events(data)
    large = encode_events(replace(packet, events=packet.events[:1].repeat(6000)))
    path = WRITERS[name](tmp_path / name, in_order([*ROWS, (topic, msgtype, at_ns, large)]))
    if name.endswith('.bag'):  # only one without its index is scanned
        path.write_bytes(path.read_bytes()[:-10])
    _, items = read(path)
    assert events_of(items) == expected_events()
    assert [item.source for item in items if isinstance(item, Damage)] == [topic]
