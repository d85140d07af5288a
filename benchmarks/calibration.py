"""`rock-perception calibrate` as users run it, on simulated rigs, and on real public data."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

import numpy as np
import yaml
from scipy.spatial.transform import Rotation

from rock_perception.calibration.accuracy import depth_error_m
from rock_perception.calibration.adjustment import Mounted
from rock_perception.calibration.board import marker_board, stated_board
from rock_perception.calibration.marker import MARKER_FROM_BOARD, stated_marker
from rock_perception.geometry.camera import Camera
from rock_perception.geometry.rig_file import load_rig
from rock_perception.simulation import boards
from rock_perception.simulation.board_sessions import Hold, RestlessSession, Session, hand_held
from rock_perception.simulation.mounting import build_rig
from rock_perception.simulation.scenario import Scenario

COMMAND = [sys.executable, '-c', 'from rock_perception.cli.app import main; main()', 'calibrate']
SEEDS, VIEWS = range(700, 703), 40
SQUARE_MM, MARKER_SQUARE_MM = 50, 70  # on A2
MARKER_XYZ_M, MARKER_RPY_DEG = (0.8, 0, 0), (90, 0, -90)  # square on, the hardest for its tilt
SHARP = boards.Exposure(blur_px=0.7, noise_levels=3)
POOR = boards.Exposure(blur_px=1.2, noise_levels=6)
CASES = {
    'ChArUco': {},
    'ChArUco, blurred and noisy': {'exposure': POOR},
    'Checkerboard, blurred and noisy': {'pattern': 'checkerboard', 'exposure': POOR},
    'Equidistant, 226 px': {'lens': 'equidistant', 'focal_px': 226},
    'Board bowed 2 mm, printed 0.3% tall': {'flaws': {'bow_m': 0.002, 'stretch': 1.003}},
    'A bag, with wrong clocks': {'stamp_errors_s': {'right': 2.0, 'color': 0.015}},
    'A bag of the pair at 10 Hz, board never still': {
        'stamp_errors_s': {'right': 0.007}, 'restless': True,
    },
}  # fmt: skip
L515_COLOR = Camera(960, 540, 682, 683, 484, 267, distortion=(0.15, -0.48, -0.001, 0.001, 0.43))


def calibrate(*arguments):
    """The command's CPU time, in seconds."""
    before = os.times()
    subprocess.run([*COMMAND, *map(str, arguments)], check=True, capture_output=True)
    return sum(os.times()[2:4]) - sum(before[2:4])


def simulated_rig(seed, lens, focal_px):
    rig = build_rig(Scenario(seed=seed, focal_px=focal_px))
    cameras = {name: sensor.camera for name, sensor in rig.sensors.items()} | {'color': L515_COLOR}
    for side in ('left', 'right') if lens == 'equidistant' else ():
        cameras[side] = replace(cameras[side], model=lens, distortion=(-0.05, 0.01, -0.05, 0.02))
    return replace(rig, sensors={n: replace(s, camera=cameras[n]) for n, s in rig.sensors.items()})


def trial(
    folder, seed, pattern='charuco', lens='radial-tangential', focal_px=324, exposure=SHARP,
    flaws=None, stamp_errors_s=None, restless=False,
):  # fmt: skip
    rng, rig = np.random.default_rng(seed), simulated_rig(seed, lens, focal_px)
    board = stated_board('9x6', SQUARE_MM, pattern)
    sheet = (
        boards.charuco(board.charuco)
        if board.has_codes
        else boards.checkerboard(board.squares, board.square_m)
    )
    place = stated_marker(MARKER_XYZ_M, MARKER_RPY_DEG, MARKER_SQUARE_MM).rig_from_marker
    marker_sheet = boards.charuco(marker_board(MARKER_SQUARE_MM).charuco)
    marker = Hold(marker_sheet, place @ MARKER_FROM_BOARD, np.zeros(6))
    holds = hand_held(rig, replace(sheet, **flaws or {}), VIEWS, rng)
    session = Session(rig, holds + 4 * [marker], exposure, rng)
    if restless:
        rig = replace(rig, sensors={side: rig.sensors[side] for side in ('left', 'right')})
        session = RestlessSession(rig, holds[::2] + 3 * [marker], exposure, rng)
    if stamp_errors_s:
        session.write_bag(folder / 'in', stamp_errors_s)
    else:
        session.write_folders(folder / 'in')
    cpu_s = calibrate(
        folder / 'in', '--out', folder / 'out', '--square-mm', SQUARE_MM, '--pattern', pattern,
        '--lens', lens, '--marker-square-mm', MARKER_SQUARE_MM, '--marker-xyz-m', *MARKER_XYZ_M,
        '--marker-rpy-deg', *MARKER_RPY_DEG,
    )  # fmt: skip
    return *errors(rig, load_rig(folder / 'out/rig.yaml')), cpu_s


