"""report.html: one file, with its pictures inside, and no scripts."""

import base64
from dataclasses import dataclass
from pathlib import Path

import cv2
import jinja2
import numpy as np

from rock_perception.classes import Surface
from rock_perception.events.advice import alignment_text, clock_text, lead_text, lidar_text
from rock_perception.report import pictures
from rock_perception.report.plan import Plan
from rock_perception.report.rig_log import RigLog
from rock_perception.report.run_log import Moment, RunLog
from rock_perception.report.summary import Summary
from rock_perception.yaml_files import yaml_text

_AXIS_STEPS = np.array([1, 2, 3, 4, 5, 6, 8, 10])


@dataclass(frozen=True)
class Chart:
    title: str
    top: float
    lines: list[tuple[str, str, str]]  # label, colour, and an SVG path in a square of 100


def write_report(path: Path, summary: Summary, log: RunLog, plan: Plan | None) -> None:
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    pages.filters['png'] = _png_address
    page = pages.get_template('report.html.jinja').render(
        summary=summary,
        plan=plan,
        mean=log.timeline.mean,
        moments=log.moments,
        span_m=_depth_span_m(log.moments),
        depth_scale=pictures.depth_picture(np.linspace([0], [1], 256).T, 0, 1),
        charts=_charts(log),
        pictures=pictures,
        rig_rows=_rig_rows(log.rig) if 'right' in summary.cameras else {},
        config=yaml_text(summary.config.model_dump()),
    )
    path.write_text(page, 'utf-8')


def _rig_rows(rig: RigLog) -> dict[str, str]:
    sync = "The motion proved nothing about the right camera's clock, so it was left as it is."
    if rig.right_offset_ns:
        sync = f"Its clock is {lead_text(rig.right_offset_ns)} the left's. That is corrected."
    elif rig.sync_is_proven:
        sync = 'It is in step with the left one.'
    return {
        'Right camera': sync,
        'Poses': clock_text('TF', rig.clocks.host),
        'L515': clock_text('the L515', rig.clocks.l515),
        'Alignment, at its worst': alignment_text(rig.alignment),
        'Depth, at its worst': lidar_text(rig.lidar_error),
    }


def _png_address(picture: np.ndarray) -> str:
    png = cv2.imencode('.png', picture)[1].tobytes()
    return 'data:image/png;base64,' + base64.b64encode(png).decode()


def _depth_span_m(moments: list[Moment]) -> tuple[float, float] | None:
    """One scale for all the pictures."""
    depths_m = [m.depth_m[np.isfinite(m.depth_m)] for m in moments if m.depth_m is not None]
    if not any(map(len, depths_m)):
        return None
    return pictures.depth_span_m(np.concatenate(depths_m))


def _charts(log: RunLog) -> list[Chart]:
    rock, strap = (pictures.SURFACE_COLORS[s][1] for s in (Surface.ROCK, Surface.STRAP))
    wanted = {
        'Events, in millions a second': [
            ('left_rate', 'Left camera', '#0072b2'), ('right_rate', 'Right camera', '#e69f00'),
        ],
        'Share of the view, in %': [
            ('rock', 'Rock', rock), ('not_rock', 'Not rock', strap),
            ('unknown', 'Unknown', '#777777'), ('with_depth', 'Has a depth', '#0072b2'),
        ],
        'Distance to the roof, in m': [('range_m', 'Median of the view', '#0072b2')],
        'Calibration error, in pixels': [
            ('misalignment_px', "Between the cameras' rows", '#0072b2'),
            ('lidar_error_px', 'Disparity against the L515', '#e69f00'),
        ],
    }  # fmt: skip
    charts = []
    for title, lines in wanted.items():
        known = [
            (label, color, log.timeline.series(name))
            for name, label, color in lines
            if log.timeline.mean(name) is not None
        ]
        if known:
            top = _round_up(max(np.nanmax(values) for *_, values in known))
            paths = [(label, color, _path(values / top)) for label, color, values in known]
            charts.append(Chart(title, top, paths))
    return charts


def _round_up(value: float) -> float:
    steps = _AXIS_STEPS * 10 ** np.floor(np.log10(value or 1))
    return float(steps[steps >= value][0])


def _path(heights: np.ndarray) -> str:
    """The line breaks where a height is NaN."""
    xs, known = np.linspace(0, 100, len(heights)), np.isfinite(heights)
    return ''.join(
        f'{"L" if i and known[i - 1] else "M"}{xs[i]:.2f},{100 - 100 * heights[i]:.1f}'
        for i in np.flatnonzero(known)
    )
