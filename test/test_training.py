import csv
import json
import os
import subprocess
import sys
from collections import Counter
from functools import partial

import numpy as np
import pytest

from rock_perception.classes import Surface
from rock_perception.config import SegmentationConfig, StereoConfig
from rock_perception.errors import InputError
from rock_perception.events.stack import CHANNELS
from rock_perception.inference.color import ColorSegmenter
from rock_perception.inference.model import model_path, open_model
from rock_perception.inference.segmentation import Segmenter
from rock_perception.inference.stereo import StereoMatcher
from rock_perception.simulation.photos import Photos

pytest.importorskip('torch')
import one_step
import torch

from rock_perception.learning.batches import Lessons, make_batch
from rock_perception.learning.checkpoints import Progress, load_checkpoint, save_checkpoint
from rock_perception.learning.model_files import export, load_weights
from rock_perception.learning.networks import segmentation
from rock_perception.learning.networks.classic import ClassicNetwork
from rock_perception.learning.networks.color import ColorNetwork
from rock_perception.learning.networks.segmentation import SegmentationNetwork
from rock_perception.learning.networks.stereo import StereoNetwork
from rock_perception.learning.ranks import Ranks
from rock_perception.learning.recipe import Recipe, make_recipe
from rock_perception.learning.run import SLIM, TrainingRun
from rock_perception.learning.samples import ColorSample, EventSample
from rock_perception.learning.simulated_samples import SimulatedScenes
from rock_perception.learning.training import Trainer

BRIEF = Recipe(scenes=2, steps=3, batch=2)


def striped(seed, rock_is_red=True):
    """Red and grey stripes, of which one colour is rock."""
    rng = np.random.default_rng(seed)
    red = np.tile((np.arange(200) + rng.integers(40)) % 40 < 25, (200, 1))
    picture = np.where(red[..., None], (150, 90, 60), 110) + rng.integers(20, size=(200, 200, 3))
    surface = np.where(red == rock_is_red, Surface.ROCK, Surface.OTHER)
    return ColorSample(picture.astype(np.uint8), surface.astype(np.uint8))


STRIPES = [partial(striped, seed) for seed in range(6)]


def trainer(validation=STRIPES[:1], **recipe):
    torch.manual_seed(0)
    lessons = Lessons(STRIPES[1:], validation)
    return Trainer(ColorNetwork(), lessons, Recipe(batch=2, **recipe), Ranks())


def curves(folder):
    with (folder / 'curves.csv').open() as file:
        return [{k: float(v) for k, v in row.items()} for row in csv.DictReader(file)]


@pytest.fixture(scope='module')
def stereo_run(tmp_path_factory):
    run = TrainingRun(tmp_path_factory.mktemp('run'), 'stereo', BRIEF)
    return run, run.train()['stereo']


@pytest.fixture(scope='module')
def sample(stereo_run):
    return SimulatedScenes(stereo_run[0].folder / 'scenes', 'stereo', Photos()).samples(range(1))[
        -1
    ]()


def test_a_trained_model_runs_on_a_sensor_of_another_size(stereo_run, sample):
    left, right = sample.left[:, :101, :203], sample.right[:, :101, :203]
    matcher = StereoMatcher(StereoConfig(model=str(stereo_run[1]), max_sigma_px=10))
    error_px = matcher(left, right, 300, 0.15).disparity_px - sample.disparity_px[:101, :203]
    assert np.nanmedian(np.abs(error_px)) < 1


def test_a_killed_run_ends_with_the_very_weights_of_an_unbroken_one(tmp_path):
    whole, killed, resumed = (trainer(steps=15, check_steps=5) for _ in range(3))
    for name in 'whole', 'broken':
        (tmp_path / name).mkdir()
    list(whole.fit(tmp_path / 'whole'))
    next(step for step in killed.fit(tmp_path / 'broken') if step == 6)
    assert list(resumed.fit(tmp_path / 'broken')) == list(range(6, 16))
    torch.testing.assert_close(
        resumed.network.state_dict(), whole.network.state_dict(), atol=0, rtol=0
    )
    rows = curves(tmp_path / 'broken')
    assert [row['step'] for row in rows] == [5, 10, 15]
    assert rows[-1]['training_accuracy'] > 0.85  # calling all of it rock would give 0.63


def test_it_stops_early_with_the_weights_that_validated_best(tmp_path):
    contrary = trainer([partial(striped, 0, False)], steps=100, check_steps=3, patience=2)
    weights = {step: contrary.network.head.weight.clone() for step in contrary.fit(tmp_path)}
    best = min(curves(tmp_path), key=lambda row: row['validation_loss'])['step']
    assert max(weights) == best + 6 < 100
    assert torch.equal(contrary.network.head.weight, weights[best])


