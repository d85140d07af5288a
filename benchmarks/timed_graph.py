"""Nodes that are sent a recording at its own speed, with the arrival of each result noted."""

import os
import struct
import sys
import time
from collections import defaultdict
from itertools import chain, islice
from pathlib import Path
from types import MappingProxyType

import numpy as np
import psutil

sys.path += [str(Path(__file__).parents[1] / folder) for folder in ('test', 'test/ros')]

from ros_graph import Graph, repeating

from rock_perception.events.windows import RAMP_NS, RATE_HZ, SECOND_NS
from rock_perception.nodes.endpoints import subscription
from rock_perception.nodes.inbox import arrivals
from rock_perception.recordings.outputs import NAMESPACE, TOPIC_TYPES

SETTLING_S = 1  # results count from then on; depth first waits for a check of the rig
MEMORY_AT_S = 60


class TimedGraph(Graph):
    # In one session, as under `ros2 launch`. Linux would ignore niceness between sessions.
    OWN_GROUP = MappingProxyType({'preexec_fn': os.setpgrp})

    def watch(self, *topics):
        self._results = defaultdict(list)
        for topic in topics:

            def note(data, results=self._results[topic]):
                seconds, nanoseconds = struct.unpack_from('<iI', data, 4)
                results.append((seconds * SECOND_NS + nanoseconds, time.monotonic_ns()))

            subscription(self.probe, TOPIC_TYPES[topic], NAMESPACE + topic, 30, note)
        self.enter_context(repeating(lambda: [take(m) for take, m in arrivals(self.probe, 0.2)]))

    def play(self, rows):
        """Each row is sent at its own time, which must be on the events' clock."""
        opening = list(islice(rows, 100))
        self.connect(opening, {row[0]: 0 for row in opening if not row[0].startswith('/davis')})
        self.status('event_accumulator: work')  # meanwhile every reader finds its writer
        self._first_ns, self._held_up_ns, self.memory_mb = opening[0][2], 0, {}
        self._lead_ns, before_s = time.monotonic_ns() - self._first_ns, self._cpu_s()
        for row in chain(opening, rows):
            time.sleep(max(0, row[2] + self._lead_ns - time.monotonic_ns()) / SECOND_NS)
            self._held_up_ns = max(self._held_up_ns, time.monotonic_ns() - self._lead_ns - row[2])
            self.send(row)
            self.duration_s = (row[2] - self._first_ns) / SECOND_NS
            if self.duration_s >= MEMORY_AT_S and not self.memory_mb:
                self.memory_mb[MEMORY_AT_S] = self._resident_mb()
        self.memory_mb[round(self.duration_s)] = self._resident_mb()
        self.cores = {n: (s - before_s[n]) / self.duration_s for n, s in self._cpu_s().items()}
        self.status('event_accumulator: work', saying='Nothing to do')

    @property
    def last_stamp_ns(self):
        return max(stamp_ns for results in self._results.values() for stamp_ns, _ in results)

    def print_results(self):
        """Latency counts from the time of a window's last event, so it includes the packets'."""
        print('\n| Topic | Frames | Rate | Median latency | 99th percentile | Worst |')
        print('|---|---|---|---|---|---|')
        # The last frame waits to learn that no more events will come.
        first, last = RATE_HZ * SETTLING_S, int(RATE_HZ * self.duration_s) - 1
        for topic, results in self._results.items():
            stamps_ns, arrivals_ns = np.array(results, np.int64).reshape(-1, 2).T
            ticks = np.rint((stamps_ns - self._first_ns) * RATE_HZ / SECOND_NS)
            late_ms = (arrivals_ns - self._lead_ns - stamps_ns - RAMP_NS // 2) / 1e6
            late_ms = late_ms[(first <= ticks) & (ticks < last)]
            figures = np.percentile(late_ms if len(late_ms) else np.nan, [50, 99, 100])
            print(
                f'| `{topic}` | {len(late_ms)} of {last - first} '
                f'| {RATE_HZ * len(late_ms) / (last - first):.1f} Hz |',
                *(f'{figure:.0f} ms |' for figure in figures),
            )
        print(
            f'\nThe player was itself up to {self._held_up_ns / 1e6:.0f} ms late, which counts too.'
        )
        print('Of a core:', ', '.join(f'{n} {share:.0%}' for n, share in self.cores.items()))
        sizes = (f'{size_mb:.0f} MB at {at_s} s' for at_s, size_mb in self.memory_mb.items())
        print('Resident in the nodes:', ', '.join(sizes))

    def _cpu_s(self):
        pids = {name: process.pid for name, process in self.processes.items()} | {'player': None}
        return {name: sum(psutil.Process(pid).cpu_times()[:2]) for name, pid in pids.items()}

    def _resident_mb(self):
        """Shared libraries and shared memory count again for each node."""
        return sum(psutil.Process(p.pid).memory_info().rss for p in self.processes.values()) / 1e6
