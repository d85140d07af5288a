"""Error against stated confidence."""

import numpy as np
from matplotlib.figure import Figure

from rock_perception.classes import Surface
from rock_perception.config import Config

CHANCES = np.array([0, 0.05, *np.arange(0.1, 0.95, 0.1), 0.95, 0.98, 1.001])
SIGMAS_PX = np.geomspace(0.04, 0.8, 11)
EVERY = np.s_[::3, ::3]


class ConfidenceTally:
    def __init__(self):
        self._masks, self._depths = [], []

    def add(self, view):
        chance, surface = view.result.segmentation.rock_probability, view.truth.surface
        judged = (np.isfinite(chance) & (surface > 0))[EVERY]
        self._masks.append([chance[EVERY][judged], surface[EVERY][judged] == Surface.ROCK])
        error_px, sigma_px = view.error_px[EVERY], view.result.depth.disparity_sigma_px[EVERY]
        self._depths.append([sigma_px[np.isfinite(error_px)], error_px[np.isfinite(error_px)]])

    def plot(self, path):
        figure, config = Figure((9, 3.6), layout='constrained'), Config()
        mask, depth = figure.subplots(1, 2)
        mask.plot(*_binned(self._masks, CHANCES, np.mean), 'o-', label='measured')
        mask.plot([0, 1], [0, 1], ':', color='grey', label='as stated')
        mask.axvline(config.segmentation.rock_threshold, color='black', label='default threshold')
        mask.set(xlabel='rock_probability', ylabel='Share that is rock')
        for label, statistic in (
            ('root mean square', lambda errors: np.sqrt(np.mean(errors**2))),
            ('median', np.median),
        ):
            depth.plot(*_binned(self._depths, SIGMAS_PX, statistic), 'o-', label=label)
        depth.plot([0, SIGMAS_PX[-1]], [0, SIGMAS_PX[-1]], ':', color='grey', label='as stated')
        depth.axvline(config.stereo.max_sigma_px, color='black', label='default threshold')
        depth.set(xlabel='Stated sigma (px)', ylabel='Error of disparity (px)')
        for axes in mask, depth:
            axes.legend(frameon=False)
        figure.suptitle('Simulated roofs that were not trained on')
        figure.savefig(path, dpi=90)


def _binned(pairs, edges, statistic):
    stated, outcome = np.concatenate(pairs, axis=1)
    bins = np.digitize(stated, edges)
    filled = [bins == i for i in range(1, len(edges)) if (bins == i).sum() > 100]
    return [stated[b].mean() for b in filled], [statistic(outcome[b]) for b in filled]