def test_each_epoch_holds_every_sample_once_in_a_new_order():
    lessons, recipe = (
        Lessons(range(12), (), range(100, 105)),
        Recipe(batch=4, scenes=1, simulated_share=0.25),
    )
    batches = np.array([lessons.of_step(step, recipe) for step in range(1, 21)])
    epochs = batches[:, :3].reshape(5, 12)
    assert (np.sort(epochs) == np.arange(12)).all()
    assert len({tuple(epoch) for epoch in epochs}) == 5
    assert Counter(batches[:, 3]) == dict.fromkeys(range(100, 105), 4)


@pytest.mark.parametrize(('batch', 'simulated'), [(1, 0), (2, 1), (7, 1), (16, 2)])
def test_a_small_batch_still_has_a_simulated_roof(batch, simulated):
    recipe = Recipe(batch=batch, scenes=1, simulated_share=0.125)
    chosen = Lessons(['recorded'], (), ['simulated']).of_step(1, recipe)
    assert (len(chosen), chosen.count('simulated')) == (batch, simulated)


def test_a_checkpoint_that_does_not_fit_is_named(tmp_path):
    save_checkpoint(tmp_path / 'checkpoint.npz', Progress(), ClassicNetwork(width=1), [])
    whole = (tmp_path / 'checkpoint.npz').read_bytes()
    for content in whole, whole[:-100], b'notes', b'':
        (tmp_path / 'checkpoint.npz').write_bytes(content)
        with pytest.raises(InputError, match=r'checkpoint\.npz .* Delete it'):
            load_checkpoint(tmp_path / 'checkpoint.npz', ColorNetwork(), [])


def test_holes_in_the_depth_teach_nothing(sample):
    network, holes = StereoNetwork(), np.full_like(sample.disparity_px, np.nan)
    unmeasured = EventSample(**{**vars(sample), 'disparity_px': holes, 'seen_by_both': holes > 0})
    batch = make_batch(network, [unmeasured], np.random.default_rng(0))
    assert (
        network.losses(network(*(batch[name] for name in network.input_names)), batch)['loss'] == 0
    )


def test_unlabelled_pixels_of_a_small_sensor_teach_nothing_but_silence_is_not_rock(monkeypatch):
    monkeypatch.setattr(segmentation, 'BLINDED_SHARE', 0)
    surface, signal = np.zeros((2, 60, 80), np.uint8)
    signal[:, :40], surface[:20] = 255, Surface.ROCK
    small = EventSample(np.zeros((CHANNELS, 60, 80), np.int8), surface, signal, simulated=False)
    example = SegmentationNetwork().example(small, np.random.default_rng(0))
    assert example['rock'].sum() == 20 * 40
    assert (example['weight'] == 0).sum() == 40 * 40


def test_a_strap_hole_and_its_rim_count_for_more_than_the_rest(monkeypatch):
    monkeypatch.setattr(segmentation, 'BLINDED_SHARE', 0)
    surface = np.full((160, 160), Surface.ROCK, np.uint8)
    surface[60:100], surface[76:84, 76:84] = Surface.STRAP, Surface.ROCK
    holed = EventSample(np.zeros((CHANNELS, 160, 160), np.int8), surface, 0 * surface + 255)
    weight = SegmentationNetwork().example(holed, np.random.default_rng(0))['weight']
    assert (weight > 1).sum() == 6**2 + 10**2 - 8**2 and (weight[77:83, 77:83] > 1).all()


def test_eight_bit_layers_answer_as_the_network_does(sample, tmp_path):
    network, stack = SegmentationNetwork(), sample.left[None, :, :128, :128].astype(np.float32)
    load_weights(network, model_path('segmentation', ''))
    export(
        network,
        'segmentation',
        '{}',
        tmp_path / 'a.onnx',
        network.integer_layers,
        [{'stack': stack}],
    )
    (logits,) = open_model('segmentation', str(tmp_path / 'a.onnx')).run(None, {'stack': stack})
    gap = torch.tensor(logits).sigmoid() - network(torch.tensor(stack)).sigmoid()
    assert 1e-4 < gap.abs().mean() < 0.02


@pytest.mark.parametrize('task', SLIM)
def test_the_shipped_models_came_from_their_presets_and_load_back_into_torch(task, tmp_path):
    shipped = open_model(task, '')
    stated = json.loads(shipped.get_modelmeta().custom_metadata_map['recipe'])
    last_stage = make_recipe(task, 'shipped' if task == 'color' else 'refined')
    assert Recipe(**{**stated['recipe'], 'start': last_stage.start}) == last_stage
    network = SLIM[task]()
    load_weights(network, model_path(task, ''))
    export(
        network, task, shipped.get_modelmeta().custom_metadata_map['recipe'], tmp_path / 'a.onnx'
    )
    again = SLIM[task]()
    load_weights(again, tmp_path / 'a.onnx')
    torch.testing.assert_close(again.state_dict(), network.state_dict(), atol=0, rtol=0)
    assert b'rock_perception/' not in (tmp_path / 'a.onnx').read_bytes()


