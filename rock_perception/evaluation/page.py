"""An evaluation's report.html: one file, with its pictures inside, and no scripts."""

from pathlib import Path

from rock_perception import __version__
from rock_perception.classes import Surface
from rock_perception.datasets.areas import as_text
from rock_perception.evaluation.cases import DEPTH_KEY, MASK_KEY, Case
from rock_perception.evaluation.measures import measures_of
from rock_perception.evaluation.results import Evaluation
from rock_perception.pages.rendering import render_page
from rock_perception.report.pictures import SURFACE_COLORS

TITLES = {'color': 'Rock in colour', 'segmentation': 'Rock in events', 'stereo': 'Stereo depth'}
LABEL_KEY = {
    'Rock': SURFACE_COLORS[Surface.ROCK][1],
    'Not rock': SURFACE_COLORS[Surface.OTHER][1],
    'Unlabelled': SURFACE_COLORS[Surface.UNKNOWN][1],
}


def write_page(path: Path, evaluation: Evaluation, groups: dict[str, list[Case]]) -> None:
    render_page(
        Path(__file__).with_suffix('.html.jinja'),
        path,
        title=TITLES[evaluation.task],
        evaluation=evaluation,
        dataset=as_text(evaluation.dataset.folder),
        models=evaluation.models,
        measures=measures_of(evaluation.task),
        groups=groups,
        label_key=LABEL_KEY,
        error_key=DEPTH_KEY if evaluation.task == 'stereo' else MASK_KEY,
        version=__version__,
    )
