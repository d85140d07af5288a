import json

import numpy as np
import pytest

from rock_perception.config import SegmentationConfig, StereoConfig
from rock_perception.errors import InputError
from rock_perception.inference.model import open_model
from rock_perception.inference.segmentation import Segmenter
from rock_perception.inference.stereo import StereoMatcher
from rock_perception.simulation.photos import Photos
from rock_perception.yaml_files import load_yaml_model

pytest.importorskip('torch')
from rock_perception.learning import training
from rock_perception.learning.recipe import SHIPPED_RECIPE, Recipe, Schedule
from rock_perception.learning.run import TrainingRun
from rock_perception.learning.samples import load_scene, scene_path
from rock_perception.learning.segmentation import SegmentationNetwork

SCHEDULE = Schedule(steps=3, batch=2, learning_rate=0.003)
RECIPE = Recipe(
    scenes=2, stereo_scenes=2, validation_scenes=1, segmentation=SCHEDULE, stereo=SCHEDULE
)


@pytest.fixture(scope='module')
def run(tmp_path_factory):
    run = TrainingRun(tmp_path_factory.mktemp('run'), RECIPE, Photos())
    run.simulate('stereo', print)
    return run


@pytest.fixture(scope='module')
def samples(run):
    return load_scene(scene_path(run.folder / 'scenes', 0))


def test_trained_models_run_on_a_sensor_of_another_size(run, samples):
    sample = samples[-1]
    left, right = sample.left[:, :101, :203], sample.right[:, :101, :203]
    segmenter = Segmenter(SegmentationConfig(model=str(run.train('segmentation', print))))
    assert segmenter(left).classes.shape == (101, 203)
    matcher = StereoMatcher(StereoConfig(model=str(run.train('stereo', print)), max_sigma_px=10))
    error_px = matcher(left, right, 300, 0.15).disparity_px - sample.disparity_px[:101, :203]
    assert np.nanmedian(np.abs(error_px)) < 1


def test_a_killed_run_carries_on_from_its_checkpoint_and_learns(samples, tmp_path, monkeypatch):
    monkeypatch.setattr(training, 'CHECKPOINT_STEPS', 10)
    monkeypatch.setattr(training, 'WARM_UP_STEPS', 2)
    arguments = samples, samples, Schedule(steps=30, batch=2, learning_rate=0.01), 0, tmp_path
    next(step for step in training.fit(SegmentationNetwork(), *arguments) if step == 13)
    assert list(training.fit(SegmentationNetwork(), *arguments)) == list(range(11, 31))
    log = [
        json.loads(line) for line in (tmp_path / 'segmentation.log.jsonl').read_text().splitlines()
    ]
    assert [row['step'] for row in log] == [10, 20, 30]
    assert log[-1]['training_loss'] < log[0]['training_loss']


def test_a_folder_that_holds_anything_else_is_left_alone(run, tmp_path):
    (tmp_path / 'stereo.onnx').write_text('precious')
    with pytest.raises(InputError, match='new folder'):
        TrainingRun(tmp_path, RECIPE, Photos())
    with pytest.raises(InputError, match='new folder'):
        TrainingRun(run.folder, RECIPE, Photos(rock=[np.zeros((2, 2))]))
    run.train('stereo', print)
    with pytest.raises(InputError, match='new folder'):
        TrainingRun(run.folder, RECIPE.model_copy(update={'seed': 1}), Photos()).train(
            'stereo', print
        )


@pytest.mark.parametrize('task', ['segmentation', 'stereo'])
def test_the_shipped_models_came_from_the_shipped_recipe(task):
    stated = json.loads(open_model(task, '').get_modelmeta().custom_metadata_map['recipe'])
    del stated['textures']
    assert stated == load_yaml_model(SHIPPED_RECIPE, Recipe).of(task)
