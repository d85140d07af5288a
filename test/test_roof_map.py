"""What the map remembers, what it forgets, and when it withdraws its sites."""

from dataclasses import replace

import numpy as np
import pytest
from drawn_roof import HEIGHT_M, STRAP_Y_M, TICK_NS, DrawnRoof, square, swaying, unseen
from small_recordings import shifted

from rock_perception.classes import Surface
from rock_perception.config import RoofConfig
from rock_perception.errors import InputError
from rock_perception.geometry.transforms import moved
from rock_perception.roof.mapper import RoofMapper
from rock_perception.roof.sites import Kind
from rock_perception.roof.status import Status
from rock_perception.roof.surface import UNKNOWN


@pytest.fixture
def mapped():
    roof = DrawnRoof()
    mapper = roof.show()
    assert len(mapper.sites().sites) >= 5
    return roof, mapper


def places(mapper):
    return {site.id: site.position_m.tolist() for site in mapper.sites().sites}


def assert_withdrawn(mapper, status):
    listed = mapper.sites()
    assert (listed.status, listed.sites) == (status, ())
    assert (mapper.grid().values == UNKNOWN).all()
    answer = mapper.may_drill((0, -0.1, 0))
    assert (bool(answer), answer.reason, answer.nearest) == (False, status.value, None)


def test_an_arched_roof_over_a_tilted_rig_has_its_true_heights_and_normals():
    roof = DrawnRoof(curvature=0.6, tilt_deg=12)
    mapper = roof.show()
    mesh, sites = mapper.mesh(), mapper.sites().sites
    _, y_m, z_m = mesh.vertices_m.T
    assert np.median(abs(z_m - roof.height_m(y_m))) < 0.001
    assert set(mesh.classes[abs(y_m - STRAP_Y_M - 0.04) < 0.013]) == {Surface.STRAP}
    assert len(sites) >= 5
    for site in sites:
        _, y_m, z_m = site.position_m
        normal = np.array([0, roof.curvature * y_m, 1])
        assert z_m == pytest.approx(roof.height_m(y_m), abs=0.002)
        np.testing.assert_allclose(site.axis, normal / np.linalg.norm(normal), atol=0.01)


def test_a_parked_rig_keeps_its_sites_until_they_are_too_old(mapped):
    roof, mapper = mapped
    before, parked = places(mapper), roof.parked()
    for tick in range(600):
        mapper.add(replace(parked, stamp_ns=parked.stamp_ns + tick * TICK_NS))
    assert (mapper.status, places(mapper)) == (Status.PARKED, before)
    assert all(59 < site.age_s < 61 for site in mapper.sites().sites)
    mapper.config = RoofConfig(max_age_s=30)
    assert not places(mapper)
    assert 'too long ago' in mapper.may_drill(next(iter(before.values()))).reason


def test_a_rig_that_starts_parked_is_told_to_move():
    roof, mapper = DrawnRoof(), RoofMapper()
    assert_withdrawn(mapper, Status.NO_RESULTS)
    for _ in range(12):
        mapper.add(roof.parked())
    assert_withdrawn(mapper, Status.MUST_MOVE)


@pytest.mark.parametrize(
    ('fault', 'status'),
    [
        ({'live': False}, Status.CAMERA_DEAD),
        (unseen(), Status.MOVED_UNSEEN),
        ({'odom_from_camera': None}, Status.POSE_LOST),
        ({'camera': None}, Status.NO_CALIBRATION),
    ],
    ids=['dead', 'muddy', 'no pose', 'no lens'],
)
def test_a_fault_withdraws_the_sites_and_they_return_with_their_ids(mapped, fault, status):
    roof, mapper = mapped
    before = places(mapper)
    roof.path = lambda tick: swaying(tick) + np.array([0.15 * np.sin((tick - 20) / 5), 0, 0])
    assert_withdrawn(roof.show(mapper, 8, **fault), status)
    assert len(before.keys() & places(roof.show(mapper, 8)).keys()) >= 5


def test_a_lost_calibration_drops_the_map(mapped):
    roof, mapper = mapped
    before = places(mapper)
    assert_withdrawn(roof.show(mapper, 1, lost_calibration=True), Status.CALIBRATION_LOST)
    assert not len(mapper.mesh().faces)
    after = places(roof.show(mapper))
    assert after and not after.keys() & before.keys()


@pytest.mark.parametrize('slip_m', [0.12, 2.0])
def test_poses_that_slip_start_the_map_again(mapped, slip_m):
    roof, mapper = mapped
    for _ in range(4):
        view = roof.view()
        mapper.add(replace(view, odom_from_camera=shifted(slip_m, slip_m) @ view.odom_from_camera))
        assert not places(mapper)
    assert mapper.status is Status.POSE_WRONG


@pytest.mark.parametrize('slip_m', [0.1, 2.0])
def test_odometry_that_slips_under_a_parked_rig_never_brings_the_old_sites_back(mapped, slip_m):
    roof, mapper = mapped

    def slipped(view):
        return replace(view, odom_from_camera=shifted(slip_m) @ view.odom_from_camera)

    for tick in range(20):
        mapper.add(roof.parked() if tick < 6 else roof.parked(odom_from_camera=None))
    mapper.add(slipped(roof.parked()))
    assert_withdrawn(mapper, Status.MOVED_UNSEEN)
    roof.path = swaying
    for _ in range(4):
        mapper.add(slipped(roof.view()))
        assert not places(mapper)


