"""From a file's cameras to a rig: which is which, in what unit, and whether that can be true."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rock_perception.errors import InputError
from rock_perception.geometry.camera import Camera
from rock_perception.geometry.rectification import check_pair
from rock_perception.geometry.rig import Rig, Sensor, SensorName
from rock_perception.geometry.transforms import rigid_motion

# A DAVIS346 is 40 mm thick. What lies between the two ranges may be centimetres, or squares.
BASELINE_IN_M = (0.02, 1.0)
BASELINE_IN_MM = (40.0, 1000.0)
SQUARE_M = (0.005, 0.3)

SENSOR_WORDS: dict[SensorName, tuple[str, ...]] = {
    'left': ('left',), 'right': ('right',), 'color': ('color', 'colour', 'rgb'),
}  # fmt: skip
_OTHER_SIDE: dict[SensorName, SensorName] = {'left': 'right', 'right': 'left'}


@dataclass(frozen=True)
class Corrections:
    """What the user knows better than the file."""

    baseline_m: float | None = None  # as measured on the rig
    swap: bool = False  # its left camera is the right one
    invert: bool = False  # its transform points the other way


AS_STATED = Corrections()


@dataclass(frozen=True, eq=False)
class Listed:
    """One camera of a file."""

    camera: Camera
    camera_from_first: np.ndarray  # 4x4, in the file's unit
    label: str = ''  # words that may say which sensor it is
    name: str = ''

    def placed(self, rig_from_optical: np.ndarray) -> Sensor:
        return Sensor('', self.camera, rig_from_optical, self.name)


@dataclass(frozen=True)
class Listing:
    source: str
    cameras: Sequence[Listed]
    square_size: float | None = None  # of the target, in the file's unit
    notes: tuple[str, ...] = ()


def sensor_in(text: str) -> SensorName | None:
    """The sensor that a topic or a file is named after. An event camera may have colour too."""
    named = [s for s, words in SENSOR_WORDS.items() if any(w in text.lower() for w in words)]
    return named[0] if named and named[:2] != ['left', 'right'] else None


def rig_of(listing: Listing, corrections: Corrections) -> Rig:
    """In the left camera's frame, since no such file says where the rig's centre is."""
    chosen = _chosen(listing)
    if corrections.swap:
        chosen = {_OTHER_SIDE.get(sensor, sensor): listed for sensor, listed in chosen.items()}
    for side, other in _OTHER_SIDE.items():
        if other not in chosen:  # with no baseline, the unit of any other pose is unknown
            return Rig('', {side: chosen[side].placed(np.eye(4))}, listing.notes)
    poses = {sensor: listed.camera_from_first for sensor, listed in chosen.items()}
    if corrections.invert:
        poses = {sensor: np.linalg.inv(pose) for sensor, pose in poses.items()}
    left_from_first = poses.pop('left')
    left_from = {sensor: left_from_first @ np.linalg.inv(pose) for sensor, pose in poses.items()}
    unit_m, notes = _unit_m(listing, left_from['right'], corrections)
    sensors: dict[SensorName, Sensor] = {'left': chosen['left'].placed(np.eye(4))}
    for sensor, pose in left_from.items():
        sensors[sensor] = chosen[sensor].placed(rigid_motion(pose[:3, :3], unit_m * pose[:3, 3]))
    _check_sides(listing.source, sensors['right'].rig_from_optical)
    return Rig('', sensors, listing.notes + notes)


def _chosen(listing: Listing) -> dict[SensorName, Listed]:
    """By their labels, and otherwise with the left one first."""
    sensors = [sensor_in(listed.label) for listed in listing.cameras]
    chosen = {
        sensor: listed
        for sensor, listed in zip(sensors, listing.cameras, strict=True)
        if sensor and sensors.count(sensor) == 1
    }
    sides = [side for side in _OTHER_SIDE if side not in chosen]
    rest = [listed for listed in listing.cameras if listed not in chosen.values()]
    if len(rest) > len(sides) > 0:
        sizes = [listed.camera.size for listed in listing.cameras]
        rest = [listed for listed in rest if sizes.count(listed.camera.size) > 1]
        if len(rest) != len(sides):
            raise InputError(
                f'{listing.source}: it is not clear which of its {len(sizes)} cameras are the '
                'pair. Put "left" and "right" into their topics or positions.'
            )
    chosen |= dict(zip(sides, rest, strict=False))
    if not chosen.keys() & {'left', 'right'}:
        raise InputError(f"{listing.source} holds no event camera. Give the pair's calibration.")
    return chosen


def _unit_m(
    listing: Listing, left_from_right: np.ndarray, corrections: Corrections
) -> tuple[float, tuple[str, ...]]:
    """Most files have the unit in which someone once typed the size of a square."""
    baseline, square = float(np.linalg.norm(left_from_right[:3, 3])), listing.square_size
    if baseline < 1e-9:
        raise InputError(
            f'{listing.source} puts both cameras in one place, as two separate calibrations do. '
            'Calibrate them as a stereo pair.'
        )
    if corrections.baseline_m:
        return corrections.baseline_m / baseline, ()
    for unit_m, (least, most) in (1.0, BASELINE_IN_M), (0.001, BASELINE_IN_MM):
        square_fits = not square or SQUARE_M[0] <= square * unit_m <= SQUARE_M[1]
        if least <= baseline <= most and square_fits:
            note = f'The baseline in {listing.source}, {baseline:.1f}, was read as millimetres.'
            return unit_m, (note,) if unit_m != 1 and not square else ()
    squares = f', with squares of {square:g}' if square else ''
    raise InputError(
        f'{listing.source} puts the cameras {baseline:.4g} apart{squares}, so its unit is not '
        'plainly metres or millimetres. Make a rig file of it with `rock-perception export` '
        'and --baseline-mm.'
    )


def is_mirrored(left_from_right: np.ndarray) -> bool:
    """Whether the right camera is plainly to the left of the left one."""
    x, y, z = left_from_right[:3, 3]
    return bool(x < -np.hypot(y, z))


def _check_sides(source: str, left_from_right: np.ndarray) -> None:
    """Swapped cameras and an inverted transform look alike, and need different cures."""
    if is_mirrored(left_from_right):
        raise InputError(
            f'{source} puts the right camera to the left of the left one. Either its cameras are '
            'swapped or its transform is inverted. Make a rig file of it with '
            '`rock-perception export`, and --swap or --invert.'
        )
    try:
        check_pair(left_from_right)
    except InputError as error:
        raise InputError(f'{source}: {error}') from error