def test_the_papers_single_network_runs_in_both_stages(sample, tmp_path):
    network = ClassicNetwork(width=2)
    with torch.no_grad():
        network.unet[-1].weight.zero_()
        network.unet[-1].bias.fill_(np.log(9))
    for task, model in network.models('joint').items():
        export(model, task, '{}', tmp_path / f'{task}.onnx')
    events = Segmenter(SegmentationConfig(model=str(tmp_path / 'segmentation.onnx')))
    for found in (
        events(sample.left),
        ColorSegmenter(str(tmp_path / 'color.onnx'))(striped(0).picture),
    ):
        assert np.nanmedian(found.rock_probability) == pytest.approx(0.9)
    assert not events(np.zeros_like(sample.left)).rock_mask.any()


def test_the_presets_hold_the_published_settings():
    one, other = (make_recipe('joint', f'published-batch-{batch}') for batch in (4, 16))
    assert (one.batch, other.batch, other.learning_rate) == (4, 16, 1e-4)
    for recipe in one, other:
        assert (recipe.network, recipe.optimiser, recipe.epochs, recipe.steps) == (
            'classic',
            'adam',
            15,
            0,
        )


def test_a_recipe_file_changes_only_what_it_states(tmp_path):
    (tmp_path / 'recipe.yaml').write_text('\ufeffepochs: "3"\r\nlearning_rate: 1e-3\r\n', 'utf-8')
    recipe = make_recipe('color', 'new-mine', tmp_path / 'recipe.yaml', seed=7, start=None)
    changed = {'epochs': 3, 'steps': 0, 'learning_rate': 0.001, 'seed': 7}
    assert recipe == make_recipe('color', 'new-mine').model_copy(update=changed)


@pytest.mark.parametrize('start', ['notes.txt', model_path('stereo', '')])
def test_a_start_that_is_not_this_network_is_refused_before_anything_is_written(start, tmp_path):
    (tmp_path / 'notes.txt').write_text('These are not weights.')
    recipe = BRIEF.model_copy(update={'start': str(tmp_path / start)})
    with pytest.raises(InputError, match='Start from a model'):
        TrainingRun(tmp_path / 'run', 'color', recipe).train()
    assert not (tmp_path / 'run').exists()


def test_a_folder_that_holds_anything_else_is_left_alone(stereo_run, tmp_path):
    (tmp_path / 'stereo.onnx').write_text('precious')
    folder = stereo_run[0].folder
    for run in (
        TrainingRun(tmp_path, 'stereo', BRIEF),
        TrainingRun(folder, 'color', BRIEF),
        TrainingRun(folder, 'stereo', BRIEF, photos=Photos(rock=[np.zeros((2, 2))])),
        TrainingRun(folder, 'stereo', BRIEF.model_copy(update={'seed': 1})),
    ):
        with pytest.raises(InputError, match='new folder'):
            run.train()


def torchrun(folder, *command):
    launch = ['--nproc-per-node', '2', '--local-addr', '127.0.0.1']
    launch += ['--rdzv-backend', 'c10d', '--rdzv-endpoint', '127.0.0.1:0']
    done = subprocess.run(
        [sys.executable, '-m', 'torch.distributed.run', *launch, *command],
        cwd=folder, env={**os.environ, 'GLOO_SOCKET_IFNAME': 'lo', 'CUDA_VISIBLE_DEVICES': ''},
        capture_output=True, text=True,
    )  # fmt: skip
    assert done.returncode == 0, done.stderr
    return done


def test_two_processes_find_the_gradient_of_the_whole_batch(tmp_path):
    torchrun(tmp_path, one_step.__file__)
    first, second = (np.load(tmp_path / f'gradient_{rank}.npy') for rank in (0, 1))
    alone = one_step.gradient(Ranks(), tmp_path)
    assert np.array_equal(first, second)
    assert np.linalg.norm(first - alone) < 0.01 * np.linalg.norm(alone)


def test_the_command_runs_under_torchrun_and_one_process_writes(tmp_path):
    (tmp_path / 'recipe.yaml').write_text('{scenes: 3, steps: 6, batch: 2, check_steps: 3}')
    command = 'train', 'color', '--recipe', 'recipe.yaml', '--out', 'run'
    done = torchrun(tmp_path, '-m', 'rock_perception', *command)
    assert done.stdout.count('set segmentation.color_model') == 1, done.stderr
    assert [row['step'] for row in curves(tmp_path / 'run')] == [3, 6]
    assert ColorSegmenter(str(tmp_path / 'run/color.onnx'))(striped(0).picture).classes.all()


def test_the_result_can_keep_a_share_of_its_start(stereo_run, tmp_path):
    scenes, weights = stereo_run[0].folder / 'scenes', []
    for share in 0.0, 0.25:
        recipe = BRIEF.model_copy(update={'start': 'shipped', 'start_share': share})
        run = TrainingRun(tmp_path / str(share), 'stereo', recipe, scenes_folder=scenes)
        load_weights(network := StereoNetwork(), run.train()['stereo'])
        weights.append(network.row_filters)
    start, (trained, blended) = run.network().row_filters, weights
    assert not torch.allclose(start, trained, atol=1e-4)
    torch.testing.assert_close(blended, 0.25 * start + 0.75 * trained)
