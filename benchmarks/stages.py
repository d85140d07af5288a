"""Each stage's time on one core, beside its peer's in the same run. The input is simulated."""

import time
from dataclasses import replace
from datetime import timedelta
from functools import partial

import cv2
import dv_processing as dv
import numpy as np
from peers import classic_unet, sgbm_disparity, sgbm_image

from rock_perception.config import Config
from rock_perception.events.accumulator import EventAccumulator
from rock_perception.events.packet import SIDES, EventPacket
from rock_perception.events.wire import decode_events, encode_events
from rock_perception.geometry.reprojection import Reprojector
from rock_perception.inference.model import padded
from rock_perception.pipeline import Pipeline
from rock_perception.simulation.scenario import FIRST_UNSEEN_SEED, Scenario
from rock_perception.simulation.world import START_NS, World


def median_ms(work, repeats=30):
    times = []
    for _ in range(repeats + 1):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return 1000 * np.median(times[1:])


def show(stage, ours_ms, peer, peer_ms):
    print(f'| {stage} | {ours_ms:.1f} ms | {peer} | {peer_ms:.1f} ms | {peer_ms / ours_ms:.2f} |')


def time_events(world, packets, per_second):
    """Wire bytes to both cameras' stacks, with each event repeated to reach the rate."""
    duration_s = world.scenario.duration_s
    times = max(1, round(2 * per_second * duration_s / sum(len(p.events) for _, p in packets)))
    packets = [
        (side, EventPacket(p.events.repeat(times), p.width, p.height)) for side, p in packets
    ]
    wire = [(side, encode_events(packet)) for side, packet in packets]

    def ours():
        accumulator = EventAccumulator(Config().events, world.rectification)
        for side, data in wire:
            list(accumulator.add(side, decode_events(data)))

    size, stores = world.rig.sensors['left'].camera.size, {side: [] for side in SIDES}
    for side, packet in packets:
        stores[side].append(dv.EventStore())
        for stamp_ns, x, y, on in packet.events.tolist():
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

    ticks, rate = 30 * duration_s, sum(len(p.events) for _, p in packets) / 2e6 / duration_s
    show(
        f'Events to stacks, 2 x {rate:.1f} million/s', median_ms(ours, 5) / ticks,
        'dv-processing: noise filter and edge map', median_ms(peer, 3) / ticks,
    )  # fmt: skip


def time_networks(world, packets):
    pipeline, pair = Pipeline(Config(), world.rectification), world.rectification
    frames = [frame for side, p in packets for frame in pipeline.accumulator.add(side, p)]
    left, right = frames[-1].left.stack, frames[-1].right.stack
    ours, peer = partial(pipeline.segmenter, left), partial(classic_unet(), *padded(left).shape[1:])
    show('Segmentation', median_ms(ours), 'The classic U-Net in torch', median_ms(peer, 3))
    images = [sgbm_image([getattr(frame, side).change for frame in frames]) for side in SIDES]
    ours = partial(pipeline.matcher, left, right, pair.left.camera.fx, pair.baseline_m)
    show('Stereo', median_ms(ours), 'OpenCV SGBM', median_ms(partial(sgbm_disparity, *images)))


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
    cv2.setNumThreads(1)
    world = World(Scenario(seed=FIRST_UNSEEN_SEED + 2, range_m=1.8, mesh=True, duration_s=0.5))
    packets = [(side, packet) for _, side, packet in world.packets()]
    print('| Stage, for one tick | Ours | Peer | Its time | Times as fast |\n|---|---|---|---|---|')
    for per_second in (1e6, 12e6):
        time_events(world, packets, per_second)
    time_networks(world, packets)
    for size in ((640, 480), (1024, 768)):
        time_reprojection(world, *size)
