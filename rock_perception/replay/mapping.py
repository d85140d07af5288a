"""The roof map of a recording."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rock_perception.config import Config
from rock_perception.events.windows import RATE_HZ
from rock_perception.pipeline import Result
from rock_perception.recordings.outputs import Output, is_live
from rock_perception.recordings.roof_messages import (
    SITES_PER_SURFACE,
    SITES_PERIOD_S,
    SURVEY_PERIOD_S,
    roof_builders,
)
from rock_perception.report.summary import RoofSummary
from rock_perception.roof.mapper import RoofMapper
from rock_perception.roof.sites import Kind
from rock_perception.roof.status import Status
from rock_perception.roof.view import View

TICKS_PER_SITES = round(SITES_PERIOD_S * RATE_HZ)


@dataclass(frozen=True, eq=False)
class Placement:
    """Where the left camera's optical frame was at one tick. What is not known is None."""

    odom_from_left: np.ndarray | None = None
    rig_from_left: np.ndarray | None = None
    left_frame: str = ''  # it stands in for the rig's where that is not known
    expects_poses: bool = False  # TF has odometry, so a tick without a pose has lost it


def view_of(result: Result, placement: Placement) -> View:
    frame, depth, pair = result.frame, result.depth, result.frame.rectification
    if not (pair and pair.right):
        return View(frame.stamp_ns, frame.left.health.live)
    left_from_camera = pair.left.optical_from_rectified
    odom_from_left, rig_from_left = placement.odom_from_left, placement.rig_from_left
    return View(
        frame.stamp_ns, is_live(frame), pair.left.camera,
        rig_from_camera=(np.eye(4) if rig_from_left is None else rig_from_left) @ left_from_camera,
        odom_from_camera=None if odom_from_left is None else odom_from_left @ left_from_camera,
        depth_m=depth.depth_m if depth else None,
        sigma_m=depth.sigma_m if depth else None,
        rock_probability=result.segmentation.rock_probability,
        classes=result.segmentation.classes,
        stack=frame.left.stack,
        right_stack=frame.trusted_right_stack,
        baseline_m=pair.baseline_m,
        expects_poses=placement.expects_poses,
        lost_calibration=result.checks.lost_calibration,
        rig_frame=placement.left_frame if rig_from_left is None else '',
    )  # fmt: skip


class RecordedRoof:
    """It publishes at the node's rates, but by the count of ticks."""

    def __init__(self, config: Config, topics: Collection[str]) -> None:
        self.mapper, self._topics = RoofMapper(config.roof, config.frames), topics
        self.mapper.survey_period_s = SURVEY_PERIOD_S
        self._statuses = Counter[Status]()

    def add(self, result: Result, placement: Placement) -> list[Output]:
        """What falls due with the tick before, now that it is known not to be the last."""
        rounds, rest = divmod(self._statuses.total(), TICKS_PER_SITES)
        outputs = self._outputs(rounds % SITES_PER_SURFACE == 0) if rounds and not rest else []
        self.mapper.add(view_of(result, placement))
        self._statuses[self.mapper.status] += 1
        return outputs

    def finish(self) -> list[Output]:
        """The last word, which takes in every view."""
        self.mapper.survey_period_s = 0
        return self._outputs(with_surface=True) if self._statuses else []

    def write(self, folder: Path) -> None:
        self.mapper.mesh().write_ply(folder / 'roof.ply')
        self.mapper.sites().write_csv(folder / 'drill_sites.csv')

    def summary(self) -> RoofSummary:
        listed = self.mapper.sites()
        return RoofSummary(
            status=listed.status.name.lower(),
            reason=listed.status.value,
            frame=listed.frame_id,
            area_m2=round(self.mapper.area_m2, 3),
            sites=len(listed.sites),
            strap_holes=sum(site.kind is Kind.STRAP_HOLE for site in listed.sites),
            on_pattern=sum(site.on_pattern for site in listed.sites),
            bolts_m=[bolt_m.round(4).tolist() for bolt_m in listed.bolts_m],
            gaps_m=[gap_m.round(4).tolist() for gap_m in listed.gaps_m],
            status_ticks={status.name.lower(): count for status, count in self._statuses.items()},
        )

    def _outputs(self, with_surface: bool) -> list[Output]:
        return [
            Output(topic, self.mapper.stamp_ns, build())
            for topic, build in roof_builders(self.mapper, with_surface).items()
            if topic in self._topics
        ]
