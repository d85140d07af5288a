"""Bundle adjustment: every lens, mount and clock, and the board's shape and poses, together."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import sparse
from scipy.spatial.transform import Rotation

from rock_perception.calibration.board import Board
from rock_perception.calibration.detection import Sighting
from rock_perception.calibration.views import Views
from rock_perception.geometry.camera import Camera
from rock_perception.geometry.rig import SensorName
from rock_perception.geometry.transforms import moved, rigid_motion

# A camera's unknowns: fx, fy, cx, cy; five for distortion; six for its pose; and its lag.
UNKNOWNS = 16
_LENS, _POSE, _LAG = 4, slice(9, 15), 15
FREE, HELD = 1e6, 1e-9
# What the views cannot show stays near zero. A lens's last terms act only in its corners.
DISTORTION_SIGMAS = {  # by model, and whether the lens is plain
    ('plumb_bob', False): (10, 10, 0.1, 0.1, 0.5),
    ('plumb_bob', True): (10, 10, 0.1, 0.1, HELD),
    ('equidistant', False): (10, 10, 0.1, 0.1, HELD),  # it has only four
    ('equidistant', True): (10, 10, HELD, HELD, HELD),
}
LAG_SIGMA_S = 0.05
FLAW_SIGMA_M = 0.003
MAX_STEPS = 60
SETTLED = 1e-5
NUDGE = 1e-6


@dataclass(frozen=True, eq=False)
class Mounted:
    """One camera, as far as it is known."""

    camera: Camera
    camera_from_first: np.ndarray = field(default_factory=lambda: np.eye(4))
    lag_s: float = 0.0  # how much later than the first camera's its pictures are, at equal stamps
    noise_px: float = 0.1
    is_plain: bool = False  # with no radial terms but k1 and k2

    def errors_px(
        self, sighting: Sighting, board: Board, first_from_board: np.ndarray
    ) -> np.ndarray:
        points = moved(board.points_m[sighting.ids], self.camera_from_first @ first_from_board)
        return self.camera.project_unclipped(points) - self.in_step(sighting).pixels

    def in_step(self, sighting: Sighting) -> Sighting:
        return replace(sighting, pixels=sighting.pixels - self.lag_s * sighting.px_per_s)

    @property
    def unknowns(self) -> np.ndarray:
        c, pose = self.camera, pose_vector(self.camera_from_first)
        return np.array([c.fx, c.fy, c.cx, c.cy, *(*c.distortion, 0)[:5], *pose, self.lag_s], float)

    def with_unknowns(self, values: np.ndarray) -> 'Mounted':
        fx, fy, cx, cy, *rest = values.tolist()
        distortion = tuple(rest[: len(self.camera.distortion)])
        camera = replace(self.camera, fx=fx, fy=fy, cx=cx, cy=cy, distortion=distortion)
        pose, lag_s = pose_matrix(values[_POSE]), float(values[_LAG])
        return replace(self, camera=camera, camera_from_first=pose, lag_s=lag_s)


@dataclass(frozen=True, eq=False)
class Fit:
    board: Board
    views: Views
    cameras: dict[SensorName, Mounted]  # the first one stays where it is
    first_from_board: dict[str, np.ndarray]  # by moment
    covariance: np.ndarray  # of the cameras' unknowns, in their order

    def errors_px(self, sensor: SensorName) -> dict[str, np.ndarray]:
        """For each view, from where each corner was seen to where the fit puts it."""
        mounted, poses = self.cameras[sensor], self.first_from_board
        return {
            moment: mounted.errors_px(view[sensor], self.board, poses[moment])
            for moment, view in self.views.items()
            if sensor in view
        }

    def rms_px(self, sensor: SensorName) -> float:
        return rms(np.linalg.norm(np.vstack(list(self.errors_px(sensor).values())), axis=1))

    def sigmas(self, sensor: SensorName) -> np.ndarray:
        variances = np.diag(self.covariance).reshape(-1, UNKNOWNS)
        return np.sqrt(np.abs(variances[list(self.cameras).index(sensor)]))


def rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def pose_vector(matrix: np.ndarray) -> np.ndarray:
    return np.concatenate([Rotation.from_matrix(matrix[:3, :3]).as_rotvec(), matrix[:3, 3]])


def pose_matrix(vector: np.ndarray) -> np.ndarray:
    return rigid_motion(Rotation.from_rotvec(vector[:3]).as_matrix(), vector[3:])


def adjust(
    board: Board, views: Views, cameras: Mapping[SensorName, Mounted],
    first_from_board: Mapping[str, np.ndarray],
) -> Fit:  # fmt: skip
    """Levenberg and Marquardt's method, from a rough start."""
    problem = _Problem(board, views, cameras)
    poses = [pose_vector(first_from_board[moment]) for moment in views]
    values = np.concatenate(
        [*(mounted.unknowns for mounted in cameras.values()), board.flaws, *poses]
    )
    damping, cost = 1e-4, problem.cost(values)
    for _ in range(MAX_STEPS):
        curvature, slope = problem.linearised(values)
        while damping < 1e6:
            step = np.linalg.solve(curvature + damping * np.diag(np.diag(curvature)), slope)
            if (new_cost := problem.cost(values - step)) < cost:
                break
            damping *= 10
        else:
            break
        values, damping, gain, cost = values - step, damping / 10, cost - new_cost, new_cost
        if gain < SETTLED * cost:
            break
    of_cameras, flaws, of_views = problem.split(values)
    own = of_cameras.size
    covariance = np.linalg.solve(curvature, np.eye(len(values), own))[:own]
    return Fit(
        replace(board, flaws=tuple(flaws.tolist())), views,
        {s: m.with_unknowns(v) for (s, m), v in zip(cameras.items(), of_cameras, strict=True)},
        dict(zip(views, map(pose_matrix, of_views), strict=True)),
        covariance * cost / (2 * len(problem.ids) - len(values)),
    )  # fmt: skip


