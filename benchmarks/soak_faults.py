"""A rig that drives under an endless flat roof, and what soak.py does to it."""

import math
import signal
import threading
import time
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from flat_roof import PERIOD_PACKETS, RANGE_M, Drivers, FlatRoof
from ros_graph import OK
from small_recordings import PACKET_NS, START_NS, info_row, shifted, tf_row

from rock_perception.events.windows import SECOND_NS
from rock_perception.recordings.conversions import pixels_of, stamp_ns_of

RESULTS = ('left/rock_mask', 'left/depth', 'left/lidar_depth', 'drill_sites', 'surface')
YEAR_NS = 365 * 86_400 * SECOND_NS
POSE_PACKETS = 2
LONGEST_CATCH_UP_S = 0.1


class RememberedRoof(FlatRoof):
    """Finding the edges anew for each packet would take CPU from the graph."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self._edges = {}

    def edges(self, side, index):
        key = side, index % PERIOD_PACKETS, self.knocked_rows
        if key not in self._edges:
            self._edges[key] = super().edges(side, index)
        return self._edges[key]


class MovingRig(Drivers):
    """The drivers, with odometry, at a steady pace. Change its clocks only under the `lock`."""

    def __init__(self, graph, roof, rate):
        super().__init__(graph)
        self.graph, self.roof, self._rate = graph, roof, rate
        self.sending |= {'poses'}
        self.offsets_ns['poses'], self.slip_m, self.sent_s = 0, 0.0, 0.0
        self.extra_rows, self.lock = list, threading.Lock()
        self._due_s = 0.0

    @property
    def now_ns(self):
        return START_NS + self.index * PACKET_NS + self.offsets_ns['left']

    def __call__(self):
        self._due_s = max(self._due_s, time.monotonic() - LONGEST_CATCH_UP_S)
        time.sleep(max(self._due_s - time.monotonic(), 0))
        self._due_s += PACKET_NS / SECOND_NS / self._rate
        self.sent_s += PACKET_NS / SECOND_NS
        with self.lock:
            if self.index % POSE_PACKETS == 0 and 'poses' in self.sending:
                # The picture slides by one pixel in each packet.
                pose = shifted(self.index * RANGE_M / self.roof.lens.fx, self.slip_m)
                at_ns = START_NS + self.index * PACKET_NS + self.offsets_ns['poses']
                self.graph.send(tf_row(('odom', 'rig_link', pose), topic='/tf', at_ns=at_ns))
            if self.index % 5 == 0:
                self.graph.send(*self.extra_rows())
            super().__call__()

    def wait_until_well(self):
        """Until every result is of the present, there is depth, and the map follows the roof."""
        graph, since_ns = self.graph, self.now_ns

        def is_current(topic):
            latest = list(graph.received[topic])[-1:]
            return latest and since_ns < stamp_ns_of(latest[0]) <= self.now_ns

        def has_depth():
            return (pixels_of(graph.received['left/depth'][-1]) > 0).mean() > 0.5

        graph.wait_for(lambda: all(map(is_current, RESULTS)) and has_depth())
        graph.status('roof_map: sites', OK, 'following the roof')


class Fault(NamedTuple):
    lasting: Callable  # of the rig: a context in which it has the fault
    part: str  # of the diagnostics, which must report it
    saying: str


@contextmanager
def _changed(owner, **values):
    before = {name: getattr(owner, name) for name in values}
    vars(owner).update(values)
    try:
        yield
    finally:
        vars(owner).update(before)


def silent(*names):
    return lambda rig: _changed(rig, sending=rig.sending - set(names))


def clock_off(name, by_s):
    def lasting(rig):
        offset_ns = rig.offsets_ns[name] + round(by_s * SECOND_NS)
        return _changed(rig, offsets_ns=rig.offsets_ns | {name: offset_ns})

    return lasting


def corrupt_packets(rig):
    *header, data = rig.roof.events('left', 0)
    rows = [(*header, data[:-20]), (*header, data[:4] + b'\xff' * 60)]
    return _changed(rig, extra_rows=lambda: rows)


def nan_camera_info(rig):
    rows = [info_row('/davis/left', replace(rig.roof.lens, fx=math.nan))]
    return _changed(rig, sending=rig.sending - {'infos'}, extra_rows=lambda: rows)


@contextmanager
def frozen_node(rig):
    rig.graph.processes['stereo_disparity'].send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        rig.graph.processes['stereo_disparity'].send_signal(signal.SIGCONT)


@contextmanager
def year_then_loop(rig):
    """A leap forward is only a silence, and so no fault. The way back is one."""
    with rig.lock:
        rig.offsets_ns = {name: ns + YEAR_NS for name, ns in rig.offsets_ns.items()}
    rig.wait_until_well()
    with rig.lock:
        rig.index, rig.offsets_ns = 0, dict.fromkeys(rig.offsets_ns, 0)
    yield


FAULTS = {
    'Corrupt packets': Fault(corrupt_packets, 'event_accumulator: faults', 'event packet'),
    'A dead right camera': Fault(silent('right'), 'event_accumulator: right events', 'is silent'),
    'TF is lost': Fault(silent('poses'), 'roof_map: sites', 'was lost'),
    'NaN in CameraInfo': Fault(nan_camera_info, 'event_accumulator: calibration', 'NaN'),
    'The right clock jumps': Fault(clock_off('right', 2), 'event_accumulator: sync', 's ahead of'),
    'A dead L515': Fault(silent('color', 'depth'), 'l515_bridge: depth', 'is silent'),
    'A dead left camera': Fault(silent('left'), 'event_accumulator: left events', 'is silent'),
    'The L515 clock jumps': Fault(clock_off('depth', -4250), 'l515_bridge: pairing', 's before'),
    'A knocked camera': Fault(
        lambda rig: _changed(rig.roof, knocked_rows=2), 'event_accumulator: alignment', 'has moved'
    ),
    'A frozen node': Fault(frozen_node, 'roof_map: sites', 'No results'),
    'Poses of NaN': Fault(
        lambda rig: _changed(rig, slip_m=math.nan), 'roof_map: sites', 'was lost'
    ),
    "A year's gap, and a loop": Fault(year_then_loop, 'event_accumulator: faults', 'went back'),
}
