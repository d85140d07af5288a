"""The other commands on small simulated inputs, each with its start-up, and on its second run."""

import pstats
import shutil
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from rosbags.rosbag2 import Reader
from timed_command import run

sys.path.append(str(Path(__file__).parents[1] / 'test'))

from recording_formats import as_libcaer, write_aedat4, write_mcap, write_ros1, write_rosbag2

from rock_perception.calibration.board import stated_board
from rock_perception.events.packet import SIDES
from rock_perception.events.wire import decode_events
from rock_perception.image_files import images_in
from rock_perception.simulation import boards
from rock_perception.simulation.board_sessions import Session, hand_held
from rock_perception.simulation.mounting import build_rig
from rock_perception.simulation.scenario import FIRST_UNSEEN_SEED, Scenario

DURATION_S, CHUNK_BYTES, BOARD_VIEWS = 2, 1 << 20, 14
BATCH, FEW_STEPS, MORE_STEPS = 8, 5, 105


def second_run_s(*arguments, out=None):
    """The first may have to compile its kernels."""
    for _ in range(2):
        if out:
            shutil.rmtree(out, ignore_errors=True)
        took = run(*arguments, *(['--out', out] if out else []))
    return took.wall_s


def show(command, work, seconds):
    print(f'| {command} | {work} | {seconds:.2f} s |', flush=True)


def time_formats(bag, folder):
    with Reader(bag) as reader:
        rows = [(c.topic, c.msgtype, at_ns, bytes(data)) for c, at_ns, data in reader.messages()]
    rows = [row for row in rows if not row[0].startswith('/camera')]
    sent = [[decode_events(r[3]) for r in rows if f'{side}/events' in r[0]] for side in SIDES]
    events = sum(len(packet.events) for packets in sent for packet in packets)
    mcap, size = partial(write_mcap, chunk_size=CHUNK_BYTES), (sent[0][0].width, sent[0][0].height)
    for name, path in {
        'MCAP': mcap(folder / 'plain.mcap', rows),
        'MCAP, zstd': mcap(folder / 'zstd.mcap', rows, 'ZSTD'),
        'MCAP, libcaer_cmp': mcap(
            folder / 'caer.mcap', [as_libcaer(r, 'libcaer_cmp') for r in rows]
        ),
        'SQLite': write_rosbag2(folder / 'sqlite', rows),
        'ROS 1, LZ4': write_ros1(folder / 'old.bag', rows, 'LZ4', chunk_size=CHUNK_BYTES),
        'aedat4, LZ4': write_aedat4(folder / 'pair.aedat4', sent=sent, size=size),
    }.items():
        show('`info`', f'{events / 1e6:.1f} million events in {name}', second_run_s('info', path))


def time_parts_of_process(bag, folder):
    """By the profiler, which makes them seem a little slower."""
    profile, out = folder / 'profile', folder / 'results'
    show('`process`', f'{DURATION_S} s', second_run_s('process', bag, out=out))
    command = '-m', 'rock_perception', 'process', bag, '--out', out, '--overwrite'
    subprocess.run(
        [sys.executable, '-m', 'cProfile', '-o', profile, *command], capture_output=True, check=True
    )
    calls = pstats.Stats(str(profile)).stats
    spent_s = {(Path(file).name, name): call[3] for (file, _, name), call in calls.items()}
    show('', 'Of that, the map', sum(spent_s['mapping.py', n] for n in ('add', 'finish', 'write')))
    show('', 'Of that, the report', spent_s['page.py', 'write_report'])


def time_teaching(bag, folder):
    data, pictures = folder / 'data', folder / 'pictures'
    show('`dataset`', f'{DURATION_S} s', second_run_s('dataset', bag, out=data))
    run('extract', bag, '--topic', '/camera/color/image_raw', '--every', 0.5, '--out', pictures)
    (images,) = (path for path in pictures.iterdir() if path.is_dir())
    seconds = second_run_s('label', images, '--propose', out=folder / 'masks')
    show('`label --propose`', f'{len(images_in(images))} pictures', seconds)


def time_training(folder):
    """The difference between two runs leaves out the start, the scenes and the export."""
    recipe = folder / 'recipe.yaml'
    recipe.write_text(f'{{scenes: 4, batch: {BATCH}}}')
    for task in 'segmentation', 'stereo':
        train = 'train', task, '--recipe', recipe
        few_s = second_run_s(*train, '--steps', FEW_STEPS, out=folder / 'few')
        more_s = run(*train, '--steps', MORE_STEPS, '--out', folder / task).wall_s
        per_s = BATCH * (MORE_STEPS - FEW_STEPS) / (more_s - few_s)
        show(f'`train {task}`', f'{MORE_STEPS} steps, at {per_s:.0f} samples/s', more_s)


def time_calibration(folder):
    rig, random = build_rig(Scenario(seed=FIRST_UNSEEN_SEED)), np.random.default_rng(0)
    rig = replace(rig, sensors={side: rig.sensors[side] for side in SIDES})
    holds = hand_held(rig, boards.charuco(stated_board('9x6', 50).charuco), BOARD_VIEWS, random)
    Session(rig, holds, boards.Exposure(), random).write_folders(folder / 'board')
    seconds = second_run_s('calibrate', folder / 'board', '--square-mm', 50, out=folder / 'rig')
    show('`calibrate`', f'{BOARD_VIEWS} pairs of pictures', seconds)


if __name__ == '__main__':
    print('| Command | Work | Time |\n|---|---|---|')
    show('`--help`', '', second_run_s('--help'))
    with TemporaryDirectory() as scratch:
        folder, simulated = Path(scratch), Path(scratch, 'simulated')
        simulate = 'simulate', '--seed', FIRST_UNSEEN_SEED, '--duration', DURATION_S
        show('`simulate`', f'{DURATION_S} s', second_run_s(*simulate, out=simulated))
        time_formats(simulated / 'bag', folder)
        time_parts_of_process(simulated / 'bag', folder)
        time_teaching(simulated / 'bag', folder)
        time_calibration(folder)
        time_training(folder)
