import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from small_datasets import MS, record, smeared, world, write_color_masks

from rock_perception.classes import Surface
from rock_perception.datasets.areas import Area, Span
from rock_perception.datasets.cutting import cut_dataset
from rock_perception.datasets.folder import Dataset
from rock_perception.datasets.index import CutOptions
from rock_perception.datasets.masks import Masks
from rock_perception.errors import InputError
from rock_perception.events.checks import Checks, Clocks
from rock_perception.events.clock_offset import ClockOffset, Fix
from rock_perception.image_files import read_color
from rock_perception.simulation.world import START_NS

OFF_TICK_MS = (416, 616, 816)


@pytest.fixture
def cut(tmp_path):
    """Records a world, cuts it, and gives the samples and the description."""

    def cut(name='a', of=None, options=None, rig=None, areas=(), **faults):
        bag = record(tmp_path / name, of or world(), **faults)
        out = tmp_path / f'{name}-set'
        description = cut_dataset([bag], out, options=options, rig=rig, areas=areas)
        return Dataset(out).samples(), description

    return cut


def times_ms(samples):
    return [(sample.stamp_ns - START_NS) // MS for sample in samples]


def label_error(samples, folder):
    """The share of carried labels that differ from the truth at the tick."""
    masks, wrong = Masks(write_color_masks(folder, world(), samples)), []
    for sample in samples:
        label, truth = masks.of_left(sample), world().truth(sample.stamp_ns).surface
        assert label.astype(bool).mean() > 0.8 and not label[truth == Surface.UNKNOWN].any()
        wrong.append(((label == Surface.ROCK) != (truth == Surface.ROCK))[label > 0].mean())
    return np.mean(wrong)


def test_a_sample_shows_one_moment_in_every_sensor(cut, tmp_path):
    samples, description = cut()
    assert times_ms(samples) == [400, 600, 800]
    assert description.recordings[0].skipped == {'silent or filling': 2}
    assert label_error(samples, tmp_path / 'masks') < 0.015
    sample = samples[0]
    assert sample.baseline_m == pytest.approx(0.12) and sample.stack('right').dtype == np.int8
    assert np.array_equal(sample.color(), world().color_image(sample.stamp_ns))
    left_m, right_m = sample.lidar_depth_m(), sample.lidar_depth_m('right')
    assert np.nanmedian(np.abs(left_m - world().truth(sample.stamp_ns).depth_m)) < 0.002

    rows, columns = np.nonzero(np.isfinite(left_m))
    shifted = np.rint(columns - sample.focal_px * 0.12 / left_m[rows, columns]).astype(int)
    left, right = (rows, columns), (rows, shifted.clip(0))
    assert np.nanmedian(np.abs(left_m[left] - right_m[right])) < 0.003
    colors = [read_color(sample.file(f'{side}/color')).astype(int) for side in ('left', 'right')]
    assert np.median(np.abs(colors[0][left] - colors[1][right])) < 4
    assert np.corrcoef(sample.stack('left')[3][left], sample.stack('right')[3][right])[0, 1] > 0.5
    assert {p.name for p in (sample.folder / 'color').iterdir()} == {
        f'{sample.name}.png' for sample in samples
    }


def test_poses_bridge_the_time_between_frame_and_tick(cut, tmp_path):
    bridged, _ = cut(frames_ms=OFF_TICK_MS)
    unbridged, _ = cut('b', frames_ms=OFF_TICK_MS, poses=False, options=CutOptions(max_gap_s=0.02))
    assert times_ms(bridged) == times_ms(unbridged) == [400, 600, 800]
    assert label_error(bridged, tmp_path / 'm') < 0.015 < label_error(unbridged, tmp_path / 'm') / 2


def test_without_poses_only_close_frames_are_kept(cut):
    samples, description = cut(frames_ms=(416, 516, 603, 816), poses=False)
    assert times_ms(samples) == [600]
    assert any('/tf' in warning and '--max-gap' in warning for warning in description.warnings)


@pytest.mark.parametrize('lead_ms', [70, -4_250_000])
def test_a_stated_clock_offset_is_taken_off(cut, tmp_path, lead_ms):
    samples, _ = cut(lidar_lead_ms=lead_ms, options=CutOptions(lidar_offset_s=lead_ms / 1000))
    assert times_ms(samples) == [400, 600, 800]
    assert label_error(samples, tmp_path / 'masks') < 0.015


def test_frames_on_another_clock_never_meet_the_tick_that_has_their_stamp(cut, tmp_path):
    with pytest.raises(InputError, match=r'about \+0\.[78] s .* --lidar-offset'):
        cut(lidar_lead_ms=800)
    assert not (tmp_path / 'a-set').exists()


def test_frames_that_are_logged_late_still_find_their_tick(cut):
    assert times_ms(cut(logged_late_ms=450)[0]) == [400, 600, 800]


@pytest.mark.parametrize('blank', [False, True])
def test_colour_is_kept_while_the_laser_is_off(cut, blank):
    def edit(sensor, at_ms, pixels):
        return 0 * pixels if sensor == 'depth' else pixels

    samples, _ = cut(sensors=('color', 'depth') if blank else ('color',), edit=edit)
    assert [(s.has_color, s.has_lidar, s.has_right) for s in samples] == [(True, False, True)] * 3
    sample, depth_m = samples[0], world().truth(samples[0].stamp_ns).depth_m
    assert np.isnan(sample.lidar_depth_m()).all()
    depth_m[:10] = np.nan
    carried = sample.to_left(np.full(sample.color().shape[:2], 0.25), depth_m)
    assert np.isnan(carried[:10]).all() and np.nanmean(carried) == pytest.approx(0.25)


@pytest.mark.parametrize('sensors', [(), ('depth',)])
def test_a_recording_needs_neither_colour_nor_a_right_camera(cut, sensors):
    samples, description = cut(sensors=sensors, sides=('left',))
    kinds = {(s.has_color, s.has_lidar, s.has_right) for s in samples}
    assert kinds == {(False, bool(sensors), False)}
    assert len(samples) == 3 and min(np.diff(times_ms(samples))) >= 200
    assert 'no colour images' in description.warnings[0]


def test_blurred_and_repeated_pictures_are_skipped(cut):
    def edit(sensor, at_ms, pixels):
        if sensor == 'color' and at_ms == 800:
            return np.roll(world().color_image(START_NS + 400 * MS), 2, axis=1)
        return smeared(pixels, 11) if sensor == 'color' and at_ms == 600 else pixels

    samples, description = cut(edit=edit)
    assert times_ms(samples) == [400]
    skipped = description.recordings[0].skipped
    assert (skipped['blurred'], skipped['near-duplicate']) == (1, 1)


def test_without_colour_a_repeat_is_told_by_the_picture_in_the_events(cut):
    options = CutOptions(interval_s=0, min_shift=0.15)  # 19 pixels, and it moves 5 a tick
    samples, description = cut(sensors=(), options=options)
    assert len(samples) > 2 and min(np.diff(times_ms(samples))) >= 66
    assert description.recordings[0].skipped['near-duplicate'] > len(samples)


def test_a_parked_rig_gives_no_sample(cut):
    samples, _ = cut(of=world(pause_start_s=0.5, pause_s=1), options=CutOptions(min_shift=0))
    assert [ms for ms in times_ms(samples) if ms != 600] == [400]


def test_a_calibration_is_never_invented(cut):
    with pytest.raises(InputError, match='left camera is not calibrated'):
        cut(calibrated=False)
    samples, description = cut('b', calibrated=False, rig=world().rig)
    assert len(samples) == 3 and description.calibration == 'rig file'


def test_a_right_clock_that_is_ahead_is_corrected_from_the_start(cut):
    in_step, _ = cut(of=world(duration_s=2.5), sensors=())
    samples, description = cut('b', of=world(duration_s=2.5), sensors=(), right_lead_ms=40)
    assert description.recordings[0].right_offset_ns / MS == pytest.approx(40, abs=3)
    stacks = (s[0].stack('right')[2].ravel() for s in (samples, in_step))
    assert np.corrcoef(*stacks)[0, 1] > 0.9


def test_a_measured_l515_clock_is_corrected(cut, monkeypatch):
    clocks = Clocks(l515=ClockOffset((Fix(START_NS, 70 * MS),)))
    monkeypatch.setattr(
        'rock_perception.datasets.moments.check_opening', lambda *_: Checks(None, clocks)
    )
    samples, description = cut(lidar_lead_ms=70)
    assert times_ms(samples) == [400, 600, 800] and '70 ms ahead' in description.warnings[0]


def test_a_right_camera_that_has_moved_gives_no_right_view(cut):
    rig, turned = world().rig, np.eye(4)
    turned[:3, :3] = Rotation.from_euler('x', 0.8, degrees=True).as_matrix()
    right = replace(
        rig.sensors['right'], rig_from_optical=rig.sensors['right'].rig_from_optical @ turned
    )
    samples, description = cut(rig=replace(rig, sensors=rig.sensors | {'right': right}))
    assert [(sample.has_color, sample.has_right) for sample in samples] == [(True, False)] * 3
    assert any('3 of its 3 samples have no right view' in w for w in description.warnings)


def test_spans_divide_a_recording(cut):
    areas = [
        Area(name='near', split='test', spans=[Span(recording='a', to_s=0.5)]),
        Area(name='far', spans=[Span(recording='a', from_s=0.7)]),
    ]
    samples, description = cut(areas=areas)
    assert [(s.area, s.split) for s in samples] == [('near', 'test'), ('far', 'train')]
    assert 'none is left for validation' in description.warnings[-1]


def test_names_and_splits_survive_more_recordings_and_a_move(tmp_path):
    bags = [record(tmp_path / f'place{seed}' / 'bag', world(seed)) for seed in (1, 2, 3)]
    out = tmp_path / 'set'
    cut_dataset(bags[:1], out, splits={'place1': 'test'})
    first = Dataset(out)
    cut_dataset(bags[:1], tmp_path / 'again', splits={'place1': 'test'})
    assert Dataset(tmp_path / 'again').fingerprint == first.fingerprint

    with pytest.raises(InputError, match='--overwrite'):
        cut_dataset(bags, out)
    moved = bags[0].rename(tmp_path / 'moved')
    cut_dataset([*bags[1:], moved], out, overwrite=True)
    second = Dataset(out)
    assert [s.name for s in second.samples('test')] == [s.name for s in first.samples()]
    assert sorted(second.splits.values()) == ['test', 'train', 'validation']
    assert second.fingerprint != first.fingerprint
    stated = json.loads((out / 'dataset.json').read_text())
    assert stated['format_version'] == 1 and stated['recordings'][2]['path'] == str(moved)


def test_a_copy_or_an_unknown_area_is_refused(tmp_path):
    bag = record(tmp_path / 'a', world())
    with pytest.raises(InputError, match='same events'):
        cut_dataset([bag, shutil.copytree(bag, tmp_path / 'b')], tmp_path / 'set')
    with pytest.raises(InputError, match=r'no area c\. Use one of: a'):
        cut_dataset([bag], tmp_path / 'set', splits={'c': 'test'})


def test_a_damaged_data_set_names_the_file(cut):
    (sample, *_), _ = cut()
    np.save(sample.file('left/stack'), np.array([{}]), allow_pickle=True)
    sample.file('right/stack').write_bytes(b'')
    sample.file('left/depth').write_bytes(b'')
    for read in sample.stack, lambda: sample.stack('right'), sample.lidar_depth_m:
        with pytest.raises(InputError, match=sample.name):
            read()
    index, description = sample.folder / 'samples.jsonl', sample.folder / 'dataset.json'
    index.write_text(index.read_text().replace(sample.name, '../elsewhere'))
    with pytest.raises(InputError, match=r'samples\.jsonl'):
        Dataset(sample.folder)
    description.write_text(description.read_text().replace('_version": 1', '_version": 2'))
    with pytest.raises(InputError, match='has format 2'):
        Dataset(sample.folder)
    with pytest.raises(InputError, match='not a data set'):
        Dataset(sample.folder / 'color')
