import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from PIL import Image
from PIL.PngImagePlugin import PngInfo
from small_datasets import START_NS, color_truth, world

from rock_perception.errors import InputError
from rock_perception.image_files import images_in, read_grey, read_mask, write_image
from rock_perception.inference import color
from rock_perception.labelling import closed_form, contact_sheet
from rock_perception.labelling.folder import label_folder
from rock_perception.labelling.hints import Hints, distance_px
from rock_perception.labelling.matting import matte
from rock_perception.labelling.origin import Origin, read_origins, write_origins
from rock_perception.labelling.outcome import Status

ROWS, COLUMNS = np.indices((90, 150))
HOLE, WIRE = np.hypot(ROWS - 45, COLUMNS - 75) < 4, COLUMNS == 15
STRAP = abs(COLUMNS - 75 + (ROWS - 45) / 9) < 26
ROCK = ~(STRAP | WIRE) | HOLE


def roof(steel=(90, 110, 150)):
    noise = np.random.default_rng(0).normal(0, 2, (*ROCK.shape, 3))
    return (np.where(ROCK[..., None], (150, 120, 90), steel) + noise).astype(np.uint8)


def rough(margin_px=5):
    """Off-centre, so that the middle of the margin is the wrong answer."""
    dab = (ROWS == 45) & (COLUMNS == 75)
    return Hints((distance_px(~ROCK) > 3) | dab, (distance_px(ROCK) > margin_px) | WIRE)


@pytest.mark.parametrize('hints', [rough(), Hints(rough().rock & (ROWS > 40), rough(9).not_rock)])
def test_matting_finds_the_edges_the_hole_and_the_wire(hints):
    rock = matte(roof(), hints).rock
    assert np.mean(rock == ROCK) > 0.998
    assert rock[HOLE].all() and not rock[WIRE].any()


def test_a_faint_wire_does_not_swell_to_fill_its_margin():
    hints = Hints(distance_px(WIRE) > 8, WIRE)
    rock = matte(roof((150, 120, 90)), hints).rock
    assert not rock[WIRE].any()
    assert (~rock).sum(axis=1).mean() < 6.5  # the closed form alone gives 9


def test_without_a_hint_of_steel_the_undecided_is_not_rock():
    hints = Hints(rough().rock, np.zeros_like(ROCK))
    assert np.array_equal(matte(roof(), hints).rock, hints.rock)


@pytest.mark.parametrize('most_at_once', [10**6, 1000])
def test_strips_and_slabs_solve_pymattings_own_system(monkeypatch, most_at_once):
    monkeypatch.setattr(closed_form, 'MOST_AT_ONCE', most_at_once)
    hints = rough()
    unknown = hints.undecided.ravel()
    rows = closed_form.cf_laplacian(roof() / 255).tocsr()[unknown]
    exact = np.linalg.solve(rows[:, unknown].toarray(), -rows @ hints.rock.ravel()).clip(0, 1)
    alpha = closed_form.solve(roof(), hints.alpha(0.5), hints.undecided, closed_form.THOROUGH)
    assert abs(alpha.ravel()[unknown] - exact).max() < 0.01


def test_any_size_of_image_obeys_its_hints():
    rng = np.random.default_rng(1)
    for size in [(1, 1), (1, 90), (2, 2), (70, 3), *rng.integers(3, 60, (12, 2))]:
        hints = Hints.of(*rng.random((2, *size)) < rng.choice([0.002, 0.05, 0.5]))
        result = matte(rng.integers(0, rng.choice([1, 256]), (*size, 3), np.uint8), hints)
        assert result.rock[hints.rock].all() and not result.rock[hints.not_rock].any()
        assert np.isfinite(result.alpha).all()


@pytest.fixture
def job(tmp_path):
    """Three images with trimaps. The steel of `b` looks like rock."""
    job = SimpleNamespace(**{name: tmp_path / name for name in ('images', 'trimaps', 'out')})
    for stem, rgb in {'a': roof(), 'b': roof((150, 120, 90)), 'c': roof()}.items():
        write_image(job.images / f'{stem}.png', rgb)
        write_image(job.trimaps / f'{stem}.png', (255 * rough().alpha(0.5)).astype(np.uint8))
    job.masks = job.out / 'masks'
    job.run = lambda **more: label_folder(job.images, job.out, **{'trimaps': job.trimaps, **more})
    job.statuses = lambda **more: [outcome.status.name for outcome in job.run(**more).outcomes]
    return job


def test_only_what_changed_is_done_again(job):
    assert job.statuses() == ['MADE'] * 3
    write_image(job.images / 'a.png', roof((20, 20, 20)))
    write_image(job.trimaps / 'b.png', ROCK)
    assert job.statuses() == ['MADE', 'MADE', 'UP_TO_DATE']
    assert np.array_equal(read_mask(job.masks / 'b.png'), ROCK)
    assert job.statuses(threshold=0.6) == ['MADE'] * 3


def test_an_interrupted_run_resumes(job):
    def interrupt(share):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        job.run(progress=interrupt, workers=1)
    assert job.statuses()[0] == 'UP_TO_DATE'
    assert read_origins(job.masks) == dict.fromkeys('abc', Origin(kind='hints'))


def test_retouched_and_foreign_files_are_never_overwritten(job):
    job.run()
    with Image.open(job.masks / 'a.png') as mask:
        text = PngInfo()  # some editors keep it
        text.add_text(*next(iter(mask.text.items())))
        mask.putpixel((0, 0), 0)
        mask.save(job.masks / 'a.png', pnginfo=text)
    (job.masks / 'b.png').write_text('notes')
    before = [(job.masks / name).read_bytes() for name in ('a.png', 'b.png')]
    assert job.statuses(threshold=0.6) == ['USERS', 'FAILED', 'MADE']
    assert [(job.masks / name).read_bytes() for name in ('a.png', 'b.png')] == before


