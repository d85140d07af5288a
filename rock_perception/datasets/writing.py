"""A chosen moment, written down as one sample's files."""

import hashlib
from pathlib import Path

import numpy as np

from rock_perception.datasets.choosing import Choice
from rock_perception.datasets.index import DEPTH_UNIT_M, ColorView, Entry, sample_file
from rock_perception.events.packet import SIDES, Side
from rock_perception.geometry.reprojection import ColorSampler, Reprojector
from rock_perception.image_files import write_image


def write_sample(folder: Path, recording: str, choice: Choice) -> Entry:
    """Keeps no state, so samples may be written on several threads at once."""
    pair, color, depth = choice.frame.rectification, choice.color, choice.depth
    assert pair
    files = {'color': color.pixels} if color else {}
    for side in SIDES if choice.has_right else SIDES[:1]:
        files |= {f'{side}/{kind}': pixels for kind, pixels in _view(choice, side).items()}
    checksum = hashlib.sha256()
    for kind, pixels in files.items():
        path = sample_file(folder, kind, choice.name)
        path.parent.mkdir(parents=True, exist_ok=True)
        (np.save if path.suffix == '.npy' else write_image)(path, pixels)
        checksum.update(pixels.tobytes())
    return Entry(
        name=choice.name,
        area=choice.area,
        recording=recording,
        stamp_ns=choice.frame.stamp_ns,
        left_camera=pair.left.camera,
        baseline_m=pair.baseline_m if choice.has_right else 0,
        right_offset_ns=choice.frame.right_offset_ns,
        color=ColorView(
            stamp_ns=color.stamp_ns,
            camera=color.camera,
            color_from_left=np.linalg.inv(color.left_from_sensor).ravel().tolist(),
        ) if color else None,
        lidar_stamp_ns=depth.stamp_ns if depth else None,
        bridged=any(placed.bridged for placed in (color, depth) if placed),
        checksum=checksum.hexdigest()[:16],
    )  # fmt: skip


def without_right_view(folder: Path, entry: Entry) -> Entry:
    for path in folder.glob(f'right/*/{entry.name}.*'):
        path.unlink()
    return entry.model_copy(update={'baseline_m': 0.0})


def _view(choice: Choice, side: Side) -> dict[str, np.ndarray]:
    pair, color, depth = choice.frame.rectification, choice.color, choice.depth
    assert pair
    events, view = getattr(choice.frame, side), getattr(pair, side)
    images = {'stack': events.stack, 'events': events.image}
    if depth is None:
        return images
    view_from_left = pair.view_from_left(side)
    reprojector = Reprojector(depth.camera, view.camera, view_from_left @ depth.left_from_sensor)
    depth_m = reprojector.depth(depth.pixels)
    # Rectification leaves a border that the sensor does not see. Nothing can be learnt there.
    depth_m[view.sensor_pixels[..., 0] < 0] = np.nan
    units = np.rint(depth_m / DEPTH_UNIT_M)
    images['depth'] = np.where(units <= np.iinfo(np.uint16).max, units, 0).astype(np.uint16)
    if color:
        color_from_view = np.linalg.inv(view_from_left @ color.left_from_sensor)
        sampler = ColorSampler(color.camera, view.camera, color_from_view)
        images['color'] = sampler(color.pixels, depth_m)
    return images
