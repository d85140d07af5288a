"""Where sites are and are not, and the messages and files that carry them."""

import csv
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from drawn_roof import (
    CAMERA,
    HALF_WIDTH_M,
    HEIGHT_M,
    HOLE_RADIUS_M,
    HOLES_M,
    STRAP_Y_M,
    DrawnRoof,
    square,
    strap,
    wires,
)
from scipy.spatial.transform import Rotation

from rock_perception.classes import Surface
from rock_perception.config import RoofConfig
from rock_perception.errors import InputError
from rock_perception.recordings.markers import corners_of, surface_message
from rock_perception.recordings.message_types import MARKER, deserialize, serialize
from rock_perception.recordings.outputs import ROOF_TYPES
from rock_perception.recordings.roof_messages import DETAILS, roof_builders
from rock_perception.roof.layers import DOT_M
from rock_perception.roof.mapper import RoofMapper
from rock_perception.roof.sites import Kind

BIT_M = 0.0125


@pytest.fixture(scope='module')
def strapped():
    return DrawnRoof().show()


@pytest.fixture
def mapper(strapped):
    yield strapped
    strapped.config = RoofConfig()
    strapped.keep_out([])


def of_kind(mapper, kind):
    return [site for site in mapper.sites().sites if site.kind is kind]


def free_places_m(grid):
    places_m = (np.argwhere(grid.values == 0)[:, ::-1] + 0.5) * grid.cell_m
    return (places_m + grid.frame_from_grid[:2, 3]).T


def test_holes_are_centred_to_a_fifth_of_a_pixel_and_rock_keeps_its_clearance(mapper):
    holes = sorted(of_kind(mapper, Kind.STRAP_HOLE), key=lambda site: site.position_m[0])
    np.testing.assert_allclose([hole.position_m[:2] for hole in holes], HOLES_M, atol=0.001)
    assert holes[0].clearance_m == pytest.approx(HOLE_RADIUS_M - BIT_M, abs=0.0015)
    rock = of_kind(mapper, Kind.OPEN_ROCK)
    assert len(rock) >= 5
    for site in rock:
        true_m = abs(site.position_m[1] - STRAP_Y_M) - HALF_WIDTH_M - BIT_M
        assert mapper.config.clearance_m <= site.clearance_m <= true_m + 0.004


def test_a_hole_is_offered_only_to_a_bit_that_fits(mapper):
    mapper.config = RoofConfig(bit_diameter_m=0.038)
    assert of_kind(mapper, Kind.OPEN_ROCK) and not of_kind(mapper, Kind.STRAP_HOLE)


def test_a_mesh_opening_is_open_rock_and_the_bit_clears_its_wires():
    mapper = DrawnRoof({wires: Surface.MESH}).show()
    sites = of_kind(mapper, Kind.OPEN_ROCK)
    assert len(sites) == len(mapper.sites().sites) >= 5
    assert all(-wires(*site.position_m[:2]) > BIT_M + 0.012 for site in sites)


def test_mesh_that_sags_under_the_rock_is_cleared_where_it_truly_is():
    roof = DrawnRoof({wires: Surface.MESH}, sag_m=0.04)
    mapper = RoofMapper(RoofConfig(max_height_sigma_m=0.02))
    grid = roof.show(mapper, sigma_m=np.full(CAMERA.size[::-1], 0.028, np.float32)).grid()
    x_m, y_m = free_places_m(grid)
    assert len(x_m) > 100 and np.all(-wires(x_m, y_m) > BIT_M + 0.008)


def test_a_hole_over_mesh_is_offered_only_between_its_wires():
    def sheet(x_m, y_m):
        """A wire grazes the second hole, too thinly to be seen there."""
        hidden = abs(y_m - STRAP_Y_M) < HALF_WIDTH_M
        return np.where(hidden, -1, wires(x_m, y_m + 0.05))

    (hole,) = of_kind(
        DrawnRoof({sheet: Surface.MESH, strap: Surface.STRAP}).show(), Kind.STRAP_HOLE
    )
    np.testing.assert_allclose(hole.position_m[:2], HOLES_M[0], atol=0.001)


def test_a_wire_counts_from_the_centre_of_a_hole_and_not_from_its_most_rocklike_dot():
    x0_m, y0_m = HOLES_M[1]

    def wide_hole(x_m, y_m):
        return np.minimum(HALF_WIDTH_M - abs(y_m - y0_m), np.hypot(x_m - x0_m, y_m - y0_m) - 0.025)

    def sheet(x_m, y_m):
        return np.where(abs(y_m - y0_m) < HALF_WIDTH_M, -1, wires(x_m - x0_m - 0.018, y_m + 0.05))

    roof, mapper = DrawnRoof({sheet: Surface.MESH, wide_hole: Surface.STRAP}), RoofMapper()
    for _ in range(14):
        mapper.add(roof.view())
    layers = mapper._tracker.layers
    rows, columns = np.indices(layers.doubt.shape)
    x_m, y_m = (
        (at + 0.5) * DOT_M + m
        for at, m in zip((columns, rows), layers.corner_m - HOLES_M[1], strict=True)
    )
    near = np.maximum(abs(x_m), abs(y_m)) < 0.035
    layers.doubt[near] = np.maximum(layers.doubt, 0.15 + 5 * x_m)[near]
    assert not of_kind(mapper, Kind.STRAP_HOLE)