class _Problem:
    """All the corners in flat arrays. The unknowns are the cameras', the board's and the views'."""

    def __init__(self, board: Board, views: Views, cameras: Mapping[SensorName, Mounted]) -> None:
        self._cameras = list(cameras.values())
        found = [
            (c, v, view[sensor])
            for c, sensor in enumerate(cameras)
            for v, view in enumerate(views.values())
            if sensor in view
        ]
        counts = [len(sighting.ids) for *_, sighting in found]
        camera_of, self._view_of = np.repeat([entry[:2] for entry in found], counts, axis=0).T
        self._ends = np.cumsum(np.bincount(camera_of))
        self._board, self.ids = board, np.concatenate([s.ids for *_, s in found])
        self._pixels = np.vstack([s.pixels for *_, s in found])
        self._px_per_s = np.vstack([s.px_per_s for *_, s in found])
        self._starts = np.cumsum([UNKNOWNS * len(cameras), len(board.flaws)])
        of_camera = UNKNOWNS * camera_of[:, None] + np.arange(UNKNOWNS)
        of_board = np.tile(np.arange(*self._starts), (len(self.ids), 1))
        of_view = self._starts[1] + 6 * self._view_of[:, None] + np.arange(6)
        self._columns = np.repeat(np.hstack([of_camera, of_board, of_view]), 2, axis=0)
        sigmas = np.full((len(cameras), UNKNOWNS), FREE)
        sigmas[:, _LENS : _POSE.start] = [
            DISTORTION_SIGMAS[m.camera.model, m.is_plain] for m in self._cameras
        ]
        sigmas[:, _LAG] = LAG_SIGMA_S
        sigmas[0, _POSE.start :] = HELD  # the first camera defines place and time
        others = np.repeat([FLAW_SIGMA_M, FREE], [len(board.flaws), 6 * len(views)])
        self._pulls = np.append(sigmas, others) ** -2

    def split(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        of_cameras, flaws, of_views = np.split(values, self._starts)
        return of_cameras.reshape(-1, UNKNOWNS), flaws, of_views.reshape(-1, 6)

    def cost(self, values: np.ndarray) -> float:
        of_cameras, flaws, of_views = self.split(values)
        errors = self._errors(of_cameras, self._in_first(flaws, of_views))
        return float(errors @ errors + self._pulls @ values**2)

    def linearised(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A corner depends on one camera and one view, so all of those can be nudged at once."""
        of_cameras, flaws, of_views = self.split(values)
        points_m = self._in_first(flaws, of_views)
        errors = self._errors(of_cameras, points_m)
        shifted_m = [self._in_first(flaws + n, of_views) for n in NUDGE * np.eye(len(flaws))]
        shifted_m += [self._in_first(flaws, of_views + n) for n in NUDGE * np.eye(6)]
        nudged = [self._errors(of_cameras + n, points_m) for n in NUDGE * np.eye(UNKNOWNS)]
        nudged += [self._errors(of_cameras, shifted) for shifted in shifted_m]
        slopes = (np.column_stack(nudged) - errors[:, None]) / NUDGE
        starts = np.arange(len(errors) + 1) * slopes.shape[1]
        jacobian = sparse.csr_matrix(
            (slopes.ravel(), self._columns.ravel(), starts), (len(errors), len(values))
        )
        curvature = (jacobian.T @ jacobian).toarray() + np.diag(self._pulls)
        return curvature, jacobian.T @ errors + self._pulls * values

    def _in_first(self, flaws: np.ndarray, of_views: np.ndarray) -> np.ndarray:
        points_m = replace(self._board, flaws=tuple(flaws)).points_m[self.ids]
        turns = Rotation.from_rotvec(of_views[:, :3]).as_matrix()[self._view_of]
        return np.einsum('nij,nj->ni', turns, points_m) + of_views[self._view_of, 3:]

    def _errors(self, of_cameras: np.ndarray, in_first_m: np.ndarray) -> np.ndarray:
        """In units of each camera's noise."""
        errors = []
        for old, values, rows in zip(
            self._cameras, of_cameras, map(slice, [0, *self._ends], self._ends), strict=True
        ):
            new = old.with_unknowns(values)
            seen = self._pixels[rows] - new.lag_s * self._px_per_s[rows]
            expected = new.camera.project_unclipped(moved(in_first_m[rows], new.camera_from_first))
            errors.append((expected - seen) / new.noise_px)
        return np.vstack(errors).ravel()
