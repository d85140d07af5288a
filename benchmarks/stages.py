"""Each stage's time on one core, beside its peer's in the same run. The input is simulated."""

import time
from dataclasses import replace
from datetime import timedelta
from functools import partial
from itertools import count
from unittest.mock import patch

import cv2
import dv_processing as dv
import numpy as np
from peers import classic_unet, sgbm_disparity, sgbm_image
from swaying import Swaying

from rock_perception.config import Config
from rock_perception.events.accumulator import EventAccumulator
from rock_perception.events.monitor import RigMonitor
from rock_perception.events.packet import SIDES
from rock_perception.events.steady import SteadyPicture
from rock_perception.events.windows import tick_stamp_ns
from rock_perception.events.wire import decode_events
from rock_perception.geometry.reprojection import Reprojector
from rock_perception.inference.depth_memory import DepthMemory
from rock_perception.inference.mask_memory import MaskMemory
from rock_perception.inference.model import padded
from rock_perception.nodes.warm_up import rehearse_accumulator
from rock_perception.pipeline import Pipeline
from rock_perception.simulation.scenario import FIRST_UNSEEN_SEED, Scenario
from rock_perception.simulation.world import START_NS, World
from rock_perception.tuning import calm_memory

PEER_S = 0.3  # its input can be filled only one event at a time


class Stopwatch:
    def __init__(self):
        self.ms = 0.0

    def timing(self, work):
        def timed(*arguments):
            started = time.process_time()
            result = work(*arguments)
            self.ms += 1000 * (time.process_time() - started)
            return result

        return timed


def median_ms(work, repeats=30):
    times = []
    for _ in range(repeats + 1):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return 1000 * np.median(times[1:])


def show(stage, ours_ms, peer, peer_ms):
    print(f'| {stage} | {ours_ms:.1f} ms | {peer} | {peer_ms:.1f} ms | {peer_ms / ours_ms:.2f} |')


def time_events(recording, seconds):
    """Wire bytes to both cameras' stacks. Twenty seconds hold one survey of the clocks."""
    accumulator = EventAccumulator(Config().events, recording.world.rectification)
    ours, extras, ticks = Stopwatch(), Stopwatch(), 0
    add = ours.timing(lambda side, data: list(accumulator.add(side, decode_events(data))))
    with (
        patch.object(SteadyPicture, 'add', extras.timing(SteadyPicture.add)),
        patch.object(RigMonitor, 'tick', extras.timing(RigMonitor.tick)),
    ):
        for packet in recording.packets(seconds):
            ticks += len(add(*packet))

    size, stores = recording.world.rig.sensors['left'].camera.size, {side: [] for side in SIDES}
    for side, data in recording.packets(PEER_S):
        stores[side].append(dv.EventStore())
        for stamp_ns, x, y, on in decode_events(data).events.tolist():
            stores[side][-1].push_back(stamp_ns // 1000, x, y, bool(on))

    def peer():
        for side in SIDES:
            noise = dv.noise.BackgroundActivityNoiseFilter(size, timedelta(milliseconds=2))
            edges = dv.EdgeMapAccumulator(size)
            for index, store in enumerate(stores[side]):
                noise.accept(store)
                edges.accept(noise.generateEvents())
                if index % 10 in (2, 5, 9):  # 30 images from 100 packets
                    edges.generateFrame()

    # The rate varies a little, so the peer's time is scaled to the mean.
    peer_events = sum(store.size() for side in SIDES for store in stores[side])
    tick_events = sum(counts['events'] for counts in accumulator.windows.counts.values()) / ticks
    peer_ms = median_ms(peer, 3) * tick_events / peer_events
    stage = f'Wire bytes to stacks, 2 x {recording.events_per_s / 1e6:.1f} million events/s'
    show(stage, ours.ms / ticks, "dv-processing's noise filter and edge map", peer_ms)
    part = 'Of that, all but following the motion and checking the rig'
    show(part, (ours.ms - extras.ms) / ticks, 'The same', peer_ms)


def time_networks(world, packets):
    """Each with its memory of the ticks before."""
    pipeline, pair = Pipeline(Config(), world.rectification), world.rectification
    frames = [frame for side, p in packets for frame in pipeline.accumulator.add(side, p)]
    left, right = frames[-1].left.stack, frames[-1].right.stack
    masks, depths, stamps_ns = MaskMemory(), DepthMemory(), map(tick_stamp_ns, count())

    def segment():
        stamp_ns = next(stamps_ns)
        chances = masks.add(pipeline.segmenter.chances(left, stamp_ns), left, stamp_ns)
        chances.decided(pipeline.segmenter.config.rock_threshold)

    def match():
        depth = pipeline.matcher(left, right, pair.left.camera.fx, pair.baseline_m)
        depths.add(depth, left, next(stamps_ns))

    peer = partial(classic_unet(), *padded(left).shape[1:])
    show('Segmentation', median_ms(segment), 'The classic U-Net in torch', median_ms(peer, 3))
    images = [sgbm_image([getattr(frame, side).change for frame in frames]) for side in SIDES]
    show('Stereo', median_ms(match), "OpenCV's SGBM", median_ms(partial(sgbm_disparity, *images)))


def time_reprojection(world, width, height):
    vga, target, scale = (
        world.rig.sensors['depth'].camera,
        world.rectification.left.camera,
        width / 640,
    )
    camera = replace(
        vga,
        width=width,
        height=height,
        **{k: scale * getattr(vga, k) for k in ('fx', 'fy', 'cx', 'cy')},
    )
    depth_m = cv2.resize(np.float32(world.lidar_depth(START_NS) / 1000), camera.size)
    left_from_depth = world.rig.transform('left', 'depth')
    # The peer crashes if its output is smaller than its input, so it is given a roomy one.
    peer = partial(
        cv2.registerDepth, camera.matrix, target.matrix, None, left_from_depth, depth_m, camera.size
    )
    ours = partial(Reprojector(camera, target, left_from_depth).depth, depth_m)
    show(f'L515 depth, {width}x{height}', median_ms(ours), '`cv2.registerDepth`', median_ms(peer))


if __name__ == '__main__':
    calm_memory()  # as the commands and the nodes do
    cv2.setNumThreads(1)
    world = World(Scenario(seed=FIRST_UNSEEN_SEED + 2, range_m=1.8, mesh=True, duration_s=0.5))
    packets = [(side, packet) for _, side, packet in world.packets()]
    print('| Stage, for one tick | Ours | Peer | Its time | Times as fast |\n|---|---|---|---|---|')
    rehearse_accumulator()
    for per_second in None, 12e6:
        time_events(Swaying(per_second), seconds=20)
    time_networks(world, packets)
    for size in ((640, 480), (1024, 768)):
        time_reprojection(world, *size)
