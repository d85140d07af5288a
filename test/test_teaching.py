"""The tutorial's own commands, and the rounds of `adapt`, at small size."""

import json
import re
import shlex
from dataclasses import replace
from glob import glob
from pathlib import Path

import cv2
import numpy as np
import pytest
from small_datasets import color_truth, record, world, write_color_masks
from typer.testing import CliRunner

from rock_perception.classes import Surface
from rock_perception.cli.app import app
from rock_perception.config import StereoConfig
from rock_perception.datasets.cutting import cut_dataset
from rock_perception.datasets.folder import Dataset
from rock_perception.datasets.masks import Masks
from rock_perception.errors import InputError
from rock_perception.geometry.rig_file import save_rig
from rock_perception.image_files import write_image
from rock_perception.inference.model import model_path

pytest.importorskip('torch')
import onnx

from rock_perception.learning import transfer
from rock_perception.learning.adaptation import Adaptation
from rock_perception.learning.recipe import Recipe

TUTORIAL = (Path(__file__).parents[1] / 'docs/teaching.md').read_text()
SMALL_RECIPE = '{steps: 6, batch: 4, check_steps: 3, scenes: 1, learning_rate: 0.0005}'
TEACHER = model_path('color', '')


def blocks(language):
    return ''.join(re.findall(f'```{language}\n(.*?)```', TUTORIAL, re.DOTALL))


def outline_the_steel(dataset, worlds, folder):
    folder.mkdir()
    for sample in dataset.samples():
        steel = ~color_truth(worlds[sample.area], sample.color_stamp_ns)
        contours, (nesting,) = cv2.findContours(
            np.uint8(steel), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE
        )
        shapes = [
            {'label': 'strap' if parent < 0 else 'hole', 'points': contour[:, 0].tolist()}
            for contour, (*_, parent) in zip(contours, nesting, strict=True)
            if len(contour) > 2
        ]
        size = {'imageHeight': steel.shape[0], 'imageWidth': steel.shape[1]}
        (folder / f'{sample.name}.json').write_text(json.dumps({'shapes': shapes, **size}))


def run(*words):
    result = CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def test_the_tutorial_goes_from_recordings_to_deployed_models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # One rig in three places: its lenses come from the seed, and the roof from the rest.
    worlds = {f'crosscut_{i}': world(1, strap_angle_deg=50 * i, cables=0) for i in (1, 2, 3)}
    for name, place in worlds.items():
        record(tmp_path / 'recordings' / name, place, calibrated=False)
    save_rig(place.rig, Path('rig.yaml'))
    Path('mine.yaml').write_text(blocks('yaml'))
    Path('small.yaml').write_text(SMALL_RECIPE)
    for line in blocks('sh').splitlines():
        _, command, *rest = shlex.split(line)
        if command == 'label':
            outline_the_steel(Dataset('mine'), worlds, Path('outlines'))
        words = [w for word in rest for w in (sorted(glob(word)) if '*' in word else [word])]  # noqa: PTH207
        small = {'train': ['--recipe=small.yaml'], 'adapt': ['--recipe=small.yaml', '--rounds=2']}
        run(command, *words, *small.get(command, []))

    sample = Dataset('mine').samples('test')[0]
    truth = worlds[sample.area].truth(sample.stamp_ns).surface
    carried = Masks(events=Path('events/labels')).of_left(sample)
    labelled = (carried > 0) & (truth > 0)
    assert np.mean((carried == Surface.ROCK)[labelled] == (truth == Surface.ROCK)[labelled]) > 0.85
    assert 'segmentation.onnx' in Path('check/summary.json').read_text()
    scored = run('evaluate', 'segmentation', 'mine', '--event-masks=events/labels', '--out=again')
    assert 'predictions' in scored


@pytest.fixture(scope='module')
def laser_off(tmp_path_factory):
    folder = tmp_path_factory.mktemp('laser_off')
    bags = [record(folder / str(seed), world(seed), sensors=('color',)) for seed in (1, 2)]
    cut_dataset(bags, folder / 'data', splits={'1': 'train', '2': 'validation'})
    return Dataset(folder / 'data')


def test_with_the_laser_off_stereo_depth_carries_the_labels(laser_off, tmp_path, monkeypatch):
    class Oracle:
        def __init__(self, model):
            self.truths = (color_truth(world(int(s.area)), s.color_stamp_ns) for s in samples)

        def __call__(self, picture):
            self.rock_probability = np.float32(next(self.truths))
            return self

    samples = laser_off.samples()
    monkeypatch.setattr(transfer, 'ColorSegmenter', Oracle)
    transfer.transfer_labels(laser_off, TEACHER, StereoConfig(), tmp_path, print)
    for sample in samples:
        carried = Masks(events=tmp_path).of_left(sample)
        truth, labelled = world(int(sample.area)).truth(sample.stamp_ns).surface, carried > 0
        assert not sample.has_lidar and labelled.mean() > 0.4
        assert np.mean(((carried == Surface.ROCK) == (truth == Surface.ROCK))[labelled]) > 0.99


