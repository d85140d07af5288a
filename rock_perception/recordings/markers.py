"""RViz markers: the roof and its sites going out, and keep-out zones coming in."""

import struct
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from rosbags.typesys.stores.ros2_humble import (
    builtin_interfaces__msg__Duration as Duration,
    geometry_msgs__msg__Point as Point,
    geometry_msgs__msg__Pose as Pose,
    geometry_msgs__msg__Quaternion as Quaternion,
    geometry_msgs__msg__Vector3 as Vector3,
    sensor_msgs__msg__CompressedImage as CompressedImage,
    std_msgs__msg__ColorRGBA as ColorRGBA,
    visualization_msgs__msg__Marker as Marker,
    visualization_msgs__msg__MarkerArray as MarkerArray,
    visualization_msgs__msg__MeshFile as MeshFile,
)
from scipy.spatial.transform import Rotation

from rock_perception.errors import InputError
from rock_perception.events.windows import SECOND_NS
from rock_perception.recordings.message_types import serialize
from rock_perception.recordings.messages import header_of
from rock_perception.roof.sites import DrillSites, Kind
from rock_perception.roof.surface import Mesh
from rock_perception.roof.zones import checked_points

AXIS_M = 0.2  # how far below each site its axis is drawn
_TAIL_BYTES = 69  # of a serialized Marker, after its colours, while the later fields are empty
_SOLIDS = Marker.CUBE, Marker.SPHERE, Marker.CYLINDER
_OUTLINES = Marker.LINE_STRIP, Marker.LINE_LIST, Marker.POINTS, Marker.TRIANGLE_LIST
_UNIT_BOX = np.array(list(product((-0.5, 0.5), repeat=3)))


def surface_message(mesh: Mesh, stamp_ns: int) -> bytes:
    """The arrays are spliced in as bytes: an object for each corner would take a hundredfold."""
    corners = mesh.faces.ravel()
    marker = _marker(stamp_ns, mesh.frame_id, 'surface', Marker.TRIANGLE_LIST, 1.0)
    if not len(corners):
        marker.action = Marker.DELETE
        return serialize(marker)
    empty, count = serialize(marker), struct.pack('<I', len(corners))
    head = empty[: -_TAIL_BYTES - 2 * len(count)]
    colors = np.column_stack([mesh.colors / 255, np.ones(len(mesh.classes))]).astype('<f4')
    points = bytes(len(head) % 8) + mesh.vertices_m.astype('<f8')[corners].tobytes()
    return b''.join([head, count, points, count, colors[corners].tobytes(), empty[-_TAIL_BYTES:]])


def site_markers_message(listed: DrillSites) -> bytes:
    """They vanish by themselves when the sites do."""
    sites, header = listed.sites, (listed.stamp_ns, listed.frame_id)
    rock, holes = ([s.position_m for s in sites if s.kind is kind] for kind in Kind)
    axes = [s.position_m - drop_m * s.axis for s in sites for drop_m in (0, AXIS_M)]
    on_pattern = [s.position_m - AXIS_M * s.axis for s in sites if s.on_pattern]
    groups: list[tuple[str, int, float, tuple[float, ...], Sequence[np.ndarray]]] = [
        ('open rock', Marker.SPHERE_LIST, 0.04, (1, 1, 1), rock),
        ('strap holes', Marker.SPHERE_LIST, 0.04, (0.3, 1, 1), holes),
        ('axes', Marker.LINE_LIST, 0.006, (1, 1, 1), axes),
        ('on pattern', Marker.CUBE_LIST, 0.05, (1, 0.9, 0.2), on_pattern),
        ('bolts', Marker.CUBE_LIST, 0.05, (0.2, 0.2, 0.2), listed.bolts_m),
        ('gaps', Marker.CUBE_LIST, 0.08, (1, 0.1, 0.1), listed.gaps_m),
    ]
    markers: list[Any] = [_marker(*header, '', Marker.ARROW, 1.0)]
    markers[0].action = Marker.DELETEALL
    for name, shape, size_m, color, points_m in groups:
        if points_m:
            markers.append(marker := _marker(*header, name, shape, size_m))
            marker.color = ColorRGBA(color[0], color[1], color[2], 1.0)
            marker.points = [Point(*point_m.tolist()) for point_m in points_m]
            marker.lifetime = Duration(*divmod(round(listed.time_to_live_s * 1e9), SECOND_NS))
    return serialize(MarkerArray(markers))


def corners_of(marker: Any) -> np.ndarray:
    """Points in a keep-out marker's frame, whose convex hull holds it."""
    what, pose, scale = f'The keep-out zone {marker.ns!r} {marker.id}', marker.pose, marker.scale
    if marker.type in _SOLIDS:
        corners_m = _UNIT_BOX * (scale.x, scale.y, scale.z)
    elif marker.type in _OUTLINES:
        corners_m = checked_points([(p.x, p.y, p.z) for p in marker.points], what)
        if marker.type == Marker.TRIANGLE_LIST:  # the only outline that RViz scales
            corners_m *= (scale.x, scale.y, scale.z)
        else:  # a line or a point is as wide as it is drawn
            corners_m = (corners_m[:, None] + _UNIT_BOX * scale.x).reshape(-1, 3)
    else:
        raise InputError(f'{what} has the type {marker.type}. Use a solid, a line or points.')
    turn = np.array([getattr(pose.orientation, axis) for axis in 'xyzw'])
    if not np.isfinite(turn).all():
        raise InputError(f'{what} has an orientation that is not finite.')
    if np.linalg.norm(turn) > 1e-6:  # RViz takes all zeros for no turn
        corners_m = Rotation.from_quat(turn).apply(corners_m)
    shift_m = np.array([pose.position.x, pose.position.y, pose.position.z])
    return checked_points(corners_m + shift_m, what)


def _marker(stamp_ns: int, frame_id: str, name: str, shape: int, size_m: float) -> Marker:
    nothing = np.zeros(0, np.uint8)
    return Marker(
        header_of(stamp_ns, frame_id), name, 0, shape, Marker.ADD,
        Pose(Point(0.0, 0.0, 0.0), Quaternion(0.0, 0.0, 0.0, 1.0)), Vector3(size_m, size_m, size_m),
        ColorRGBA(1.0, 1.0, 1.0, 1.0), Duration(0, 0), False, [], [], '',
        CompressedImage(header_of(0, ''), '', nothing), [], '', '', MeshFile('', nothing), False,
    )  # fmt: skip
