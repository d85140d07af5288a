import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from recording_formats import event_packet

from rock_perception.errors import InputError
from rock_perception.events.wire import EVENT_PACKET
from rock_perception.recordings.event_messages import decode_event_message

BASE_NS = 10**18


def decoded(encoding, numbers, base_ns=BASE_NS):
    payload = np.array(numbers, '<u4' if encoding == 'libcaer' else '<u2').tobytes()
    events = decode_event_message(event_packet(encoding, payload, base_ns), EVENT_PACKET).events
    return [((stamp_ns - base_ns) // 1000, *rest) for stamp_ns, *rest in events.tolist()]


def test_each_code_of_the_compressed_encoding():
    words = 0x2005, 0x3807, 0x0002, 0x1003, 0x4810, 0x5081, 0x5002, 0x2159, 0x3103
    later = 2 * 4096 + 3
    assert decoded('libcaer_cmp', words) == [
        (0, 5, 7, 1), (later, 5, 16, 1), (later, 5, 23, 1), (later, 5, 25, 1), (later, 345, 259, 0)
    ]  # fmt: skip


def test_an_event_that_precedes_its_address_lies_off_the_sensor():
    assert decoded('libcaer_cmp', [0x3001, 0x2001, 0x5080]) == [(0, 65535, 1, 0), (0, 1, 65535, 0)]


def test_plain_time_runs_on_where_its_counter_wraps_but_not_at_a_late_event():
    times_us = 2**31 - 5, 2**31 - 9, 3
    events = decoded('libcaer', [(345 << 17 | 259 << 2 | 3, us) for us in times_us])
    assert events == [(us, 345, 259, 1) for us in (2**31 - 5, 2**31 - 9, 2**31 + 3)]


@pytest.mark.parametrize('encoding', ['libcaer', 'libcaer_cmp'])
def test_a_packet_may_be_empty(encoding):
    assert decoded(encoding, []) == []


@pytest.mark.parametrize(
    ('encoding', 'numbers', 'base_ns', 'cause'),
    [
        ('evt3', [], 0, "'evt3'"),
        ('libcaer', [1], 0, 'half an event'),
        ('libcaer', [1, 1], 2**63, 'impossible time'),
        ('libcaer_cmp', [0x6000], 0, 'a code'),
        ('libcaer_cmp', np.full(2_000_001, 0x50FF), 0, 'limit is 16,000,000'),
    ],
)
def test_refuses_what_cannot_be_true(encoding, numbers, base_ns, cause):
    with pytest.raises(InputError, match=cause):
        decoded(encoding, numbers, base_ns)


def test_no_decoder_leaves_its_arrays(tmp_path):
    """Numba checks bounds only in what it compiles afresh, so this needs a process of its own."""
    checked = {**os.environ, 'NUMBA_BOUNDSCHECK': '1', 'NUMBA_CACHE_DIR': str(tmp_path)}
    command = [sys.executable, Path(__file__).with_name('fuzz_decoders.py'), '2000']
    assert subprocess.run(command, env=checked).returncode == 0
