import csv
import json
import shutil
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from small_datasets import record, world, write_color_masks

from rock_perception.classes import Surface
from rock_perception.cli.app import main
from rock_perception.datasets.cutting import cut_dataset
from rock_perception.datasets.folder import Dataset
from rock_perception.datasets.masks import Masks, write_event_mask
from rock_perception.errors import InputError
from rock_perception.evaluation.scoring import score_model
from rock_perception.inference.model import model_path
from rock_perception.labelling.origin import Origin, write_origins

ODD_NAME = '=1+1<b>é'
WORLDS = {'miami': 1, ODD_NAME: 2}


@pytest.fixture(scope='module')
def mine(tmp_path_factory):
    """A folder with recordings, their data set in `set`, and true masks in `labels`."""
    folder = tmp_path_factory.mktemp('mine')
    bags = [record(folder / name, world(seed)) for name, seed in WORLDS.items()]
    cut_dataset(bags, folder / 'set', splits={'miami': 'train', ODD_NAME: 'test'})
    for sample in Dataset(folder / 'set').samples():
        write_color_masks(folder / 'labels' / 'masks', world(WORLDS[sample.area]), [sample])
    return folder


@pytest.fixture
def samples(mine):
    return Dataset(mine / 'set').samples()


@pytest.fixture
def command(mine, tmp_path, monkeypatch):
    """Runs a command line in a copy of the mine, and gives its exit code or its error."""
    monkeypatch.chdir(shutil.copytree(mine, tmp_path / 'mine'))
    monkeypatch.setattr('signal.signal', lambda *_: None)

    def command(line):
        monkeypatch.setattr(sys, 'argv', ['rock-perception', *line.split()])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code

    return command


def results():
    return json.loads(Path('out/evaluation.json').read_text(), parse_constant=pytest.fail)


def test_an_event_mask_wins_and_keeps_what_is_unlabelled(mine, samples, tmp_path):
    sample = samples[0]
    surface = np.random.default_rng(0).integers(0, 7, sample.stack().shape[1:], np.uint8)
    write_event_mask(tmp_path / f'{sample.name}.png', surface)
    both, color = Masks(mine / 'labels', tmp_path), Masks(mine / 'labels' / 'masks')
    assert np.array_equal(both.of_left(sample), np.where(surface > 1, Surface.OTHER, surface))
    assert np.array_equal(both.of_left(samples[1]), color.of_left(samples[1]))
    assert Masks(events=tmp_path).of_left(samples[1]) is Masks().of_color(sample) is None
    assert both.fingerprint != color.fingerprint == Masks(mine / 'labels').fingerprint
    write_event_mask(tmp_path / f'{sample.name}.png', 0 * surface)
    blank = Masks(mine / 'labels', tmp_path)
    assert not blank.of_left(sample).any() and blank.fingerprint != both.fingerprint


@pytest.mark.parametrize('white', [np.uint8(1), np.uint16(65535), np.uint8([0, 0, 128])])
def test_masks_are_read_as_people_save_them(mine, samples, tmp_path, white):
    surface, path = Masks(mine / 'labels').of_color(samples[0]), tmp_path / f'{samples[0].name}.png'
    pixels = (surface == Surface.ROCK)[..., None] * white
    cv2.imwrite(str(path), pixels)
    assert np.array_equal(Masks(tmp_path).of_color(samples[0]), surface)
    cv2.imwrite(str(path), pixels[1:])
    with pytest.raises(InputError, match=f'{path.name} is 200x149'):
        Masks(tmp_path).of_color(samples[0])


def test_areas_and_the_pool_add_up_pixels(mine, samples):
    masks = Masks(mine / 'labels')

    def right_only_in_miami(sample):
        return masks.of_color(sample) * np.uint8(sample.area == 'miami')

    scores = score_model('color', samples, masks, model=right_only_in_miami)
    rock = {s.name: int((masks.of_color(s) == Surface.ROCK).sum()) for s in samples}
    found = sum(rock[sample.name] for sample in samples if sample.area == 'miami')
    assert scores.pooled['recall'] == found / sum(rock.values()) and scores.pooled['precision'] == 1
    assert (scores.areas['miami']['accuracy'], scores.areas[ODD_NAME]['unknown']) == (1, 1)
    assert scores.images[samples[-1].name]['false_negatives'] == rock[samples[-1].name]


def test_depth_is_scored_where_both_cameras_look(samples):
    truths = {sample: world(WORLDS[sample.area]).truth(sample.stamp_ns) for sample in samples}

    def too_far(sample):
        return np.where(truths[sample].seen_by_both, truths[sample].depth_m + 0.03, np.nan)

    pooled = score_model('stereo', samples, model=too_far).pooled
    assert pooled['coverage'] > 0.995 and pooled['bias_mm'] == pytest.approx(30, abs=1)
    assert score_model('stereo', samples).pooled['within_1px'] > 0.7


