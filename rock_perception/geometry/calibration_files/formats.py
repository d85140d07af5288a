"""Telling the formats apart, by their keys."""

from rock_perception.errors import InputError
from rock_perception.geometry.calibration_files.camera_info import read_camera_infos
from rock_perception.geometry.calibration_files.documents import Document, with_partner
from rock_perception.geometry.calibration_files.dv import read_dv_json, read_dv_xml
from rock_perception.geometry.calibration_files.kalibr import read_kalibr
from rock_perception.geometry.calibration_files.opencv import is_opencv_stereo, read_opencv
from rock_perception.geometry.calibration_files.pairs import Corrections, Listing, rig_of
from rock_perception.geometry.rig import Rig


def foreign_rig(documents: list[Document], corrections: Corrections) -> Rig | None:
    """None for a rig file."""
    if len(documents) == 1 and documents[0].has('sensors', 'frame'):
        return None
    return rig_of(_listing(documents), corrections)


def _listing(documents: list[Document]) -> Listing:
    first, alone = documents[0], len(documents) == 1
    if alone and first.has('cam0', 'cam1'):
        return read_kalibr(first)
    if alone and first.has('cameras'):
        return read_dv_json(first)
    if alone and _has_named_cameras(first):
        return read_dv_xml(first)
    if first.has('camera_matrix', 'projection_matrix'):
        return read_camera_infos(with_partner(documents))
    if is_opencv_stereo(first):
        return read_opencv(with_partner(documents))
    raise InputError(
        f'{first.path} is no calibration that is known here. Give one rig file, Kalibr camchain, '
        "DV XML or JSON, or OpenCV stereo file, or a pair of ROS's camera_info files."
    )


def _has_named_cameras(document: Document) -> bool:
    entries = document.content.values() if isinstance(document.content, dict) else ()
    return any(isinstance(entry, dict) and 'camera_matrix' in entry for entry in entries)
