"""The output topics, and the messages that one tick gives on them."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

from rock_perception.errors import InputError
from rock_perception.events.accumulator import EventFrame
from rock_perception.events.packet import SIDES, Side
from rock_perception.events.stack import CHANNELS, FADING_CHANNELS
from rock_perception.geometry.camera import Camera
from rock_perception.geometry.known_calibration import KnownCalibration
from rock_perception.inference.color import ColorSegmenter
from rock_perception.inference.segmentation import Segmentation
from rock_perception.inference.stereo import Depth
from rock_perception.pipeline import Result
from rock_perception.recordings import messages
from rock_perception.recordings.conversions import frame_of, rgb_of, stamp_ns_of
from rock_perception.recordings.depth_status import DEPTH_STATUS, depth_status_message
from rock_perception.recordings.message_types import (
    CAMERA_INFO,
    DIAGNOSTIC_ARRAY,
    DISPARITY_IMAGE,
    IMAGE,
    MARKER,
    MARKER_ARRAY,
    OCCUPANCY_GRID,
    POINT_CLOUD,
    POSE_ARRAY,
)

NAMESPACE = '/rock_perception/'
SENT_CHANNELS = {'left': CHANNELS, 'right': FADING_CHANNELS}  # the right's others are empty
COLOR_MASK = 'l515/color/rock_mask'
ROOF_TYPES = {
    'surface': MARKER,
    'drillable': OCCUPANCY_GRID,
    'drill_sites': POSE_ARRAY,
    'drill_sites/details': POINT_CLOUD,
    'drill_sites/markers': MARKER_ARRAY,
}
TOPIC_TYPES = {
    **{f'{side}/camera_info': CAMERA_INFO for side in SIDES},
    **{
        f'{side}/{name}': IMAGE
        for side in SIDES
        for name in ('event_image', 'event_stack', 'lidar_depth', 'color')
    },
    **{
        f'left/{name}': IMAGE
        for name in ('rock_mask', 'rock_probability', 'classes', 'depth', 'depth_sigma')
    },
    'disparity': DISPARITY_IMAGE,
    'points': POINT_CLOUD,
    COLOR_MASK: IMAGE,
    DEPTH_STATUS: DIAGNOSTIC_ARRAY,
    **ROOF_TYPES,
}
DEFAULT_TOPICS = frozenset({
    'left/event_image', 'left/rock_mask', 'left/depth', 'left/lidar_depth',
    'left/camera_info', 'right/camera_info',
    'surface', 'drill_sites', 'drill_sites/details', 'drill_sites/markers',
})  # fmt: skip

Builders = dict[str, Callable[[], bytes]]  # by topic; a message costs nothing until it is built


@dataclass(frozen=True)
class Output:
    topic: str  # a key of TOPIC_TYPES
    stamp_ns: int
    data: bytes


def chosen_topics(extra: Iterable[str]) -> frozenset[str]:
    """The default topics, and the extra ones. `all` stands for every one."""
    names = {name.strip().removeprefix(NAMESPACE) for name in extra} - {''}
    if unknown := names - {'all', *TOPIC_TYPES}:
        choices = ', '.join(sorted(TOPIC_TYPES))
        raise InputError(f'There is no output topic {min(unknown)}. Choose all, or from {choices}.')
    return frozenset(TOPIC_TYPES) if 'all' in names else DEFAULT_TOPICS | names


def frame_ids(frame: EventFrame, calibration: KnownCalibration) -> dict[Side, str]:
    """Rectified views are both in the left rectified frame, and raw ones in their sensor's."""
    return {
        side: calibration.rectified_frame
        if getattr(frame.rectification, side, None)
        else calibration.frame(side)
        for side in SIDES
    }


def view_info_message(frame: EventFrame, side: Side, frame_id: str) -> bytes:
    """The CameraInfo that describes one side's published images."""
    pair = frame.rectification
    if pair and (view := getattr(pair, side)):
        baseline_m = pair.baseline_m if side == 'right' else 0.0
        return messages.camera_info_message(view.camera, frame.stamp_ns, frame_id, baseline_m)
    height, width = getattr(frame, side).stack.shape[1:]
    return messages.uncalibrated_info_message(width, height, frame.stamp_ns, frame_id)


def is_live(frame: EventFrame) -> bool:
    """Both cameras are sending, if only noise."""
    return frame.left.health.live and frame.right is not None and frame.right.health.live


def frame_builders(frame: EventFrame, ids: dict[Side, str]) -> Builders:
    status = frame.checks, frame.stamp_ns, ids['left'], is_live(frame)
    builders: Builders = {DEPTH_STATUS: partial(depth_status_message, *status)}
    for side in SIDES:
        if view := getattr(frame, side):
            header = frame.stamp_ns, ids[side]
            builders |= {
                f'{side}/camera_info': partial(view_info_message, frame, side, ids[side]),
                f'{side}/event_stack': partial(_stack, frame, side, *header),
                f'{side}/event_image': partial(_image, view, 'image', *header),
            }
    return builders


def segmentation_builders(segmentation: Segmentation, stamp_ns: int, frame_id: str) -> Builders:
    return {
        f'left/{name}': partial(_image, segmentation, name, stamp_ns, frame_id)
        for name in ('rock_mask', 'rock_probability', 'classes')
    }


def depth_builders(depth: Depth, camera: Camera, stamp_ns: int, frame_id: str) -> Builders:
    header = stamp_ns, frame_id
    return {
        'left/depth': partial(_image, depth, 'depth_m', *header),
        'left/depth_sigma': partial(_image, depth, 'sigma_m', *header),
        'disparity': partial(messages.disparity_message, depth, *header),
        'points': lambda: messages.points_message(depth.depth_m, camera, *header),
    }


def color_mask_output(segmenter: ColorSegmenter, image: Any) -> Output:
    """The mask of a colour Image, with that image's size, stamp and frame."""
    mask, stamp_ns = segmenter(rgb_of(image)).rock_mask, stamp_ns_of(image)
    return Output(COLOR_MASK, stamp_ns, messages.image_message(mask, stamp_ns, frame_of(image)))


def tick_outputs(result: Result, ids: dict[Side, str], topics: Collection[str]) -> list[Output]:
    """Only the wanted topics are built."""
    frame, header = result.frame, (result.frame.stamp_ns, ids['left'])
    builders = segmentation_builders(result.segmentation, *header) | frame_builders(frame, ids)
    if result.depth and frame.rectification:
        builders |= depth_builders(result.depth, frame.rectification.left.camera, *header)
    return [
        Output(name, frame.stamp_ns, build()) for name, build in builders.items() if name in topics
    ]


def _stack(frame: EventFrame, side: Side, stamp_ns: int, frame_id: str) -> bytes:
    stack: Any = frame.left.stack if side == 'left' else frame.trusted_right_stack
    return messages.event_stack_message(stack[: SENT_CHANNELS[side]], stamp_ns, frame_id)


def _image(owner: object, attribute: str, stamp_ns: int, frame_id: str) -> bytes:
    """By name, since many of the images are worked out only when they are asked for."""
    return messages.image_message(getattr(owner, attribute), stamp_ns, frame_id)
