"""The pipeline on real events, from the folder that ROCK_PERCEPTION_REAL_DATA names."""

import os
from pathlib import Path

import numpy as np
from peers import sgbm_disparity, sgbm_image
from tables import print_table

from rock_perception.classes import Surface
from rock_perception.config import Config
from rock_perception.events.checks import Checks
from rock_perception.events.packet import EVENT, SIDES, EventPacket
from rock_perception.events.windows import RATE_HZ, SECOND_NS
from rock_perception.geometry.camera import Camera
from rock_perception.geometry.rectification import rectify_pair
from rock_perception.pipeline import Pipeline
from rock_perception.recordings.opening import open_recording
from rock_perception.recordings.recording import Events

WIDTH, HEIGHT = 240, 180
PACKET_NS = 10_000_000
CLOSE_PX = 1.5


def already_rectified():
    """Only disparity is scored, so any lens and baseline will do that leave the pixels alone."""
    camera = Camera(WIDTH, HEIGHT, 250, 250, (WIDTH - 1) / 2, (HEIGHT - 1) / 2)
    left_from_right = np.eye(4)
    left_from_right[0, 3] = 0.12
    return rectify_pair(camera, camera, left_from_right)


def sparse_stereo(path):
    """Each left event is scored by the result of its own tick."""
    rows = np.loadtxt(path)
    rows = rows[np.argsort(rows[:, 0], kind='stable')]
    events = np.zeros(len(rows), EVENT)
    events['stamp_ns'], events['x'], events['y'], events['on'] = (rows[:, :4] * (1e3, 1, 1, 1)).T
    pipeline, results = Pipeline(Config(), already_rectified(), Checks()), []
    for index in np.unique(packets := events['stamp_ns'] // PACKET_NS):
        for camera, side in enumerate(SIDES):
            part = events[(packets == index) & (rows[:, 4] == camera)]
            results += pipeline.add(side, EventPacket(part, WIDTH, HEIGHT))
    errors_px = {'Ours': [], 'SGBM': []}
    for tick, result in enumerate(results):
        frames = [r.frame for r in results[max(tick - 1, 0) : tick + 1] if r.frame.right]
        if result.depth is None:
            continue
        age_ns = result.frame.stamp_ns - events['stamp_ns']
        scored = (age_ns >= 0) & (age_ns < SECOND_NS / RATE_HZ) & (rows[:, 4] == 0)
        images = [sgbm_image([getattr(f, side).change for f in frames]) for side in SIDES]
        answers = result.depth.disparity_px, sgbm_disparity(*images)
        for errors, disparity_px in zip(errors_px.values(), answers, strict=True):
            errors += list(disparity_px[events['y'][scored], events['x'][scored]] - rows[scored, 5])
    return [(name, shares(np.abs(errors))) for name, errors in errors_px.items()]


def shares(error_px):
    return {
        'right': np.mean(error_px <= CLOSE_PX),
        'none': np.mean(np.isnan(error_px)),
        'wrong': np.mean(error_px > CLOSE_PX),
    }


def rock_where_there_is_none(path):
    pipeline, classes = Pipeline(Config()), []
    with open_recording(path, Config().topics) as recording:
        for item in recording.items(set()):
            if isinstance(item, Events):
                classes += [r.segmentation.classes for r in pipeline.add(item.side, item.packet)]
    classes += [result.segmentation.classes for result in pipeline.flush()]
    return {s.name.lower(): np.mean(np.equal(classes, s)) for s in (Surface.UNKNOWN, Surface.ROCK)}


if __name__ == '__main__':
    real = Path(os.environ['ROCK_PERCEPTION_REAL_DATA'])
    print_table('Events of a moving box', sparse_stereo(real / 'stereo' / 'box1.txt'))
    rockless = [*sorted(real.glob('aedat4/*.aedat4')), real / 'bags' / 'libcaer_davis346']
    print_table('No rock in sight', [(p.name, rock_where_there_is_none(p)) for p in rockless], 5)