def test_only_a_view_that_the_teacher_is_sure_of_joins():
    chance = np.repeat([[0.95, 0.95, 0.02, 0.95, 0.95, 0.5, np.nan]], 4, axis=0)
    assert transfer.confident_surface(chance)[0].tolist() == [1, 1, 6, 1, 1, 0, 0]
    assert transfer.confident_surface(chance[:, 3:]) is None
    assert transfer.confident_surface(np.full((4, 4), np.nan)) is None


@pytest.mark.parametrize(
    ('accuracies', 'kept', 'best'),
    [
        ([0.7, 0.9, 0.8, 0.99], [True, True, False], 'round_1/segmentation.onnx'),
        ([0.7, 0.9, 0.901, 0.99], [True, True, True], 'round_2/segmentation.onnx'),
        ([0.7, 0.6, 0.99], [True, False], model_path('segmentation', '')),
    ],
)
def test_rounds_end_when_they_level_off_and_a_worse_one_is_discarded(
    accuracies, kept, best, laser_off, tmp_path, monkeypatch
):
    scores = iter(accuracies)
    monkeypatch.setattr(Adaptation, '_score', lambda *_: (next(scores), 0.0))
    monkeypatch.setattr(transfer, 'LEAST_SURE_SHARE', 0)
    adaptation = Adaptation(tmp_path, laser_off, TEACHER, Recipe(start='shipped', steps=1, batch=2))
    assert [done.kept for done in adaptation.rounds(5)] == kept
    assert adaptation.model.read_bytes() == (tmp_path / best).read_bytes()
    other = onnx.load(TEACHER)
    other.doc_string = 'another teacher'
    onnx.save(other, tmp_path / 'other.onnx')
    with pytest.raises(InputError, match='other settings'):
        next(replace(adaptation, teacher=tmp_path / 'other.onnx').rounds(1))


@pytest.mark.parametrize(
    ('mistake', 'message'),
    [
        (['--color-model', model_path('stereo', '')], "has task 'stereo', not 'color'"),
        (['--start', 'gone.onnx'], r'Cannot read gone\.onnx'),
        (['--config', 'teacher.yaml'], r'Cannot read teacher\.onnx'),
        (['--joint-masks', '.', '--start', 'shipped'], 'in the train areas.* a colour mask'),
    ],
)
def test_a_mistaken_adapt_leaves_its_folder_free(
    mistake, message, laser_off, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    Path('teacher.yaml').write_text('segmentation: {color_model: teacher.onnx}')
    with pytest.raises(InputError, match=message):
        run('adapt', laser_off.folder, *mistake, '--out=events')
    assert not Path('events').exists()


def test_adapt_refuses_processes_that_would_overwrite_each_other(laser_off, tmp_path, monkeypatch):
    monkeypatch.setenv('TORCHELASTIC_RUN_ID', 'two')
    with pytest.raises(InputError, match='without torchrun'):
        run('adapt', laser_off.folder, '--out', tmp_path)


def test_missing_and_bad_masks_are_named_before_training_begins(laser_off, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def refused(task, option, message):
        with pytest.raises(InputError, match=message):
            run('train', task, '--data', laser_off.folder, option, 'labels', '--out=run')
        assert not Path('run').exists()

    write_color_masks(Path('labels'), world(1), laser_off.samples('train'))
    refused('color', '--masks', 'in the validation areas.* a colour mask')
    refused('joint', '--event-masks', 'a colour mask')
    last = laser_off.samples('validation')[-1].name
    write_image(Path(f'labels/{last}.png'), np.ones((9, 9), bool))
    refused('color', '--masks', f'{last}.png is 9x9')
    with pytest.raises(InputError, match=r'no test samples; it has 3 in train.* --test AREA'):
        laser_off.needed_samples('test')


def test_the_published_method_runs_on_both_domains(laser_off, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(transfer, 'SURE', 0.5)  # so small a network is sure of nothing
    for sample in laser_off.samples():
        write_color_masks(Path('labels'), world(int(sample.area)), [sample])
    Path('narrow.yaml').write_text('{classic_width: 2, epochs: 2}')
    data, paper = laser_off.folder, ['--preset=published-batch-4', '--recipe=narrow.yaml']
    run('train', 'color', '--data', data, '--masks=labels', *paper, '--out=a')
    start = ['--color-model=a/color.onnx', '--start=a/segmentation.onnx', '--joint-masks=labels']
    assert 'Round 1' in run('adapt', data, *start, *paper, '--rounds=1', '--out=b')
    assert json.loads(Path('b/round_1/run.json').read_text())['task'] == 'joint'
    assert Path('b/round_1/color.onnx').read_bytes() != Path('a/color.onnx').read_bytes()