def test_the_files_agree_and_text_stays_text(command, capsys):
    assert command('evaluate segmentation set --masks labels --out out') == 0
    found = results()
    (model,) = found['models']
    assert (found['format_version'], found['cautions'], found['labels']) == (1, [], {'unknown': 3})
    assert model['pooled']['accuracy'] > 0.7 and list(model['areas']) == [ODD_NAME]
    assert f'{model["pooled"]["accuracy"]:.2%}' in capsys.readouterr().out
    rows = list(csv.DictReader(Path('out/scores.csv').read_text('utf-8').splitlines()))
    assert [row['scope'] for row in rows] == ['pooled', 'area', 'image', 'image', 'image']
    assert rows[1]['area'] == f"'{ODD_NAME}"
    assert float(rows[2]['f1']) == model['images'][rows[2]['sample']]['f1']
    page = Path('out/report.html').read_text('utf-8')
    assert '=1+1&lt;b&gt;é' in page and ODD_NAME not in page
    assert sorted(model['images'], key=page.index) == sorted(
        model['images'], key=lambda name: model['images'][name]['accuracy']
    )


def test_it_says_when_labels_are_predictions_or_were_trained_on(command, samples, capsys):
    teacher = Origin.of_model(model_path('color', ''))
    write_origins(Path('labels/masks'), {s.name: teacher for s in samples[:2]})
    Path(f'labels/masks/{samples[-1].name}.png').unlink()
    assert command('evaluate color set --masks labels --split all --out out') == 0
    printed, page = capsys.readouterr(), Path('out/report.html').read_text('utf-8')
    for words in '2 of the 5 labels are a model', 'its own predictions', 'in the train split':
        assert words in printed.err and words in page and words in ' '.join(results()['cautions'])
    assert 'no label: 1 of 6' in printed.out


def test_figures_that_do_not_exist_are_null(command, samples):
    steel = np.full(samples[-1].stack().shape[1:], Surface.STRAP, np.uint8)
    write_event_mask(Path(f'drawn/{samples[-1].name}.png'), steel)
    assert command('evaluate segmentation set --event-masks drawn --out out') == 0
    assert results()['models'][0]['pooled']['recall'] is None


def test_two_models_are_compared(command, monkeypatch):
    def predictor(task, file, config):
        return lambda sample: sample.lidar_depth_m() + (0.2 if file else 0.01)

    monkeypatch.setattr('rock_perception.evaluation.evaluating.load_predictor', predictor)
    Path('new.onnx').write_text('new')
    assert (
        command('evaluate stereo set --model new.onnx --against shipped --split all --out out') == 0
    )
    found = results()
    assert [model['name'] for model in found['models']] == ['new.onnx', 'shipped']
    assert found['comparison']['difference']['mean_mm'] == pytest.approx(190, abs=0.1)
    assert found['comparison']['images'] == {'better': 0, 'same': 0, 'worse': 6}
    assert '+190.0 mm worse' in Path('out/report.html').read_text('utf-8')


@pytest.mark.parametrize(
    ('line', 'message'),
    [
        ('evaluate color set', 'Give --masks'),
        ('evaluate color set --masks nowhere', 'nowhere is not a folder'),
        ('evaluate color set --masks set/color', 'not a mask'),
        ('evaluate stereo set --split validation', 'it has 3 in train, 3 in test'),
        ('evaluate stereo set --against none.onnx', 'Cannot read none.onnx'),
        ('evaluate stereo labels', 'not a data set'),
        ('dataset miami --test miami --train miami', 'two splits'),
        ('dataset miami --shares 0 0 0', 'shares are all 0'),
        ('dataset miami --interval nan', 'interval'),
        ('dataset miami ./miami/', 'given twice'),
        ('dataset miami nowhere', 'no recording at nowhere'),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(command, line, message):
    assert message in command(f'{line} --out out')
    assert not list(Path().glob('out*'))


def test_the_dataset_command_takes_areas_and_says_what_it_did(command, capsys):
    Path('areas.yaml').write_text('areas: [{name: adit, recordings: [miami]}]')
    assert command('dataset miami --areas areas.yaml --test adit --interval 0.3 --out out') == 0
    assert [sample.area for sample in Dataset('out').samples('test')] == ['adit'] * 2
    printed = capsys.readouterr()
    assert '1 too soon' in printed.out and 'none is left for train or validation' in printed.err
