"""A simulated world written down as the drivers would send it, with the truth beside it."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from rock_perception.config import FramesConfig
from rock_perception.events.packet import SIDES
from rock_perception.events.windows import RATE_HZ, SECOND_NS, tick_stamp_ns
from rock_perception.events.wire import EVENT_ARRAY, encode_events
from rock_perception.geometry.rig_file import save_rig
from rock_perception.geometry.transforms import Link
from rock_perception.recordings.bag_writer import BagWriter
from rock_perception.recordings.message_types import (
    CAMERA_INFO,
    IMAGE,
    TF_MESSAGE,
    TF_STATIC_TOPIC,
    TF_TOPIC,
)
from rock_perception.recordings.messages import camera_info_message, image_message, tf_message
from rock_perception.simulation.world import PACKET_NS, START_NS, World
from rock_perception.yaml_files import yaml_text

CAMERA_INFO_NS = 40_000_000
TRUE_DEPTH = '/truth/left/depth'  # NaN where the two cameras' views do not overlap
TRUE_CLASSES = '/truth/left/classes'


def write_recording(
    world: World, folder: Path, progress: Callable[[float], object] = lambda share: None
) -> None:
    """Fill a folder with `bag`, `truth`, `rig.yaml` and `scenario.yaml`."""
    save_rig(world.rig, folder / 'rig.yaml')
    (folder / 'scenario.yaml').write_text(yaml_text(world.scenario.model_dump()))
    with (
        BagWriter(folder / 'bag', compress=True) as bag,
        BagWriter(folder / 'truth', compress=True) as truth,
    ):
        mounts = [
            Link(world.rig.frame, s.frame, s.rig_from_optical) for s in world.rig.sensors.values()
        ]
        bag.write(TF_STATIC_TOPIC, TF_MESSAGE, START_NS, tf_message(mounts, START_NS))
        for end_ns, side, packet in world.packets():
            if side == 'left':
                _write_periodic(world, bag, truth, end_ns - PACKET_NS)
            # Like dv-ros2, it names no frame.
            bag.write(f'/davis/{side}/events', EVENT_ARRAY, end_ns, encode_events(packet, end_ns))
            progress((end_ns - START_NS) / (world.end_ns - START_NS))


def _write_periodic(world: World, bag: BagWriter, truth: BagWriter, now_ns: int) -> None:
    """All that falls due during one packet of events."""
    pose = Link(FramesConfig().odom, world.rig.frame, world.pose(now_ns))
    bag.write(TF_TOPIC, TF_MESSAGE, now_ns, tf_message([pose], now_ns))
    for stamp_ns in _due(now_ns, CAMERA_INFO_NS):
        for side in SIDES:
            info = camera_info_message(world.rig.sensors[side].camera, stamp_ns, '')
            bag.write(f'/davis/{side}/camera_info', CAMERA_INFO, stamp_ns, info)
    if world.scenario.lidar_hz:
        for stamp_ns in _due(now_ns, round(SECOND_NS / world.scenario.lidar_hz)):
            _write_l515(world, bag, stamp_ns)
    next_tick_ns = tick_stamp_ns(-(-now_ns * RATE_HZ // SECOND_NS))
    if next_tick_ns < now_ns + PACKET_NS:
        _write_truth(world, truth, next_tick_ns)


def _due(now_ns: int, period_ns: int) -> range:
    return range(now_ns + (START_NS - now_ns) % period_ns, now_ns + PACKET_NS, period_ns)


def _write_l515(world: World, bag: BagWriter, stamp_ns: int) -> None:
    color, depth = world.rig.sensors['color'], world.rig.sensors['depth']
    for sensor, prefix, name, pixels in (
        (color, '/camera/color', 'image_raw', world.color_image(stamp_ns)),
        (depth, '/camera/depth', 'image_rect_raw', world.lidar_depth(stamp_ns)),
    ):
        info = camera_info_message(sensor.camera, stamp_ns, sensor.frame)
        bag.write(f'{prefix}/camera_info', CAMERA_INFO, stamp_ns, info)
        bag.write(
            f'{prefix}/{name}', IMAGE, stamp_ns, image_message(pixels, stamp_ns, sensor.frame)
        )


def _write_truth(world: World, bag: BagWriter, stamp_ns: int) -> None:
    truth = world.truth(stamp_ns)
    depth_m = np.where(truth.seen_by_both, truth.depth_m, np.float32(np.nan))
    for topic, pixels in ((TRUE_DEPTH, depth_m), (TRUE_CLASSES, truth.surface)):
        bag.write(topic, IMAGE, stamp_ns, image_message(pixels, stamp_ns, FramesConfig().rectified))
