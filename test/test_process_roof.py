"""`process` on a simulated roof: its sites against the truth, with TF and the L515 or without."""

import csv

import numpy as np
import pytest
from rosbags.rosbag2 import Reader
from small_recordings import read_bag, write_bag

from rock_perception.replay import process_recording
from rock_perception.simulation.recording import write_recording
from rock_perception.simulation.roof_plan import RoofPlan
from rock_perception.simulation.scenario import FIRST_UNSEEN_SEED, Scenario
from rock_perception.simulation.world import World

SCENARIO = Scenario(
    seed=FIRST_UNSEEN_SEED + 2, duration_s=1.0, cables=0, speed_px_s=110, lidar_hz=2
)


@pytest.fixture(scope='module')
def world():
    return World(SCENARIO)


@pytest.fixture(scope='module')
def rows(world, tmp_path_factory):
    write_recording(world, folder := tmp_path_factory.mktemp('simulated'))
    with Reader(folder / 'bag') as reader:
        return [(c.topic, c.msgtype, ns, bytes(data)) for c, ns, data in reader.messages()]


def processed(rows, folder):
    folder.mkdir(exist_ok=True)
    summary = process_recording(write_bag(folder / 'bag', rows), folder / 'out')
    return summary, read_bag(folder / 'out/bag')['drill_sites']


def test_sites_are_safe_and_need_neither_the_l515_nor_prompt_tf(world, rows, tmp_path):
    summary, messages = processed(rows, tmp_path)
    table = list(csv.DictReader((tmp_path / 'out/drill_sites.csv').read_text().splitlines()))
    assert summary.roof.sites == len(table) == len(messages[-1].poses) >= 5
    assert 'A plan of the roof' in (tmp_path / 'out/report.html').read_text('utf-8')
    plan = RoofPlan.of_layers(world.scene.cell_m, world.scene.height_m, world.scene.surface)
    for at in (pose.position for message in messages for pose in message.poses):
        assert not plan.touches_steel(at.x, at.y, 0.0125)
        assert at.z == pytest.approx(plan.seat(at.x, at.y, 0.075)[0], abs=0.03)

    late = [
        (topic, msgtype, ns + 150_000_000 * (topic == '/tf'), data)
        for topic, msgtype, ns, data in rows
        if not topic.startswith('/camera/')
    ]
    # Each bag's reader makes classes of its own, which are never equal.
    assert repr(processed(late, tmp_path / 'late')[1]) == repr(messages)


def test_without_tf_the_sites_are_unfused_and_in_the_rigs_frame(rows, tmp_path):
    summary, messages = processed([row for row in rows if row[0] != '/tf'], tmp_path)
    assert (summary.roof.status, messages[-1].header.frame_id) == ('unfused', 'rig_link')
    ranges_m = [pose.position.x for pose in messages[-1].poses]
    assert np.median(ranges_m) == pytest.approx(SCENARIO.range_m, abs=0.2)
    assert 'There are no poses' in (tmp_path / 'out/report.html').read_text('utf-8')
