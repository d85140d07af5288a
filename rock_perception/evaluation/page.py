"""An evaluation's report.html: one file, with its pictures inside, and no scripts."""

import base64
from pathlib import Path

import cv2
import jinja2
import numpy as np

from rock_perception import __version__
from rock_perception.classes import Surface
from rock_perception.datasets.areas import as_text
from rock_perception.evaluation.cases import DEPTH_KEY, MASK_KEY, Case
from rock_perception.evaluation.measures import measures_of
from rock_perception.evaluation.results import Evaluation
from rock_perception.report.pictures import SURFACE_COLORS

TITLES = {'color': 'Rock in colour', 'segmentation': 'Rock in events', 'stereo': 'Stereo depth'}
LABEL_KEY = {
    'Rock': SURFACE_COLORS[Surface.ROCK][1],
    'Not rock': SURFACE_COLORS[Surface.OTHER][1],
    'Unlabelled': SURFACE_COLORS[Surface.UNKNOWN][1],
}


def write_page(path: Path, evaluation: Evaluation, groups: dict[str, list[Case]]) -> None:
    source = Path(__file__).with_name('page.html.jinja').read_text('utf-8')
    page = jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined).render(
        title=TITLES[evaluation.task],
        evaluation=evaluation,
        dataset=as_text(evaluation.dataset.folder),
        models=evaluation.models,
        measures=measures_of(evaluation.task),
        groups=groups,
        label_key=LABEL_KEY,
        error_key=DEPTH_KEY if evaluation.task == 'stereo' else MASK_KEY,
        address=_address,
        version=__version__,
    )
    path.write_text(page, 'utf-8')


def _address(picture: np.ndarray, kind: str) -> str:
    data = cv2.imencode(f'.{kind}', picture)[1].tobytes()
    return f'data:image/{kind};base64,{base64.b64encode(data).decode()}'