def test_a_square_bolt_head_is_no_hole_though_the_network_draws_one():
    def bolted(x_m, y_m):
        near = abs(x_m - HOLES_M[1, 0]) < 0.04
        head_m = np.minimum(
            -square(HOLES_M[1], 0.021)(x_m, y_m), HALF_WIDTH_M - abs(y_m - STRAP_Y_M)
        )
        return np.where(near, head_m, strap(x_m, y_m))

    called, pictured, mapper = DrawnRoof(), DrawnRoof({bolted: Surface.STRAP}), RoofMapper()
    for _ in range(20):
        mapper.add(called.view(stack=pictured.view().stack))
    (hole,) = of_kind(mapper, Kind.STRAP_HOLE)
    np.testing.assert_allclose(hole.position_m[:2], HOLES_M[0], atol=0.001)


def test_relief_that_depth_smooths_away_is_recovered_and_makes_the_axis_less_sure():
    roof = DrawnRoof({}, ripple_m=0.008)
    mapper, y_m = roof.show(), np.linspace(-0.15, 0.15, 13)
    sites = [mapper.may_drill((0, each_m, 0)).nearest for each_m in y_m]
    heights_m = [site.position_m[2] - HEIGHT_M for site in sites]
    np.testing.assert_allclose(heights_m, roof.ripples_m(y_m), atol=0.003)
    assert sites[6].axis[1] == pytest.approx(-0.1, abs=0.035)
    flat_deg = DrawnRoof({}).show().may_drill((0, 0, 0)).nearest.axis_sigma_deg
    assert sites[6].axis_sigma_deg > 2 * flat_deg
    mapper.config = RoofConfig(max_axis_sigma_deg=flat_deg)
    assert 'too uncertain' in mapper.may_drill((0, 0, 0)).reason


def test_no_rock_is_offered_whose_air_was_out_of_view(mapper):
    edge_m = (0.5, -0.1, 0)  # a cable 0.5 m under it would lie beyond the edge of every picture
    assert 'edge of the view' in mapper.may_drill(edge_m).reason
    mapper.config = RoofConfig(hanging_depth_m=0)
    assert mapper.may_drill(edge_m)


def test_nothing_is_offered_where_the_roof_is_too_steep():
    roof = DrawnRoof({}, curvature=0.9)
    mapper = roof.show(RoofMapper(RoofConfig(max_slope_deg=8)))
    assert all(site.axis[2] > np.cos(np.radians(8)) for site in mapper.sites().sites)
    assert mapper.may_drill((0, 0, 0)) and 'steep' in mapper.may_drill((0, 0.25, 0)).reason


def test_sites_continue_the_bolt_pattern_and_a_gap_is_marked():
    plates = {square((x_m, -0.22), 0.06): Surface.PLATE for x_m in (-0.25, 0.25)}
    plates[square((0.25, 0.2), 0.17)] = Surface.STRAP
    listed = DrawnRoof(plates).show(RoofMapper(RoofConfig(bolt_spacing_m=0.5))).sites()
    bolts_m = sorted(bolt_m[:2].tolist() for bolt_m in listed.bolts_m)
    np.testing.assert_allclose(bolts_m, [(-0.25, -0.22), (0.25, -0.22)], atol=0.015)
    next_m = [site.position_m[:2] for site in listed.sites if site.on_pattern]
    assert any(np.hypot(x_m + 0.25, y_m - 0.2) < 0.09 for x_m, y_m in next_m)
    assert all(np.linalg.norm(np.subtract(bolts_m, m), axis=1).min() <= 0.5 for m in next_m)
    assert any(np.hypot(x_m - 0.25, y_m - 0.2) < 0.03 for x_m, y_m, _ in listed.gaps_m)


@pytest.mark.parametrize(
    ('place_m', 'reason'),
    [
        ((-0.08, STRAP_Y_M), 'steel'),
        ((0, STRAP_Y_M - HALF_WIDTH_M - 0.04), 'too close'),
        ((HOLES_M[0, 0] + 0.009, STRAP_Y_M), 'not surely rock'),
        ((9, 9), 'not been seen'),
    ],
)
def test_a_no_has_its_reason_and_the_nearest_yes(mapper, place_m, reason):
    answer = mapper.may_drill((*place_m, 0))
    assert not answer and reason in answer.reason
    assert mapper.may_drill(answer.nearest.position_m)


