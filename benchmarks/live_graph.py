"""The live graph's rate, latency and CPU time, with events played at their own speed.

It needs ROS, or the venv that `make test` sets up: .venv-ros/bin/python benchmarks/live_graph.py.
Give a rosbag2 folder to play that, and not a simulated flat roof.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from rosbags.rosbag2 import Reader

sys.path += [str(Path(__file__).parents[1] / folder) for folder in ('test', 'test/ros')]

from flat_roof import FlatRoof
from ros_graph import Graph

from rock_perception.events.windows import RATE_HZ, SECOND_NS
from rock_perception.events.wire import decode_events
from rock_perception.nodes.programs import NODES
from rock_perception.nodes.warm_up import DAVIS
from rock_perception.recordings.conversions import stamp_ns_of

TOPICS = ('left/rock_mask', 'left/depth')
PASSES = 2


def bag_rows(path):
    with Reader(path) as bag:
        return [(c.topic, c.msgtype, at_ns, bytes(data)) for c, at_ns, data in bag.messages()]


def event_reach(rows):
    """For each packet of the left camera: its row, its number of events and its newest stamp."""
    packets = {i: decode_events(r[3]).events for i, r in enumerate(rows) if 'left/events' in r[0]}
    return np.array([(i, len(e), e['stamp_ns'].max()) for i, e in packets.items() if len(e)]).T


def play(graph, rows):
    """Gives the time at which each row was sent."""
    start_s, sent_s = time.monotonic(), []
    for row in rows:
        time.sleep(max(0, start_s + (row[2] - rows[0][2]) / SECOND_NS - time.monotonic()))
        sent_s.append(time.monotonic())
        graph.send(row)
    return np.array(sent_s)


def cpu_s(process):
    user, system = Path(f'/proc/{process.pid}/stat').read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf('SC_CLK_TCK')


def measure(graph, rows):
    """Plays the passes back to back. Gives each topic's messages, pass by pass."""
    packet_rows, counts, reached_ns = event_reach(rows)
    duration_s = (rows[-1][2] - rows[0][2]) / SECOND_NS
    print(f'{duration_s:.1f} s, {counts.sum() / duration_s / 1e6:.2f} million events/s a camera')
    graph.connect(rows, {row[0]: 0 for row in rows if not row[0].startswith('/davis')})
    for name in NODES:
        graph.status(f'{name}: work')
    before_s = {name: cpu_s(process) for name, process in graph.processes.items()}
    sent_s = [play(graph, rows) for _ in range(PASSES)]
    for name, process in graph.processes.items():
        share = (cpu_s(process) - before_s[name]) / (PASSES * duration_s)
        print(f'{name:18} {share:4.0%} of a core')
    for name in NODES:  # meanwhile the silence brings out the last frame
        graph.status(f'{name}: work', saying='Nothing to do')

    passes = {}
    for topic, messages in graph.received.items():
        stamps_ns, arrivals_s = np.array([*map(stamp_ns_of, messages)]), graph.arrivals_s[topic]
        runs = np.split(np.arange(len(messages)), np.flatnonzero(np.diff(stamps_ns) < 0) + 1)
        passes[topic] = [[messages[i] for i in run] for run in runs]
        for number, run in enumerate(runs if topic in TOPICS else []):
            # From the sending of the packet that holds a result's stamp. The last result of a pass
            # is left out, since it waits to learn that no more events will come.
            timed = run[:-1]
            packets = packet_rows[np.searchsorted(reached_ns, stamps_ns[timed])]
            latency_ms = 1000 * (np.take(arrivals_s, timed) - sent_s[number][packets])
            ticks = round(np.ptp(stamps_ns[run]) * RATE_HZ / SECOND_NS) + 1
            median, high, worst = np.percentile(latency_ms, [50, 95, 100])
            print(
                f'{topic:15} pass {number + 1}: {len(run)} of {ticks} frames, '
                f'{RATE_HZ * len(run) / ticks:.1f} Hz; latency {median:.0f} ms median, '
                f'{high:.0f} ms at 95%, {worst:.0f} ms worst'
            )
    return passes


if __name__ == '__main__':
    rows = bag_rows(sys.argv[1]) if sys.argv[1:] else FlatRoof(DAVIS, 0.17).recording(packets=500)
    with tempfile.TemporaryDirectory() as folder, Graph(Path(folder)) as graph:
        graph.listen(*TOPICS)
        graph.start(*NODES)
        measure(graph, rows)
