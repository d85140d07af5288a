"""A rig, written for every program that needs it."""

from dataclasses import replace
from pathlib import Path

from rock_perception.errors import InputError
from rock_perception.geometry.calibration_files.camera_info import camera_info_texts
from rock_perception.geometry.calibration_files.dv import dv_json
from rock_perception.geometry.rig import Rig, SensorName
from rock_perception.geometry.rig_file import save_rig

NO_SERIALS = "There is no dv.json: the driver needs the cameras' serials in it. Give --serials."


def with_serials(rig: Rig, serials: str) -> Rig:
    """`serials` is the left camera's and the right's, as on their cases, such as 0466,0499."""
    numbers = serials.replace(',', ' ').split()
    if not numbers:
        return rig
    names = [f'DAVIS346_{n.zfill(8)}' if n.isdecimal() else n for n in numbers]
    sides = _event_cameras(rig)
    if not len(names) == len(set(names)) == len(sides):
        raise InputError(f'--serials needs {len(sides)} different ones, such as 0466,0499.')
    named = {s: replace(rig.sensors[s], name=n) for s, n in zip(sides, names, strict=True)}
    return replace(rig, sensors=rig.sensors | named)


def write_exports(rig: Rig, folder: Path) -> list[str]:
    """Write rig.yaml, camera_info/ and dv.json, and say what was left out."""
    if 'left' not in rig.sensors:
        raise InputError(
            'The calibration holds only the right camera. Give that of the pair, or add --swap to '
            'use this camera alone, as the left one.'
        )
    save_rig(rig, folder / 'rig.yaml')
    (folder / 'camera_info').mkdir()
    for sensor, text in camera_info_texts(rig).items():
        (folder / 'camera_info' / f'{sensor}.yaml').write_text(text, 'utf-8')
    names = [rig.sensors[side].name for side in _event_cameras(rig)]
    if not all(name and '/' not in name for name in names):
        return [NO_SERIALS]
    (folder / 'dv.json').write_text(dv_json(rig), 'utf-8')
    return []


def _event_cameras(rig: Rig) -> list[SensorName]:
    return sorted(sensor for sensor in rig.sensors if sensor in ('left', 'right'))
