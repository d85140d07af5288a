import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from rock_perception.classes import Surface
from rock_perception.cli.app import app
from rock_perception.errors import InputError
from rock_perception.geometry.reprojection import Reprojector
from rock_perception.geometry.rig_file import load_rig
from rock_perception.simulation.canvas import Canvas
from rock_perception.simulation.event_sensor import EventSensor, log_brightness
from rock_perception.simulation.motion import Motion
from rock_perception.simulation.photos import load_photos
from rock_perception.simulation.scenario import Scenario, random_scenario
from rock_perception.simulation.world import START_NS, World

SMALL = {'width': 128, 'height': 96, 'focal_px': 200, 'duration_s': 0.1}
CLEAN = {'noise_hz': 0, 'hot_pixels': 0, 'dust': 0, 'lag_ms': 0}


def all_events(world):
    return np.concatenate([packet.events for _, _, packet in world.packets()])


def test_a_pixel_fires_once_for_each_threshold_that_it_crosses():
    dim, bright = np.full((40, 40), 0.5, np.float32), np.full((40, 40), 4.0, np.float32)
    rng = np.random.default_rng(0)
    sensor = EventSensor(Scenario(threshold=0.2, mismatch=0, **CLEAN), rng, dim, 0)
    events = sensor.expose(bright, 100_000_000)
    rise = (log_brightness(bright) - log_brightness(dim)).mean()
    assert events['on'].all() and (np.diff(events['stamp_ns']) >= 0).all()
    assert len(events) / dim.size == pytest.approx(rise / 0.2 - 0.5, rel=0.15)


def test_a_parked_rig_in_clear_air_makes_no_events_and_a_flickering_lamp_does():
    parked = Scenario(**SMALL, **CLEAN, pause_s=1)
    assert len(all_events(World(parked))) == 0
    assert len(all_events(World(parked.model_copy(update={'flicker': 0.4})))) > 128 * 96 * 20


def test_noise_comes_at_the_stated_rate():
    events = all_events(World(Scenario(**SMALL, **CLEAN | {'noise_hz': 10}, pause_s=1)))
    assert len(events) == pytest.approx(2 * 128 * 96 * 10 * 0.1, rel=0.03)


def test_the_rig_stands_still_for_its_pause_and_never_jumps():
    motion = Motion(Scenario(pause_start_s=0.5, pause_s=1, vibration_px=0.5))
    poses = np.array([motion.odom_from_rig(t) for t in np.arange(0, 2, 0.002)])
    steps = np.abs(np.diff(poses, axis=0)).max(axis=(1, 2))
    assert steps[251:749].max() == 0 and steps[:200].min() > 0 and steps[800:].min() > 0
    assert steps.max() < 0.005


def test_one_seed_gives_one_recording():
    first, again, other = (all_events(World(Scenario(**SMALL, seed=s))) for s in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


@pytest.mark.parametrize('seed', range(12))
def test_any_random_roof_has_finite_truth_at_about_its_range(seed):
    scenario = random_scenario(seed).model_copy(update=SMALL)
    world = World(scenario)
    truth = world.truth(START_NS)
    assert np.isfinite(truth.depth_m).all() and np.isfinite(world.roof_brightness(START_NS)).all()
    assert np.median(truth.depth_m) == pytest.approx(scenario.range_m, rel=0.4)


def test_every_kind_of_surface_appears_and_steel_hangs_below_the_rock():
    world = World(Scenario(range_m=2.5, tilt_deg=0, mesh=True, cables=2, objects=2))
    assert set(np.unique(world.truth(START_NS).surface)) >= set(Surface) - {Surface.UNKNOWN}
    assert (world.scene.height_m[:-1] < world.scene.height_m[-1]).all()


def test_the_simulated_l515_agrees_with_the_truth_through_the_rig():
    world = World(Scenario(cables=0, straps=False))
    view = world.rectification.left
    rectified_from_depth = view.optical_from_rectified.T @ world.rig.transform('left', 'depth')
    reprojector = Reprojector(world.rig.sensors['depth'].camera, view.camera, rectified_from_depth)
    depth_m = reprojector.depth(np.float32(world.lidar_depth(START_NS) / 1000))
    assert np.nanmedian(np.abs(depth_m - world.truth(START_NS).depth_m)) < 0.002


def test_a_wire_thinner_than_a_texel_covers_its_true_share():
    canvas = Canvas(8, 0.01, np.random.default_rng(0))
    off_m = np.abs(np.arange(-3, 4) * 0.01 + 0.003)
    assert canvas.cover(0.002 - off_m, 0.004).sum() == pytest.approx(0.4)


def test_photos_are_sorted_by_name_and_change_the_roof(tmp_path):
    picture = np.random.default_rng(0).integers(0, 255, (50, 70, 3), np.uint8)
    for name in ('granite.JPG', 'Rusty_Steel.png'):
        cv2.imwrite(str(tmp_path / name), picture)
    photos = load_photos(tmp_path)
    assert (len(photos.rock), len(photos.steel)) == (1, 1)
    scenario = Scenario(**SMALL)
    assert not np.array_equal(
        World(scenario, photos).scene.material, World(scenario).scene.material
    )
    (tmp_path / 'broken.png').write_text('not a picture')
    with pytest.raises(InputError, match=r'broken\.png'):
        load_photos(tmp_path)


def test_simulate_takes_a_scenario_file_and_can_repeat_its_own(tmp_path):
    (tmp_path / 'mine.yaml').write_text('width: 96\nheight: 64\nbaseline_m: 0.2\nlidar_hz: 0\n')
    for out, arguments in (
        (
            'first',
            ['--scenario', tmp_path / 'mine.yaml', '--random', '--seed', 5, '--duration', 0.1],
        ),
        ('again', ['--scenario', tmp_path / 'first' / 'scenario.yaml']),
    ):
        command = ['simulate', '--out', tmp_path / out, *arguments]
        CliRunner().invoke(app, list(map(str, command)), catch_exceptions=False)
    rig = load_rig(tmp_path / 'first' / 'rig.yaml')
    assert np.linalg.norm(rig.transform('left', 'right')[:3, 3]) == pytest.approx(0.2)
    first, again = (
        (tmp_path / out / 'bag' / 'bag.mcap').read_bytes() for out in ('first', 'again')
    )
    assert first == again


@pytest.mark.parametrize(
    'stated', ['{range_m: 0.5, step_m: 0.4}', '{focal_px: 150, tilt_deg: 35}', 'lidar_hz: 1e-320']
)
def test_a_scenario_that_cannot_be_rendered_is_refused(stated, tmp_path):
    (tmp_path / 'mine.yaml').write_text(stated)
    command = [
        'simulate',
        '--out',
        str(tmp_path / 'out'),
        '--scenario',
        str(tmp_path / 'mine.yaml'),
    ]
    with pytest.raises(InputError, match=r'step_m|tilt_deg|lidar_hz'):
        CliRunner().invoke(app, command, catch_exceptions=False)
    assert not (tmp_path / 'out').exists()


def test_a_long_run_stays_near_its_start():
    motion = Motion(Scenario(duration_s=3600))
    assert max(np.abs(motion.odom_from_rig(t)[:3, 3]).max() for t in range(0, 3600, 7)) < 8
