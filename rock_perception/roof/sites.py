"""Drill sites as a planner gets them."""

import csv
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from rock_perception.roof.status import Status

COLUMNS = np.dtype(
    [
        ('id', 'u4'),
        ('kind', 'u1'),
        ('on_pattern', 'u1'),
        *((name, 'f8') for name in ('x_m', 'y_m', 'z_m')),
        *((name, 'f4') for name in ('axis_x', 'axis_y', 'axis_z', 'clearance_m')),
        *((name, 'f4') for name in ('sigma_m', 'height_sigma_m', 'axis_sigma_deg', 'age_s')),
    ]
)


class Kind(IntEnum):
    OPEN_ROCK = 0  # an opening in mesh too
    STRAP_HOLE = 1


@dataclass(frozen=True, eq=False)
class Site:
    id: int  # it stays with the place, and is never given to another; 0 where no site is listed
    kind: Kind
    position_m: np.ndarray  # on the roof
    axis: np.ndarray  # the unit normal over a plate; it points into the rock
    clearance_m: float  # from the side of the bit to steel, cable or the unknown
    sigma_m: float  # of the position, across the axis
    height_sigma_m: float
    axis_sigma_deg: float  # the root of the mean square of the angle by which it is off
    age_s: float  # since the place was last seen
    on_pattern: bool = False  # a bolt here would continue the pattern of those in the roof

    @property
    def quaternion(self) -> np.ndarray:
        """As x, y, z and w: the shortest turn that takes the x axis to `axis`."""
        x, y, z = self.axis
        return Rotation.from_quat([0, -z, y, 1 + x] if x > -0.999999 else [0, 0, 1, 0]).as_quat()


@dataclass(frozen=True, eq=False)
class DrillSites:
    """The candidates at one moment. There are none unless `status.gives_sites`."""

    stamp_ns: int
    time_to_live_s: float  # they are void this long after their stamp
    frame_id: str
    status: Status
    sites: tuple[Site, ...] = ()
    bolts_m: tuple[np.ndarray, ...] = ()  # where the roof already has one
    gaps_m: tuple[np.ndarray, ...] = ()  # where the pattern wants one, and no site is possible

    def table(self) -> np.ndarray:
        """A structured array of COLUMNS, with a row for each site."""
        rows = [
            (s.id, s.kind, s.on_pattern, *s.position_m, *s.axis, s.clearance_m, s.sigma_m,
             s.height_sigma_m, s.axis_sigma_deg, s.age_s)
            for s in self.sites
        ]  # fmt: skip
        return np.array(rows, COLUMNS)

    def write_csv(self, path: Path) -> None:
        with path.open('w', newline='', encoding='utf-8') as file:
            writer = csv.writer(file)
            writer.writerow(['stamp_ns', 'frame', *(COLUMNS.names or ())])
            # A spreadsheet would run a name that starts like a formula.
            frame_id = self.frame_id if self.frame_id[:1].isalnum() else f"'{self.frame_id}"
            for number, kind, on_pattern, *figures in self.table().tolist():
                cells = number, Kind(kind).name.lower(), on_pattern, *(f'{f:.4f}' for f in figures)
                writer.writerow([self.stamp_ns, frame_id, *cells])


@dataclass(frozen=True, eq=False)
class Answer:
    """To "may I drill here?". It is true only for a yes."""

    allowed: bool
    reason: str
    nearest: Site | None  # for a yes, the place itself; None where nothing may be drilled

    def __bool__(self) -> bool:
        return self.allowed
