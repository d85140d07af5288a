"""`label` beside a plain loop over pymatting, on real studio scenes and on simulated roofs.

python benchmarks/labelling.py roofs
python benchmarks/labelling.py studio FOLDER    (alphamatting.com's input/, Trimap1/ and GT/)
"""

import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from rough_hints import rough_masks

from rock_perception.classes import Surface
from rock_perception.image_files import images_in, read_grey
from rock_perception.labelling.hints import Hints
from rock_perception.labelling.matting import matte
from rock_perception.simulation.scenario import FIRST_UNSEEN_SEED, random_scenario
from rock_perception.simulation.world import START_NS, World

ROOFS = 12
RUNS = 3
NOISE = 2.0  # grey levels; the simulated colour camera has none of its own
PLAIN_LOOP = """
import sys, pathlib, pymatting
images, trimaps, out = map(pathlib.Path, sys.argv[1:])
for path in sorted(images.iterdir()):
    image = pymatting.load_image(str(path), 'RGB')
    trimap = pymatting.load_image(str(trimaps / path.name), 'GRAY')
    alpha = pymatting.estimate_alpha_cf(image, trimap)
    pymatting.save_image(str(out / path.name), 1.0 * (alpha > 0.5))
"""


def timed(*arguments):
    """Wall and CPU seconds of a whole Python process."""

    def clocks():
        return np.array(
            [time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])]
        )

    before = clocks()
    subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)
    return clocks() - before


def studio(folder):
    images, trimaps, seconds = folder / 'input', folder / 'Trimap1', []
    for _ in range(RUNS):
        with TemporaryDirectory() as out:
            command = '-m', 'rock_perception', 'label', images, '--trimaps', trimaps, '--out', out
            seconds.append([timed('-c', PLAIN_LOOP, images, trimaps, out), timed(*command)])
            ious = {
                truth.name: [iou(truth, Path(out, sub, truth.name)) for sub in ('', 'masks')]
                for truth in images_in(folder / 'GT')
            }
    for name, (plain, ours) in {**ious, 'mean': np.mean(list(ious.values()), axis=0)}.items():
        print(f'{name:9} IoU: pymatting {plain:.4f}, label {ours:.4f} ({ours - plain:+.4f})')
    for clock, (plain, ours) in zip(('wall', 'CPU'), np.min(seconds, axis=0).T, strict=True):
        print(f'{clock:4} pymatting {plain:.2f} s, label {ours:.2f} s: {plain / ours:.1f}x')


def iou(*paths):
    first, second = (read_grey(path) > 127 for path in paths)
    return (first & second).sum() / (first | second).sum()


def roofs():
    from pymatting import estimate_alpha_cf

    methods = {
        'pymatting': lambda rgb, hints: estimate_alpha_cf(rgb / 255, hints.alpha(0.5)) > 0.5,
        'label': lambda rgb, hints: matte(rgb, hints).rock,
        'label, threshold 0.6': lambda rgb, hints: matte(rgb, hints, 0.6).rock,
    }
    totals = {}
    for number, range_m in enumerate(np.linspace(1, 2.5, ROOFS).tolist()):
        mesh, rng = bool(number % 2), np.random.default_rng(number)
        chosen = {'range_m': range_m, 'mesh': mesh, 'straps': True, 'step_m': 0.0}
        world = World(random_scenario(FIRST_UNSEEN_SEED + 500 + number).model_copy(update=chosen))
        clean, surface = world.color_image(START_NS), world.color_truth(START_NS)
        noisy = np.rint(rng.normal(clean, NOISE)).clip(0, 255).astype(np.uint8)
        hints = Hints(*rough_masks(surface, rng))
        trials = [(name, method, clean) for name, method in methods.items()]
        for name, method, rgb in [*trials, ('label, noisy image', methods['label'], noisy)]:
            start_s = time.process_time()
            cells = 2 * (surface == Surface.ROCK) + method(rgb, hints)
            row = [*np.bincount(cells.ravel(), minlength=4), time.process_time() - start_s, 1]
            totals.setdefault(('mesh' if mesh else 'straps', name), []).append(row)
    for (kind, name), rows in totals.items():
        steel, false_rock, missed, rock, cpu_s, count = np.sum(rows, axis=0)
        accuracy = (steel + rock) / (steel + false_rock + missed + rock)
        print(
            f'{kind:6} {name:20} accuracy {accuracy:.2%}'
            f'  precision {rock / (rock + false_rock):.2%}  recall {rock / (rock + missed):.2%}'
            f'  {cpu_s / count:.2f} s an image'
        )


if __name__ == '__main__':
    match sys.argv[1:]:
        case ['studio', folder]:
            studio(Path(folder))
        case [] | ['roofs']:
            roofs()
        case _:
            sys.exit(__doc__)
