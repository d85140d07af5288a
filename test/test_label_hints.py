import json

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from rock_perception.errors import InputError
from rock_perception.image_files import write_image
from rock_perception.labelling.hints import hints_from_probability
from rock_perception.labelling.labelme import read_labelme
from rock_perception.labelling.painted import read_rough_masks, read_trimap

ROWS, COLUMNS = np.indices((64, 96))
ROCK, NOT_ROCK = COLUMNS < 40, COLUMNS >= 56
RGB = np.dstack([60 + ROWS + COLUMNS, 70 + 2 * ROWS, 170 - COLUMNS]).astype(np.uint8)
RGB[:16, 64:80], RGB[48:, 64:80] = 2, 254  # shadow and glare, on steel
TRIMAP = np.select([ROCK, NOT_ROCK], [255, 0], 128).astype(np.uint8)


def painted_out(color):
    return lambda keep: np.where(keep[..., None], RGB, np.array(color, np.uint8))


WAYS = {
    'mask.png': lambda keep: keep,
    'mask.jpg': lambda keep: keep,
    'ones.png': lambda keep: keep.astype(np.uint8),
    'erased.png': lambda keep: np.dstack([RGB, keep * np.uint8(255)]),
    'black.png': painted_out(0),
    'white.png': painted_out(255),
    'white.jpg': painted_out(255),
    'red.jpg': painted_out((255, 0, 0)),
}


@pytest.mark.parametrize('way', WAYS)
def test_two_rough_masks_however_they_were_made(tmp_path, way):
    paths = tmp_path / 'rock' / way, tmp_path / 'not' / way
    for path, keep in zip(paths, (ROCK, NOT_ROCK), strict=True):
        write_image(path, WAYS[way](keep))
    for found, meant in zip(read_rough_masks(*paths, RGB), (ROCK, NOT_ROCK), strict=True):
        assert not found[~meant].any()
        assert found[meant].mean() > 0.85
    assert read_rough_masks(*paths, RGB).not_rock[[8, 56], 72].all()  # paint hides one of them


def test_a_copy_that_is_nearly_all_white_paint_is_not_taken_for_a_mask(tmp_path):
    wire = COLUMNS == 50
    write_image(tmp_path / 'rock.png', painted_out(255)(abs(COLUMNS - 50) > 4))
    write_image(tmp_path / 'not.png', painted_out(255)(wire))
    hints = read_rough_masks(tmp_path / 'rock.png', tmp_path / 'not.png', RGB)
    assert np.array_equal(hints.not_rock, wire | (RGB[..., 0] == 254))  # glare is never rock
    with pytest.raises(InputError, match='same pixels'):
        read_rough_masks(tmp_path / 'rock.png', tmp_path / 'rock.png', RGB)


TRIMAPS = {
    'grey.png': TRIMAP,
    'grey.jpg': TRIMAP,
    'deep.png': TRIMAP * np.uint16(257),
    'red band.png': np.dstack([~NOT_ROCK, ROCK, ROCK]) * np.uint8(255),
    'clear band.png': np.dstack([ROCK, ROCK, ROCK, ROCK | NOT_ROCK]) * np.uint8(255),
}


@pytest.mark.parametrize('name', TRIMAPS)
def test_a_trimap_however_it_was_saved(tmp_path, name):
    write_image(tmp_path / name, TRIMAPS[name])
    assert np.array_equal(read_trimap(tmp_path / name, RGB), (ROCK, NOT_ROCK))


@pytest.mark.parametrize('pixels', [RGB, 0 * TRIMAP + 128, TRIMAP // 127])
def test_what_is_no_trimap_is_refused(tmp_path, pixels):
    write_image(tmp_path / 'odd.png', pixels)
    with pytest.raises(InputError, match=r'odd\.png'):
        read_trimap(tmp_path / 'odd.png', RGB)


def drawn(folder, *shapes, width=96):
    shapes = [dict(zip(('label', 'shape_type', 'points'), s, strict=True)) for s in shapes]
    drawing = {'shapes': shapes, 'imageWidth': width, 'imageHeight': 64, 'imageData': None}
    (folder / 'a.json').write_text(json.dumps(drawing), 'utf-8-sig')
    return read_labelme(folder / 'a.json', RGB)


STRAP = 'Strap 2', 'rectangle', [[70, 64], [30, 0]]


def test_labelme_shapes_leave_a_margin_and_keep_holes_and_wires(tmp_path):
    hole, wire = ('rock', 'circle', [[50, 30], [53, 30]]), ('wires', 'line', [[9, 0], [9, 63]])
    hints = drawn(tmp_path, hole, wire, STRAP)
    assert hints.rock[30, [20, 50, 85]].all()
    assert hints.not_rock[30, [9, 40, 60]].all()
    assert hints.undecided[30, [8, 10, 29, 30, 53, 70, 71]].all()


def test_what_labelme_leaves_undrawn_depends_on_the_sides_drawn(tmp_path):
    rock = 'rock', 'polygon', [[0, 0], [20, 0], [20, 64], [0, 64]]
    assert drawn(tmp_path, STRAP).rock[30, 85]
    assert drawn(tmp_path, rock).not_rock[30, 85]
    assert drawn(tmp_path, STRAP, rock).undecided[30, 85]


def test_labelme_faults_are_named(tmp_path):
    with pytest.raises(InputError, match="unknown label 'rokc'"):
        drawn(tmp_path, ('rokc', *STRAP[1:]))
    with pytest.raises(InputError, match=r'a\.json is 48x64'):
        drawn(tmp_path, STRAP, width=48)
    with pytest.raises(InputError, match='marks nothing'):
        drawn(tmp_path)


POINTS = st.lists(st.lists(st.floats(-200, 200) | st.floats(), min_size=2, max_size=2), max_size=5)
KINDS = st.sampled_from(['polygon', 'rectangle', 'circle', 'line', 'point', 'mask', None])


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.sampled_from(['rock', 'strap', 'unsure']), KINDS, POINTS), max_size=2))
def test_any_shapes_give_consistent_hints_or_name_the_file(tmp_path_factory, shapes):
    try:
        hints = drawn(tmp_path_factory.mktemp('shapes'), *shapes)
    except InputError as error:
        assert 'a.json' in str(error)
    else:
        assert not (hints.rock & hints.not_rock).any()


def test_a_proposal_keeps_wires_and_never_calls_darkness_rock():
    probability = np.full((64, 96), 0.99, np.float32)
    probability[:, 20], probability[:, 70:] = 0.4, np.nan
    hints = hints_from_probability(probability)
    assert hints.not_rock[:, 20].all() and hints.not_rock[:, 70:].all()
    assert hints.rock[:, 30:60].all() and hints.undecided[:, 21].all()
