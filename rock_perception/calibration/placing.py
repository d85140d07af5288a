"""From the fitted cameras to a rig: its centre and its depth camera, where something shows them."""

from dataclasses import replace

import numpy as np

from rock_perception.calibration.adjustment import Fit
from rock_perception.calibration.footage import Footage
from rock_perception.calibration.marker import Marker, rig_from_left_by
from rock_perception.calibration.views import Views
from rock_perception.config import FramesConfig
from rock_perception.geometry.rig import Rig, Sensor, SensorName

NO_CENTRE = (
    "No marker was given, so the rig's centre is unknown: the rig file has no rig_link, and gives "
    "poses in the left camera's frame."
)
NO_DEPTH_CAMERA = (
    "The L515's depth camera is not in the rig file. Give --previous, or record with the laser on "
    'for a moment: only then does its driver send its CameraInfo and TF.'
)
NO_L515 = (
    "The previous file's L515 was not kept, since refocusing may have moved the event cameras' "
    'axes against it. Show the board to its colour camera too, if you collect training data.'
)
CENTRE_BY_LEFT = (
    "The rig's centre was kept from the previous file, by the left camera. Refocusing turns that "
    "camera's axis a little, so show the marker or use the colour camera where it matters."
)


def placed_rig(
    fit: Fit, footage: Footage, marker: Marker | None, marker_views: Views, previous: Rig | None
) -> Rig:
    """Its notes say what is left unknown."""
    sensors: dict[SensorName, Sensor] = {
        name: Sensor(
            '', m.camera, np.linalg.inv(m.camera_from_first), footage.devices.get(name, '')
        )
        for name, m in fit.cameras.items()
    }
    sensors['left'], notes = replace(sensors['left'], rig_from_optical=np.eye(4)), []
    if 'color' in sensors:
        if depth := footage.depth_camera or _depth_camera_of(previous):
            sensors['depth'] = _moved(depth, sensors['color'].rig_from_optical)
        else:
            notes.append(NO_DEPTH_CAMERA)
    elif previous and previous.sensors.keys() & {'color', 'depth'}:
        notes.append(NO_L515)
    for name, old in previous.sensors.items() if previous else ():
        if new := sensors.get(name):
            sensors[name] = replace(new, frame=old.frame, name=new.name or old.name)
    frame = previous.frame if previous and previous.has_centre else FramesConfig().rig
    if marker:
        rig_from_left = rig_from_left_by(marker, marker_views, fit)
    elif previous and previous.has_centre:
        anchor: SensorName = 'color' if 'color' in sensors.keys() & previous.sensors else 'left'
        notes += [CENTRE_BY_LEFT] * (anchor == 'left')
        left_from_anchor = sensors[anchor].rig_from_optical
        rig_from_left = previous.sensors[anchor].rig_from_optical @ np.linalg.inv(left_from_anchor)
    else:
        frame, rig_from_left, notes = '', np.eye(4), [*notes, NO_CENTRE]
    sensors = {name: _moved(sensor, rig_from_left) for name, sensor in sensors.items()}
    return Rig(frame, sensors, tuple(notes)).with_frames(FramesConfig())


def _moved(sensor: Sensor, new_from_old: np.ndarray) -> Sensor:
    return replace(sensor, rig_from_optical=new_from_old @ sensor.rig_from_optical)


def _depth_camera_of(rig: Rig | None) -> Sensor | None:
    """In the colour camera's frame. The two share one case, which refocusing does not open."""
    if rig is None or not rig.sensors.keys() >= {'color', 'depth'}:
        return None
    return replace(rig.sensors['depth'], rig_from_optical=rig.transform('color', 'depth'))
