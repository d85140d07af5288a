"""`rock-perception process` with its default outputs, against the length of the recording."""

import argparse
import json
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from swaying import Swaying
from timed_command import run

FIRST_RESULT_BYTES = 500_000  # a bag is written in chunks, of which the first holds two results


def has_result(folder):
    with suppress(FileNotFoundError):  # the finished results are moved into place
        return any(path.stat().st_size > FIRST_RESULT_BYTES for path in folder.rglob('*.mcap'))


def main(recording, lengths_s):
    print(f'{recording.events_per_s / 1e6:.1f} million events/s a camera, and L515 depth at 5 Hz.')
    print('\n| Recording | Command | Times real time | Without start-up and report ', end='')
    print('| First result | Peak memory |\n|---|---|---|---|---|---|')
    with TemporaryDirectory() as scratch:
        bag = Path(scratch, 'bag')
        recording.write(bag, max(lengths_s))
        run('process', bag, '--duration', 3, '--out', Path(scratch, 'warming'))
        for length_s in lengths_s:
            with TemporaryDirectory() as folder:
                out, notice = Path(folder, 'out'), partial(has_result, Path(folder))
                took = run('process', bag, '--duration', length_s, '--out', out, notice=notice)
                replay_s = json.loads((out / 'summary.json').read_text())['processing_s']
            print(
                f'| {length_s} s | {took.wall_s:.1f} s | {length_s / took.wall_s:.2f} '
                f'| {length_s / replay_s:.2f} | {took.noticed_s:.1f} s | {took.memory_mb:.0f} MB |'
            )


if __name__ == '__main__':
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        '--seconds', type=int, nargs='+', default=[5, 60],
        help='60 600 shows if memory is flat, and needs 30 GB of temporary files',
    )  # fmt: skip
    main(Swaying(), parser.parse_args().seconds)