def test_odometry_that_has_failed_is_not_taken_for_a_rig_without_any():
    mapper = DrawnRoof().show(views=10, odom_from_camera=None, expects_poses=True)
    assert_withdrawn(mapper, Status.POSE_LOST)


def test_roof_that_turns_unknown_in_plain_view_is_no_longer_drillable(mapped):
    roof, mapper = mapped
    assert mapper.may_drill((0, -0.1, 0))
    for _ in range(8):
        view = roof.view()
        view.rock_probability[70:130, 120:180] = np.nan
        mapper.add(view)
    assert not mapper.may_drill((0, -0.1, 0))


def test_a_creeping_rig_notices_new_steel(mapped):
    roof, mapper = mapped
    roof.steel[square((0, -0.1), 0.04)] = Surface.PLATE
    roof.path = lambda tick: swaying(20) + np.array([0.0048 * (tick - 20), 0, 0])
    assert not roof.show(mapper, 5).may_drill((0, -0.1, 0))


def test_new_steel_takes_its_site_away_and_the_others_stay(mapped):
    roof, mapper = mapped
    site = next(site for site in mapper.sites().sites if site.kind is Kind.OPEN_ROCK)
    roof.steel[square(site.position_m, 0.04)] = Surface.PLATE
    after = places(roof.show(mapper, 4))
    assert site.id not in after and len(after) >= 3


def test_fallen_rock_is_followed_and_a_passing_boom_is_forgotten(mapped):
    roof, mapper = mapped

    def middle_height_m():
        x_m, y_m, z_m = mapper.mesh().vertices_m.T
        return z_m[np.hypot(x_m, y_m + 0.1) < 0.03].mean()

    def show_with_patch(change_m, views):
        for _ in range(views):
            view = roof.view()
            view.depth_m[60:140, 110:190] += change_m
            mapper.add(view)

    show_with_patch(-0.5, 5)
    roof.show(mapper, 16)
    assert middle_height_m() == pytest.approx(HEIGHT_M, abs=0.002)
    assert mapper.may_drill((0, -0.1, 0))
    show_with_patch(0.12, 2)
    assert 'has moved' in mapper.may_drill((0, -0.1, 0)).reason
    show_with_patch(0.12, 4)
    assert middle_height_m() == pytest.approx(HEIGHT_M + 0.12, abs=0.005)


def test_the_map_follows_the_rig_and_keeps_its_size():
    roof = DrawnRoof(path=lambda tick: swaying(tick) + np.array([0.07 * tick, 0, 0]))
    mapper = roof.show(RoofMapper(RoofConfig(map_size_m=2.5)), 60)
    x_m = mapper.mesh().vertices_m[:, 0]
    assert np.ptp(x_m) <= 2.5 and x_m.min() > 2 and x_m.max() > 4.7
    assert mapper.sites().sites


def test_without_poses_each_view_gives_open_rock_in_the_rigs_frame():
    roof = DrawnRoof()
    mapper = roof.show(views=10, odom_from_camera=None)
    listed, view = mapper.sites(), roof.view()
    assert (listed.status, listed.frame_id) == (Status.UNFUSED, 'rig_link')
    assert {site.kind for site in listed.sites} == {Kind.OPEN_ROCK}
    for site in listed.sites:
        _, y_m, z_m = moved(site.position_m, np.linalg.inv(view.rig_from_camera))
        assert z_m == pytest.approx(HEIGHT_M, abs=0.002) and site.axis[0] > 0.999
        assert abs(y_m + swaying(10)[1] - STRAP_Y_M) > 0.12
    mapper.add(roof.parked(odom_from_camera=None))
    assert_withdrawn(mapper, Status.MUST_MOVE)


def test_a_clock_that_goes_back_clears_the_map(mapped):
    _, mapper = mapped
    assert_withdrawn(DrawnRoof().show(mapper, 1), Status.MUST_MOVE)


def test_a_loaded_map_gives_sites_only_once_a_view_has_matched_it(mapped, tmp_path):
    roof, mapper = mapped
    mapper.save(tmp_path / 'map')
    again = RoofMapper()
    again.load(tmp_path / 'map')
    np.testing.assert_array_equal(again.mesh().vertices_m, mapper.mesh().vertices_m)
    assert_withdrawn(roof.show(again, 1, **unseen()), Status.UNCONFIRMED)
    assert len(places(roof.show(again, 2))) >= 5

    for slip in shifted(0.3, 0.2), shifted(0.04, 0.04), shifted(0.35):  # or along the strap
        again.load(tmp_path / 'map')
        for _ in range(4):
            view = roof.view()
            again.add(replace(view, odom_from_camera=slip @ view.odom_from_camera))
            assert not places(again)
    again.clear()
    with pytest.raises(InputError, match='no map to save'):
        again.save(tmp_path / 'map')


def test_a_bad_file_is_named_and_costs_neither_the_map_nor_the_file(mapped, tmp_path):
    _, mapper = mapped
    before, (good, notes, cut) = places(mapper), (tmp_path / name for name in 'abc')
    mapper.save(good)
    notes.write_text('notes')
    cut.write_bytes(good.read_bytes()[:-99])
    for path, said in (notes, 'not a roof map'), (cut, 'not a roof map'), (tmp_path / 'd', 'read'):
        with pytest.raises(InputError, match=said):
            mapper.load(path)
    with pytest.raises(InputError, match='map_size_m'):
        RoofMapper(RoofConfig(map_size_m=3)).load(good)
    with pytest.raises(InputError, match='never replaced'):
        mapper.save(notes)
    assert (places(mapper), notes.read_text()) == (before, 'notes')
