"""The whole graph's rate, latency, CPU time and memory, with the L515 off.

It needs ROS, or the venv that `make test` sets up: .venv-ros/bin/python benchmarks/live_graph.py.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from swaying import Swaying
from timed_graph import TimedGraph

from rock_perception.nodes.programs import NODES


def main(recording, seconds):
    print(f'{recording.events_per_s / 1e6:.1f} million events/s a camera, for {seconds:g} s.')
    with TemporaryDirectory() as folder, TimedGraph(Path(folder)) as graph:
        graph.watch('left/rock_mask', 'left/depth')
        graph.listen('drill_sites')
        graph.start(*NODES)
        graph.play(recording.rows(seconds))
    graph.print_results()
    print(f'At most {max(len(m.poses) for m in graph.received["drill_sites"])} drill sites.')


if __name__ == '__main__':
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--seconds', type=float, default=40, help='600 shows if memory is flat')
    main(Swaying(), parser.parse_args().seconds)
