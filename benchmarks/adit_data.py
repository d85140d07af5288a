"""An adit's recordings, data set, rough hints and truth, each made once in a working folder."""

import subprocess
import sys
import time
from functools import cached_property

import numpy as np
from adits import area_scenario
from rough_hints import rough_masks

from rock_perception.datasets.folder import Dataset
from rock_perception.datasets.masks import Masks, write_event_mask
from rock_perception.evaluation.scoring import score_model
from rock_perception.image_files import write_image
from rock_perception.output_folder import output_folder
from rock_perception.simulation.recording import write_recording
from rock_perception.simulation.world import World

AREAS = {'miami': 40, 'army': 32}
VALIDATION_AREAS, TEST_AREAS = 4, 8  # the last ones


def run(*words, makes):
    """A command as a user would type it, unless an earlier run left its result."""
    if not makes.exists():
        start_s = time.monotonic()
        subprocess.run([sys.executable, '-m', 'rock_perception', *map(str, words)], check=True)
        print(f'{makes}: {time.monotonic() - start_s:.0f} s', file=sys.stderr)
    return makes


class Adit:
    def __init__(self, name, work):
        self.name, self.folder = name, work / name
        self.areas = {f'{name}_{i:02d}': area_scenario(name, i) for i in range(AREAS[name])}
        self._recordings = work / 'recordings'

    @cached_property
    def data(self):
        for area, scenario in self.areas.items():
            if not (self._recordings / area).exists():
                with output_folder(self._recordings / area, 'simulate') as folder:
                    write_recording(World(scenario), folder)
        held_out = ['validation'] * VALIDATION_AREAS + ['test'] * TEST_AREAS
        splits = ['train'] * (len(self.areas) - len(held_out)) + held_out
        forced = (f'--{split}={area}' for split, area in zip(splits, self.areas, strict=True))
        bags, out = (self._recordings / area / 'bag' for area in self.areas), self.folder / 'data'
        return run('dataset', *bags, *forced, '--out', out, makes=out)

    @cached_property
    def labels(self):
        """What `label` makes of a quick person's brush strokes."""
        hints, out = self._simulated, self.folder / 'labels'
        strokes = '--rock', hints / 'rock', '--not-rock', hints / 'not_rock'
        return run('label', self.data / 'color', *strokes, '--out', out, makes=out)

    def score(self, task, model):
        """On the test areas. Masks are scored against the truth, and depth against the L515."""
        truth = Masks(self._simulated / 'color_truth', self._simulated / 'event_truth')
        return score_model(task, Dataset(self.data).samples('test'), truth, model=model).pooled

    @cached_property
    def _simulated(self):
        out = self.folder / 'simulated'
        if not out.exists():
            with output_folder(out, 'benchmark') as folder:
                for area, scenario in self.areas.items():
                    world, rng = World(scenario), np.random.default_rng(scenario.seed)
                    for sample in Dataset(self.data).samples():
                        if sample.area == area:
                            _write_hints_and_truth(world, sample, rng, folder)
        return out


def _write_hints_and_truth(world, sample, rng, folder):
    name, surface = f'{sample.name}.png', world.color_truth(sample.color_stamp_ns)
    write_event_mask(folder / 'color_truth' / name, surface)
    write_event_mask(folder / 'event_truth' / name, world.truth(sample.stamp_ns).surface)
    for kind, strokes in zip(('rock', 'not_rock'), rough_masks(surface, rng), strict=True):
        write_image(folder / kind / name, strokes * np.uint8(255))
