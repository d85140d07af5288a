"""Small simulated recordings, with each of the faults that a data set has to cope with."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
from small_recordings import info_row, tf_row, write_bag

from rock_perception.classes import Surface
from rock_perception.events.wire import EVENT_ARRAY, encode_events
from rock_perception.geometry.camera import Camera
from rock_perception.image_files import write_image
from rock_perception.recordings.message_types import IMAGE
from rock_perception.recordings.messages import image_message
from rock_perception.simulation.render import Viewer
from rock_perception.simulation.scenario import Scenario
from rock_perception.simulation.world import START_NS, World

MS = 10**6
L515 = Camera(200, 150, 170.0, 170.0, 101.0, 74.0)
L515_TOPICS = {'color': '/camera/color/image_raw', 'depth': '/camera/depth/image_rect_raw'}
FRAMES_MS = (0, 200, 400, 600, 800)


@cache
def world(seed=1, **changes):
    stated = {'width': 128, 'height': 96, 'focal_px': 150, 'duration_s': 0.9, 'speed_px_s': 150}
    made = World(Scenario(seed=seed, range_m=1.2, dust=0, **stated | changes))
    for name in L515_TOPICS:
        made.rig.sensors[name] = replace(made.rig.sensors[name], camera=L515)
    return made


@cache
def packets(world):
    return list(world.packets())


@cache
def l515_image(world, sensor, stamp_ns):
    return world.color_image(stamp_ns) if sensor == 'color' else world.lidar_depth(stamp_ns)


def record(
    path, world, *, frames_ms=FRAMES_MS, sensors=('color', 'depth'), sides=('left', 'right'),
    poses=True, calibrated=True, lidar_lead_ms=0, right_lead_ms=0, logged_late_ms=30,
    edit=lambda sensor, at_ms, pixels: pixels,
):  # fmt: skip
    rig, rows = world.rig, []
    for end_ns, side, packet in packets(world):
        if side in sides:
            data = encode_events(packet.earlier(-right_lead_ms * MS * (side == 'right')))
            rows.append((f'/davis/{side}/events', EVENT_ARRAY, end_ns, data))
        if poses and side == 'left':
            rows.append(tf_row(('odom', rig.frame, world.pose(end_ns)), topic='/tf', at_ns=end_ns))
    for name in sensors:
        for at_ms in frames_ms:
            true_ns, frame = START_NS + at_ms * MS, rig.sensors[name].frame
            pixels = edit(name, at_ms, l515_image(world, name, true_ns))
            data = image_message(pixels, true_ns + lidar_lead_ms * MS, frame)
            rows.append((L515_TOPICS[name], IMAGE, true_ns + logged_late_ms * MS, data))
    if calibrated:
        mounts = [(rig.frame, s.frame, s.rig_from_optical) for s in rig.sensors.values()]
        rows.append(tf_row(*mounts, at_ns=START_NS))
        for name, sensor in rig.sensors.items():
            namespace = f'/camera/{name}' if name in L515_TOPICS else f'/davis/{name}'
            rows.append(info_row(namespace, sensor.camera, sensor.frame, START_NS))
    path.parent.mkdir(parents=True, exist_ok=True)
    return write_bag(path, rows)


def color_truth(world, stamp_ns):
    """True for rock, in the colour camera."""
    sensor = world.rig.sensors['color']
    viewer = Viewer(world.scene, sensor.camera, sensor.rig_from_optical)
    viewer.aim(world.pose(stamp_ns))
    return viewer.truth()[1] == Surface.ROCK


def write_color_masks(folder, world, samples):
    for sample in samples:
        write_image(folder / f'{sample.name}.png', color_truth(world, sample.color_stamp_ns))
    return folder


def smeared(picture, length_px):
    return cv2.filter2D(picture, -1, np.eye(length_px) / length_px)
