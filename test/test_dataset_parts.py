import math
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import pytest
from small_datasets import START_NS, smeared, world

from rock_perception.datasets.areas import Area, Areas, Span, Stretch, stretches_of
from rock_perception.datasets.index import CutOptions
from rock_perception.datasets.pictures import RecentPictures, blur_px
from rock_perception.datasets.splits import assign_splits
from rock_perception.errors import InputError
from rock_perception.yaml_files import load_yaml_model

SHARES = CutOptions().shares


def counts(splits):
    found = Counter(splits.values())
    return found['train'], found['validation'], found['test']


@pytest.mark.parametrize(
    ('areas', 'expected'),
    [(1, (1, 0, 0)), (2, (1, 1, 0)), (3, (1, 1, 1)), (8, (6, 1, 1)), (100, (75, 15, 10))],
)
def test_areas_are_shared_out(areas, expected):
    assert counts(assign_splits([f'a{i}' for i in range(areas)], {}, SHARES, 0)) == expected


def test_splits_follow_the_seed_and_what_is_forced_but_not_the_order():
    areas = [f'a{i}' for i in range(20)]
    splits = assign_splits(areas, {}, SHARES, 0)
    assert (
        splits == assign_splits(areas[::-1], {}, SHARES, 0) != assign_splits(areas, {}, SHARES, 1)
    )
    forced = assign_splits(areas, {'a0': 'test', 'a1': 'test', 'gone': 'test'}, SHARES, 0)
    assert forced['a0'] == forced['a1'] == 'test' and counts(forced) == (15, 3, 2)
    assert counts(assign_splits(areas, {}, (0, 0, 1), 0)) == (0, 0, 20)


def test_a_recording_is_named_by_as_little_of_its_path_as_will_do():
    paths = ['/d/mon/run', '/d/tue/run', '/d/miami/bag', '/d/army/bag/metadata.yaml', '/d/x.mcap']
    names = [own[0].area for own in stretches_of(list(map(Path, paths)), [])]
    assert names == ['mon/run', 'tue/run', 'miami', 'army', 'x.mcap']


def test_an_areas_file_groups_recordings_and_spans(tmp_path):
    (tmp_path / 'areas.yaml').write_text(
        'areas:\n'
        '- {name: 12, recordings: [./mon/run/, 7], spans: [{recording: long, to_s: 60}]}\n'
        '- {name: army, split: test, spans: [{recording: long/bag, from_s: 90}]}\n'
    )
    areas = load_yaml_model(tmp_path / 'areas.yaml', Areas).areas
    paths = list(map(Path, ['/mon/run', '/7', '/long/bag', '/tue/run']))
    assert stretches_of(paths, areas) == [
        [Stretch(0, math.inf, '12')],
        [Stretch(0, math.inf, '12')],
        [Stretch(0, 60, '12'), Stretch(90, math.inf, 'army')],
        [Stretch(0, math.inf, 'tue/run')],
    ]


@pytest.mark.parametrize(
    ('area', 'message'),
    [
        (Area(name='x', recordings=['run']), 'fits 2 of the recordings'),
        (Area(name='x', recordings=['wed']), 'fits none .* mon/run, tue/run'),
        (Area(name='x', recordings=['mon/run'], spans=[Span(recording='mon/run')]), 'both hold'),
        (Area(name='tue/run', recordings=['mon/run']), 'does not list'),
    ],
)
def test_unclear_areas_are_refused(area, message):
    with pytest.raises(InputError, match=message):
        stretches_of([Path('/mon/run'), Path('/tue/run')], [area])


def test_blur_shows_whatever_its_direction_and_the_exposure():
    grey = cv2.cvtColor(world().color_image(START_NS), cv2.COLOR_RGB2GRAY).astype(np.float32)
    limit = CutOptions().max_blur_px
    assert blur_px(grey) == pytest.approx(blur_px(grey / 4 + 9), rel=1e-3) and blur_px(grey) < limit
    for blurred in smeared(grey, 9), cv2.blur(grey, (11, 1)), cv2.blur(grey, (1, 11)), 0 * grey:
        assert blur_px(blurred) > limit


def test_a_strap_along_the_path_does_not_make_new_rock_a_repeat():
    rock = cv2.GaussianBlur(np.random.default_rng(0).normal(100, 30, (240, 900)), (0, 0), 2)
    rock[100:140] = 250
    recent = RecentPictures(min_shift=0.05)
    kept = [x for x in (0, 5, 40, 45, 2, 80) if recent.keep_if_new(rock[:, x : x + 320])]
    assert kept == [0, 40, 80]