@pytest.mark.parametrize('name', ['labels.json', 'contact_sheet/index.html'])
def test_foreign_files_in_the_way_stop_the_run(job, name):
    (job.out / name).parent.mkdir(parents=True)
    (job.out / name).write_text('{"mine": 1}')
    with pytest.raises(InputError, match=name.split('/')[0]):
        job.run()
    assert (job.out / name).read_text() == '{"mine": 1}'


@pytest.fixture
def model(monkeypatch, tmp_path):
    """Stands in for a network whose edges are a pixel off."""
    blurred = cv2.blur(np.roll(~STRAP, 1, axis=1).astype(np.float32), (3, 3))
    answer = SimpleNamespace(rock_probability=blurred)
    monkeypatch.setattr(color, 'ColorSegmenter', lambda model: lambda rgb: answer)
    (tmp_path / 'mine.onnx').write_bytes(b'first')
    return tmp_path / 'mine.onnx'


def test_an_image_without_hints_is_named_and_proposed_only_on_request(job, model):
    (job.trimaps / 'c.png').rename(job.trimaps / 'see.png')
    labelled = job.run()
    assert 'no mask: c.png' in labelled.warnings[0] and 'no image: see' in labelled.warnings[1]
    assert not (job.masks / 'c.png').exists()
    assert job.statuses(model=str(model)) == ['UP_TO_DATE', 'UP_TO_DATE', 'MADE']
    assert np.mean(read_mask(job.masks / 'c.png') == ~STRAP) > 0.998
    assert read_origins(job.masks)['c'] == Origin.of_model(model)


def test_the_shipped_model_proposes_for_the_images_without_hints(job):
    place = world()
    write_image(job.images / 'roof.png', place.color_image(START_NS))
    assert job.statuses(propose=True) == ['MADE'] * 4
    assert np.mean(read_mask(job.masks / 'roof.png') == color_truth(place, START_NS)) > 0.95
    assert [origin.kind for origin in read_origins(job.masks).values()] == ['hints'] * 3 + ['model']


def test_a_new_model_replaces_proposals_but_not_hints(job, model):
    (job.trimaps / 'c.png').unlink()
    job.run(model=str(model))
    model.write_bytes(b'second')
    assert job.statuses(trimaps=None, model=str(model)) == ['UP_TO_DATE', 'UP_TO_DATE', 'MADE']


def test_a_killed_run_never_leaves_a_proposal_recorded_as_hints(job, model):
    def interrupt(share):
        raise KeyboardInterrupt

    job.run()
    write_image(job.images / 'a.png', roof((20, 20, 20)))
    (job.masks / 'b.png').unlink()
    with pytest.raises(KeyboardInterrupt):
        job.run(trimaps=None, model=str(model), progress=interrupt)
    assert [origin.kind for origin in read_origins(job.masks).values()] == ['model'] * 2 + ['hints']


def test_folders_of_masks_keep_their_own_origins(tmp_path):
    assert read_origins(tmp_path / 'masks') == {}
    write_origins(tmp_path / 'masks', {'a': Origin(kind='hints')})
    write_origins(tmp_path / 'truth', {'a': Origin(kind='simulator')})
    assert read_origins(tmp_path / 'masks') == {'a': Origin(kind='hints')}


def test_the_contact_sheet_has_the_doubtful_first_and_names_stay_text(job, monkeypatch):
    monkeypatch.setattr(contact_sheet, 'PER_PAGE', 2)
    for folder in job.images, job.trimaps:
        (folder / 'c.png').rename(folder / '<i>#.png')
    labelled = job.run()
    assert len(labelled.with_status(Status.MADE)) == 3
    first = labelled.contact_sheet.read_text('utf-8')
    assert re.findall('src="(.*?)"', first) == ['b.jpg', '%3Ci%3E%23.jpg']
    assert '<i>#' not in first and 'href="page-2.html"' in first
    assert 'a.jpg' in labelled.contact_sheet.with_name('page-2.html').read_text('utf-8')


def test_the_command_names_a_bad_file_and_does_the_rest(job):
    write_image(job.trimaps / 'b.png', ROCK[:50])
    command = 'label', job.images, '--trimaps', job.trimaps, '--out', job.out
    run = subprocess.run(
        [sys.executable, '-m', 'rock_perception', *command], capture_output=True, text=True
    )
    assert run.returncode == 1 and 'b.png is 150x50, but its image is 150x90' in run.stderr
    assert '1 failed; 2 made' in run.stdout
    assert np.mean(read_grey(job.masks / 'a.png') == 255 * ROCK) > 0.998


@pytest.mark.skipif('ROCK_PERCEPTION_REAL_DATA' not in os.environ, reason='needs the real data')
def test_studio_scenes_are_matted_as_well_as_by_pymattings_defaults(tmp_path):
    studio = Path(os.environ['ROCK_PERCEPTION_REAL_DATA'], 'matting')
    masks = label_folder(studio / 'input', tmp_path, trimaps=studio / 'Trimap1').masks
    pymatting_ious = 0.9973, 0.9946, 0.9839, 0.9636, 0.9925, 0.9822  # benchmarks/labelling.py
    for path, to_match in zip(images_in(studio / 'GT'), pymatting_ious, strict=True):
        truth, mask = read_grey(path) > 127, read_mask(masks / path.name)
        assert (truth & mask).sum() / (truth | mask).sum() > to_match - 0.003