def errors(true, found):
    """The worst over the cameras, in the table's units."""
    names = [name for name in true.sensors if name != 'depth']
    lenses = [(true.sensors[n].camera, found.sensors[n].camera) for n in names]
    mounts = [true.transform(n, 'left') @ found.transform('left', n) for n in names]
    poses = [[rig.sensors[n].rig_from_optical for n in names] for rig in (true, found)]
    baselines_m = [np.linalg.norm(rig.transform('left', 'right')[:3, 3]) for rig in (true, found)]
    pairs = [
        [Mounted(rig.sensors[side].camera, rig.transform(side, 'left')) for side in names[:2]]
        for rig in (true, found)
    ]
    turns = [np.linalg.inv(a) @ b for a, b in zip(*poses, strict=True)]
    return (
        100 * max(max(abs(b.fx / a.fx - 1), abs(b.fy / a.fy - 1)) for a, b in lenses),
        1000 * abs(baselines_m[1] - baselines_m[0]),
        widest_turn_deg(mounts),
        1000 * np.linalg.norm(np.subtract(*poses)[:, :3, 3], axis=1).max(),
        widest_turn_deg(turns),
        1000 * depth_error_m(*pairs, 2.0),
    )


def widest_turn_deg(motions):
    return np.degrees(Rotation.from_matrix(np.array(motions)[:, :3, :3]).magnitude().max())


def mvsec_error_px(folder, ending):
    """Through our lens and our reading of the transform, into the file's own rectified view."""
    rig = load_rig(folder / f'camchain-imucam-indoor_flying{ending}')
    stated = yaml.safe_load((folder / 'camchain-imucam-indoor_flying.yaml').read_text())['cam0']
    into_view = np.array(stated['projection_matrix'])[:, :3] @ stated['rectification_matrix']
    worst_px = 0
    for side in 'left', 'right':
        seen = rig.sensors[side].camera.rays @ (into_view @ rig.transform('left', side)[:3, :3]).T
        maps = [np.loadtxt(folder / f'indoor_flying_{side}_{axis}_map.txt') for axis in 'xy']
        error = seen[..., :2] / seen[..., 2:] - np.dstack(maps)
        worst_px = max(worst_px, np.linalg.norm(error, axis=-1).max())
    return worst_px


def real(folder, scratch):
    for name, ending in ('camchain', '.yaml'), ('camera_info', '_left_ros.yaml'):
        print(f"MVSEC's maps, from its {name}: {mvsec_error_px(folder / 'mvsec', ending):.3f} px")
    ZipFile(folder / 'checkerboard/right_event_camera_intrinsic_data.zip').extractall(scratch)
    cpu_s = calibrate(
        scratch / 'right_event_camera_intrinsic_data', '--out', scratch / 'out',
        '--pattern', 'checkerboard', '--square-mm', 50,
    )  # fmt: skip
    found = load_rig(scratch / 'out/rig.yaml').sensors['left'].camera
    published = load_rig(folder / 'checkerboard/right_event_camera_intrinsic_results.yaml')
    for key in 'fx', 'fy':
        ours, theirs = getattr(found, key), getattr(published.sensors['right'].camera, key)
        print(f'Checkerboard {key}: {ours:.2f} px against {theirs:.2f}, {ours / theirs - 1:+.2%}')
    print(f'Checkerboard, 75 images: {cpu_s:.1f} s of CPU')


if __name__ == '__main__':
    if 'ROCK_PERCEPTION_REAL_DATA' in os.environ:
        with TemporaryDirectory() as scratch:
            real(Path(os.environ['ROCK_PERCEPTION_REAL_DATA'], 'calibration'), Path(scratch))
    print(f'\nThe worst of {len(SEEDS)} simulated rigs, each with {VIEWS} views:')
    print(
        '| Case | Focal length | Baseline | Rotation between cameras | Position by the marker '
        '| Rotation by the marker | Depth at 2 m | CPU time |\n' + '|---' * 8 + '|'
    )
    for name, case in CASES.items():
        results = []
        for seed in SEEDS:
            with TemporaryDirectory() as scratch:
                results.append(trial(Path(scratch), seed, **case))
        row = '| {} | {:.3f}% | {:.2f} mm | {:.3f}° | {:.2f} mm | {:.3f}° | {:.1f} mm | {:.1f} s |'
        print(row.format(name, *np.max(results, axis=0)), flush=True)
