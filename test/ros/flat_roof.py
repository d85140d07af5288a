"""A textured, flat roof that slides past the rig at a known range, as its drivers would send it."""

import cv2
import numpy as np
from small_recordings import LEFT, PACKET_NS, RIGHT, START_NS, info_row, shifted, tf_row

from rock_perception.events.packet import EVENT, EventPacket
from rock_perception.events.wire import EVENT_ARRAY, encode_events
from rock_perception.geometry.camera import Camera
from rock_perception.recordings.message_types import IMAGE
from rock_perception.recordings.messages import image_message

SMALL = Camera(96, 64, 120.0, 120.0, 48.0, 32.0)
RANGE_M, DISPARITY_PX = 1.5, 8
COLOR, DEPTH = 'camera_color_optical_frame', 'camera_depth_optical_frame'
IMAGE_TOPICS = {'color': 'color/image_raw', 'depth': 'depth/image_rect_raw'}
PERIOD_PACKETS = 150  # the texture repeats after it has slid this many pixels
# The share of events that fire, packet by packet. It is how a clock's offset shows in the events.
SHAKING = np.convolve(np.random.default_rng(1).uniform(0.3, 1, 1000), np.ones(4) / 4, 'valid')


class FlatRoof:
    """Its methods give rows, as small_recordings does. The index counts packets of 10 ms."""

    def __init__(self, lens=SMALL, firing_share=0.2):
        self.lens, self.baseline_m = lens, DISPARITY_PX * RANGE_M / lens.fx
        noise = np.random.default_rng(0).normal(size=(lens.height, PERIOD_PACKETS))
        texture = cv2.GaussianBlur(np.tile(noise, lens.width // PERIOD_PACKETS + 3), (0, 0), 1.5)
        change = np.diff(texture)
        self.knocked_rows = 0  # how far the right camera's picture has slipped down
        self._signs = np.sign(change) * (abs(change) > np.quantile(abs(change), 1 - firing_share))

    def edges(self, side, index):
        """Every event that could fire in this packet, in a random order and with no stamp."""
        first = index % PERIOD_PACKETS + (DISPARITY_PX if side == 'right' else 0)
        signs = self._signs[:, first : first + self.lens.width]
        signs = np.roll(signs, self.knocked_rows * (side == 'right'), axis=0)
        y, x = np.random.default_rng(index).permutation(np.argwhere(signs)).T
        events = np.zeros(len(x), EVENT)
        events['x'], events['y'], events['on'] = x, y, signs[y, x] > 0
        return events

    def events(self, side, index, offset_ns=0, msgtype=EVENT_ARRAY):
        edges, start_ns = self.edges(side, index), START_NS + index * PACKET_NS
        count = int(len(edges) * SHAKING[index % len(SHAKING)])
        events = edges[:count]
        events['stamp_ns'] = start_ns + offset_ns + np.arange(count) * PACKET_NS // count
        data = encode_events(EventPacket(events, *self.lens.size))
        return f'/davis/{side}/events', msgtype, start_ns + PACKET_NS, data

    def infos(self):
        return [info_row(f'/davis/{side}', self.lens) for side in ('left', 'right')]

    def static_tf(self):
        offsets_m = {LEFT: 0.0, RIGHT: self.baseline_m, COLOR: 0.03, DEPTH: 0.04}
        return tf_row(*(('rig_link', frame, shifted(x)) for frame, x in offsets_m.items()))

    def shot(self, sensor, index, prefix='/camera', offset_ns=0, pixels=None):
        """A CameraInfo and its image. Colour is stamped a little after depth."""
        at_ns = START_NS + index * PACKET_NS + (2_000_000 if sensor == 'color' else 0)
        if pixels is None and sensor == 'depth':
            pixels = np.full((120, 160), 1000 * RANGE_M, np.uint16)
        elif pixels is None:
            pixels = np.full((120, 160, 3), (200, index % 256, 50), np.uint8)
        (height, width), frame = pixels.shape[:2], COLOR if sensor == 'color' else DEPTH
        lens = Camera(width, height, 0.7 * width, 0.7 * width, width / 2, height / 2)
        data = image_message(pixels, at_ns + offset_ns, frame)
        return [
            info_row(f'{prefix}/{sensor}', lens, frame, at_ns + offset_ns),
            (f'{prefix}/{IMAGE_TOPICS[sensor]}', IMAGE, at_ns, data),
        ]

    def recording(self, packets):
        rows = [self.static_tf(), *self.infos()]
        for index in range(packets):
            if index % 10 == 5:
                rows += self.shot('depth', index) + self.shot('color', index)
            rows += [self.events(side, index) for side in ('left', 'right')]
        return rows


class Drivers:
    """An endless stream, whose faults a test switches while it runs. Call it for each packet."""

    def __init__(self, graph, msgtype=EVENT_ARRAY):
        self._graph, self._msgtype, self.roof = graph, msgtype, FlatRoof()
        self.sending = {'left', 'right', 'infos', 'color', 'depth'}
        self.offsets_ns = dict.fromkeys(self.sending, 0)
        self.index = 0

    def __call__(self):
        index, sending, offsets_ns = self.index, self.sending, self.offsets_ns
        for side in sorted(sending & {'left', 'right'}):
            self._graph.send(self.roof.events(side, index, offsets_ns[side], self._msgtype))
        if index % 5 == 0:
            self._graph.send(*(self.roof.infos() if 'infos' in sending else []))
            for sensor in sorted(sending & {'color', 'depth'}):
                self._graph.send(*self.roof.shot(sensor, index, offset_ns=offsets_ns[sensor]))
        self.index += 1
