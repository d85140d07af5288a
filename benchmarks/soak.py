"""The live graph for many minutes, with one fault after another, and its memory meanwhile.

Every node must survive each fault, the right one must report it, and all results must come back.
It needs ROS, or the venv that `make test` sets up: .venv-ros/bin/python benchmarks/soak.py.
"""

import argparse
import signal
import sys
import tempfile
import time
from collections import defaultdict, deque
from itertools import cycle
from pathlib import Path

sys.path += [str(Path(__file__).parents[1] / folder) for folder in ('test', 'test/ros')]

from flat_roof import SMALL
from ros_graph import Graph, repeating
from soak_faults import FAULTS, RESULTS, MovingRig, RememberedRoof
from tables import print_table

from rock_perception.nodes.programs import NODES
from rock_perception.nodes.warm_up import DAVIS

MOST_MEMORY_MB = 2500
MEMORY_AT_S = (60, 600)
FIRING_SHARE = 0.17  # of the pixels, in a packet: a million events a second from each camera


class Memory:
    """Each node's resident set, which counts shared libraries again for each. Call it often."""

    def __init__(self, processes):
        self._processes, self._started_s = processes, time.monotonic()
        self._due_s, self.readings = list(MEMORY_AT_S), {}

    def __call__(self):
        if self._due_s and time.monotonic() - self._started_s >= self._due_s[0]:
            self.read(f'{self._due_s.pop(0) // 60} min')

    def read(self, label, field='VmRSS'):
        sizes_mb = {name: _size_mb(process, field) for name, process in self._processes.items()}
        self.readings[label] = sizes_mb | {'all': sum(sizes_mb.values())}


def _size_mb(process, field):
    lines = Path(f'/proc/{process.pid}/status').read_text().splitlines()
    return sum(int(line.split()[1]) * 1024 / 1e6 for line in lines if line.startswith(field))


def endure(graph, rig, fault):
    """Gives the seconds until it was reported, and from its end until all was well."""
    started_s = time.monotonic()
    with fault.lasting(rig):
        graph.status(fault.part, saying=fault.saying)
        ended_s = time.monotonic()
    rig.wait_until_well()
    return ended_s - started_s, time.monotonic() - ended_s


def soak(graph, rig, end_s, pause_s):
    """Gives each fault's times, and the failures. Every fault has its turn, however short it is."""
    times_s, failures = defaultdict(list), []
    for turn, (name, fault) in enumerate(cycle(FAULTS.items())):
        if turn >= len(FAULTS) and time.monotonic() > end_s:
            break
        time.sleep(pause_s)
        try:
            times_s[name].append(endure(graph, rig, fault))
            print('{}: reported in {:.1f} s, well {:.1f} s later'.format(name, *times_s[name][-1]))
        except AssertionError:
            failures.append(f'{name}: it was not reported, or the graph did not recover')
            troubles = (
                f'{n}: {r["message"]}' for n, r in graph.reports.copy().items() if r['level']
            )
            print(failures[-1], *troubles, sep='\n    ')
        if dead := [node for node in NODES if graph.processes[node].poll() is not None]:
            sys.exit(f'{", ".join(dead)} died of {name}.\n{graph.log(dead[0])}')
    return times_s, failures


def errors_in_logs(graph):
    lines = ((node, line) for node in NODES for line in graph.log(node).splitlines())
    return [f'{n}: {line}' for n, line in lines if 'Traceback' in line or 'Unexpected' in line]


def print_results(times_s, memory):
    rows = [
        (name, {'times': len(runs), 'reported_s': max(runs)[0], 'well_s': max(r[1] for r in runs)})
        for name, runs in times_s.items()
        if runs
    ]
    if rows:
        print_table('Fault, at its slowest', rows, places=0)
    print_table('Resident MB', list(memory.readings.items()), places=0)


def main(minutes, rate, pause_s, small):
    with tempfile.TemporaryDirectory() as folder, Graph(Path(folder)) as graph:
        graph.received, graph.arrivals_s = (defaultdict(lambda: deque(maxlen=1)) for _ in range(2))
        roof = RememberedRoof(SMALL) if small else RememberedRoof(DAVIS, FIRING_SHARE)
        rig = MovingRig(graph, roof, rate)
        graph.listen(*RESULTS)
        graph.send(rig.roof.static_tf())
        graph.start(*NODES)
        memory, started_s = Memory(graph.processes), time.monotonic()
        with repeating(rig), repeating(memory, 1.0):
            rig.wait_until_well()
            times_s, failures = soak(graph, rig, started_s + 60 * minutes, pause_s)
            lasted_s = time.monotonic() - started_s
            memory.read(f'The end, {lasted_s / 60:.1f} min')
            memory.read('Each at its peak', 'VmHWM')
        if any(codes := graph.stop(*NODES, number=signal.SIGTERM)):
            failures.append(f'The nodes exited with {codes}')
        failures += errors_in_logs(graph)
    print_results(times_s, memory)
    print(f'\nThe events ran at {rig.sent_s / lasted_s:.2f} times their own speed.')
    if (peak_mb := memory.readings['Each at its peak']['all']) > MOST_MEMORY_MB:
        failures.append(f'The graph took {peak_mb:.0f} MB')
    if failures:
        sys.exit('\n'.join(['Failed:', *failures]))
    print(f'Every fault was reported and survived, in under {MOST_MEMORY_MB} MB.')


if __name__ == '__main__':
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('minutes', type=float, nargs='?', default=20)
    parser.add_argument('--rate', type=float, default=1.0, help="1 is the events' own speed")
    parser.add_argument('--pause-s', type=float, default=10, help='between two faults')
    parser.add_argument('--small', action='store_true', help='96x64 pixels, and not a DAVIS346')
    sys.stdout.reconfigure(line_buffering=True)
    main(**vars(parser.parse_args()))
