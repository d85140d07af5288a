"""Rehearsals on made-up input. A first call compiles kernels and codecs, and would lose frames."""

from dataclasses import replace

import numpy as np

from rock_perception.config import EventsConfig
from rock_perception.events.accumulator import EventAccumulator
from rock_perception.events.packet import EVENT, EventPacket
from rock_perception.events.sightings import Sighter
from rock_perception.events.stack import CHANNELS
from rock_perception.events.windows import SECOND_NS
from rock_perception.events.wire import decode_events, encode_events
from rock_perception.geometry.camera import Camera
from rock_perception.geometry.rectification import Rectification, rectify_pair
from rock_perception.geometry.reprojection import ColorSampler, Reprojector
from rock_perception.geometry.transforms import Link, rigid_motion
from rock_perception.inference.past import Past
from rock_perception.recordings import conversions, messages
from rock_perception.recordings.message_types import CAMERA_INFO, IMAGE, TF_MESSAGE, deserialize
from rock_perception.recordings.roof_messages import roof_builders
from rock_perception.roof.mapper import RoofMapper
from rock_perception.roof.view import View

DAVIS = Camera(346, 260, 320.0, 320.0, 172.5, 129.5)
BASELINE_M = 0.1


def rehearsal_stack() -> np.ndarray:
    """Patches, since the stages know noise for what it is, and would skip their work."""
    patches = np.random.default_rng(0).integers(-20, 20, (CHANNELS, 26, 35), np.int8)
    stack = patches.repeat(10, axis=1).repeat(10, axis=2)
    image = deserialize(messages.event_stack_message(stack, 0, ''), IMAGE)
    return conversions.event_stack_of(image)


def rehearse_memory() -> None:
    Past(stride=1).recall(rehearsal_stack(), 0)


def rehearse_accumulator() -> None:
    random, events = np.random.default_rng(0), np.zeros(20_000, EVENT)
    events['stamp_ns'] = np.linspace(SECOND_NS, 1.1 * SECOND_NS, len(events))
    for field, limit in ('x', DAVIS.width), ('y', DAVIS.height), ('on', 2):
        events[field] = random.integers(0, limit, len(events))
    packet = decode_events(encode_events(EventPacket(events, *DAVIS.size)))
    accumulator = EventAccumulator(EventsConfig(), _rehearsed_calibration())
    for frame in *accumulator.add('left', packet), *accumulator.flush():
        messages.event_stack_message(frame.left.stack, frame.stamp_ns, '')
    stack = rehearsal_stack()
    Sighter(_rehearsed_calibration())(0, stack, stack)


def rehearse_reprojection() -> None:
    view = _rehearsed_calibration().left.camera
    wall_m = Reprojector(DAVIS, view, np.eye(4)).depth(np.ones(DAVIS.size[::-1], np.float32))
    ColorSampler(DAVIS, view, np.eye(4))(np.zeros((*wall_m.shape, 3), np.uint8), wall_m)


def rehearse_roof_map() -> None:
    mapper, stack = RoofMapper(), rehearsal_stack()
    flat, rock = np.ones(stack.shape[1:], np.float32), np.ones(stack.shape[1:], np.uint8)
    camera = replace(DAVIS, width=stack.shape[2])
    for tick in range(3):
        pose = rigid_motion(np.eye(3), np.array([0.02 * tick, 0, 0]))
        pictures = flat, 0.01 * flat, flat, rock, stack, stack, BASELINE_M
        mapper.add(View(tick * SECOND_NS // 10, True, camera, None, pose, *pictures))
    for build in roof_builders(mapper).values():
        build()


def _rehearsed_calibration() -> Rectification:
    left_from_right = rigid_motion(np.eye(3), np.array([BASELINE_M, 0, 0]))
    tf = deserialize(messages.tf_message([Link('left', 'right', left_from_right)], 0), TF_MESSAGE)
    info = deserialize(messages.camera_info_message(DAVIS, 0, ''), CAMERA_INFO)
    camera, link = conversions.camera_of(info), conversions.link_of(tf.transforms[0])
    return rectify_pair(camera, camera, link.parent_from_child)