def test_no_yes_lets_the_bit_touch_steel_and_the_grid_agrees(mapper):
    grid, yeses = mapper.grid(), 0
    for point_m in np.random.default_rng(0).uniform(-0.7, 0.7, (150, 3)):
        answer = mapper.may_drill(point_m)
        assert strap(*answer.nearest.position_m[:2]) < -BIT_M
        column, row = ((point_m - grid.frame_from_grid[:3, 3])[:2] // grid.cell_m).astype(int)
        if 0 <= row < len(grid.values):
            assert (grid.values[row, column] == 0) == bool(answer)
        yeses += bool(answer)
    assert yeses > 15


def test_no_plate_reaches_into_a_keep_out_zone(mapper):
    mapper.keep_out([[(0, -2, 0), (0, 2, 0), (2, 0, 1)]])
    assert len(of_kind(mapper, Kind.STRAP_HOLE)) == 1 and of_kind(mapper, Kind.OPEN_ROCK)
    assert max(site.position_m[0] for site in mapper.sites().sites) < -0.075
    assert 'keep-out' in mapper.may_drill((*HOLES_M[1], 0)).reason


@pytest.mark.parametrize('point', [(0, 0), (0, np.nan, 0), 'here', (0, 1e30, 0)])
def test_a_place_that_is_no_point_is_refused(mapper, point):
    with pytest.raises(InputError, match='finite x, y and z'):
        mapper.may_drill(point)


def test_every_message_tells_of_the_same_sites(mapper):
    out = {t: deserialize(build(), ROOF_TYPES[t]) for t, build in roof_builders(mapper).items()}
    sites, details = mapper.sites().sites, out['drill_sites/details'].data.view(DETAILS)
    assert details['id'].tolist() == [site.id for site in sites]
    assert set(details['time_to_live_s']) == {1}
    grid = out['drillable']
    for site, pose, row in zip(sites, out['drill_sites'].poses, details, strict=True):
        position, turn, origin = pose.position, pose.orientation, grid.info.origin.position
        np.testing.assert_allclose([position.x, position.y, position.z], site.position_m)
        np.testing.assert_allclose([row['x'], row['y'], row['z']], site.position_m, atol=1e-6)
        x_axis = Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).apply((1, 0, 0))
        np.testing.assert_allclose(x_axis, site.axis, atol=1e-9)
        i, j = np.int64(np.array([position.y - origin.y, position.x - origin.x]) // 0.00625)
        assert grid.data[i * grid.info.width + j] == 0
    assert set(grid.data) == {-1, 0, 100}
    clearing, rock, holes, *_ = out['drill_sites/markers'].markers
    assert clearing.action == clearing.DELETEALL and rock.lifetime.sec == 1
    assert len(rock.points) + len(holes.points) == len(sites)


@pytest.mark.parametrize('frame_id', ['odom', 'a', 'rig_link', 'boom/rig_link'])
def test_the_surface_has_the_bytes_that_ros_would_give_it(mapper, frame_id):
    mesh = replace(mapper.mesh(200), frame_id=frame_id)
    marker = deserialize(data := surface_message(mesh, 5), MARKER)
    assert serialize(marker) == data
    corners_m = [(point.x, point.y, point.z) for point in marker.points]
    np.testing.assert_array_equal(corners_m, mesh.vertices_m[mesh.faces.ravel()])
    assert len({color.r for color in marker.colors}) == 2 and len(marker.colors) == len(corners_m)


def test_a_zones_marker_gives_its_corners(mapper):
    marker = deserialize(surface_message(mapper.mesh(20), 5), MARKER)
    marker.type, marker.scale.x, marker.pose.position.y = marker.CUBE, 4.0, 1.0
    marker.pose.orientation.z = marker.pose.orientation.w = 0.5**0.5
    np.testing.assert_allclose(corners_of(marker).max(axis=0), (0.5, 3, 0.5))
    with pytest.raises(InputError, match='has the type 9'):
        corners_of(replace(marker, type=marker.TEXT_VIEW_FACING))


def test_the_files_hold_the_roof_and_the_sites(mapper, tmp_path):
    mapper.mesh().write_ply(tmp_path / 'roof.ply')
    roof = trimesh.load(tmp_path / 'roof.ply')
    np.testing.assert_allclose(roof.vertices[:, 2], HEIGHT_M, atol=0.001)
    assert (roof.face_normals[:, 2] < -0.99).all()
    replace(mapper.sites(), frame_id='=odom').write_csv(tmp_path / 'sites.csv')
    rows = list(csv.DictReader((tmp_path / 'sites.csv').read_text().splitlines()))
    assert [int(row['id']) for row in rows] == [site.id for site in mapper.sites().sites]
    assert (rows[0]['kind'], rows[0]['frame'], rows[0]['z_m']) == ('strap_hole', "'=odom", '1.2000')
