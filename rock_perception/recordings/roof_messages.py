"""The roof map's topics, and the messages on them."""

from functools import cache, partial

import numpy as np
from rosbags.typesys.stores.ros2_humble import (
    geometry_msgs__msg__Point as Point,
    geometry_msgs__msg__Pose as Pose,
    geometry_msgs__msg__PoseArray as PoseArray,
    geometry_msgs__msg__Quaternion as Quaternion,
    nav_msgs__msg__MapMetaData as MapMetaData,
    nav_msgs__msg__OccupancyGrid as OccupancyGrid,
    sensor_msgs__msg__PointCloud2 as PointCloud2,
    sensor_msgs__msg__PointField as PointField,
)
from scipy.spatial.transform import Rotation

from rock_perception.recordings.markers import site_markers_message, surface_message
from rock_perception.recordings.message_types import serialize
from rock_perception.recordings.messages import header_of
from rock_perception.recordings.outputs import Builders
from rock_perception.roof.mapper import RoofMapper
from rock_perception.roof.sites import DrillSites
from rock_perception.roof.surface import Grid

SITES_PERIOD_S = 0.2
SURVEY_PERIOD_S = 0.9  # so with every fifth message
SITES_PER_SURFACE = 5
MOST_VERTICES = 5000  # of the surface marker, which is then 1.2 MB

_FIGURES = (
    'x', 'y', 'z', 'axis_x', 'axis_y', 'axis_z', 'clearance_m', 'sigma_m', 'height_sigma_m',
    'axis_sigma_deg', 'age_s', 'time_to_live_s',
)  # fmt: skip
DETAILS = np.dtype(
    [*((name, '<f4') for name in _FIGURES), ('id', '<u4'), ('kind', 'u1'), ('on_pattern', 'u1')],
    align=True,
)
_FIELD_TYPES = {'<f4': PointField.FLOAT32, '<u4': PointField.UINT32, '|u1': PointField.UINT8}


def roof_builders(mapper: RoofMapper, with_surface: bool = True) -> Builders:
    """Build them before the mapper is given another view."""
    sites = cache(mapper.sites)
    builders: Builders = {
        'drill_sites': lambda: sites_message(sites()),
        'drill_sites/details': lambda: details_message(sites()),
        'drill_sites/markers': lambda: site_markers_message(sites()),
        'drillable': lambda: grid_message(mapper.grid(), sites().stamp_ns),
    }
    return builders | {'surface': partial(_surface, mapper)} if with_surface else builders


def sites_message(listed: DrillSites) -> bytes:
    poses = [_pose(site.position_m, site.quaternion) for site in listed.sites]
    return serialize(PoseArray(header_of(listed.stamp_ns, listed.frame_id), poses))


def details_message(listed: DrillSites) -> bytes:
    """A point for each site, in the order of `drill_sites`."""
    table, points = listed.table(), np.zeros(len(listed.sites), DETAILS)
    for name in table.dtype.names or ():
        points[name[0] if name in ('x_m', 'y_m', 'z_m') else name] = table[name]
    points['time_to_live_s'] = listed.time_to_live_s
    fields = [
        PointField(name, offset, _FIELD_TYPES[kind.str], 1)
        for name, (kind, offset, *_) in (DETAILS.fields or {}).items()
    ]
    return serialize(
        PointCloud2(
            header_of(listed.stamp_ns, listed.frame_id), 1, len(points), fields, False,
            DETAILS.itemsize, points.nbytes, points.view(np.uint8), True,
        )
    )  # fmt: skip


def grid_message(grid: Grid, stamp_ns: int) -> bytes:
    header, (height, width) = header_of(stamp_ns, grid.frame_id), grid.values.shape
    turn = Rotation.from_matrix(grid.frame_from_grid[:3, :3]).as_quat()
    origin = _pose(grid.frame_from_grid[:3, 3], turn)
    layout = MapMetaData(header.stamp, grid.cell_m, width, height, origin)
    return serialize(OccupancyGrid(header, layout, grid.values.ravel()))


def _surface(mapper: RoofMapper) -> bytes:
    return surface_message(mapper.mesh(MOST_VERTICES), mapper.stamp_ns)


def _pose(position_m: np.ndarray, quaternion: np.ndarray) -> Pose:
    return Pose(Point(*position_m.tolist()), Quaternion(*quaternion.tolist()))
