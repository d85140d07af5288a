"""The accumulator node alone, with both cameras at a DAVIS346's peak rate.

It needs ROS, like live_graph.py. The program that plays the events shares the cores.
"""

from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from swaying import Swaying
from timed_graph import TimedGraph

from rock_perception.events.packet import SIDES
from rock_perception.events.windows import closing_ns, tick_holding
from rock_perception.events.wire import decode_events

EVENTS_PER_S, SECONDS = 12e6, 20


def main(recording):
    with TemporaryDirectory() as folder, TimedGraph(Path(folder)) as graph:
        graph.watch(*(f'{side}/event_stack' for side in SIDES))
        graph.start('event_accumulator')
        graph.play(recording.rows(SECONDS))
        frames = graph.status('event_accumulator: frames')
    end_ns, sent = closing_ns(tick_holding(graph.last_stamp_ns)), Counter()
    for side, data in recording.packets(SECONDS):
        sent[side] += int((decode_events(data).events['stamp_ns'] < end_ns).sum())
    print('| Camera | Events/s | Sent up to the last frame | Lost |\n|---|---|---|---|')
    for side, count in sent.items():
        lost = count - int(frames[f'{side}_events'])
        print(f'| {side} | {count / SECONDS / 1e6:.1f} million | {count:,} | {lost:,} |')
    graph.print_results()


if __name__ == '__main__':
    main(Swaying(EVENTS_PER_S))
