"""A bag's images as files."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from rock_perception.errors import InputError
from rock_perception.events.windows import SECOND_NS
from rock_perception.recordings.bag_storage import Bag
from rock_perception.recordings.compressed_images import IMAGE_TYPES, decode_image
from rock_perception.recordings.conversions import pixels_of, rgb_of, stamp_ns_of


def save_images(
    bag: Bag, topics: list[str], every_s: float, folder: Path
) -> tuple[Counter[str], list[str]]:
    """As `TOPIC/NUMBER_STAMP.png`. Gives how many each folder has, and any warnings."""
    present = {c.topic: c for c in bag.connections if c.msgtype in IMAGE_TYPES}
    wanted = ['/' + topic.lstrip('/') for topic in topics] or list(present)
    if not wanted or set(wanted) - present.keys():
        raise InputError(f'Name image topics of {bag.path}. It has {", ".join(present) or "none"}.')
    names = {topic: re.sub(r'\W', '_', topic[1:], flags=re.ASCII) or '_' for topic in wanted}
    if len(set(names.values())) < len(names):
        raise InputError(f'Two of {", ".join(names)} would share a folder. Give one with --topic.')
    counts, skipped, saved_ns = Counter[str](), dict[str, str](), dict[str, int]()
    for (topic, msgtype, _), logged_ns, data in bag.messages([present[t] for t in wanted]):
        if topic in saved_ns and abs(logged_ns - saved_ns[topic]) < every_s * SECOND_NS:
            continue
        try:
            image = decode_image(data, msgtype)
            pixels = _for_png(image)
        except InputError as error:
            skipped.setdefault(topic, f'Images on {topic} were skipped. {error}')
            continue
        name, saved_ns[topic] = names[topic], logged_ns
        (folder / name).mkdir(exist_ok=True)
        path = folder / name / f'{counts[name]:06}_{stamp_ns_of(image) or logged_ns}.png'
        Image.fromarray(pixels).save(path, compress_level=1)
        counts[name] += 1
    faults = [f'{fault}.' for fault in bag.faults()]
    if not counts:
        raise InputError(' '.join(['No image could be saved.', *skipped.values(), *faults]))
    return counts, [*bag.warnings, *faults, *skipped.values()]


def _for_png(image: Any) -> np.ndarray:
    pixels = pixels_of(image)
    return pixels if pixels.ndim == 2 and pixels.dtype.kind == 'u' else rgb_of(image)
