"""A template becomes a page with no scripts, in which users' text stays text."""

import base64
from pathlib import Path

import cv2
import jinja2
import numpy as np

from rock_perception.files import write_whole


def render_page(template: Path, out: Path, /, **values: object) -> None:
    """The template extends `base.html.jinja`. Its filter `inline` puts a picture in the page."""
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader([template.parent, Path(__file__).parent]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    pages.filters['inline'] = _data_address
    # A file's name need not be valid in any encoding.
    write_whole(out, pages.get_template(template.name).render(values).encode(errors='replace'))


def _data_address(bgr: np.ndarray, kind: str = 'png') -> str:
    data = cv2.imencode(f'.{kind}', bgr)[1].tobytes()
    return f'data:image/{kind};base64,{base64.b64encode(data).decode()}'
