"""`rock-perception process` as users run it, against the length of a simulated recording."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

COMMAND = [sys.executable, '-c', 'from rock_perception.cli.app import main; main()']
SCENARIO = '{seed: 100001, range_m: 2.0, mesh: true, speed_px_s: 120}'


def run(*arguments):
    """The command's wall time in seconds, and its peak memory in MB."""
    started = time.perf_counter()
    child = subprocess.Popen([*COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f'{arguments[0]} failed')
    return time.perf_counter() - started, usage.ru_maxrss / 1024


if __name__ == '__main__':
    print(
        '| Recording | Events/s a camera | Command | Of which replay | Times real time | Memory |'
    )
    print('|---|---|---|---|---|---|')
    for duration_s in (2, 20):
        with TemporaryDirectory() as scratch:
            scenario, recording, out = (Path(scratch, name) for name in ('s.yaml', 'in', 'out'))
            scenario.write_text(SCENARIO)
            run('simulate', '--out', recording, '--scenario', scenario, '--duration', duration_s)
            for _ in ('cold', 'warm'):
                wall_s, memory_mb = run('process', recording / 'bag', '--out', out, '--overwrite')
            summary = json.loads((out / 'summary.json').read_text())
        rate, replay_s = summary['cameras']['left']['events'] / duration_s, summary['processing_s']
        print(
            f'| {duration_s} s | {rate / 1e6:.1f} million | {wall_s:.1f} s | {replay_s:.1f} s '
            f'| {duration_s / replay_s:.2f} | {memory_mb:.0f} MB |'
        )
