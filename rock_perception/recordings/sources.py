"""Which of a recording's topics, or streams, is which sensor."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from rock_perception.config import TopicsConfig
from rock_perception.errors import InputError
from rock_perception.events.packet import SIDES
from rock_perception.events.wire import EVENT_TYPES
from rock_perception.geometry.rig import SensorName

_USUAL_IMAGES: dict[SensorName, str] = {'color': 'color/image_raw', 'depth': 'depth/image_rect_raw'}
_MADE_FROM_OTHERS = re.compile('aligned|registered|rock_perception')
_TRANSPORTS = ('', '/compressedDepth', '/compressed')  # the best first


@dataclass
class Sources:
    names: dict[SensorName, str] = field(default_factory=dict)  # 'left' is always there
    right_stands_in: bool = False  # the only camera is the rig's right one, treated as the left
    right_offset_ns: int = 0  # how far the right clock is ahead, for putting the cameras in step
    warnings: list[str] = field(default_factory=list)


def choose_cameras(names: list[str], config: TopicsConfig, in_order: bool = False) -> Sources:
    """`in_order` says that the format keeps a pair's left camera first."""
    chosen: dict[SensorName, str] = {}
    for side in SIDES:
        if name := _configured(f'{side}_events', names, config):
            chosen[side] = name
    if len(set(chosen.values())) < len(chosen):
        raise InputError('topics.left_events and topics.right_events must differ.')
    for side in SIDES:
        named = [name for name in names if side in name.lower() and name not in chosen.values()]
        if side not in chosen and len(named) == 1:
            chosen[side] = named[0]
    sources, others = Sources(chosen), [name for name in names if name not in chosen.values()]
    if len(names) == 1:
        return Sources({'left': names[0]}, right_stands_in='right' in chosen)
    if len(names) > 2 and config.left_events and 'right' not in chosen:
        return sources
    if len(names) == 2 and not chosen and in_order:
        sources.warnings.append(
            f'The first camera in the file, {names[0]}, is taken as the left one. '
            'If it is not, set topics.left_events in the configuration.'
        )
    elif len(chosen) < 2 and not (len(names) == 2 and chosen):
        raise InputError(
            f'It is not clear which cameras are the left and the right: {", ".join(names)}. '
            'Set topics.left_events and topics.right_events in a configuration file.'
        )
    sources.names = {side: chosen.get(side) or others.pop(0) for side in SIDES}
    return sources


def choose_images(sources: Sources, names: list[str], config: TopicsConfig) -> None:
    """Add the depth camera's topics. Events do not need them, so doubt is only a warning."""
    cameras = {info_topic(name) for name in sources.names.values()}
    plain = sorted({_plain(name) for name in names if info_topic(name) not in cameras})
    for sensor, usual in _USUAL_IMAGES.items():
        named = [name for name in plain if sensor in name and not _MADE_FROM_OTHERS.search(name)]
        choices = [
            next(name + transport for transport in _TRANSPORTS if name + transport in names)
            for name in [name for name in named if name.endswith(usual)] or named
        ]
        if name := _configured(sensor, names, config):
            sources.names[sensor] = name
        elif len(choices) == 1:
            sources.names[sensor] = choices[0]
        elif choices:
            sources.warnings.append(
                f'No {sensor} images were used, since there are several: {", ".join(choices)}. '
                f'Set topics.{sensor} in the configuration.'
            )


def info_topic(topic: str) -> str:
    return _plain(topic).rpartition('/')[0] + '/camera_info'


def no_events(path: Path, msgtypes: dict[str, str]) -> InputError:
    """Why a bag with these topics cannot be processed, and what it is good for."""
    needed = ' or '.join(EVENT_TYPES)
    for topic, msgtype in msgtypes.items():
        if msgtype.endswith(('/EventArray', '/EventPacket')):
            return InputError(f'{topic} has the unsupported type {msgtype}. Use {needed}.')
    if images := [topic for topic, msgtype in msgtypes.items() if msgtype.endswith('Image')]:
        return InputError(
            f'{path} has images ({", ".join(images)}) but no events. Event images that were '
            "accumulated earlier have lost the events' times, which masks and depth need. "
            '`rock-perception extract` saves them as files, and `calibrate` takes them if they '
            "show the target. For `process`, record the drivers' event topics."
        )
    return InputError(f'{path} has no messages of type {needed}. It holds {", ".join(msgtypes)}.')


def _plain(topic: str) -> str:
    return re.sub(f'({"|".join(filter(None, _TRANSPORTS))})$', '', topic)


def _configured(key: str, names: list[str], config: TopicsConfig) -> str | None:
    wanted = getattr(config, key)
    found = next((name for name in names if name.lstrip('/') == wanted.lstrip('/')), None)
    if wanted and found is None:
        choices = ', '.join(names) or 'none of that kind'
        raise InputError(f'topics.{key} is {wanted}, but the recording has {choices}.')
    return found
