"""From a recording's messages to the work that each one calls for."""

from collections.abc import Callable, Collection, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from rock_perception.config import Config
from rock_perception.errors import InputError
from rock_perception.events.accumulator import EventFrame
from rock_perception.events.monitor import RigMonitor
from rock_perception.events.packet import Side
from rock_perception.events.windows import RATE_HZ
from rock_perception.files import as_text
from rock_perception.geometry.rig import Rig, SensorName
from rock_perception.inference.color import ColorSegmenter
from rock_perception.pipeline import Perceiver, Result
from rock_perception.recordings.bag_writer import BagWriter
from rock_perception.recordings.conversions import rgb_of
from rock_perception.recordings.outputs import (
    COLOR_MASK,
    Output,
    color_mask_output,
    frame_ids,
    tick_outputs,
)
from rock_perception.recordings.recording import (
    Cut,
    Damage,
    Events,
    Item,
    Recording,
    SensorImage,
    Transforms,
)
from rock_perception.replay.feeder import Feeder
from rock_perception.replay.lidar import LidarViews
from rock_perception.replay.look_ahead import check_opening
from rock_perception.replay.mapping import Placement, RecordedRoof
from rock_perception.replay.placing import PoseQueue
from rock_perception.replay.read_ahead import read_ahead
from rock_perception.replay.recorded_calibration import RecordedCalibration
from rock_perception.report.findings import findings
from rock_perception.report.run_log import RunLog
from rock_perception.report.summary import Summary


@dataclass(frozen=True)
class Done:
    outputs: list[Output]
    result: Result | None = None
    placement: Placement | None = None  # None where the recording ends before the tick's TF came


Job = Callable[[], Done]


class Player:
    """Whatever keeps state happens here, in order. The jobs that it gives keep none."""

    def __init__(
        self, recording: Recording, bag: BagWriter, config: Config, rig: Rig | None,
        topics: Collection[str],
    ) -> None:  # fmt: skip
        self._recording, self._bag, self._config, self._topics = recording, bag, config, topics
        self._calibration = RecordedCalibration(recording, config.frames, rig)
        self._known = self._calibration.known
        self._perceiver = Perceiver(config)
        self._monitor = RigMonitor(check_opening(recording, config, rig), config.stereo.min_range_m)
        self._feeder = Feeder(self._calibration, config, self._monitor)
        self._lidar = LidarViews(self._known, config.lidar, topics)
        self._color_segmenter = None
        if COLOR_MASK in topics:
            model, threshold = config.segmentation.color_model, config.segmentation.color_threshold
            self._color_segmenter = ColorSegmenter(model, threshold)
        self._unplaced = PoseQueue[tuple[EventFrame, dict[Side, str]]](self._feeder.poses)
        self.log, self.roof = RunLog(recording.sources), RecordedRoof(config, topics)

    def jobs(self) -> Generator[Job, None, None]:
        images = set(self._lidar.sensors)
        if self._color_segmenter:
            images.add('color')
        with closing(read_ahead(self._recording.items(images))) as items:
            for item in items:
                yield from self._jobs_for(item)
        yield from self._ticks(self._feeder.flush(), is_last=True)
        for tick in self._unplaced.rest():
            yield self._begin(*tick, None)
        if self.log.cameras['left'].first_ns is None:
            causes = ' '.join(self.log.faults()) or 'Check that the camera was sending.'
            name = self._recording.sources.names['left']
            raise InputError(f'{name} holds no usable events. {causes}')

    def take(self, done: Done) -> list[Output]:
        """Give it each finished job, in order. It gives all that is then to be written."""
        if done.result:
            self.log.add_result(done.result)
        if done.result and done.placement:
            return done.outputs + self.roof.add(done.result, done.placement)
        return done.outputs

    def summary(self, recording: Path, processing_s: float) -> Summary:
        log, rectification = self.log, self._known.stereo().rectification
        log.add_counts(self._feeder.counts)
        log.rig.clocks = self._monitor.conclude().clocks
        why_no_depth = '' if log.depth_ticks else self._why_no_depth()
        return Summary(
            recording=as_text(recording),
            ticks=log.ticks,
            depth_ticks=log.depth_ticks,
            duration_s=log.duration_s,
            processing_s=round(processing_s, 3),
            baseline_m=rectification.baseline_m if rectification and log.depth_ticks else None,
            why_no_depth=why_no_depth,
            right_offset_ns=log.rig.right_offset_ns,
            right_offset_since_s=round(log.rig.ticks_before_offset / RATE_HZ, 3),
            rig=log.rig.summary(),
            roof=self.roof.summary(),
            cameras=log.cameras,
            warnings=[*self._calibration.disagreements(), *findings(log, why_no_depth)],
            messages=self._bag.message_counts,
            config=self._config,
        )

    def _jobs_for(self, item: Item) -> Iterator[Job]:
        try:
            frames = self._feeder.feed(item)
        except InputError as error:
            self.log.skip('TF', str(error))
        else:
            yield from self._ticks(frames)
        match item:
            case Events(side, packet):
                self.log.add_packet(side, packet)
            case SensorImage(sensor, message):
                try:
                    yield from self._image_jobs(sensor, message)
                except InputError as error:
                    self.log.skip(self._recording.sources.names[sensor], str(error))
            case Transforms(False, message):
                self._calibration.write_moving(self._bag, message)
            case Damage(source, reason):
                self.log.skip(source, reason)
            case Cut(reason):
                self.log.cut = reason

    def _image_jobs(self, sensor: SensorName, image: Any) -> Iterator[Job]:
        if sensor == 'color' and self._color_segmenter:
            rgb_of(image)  # an unreadable one is skipped here, and does not end the run
            yield partial(_color_mask, self._color_segmenter, image)
        if sensor in self._lidar.sensors:
            self._lidar.clock = self._monitor.clocks.l515
            for work in self._lidar.add(sensor, image):
                yield partial(_without_result, work)

    def _ticks(self, frames: Iterable[EventFrame], is_last: bool = False) -> Iterator[Job]:
        left, names = self._known.frame('left'), self._config.frames
        for frame in frames:
            self._calibration.write_static(self._bag, frame.rectification, frame.stamp_ns)
            tick = frame, frame_ids(frame, self._known)
            self._unplaced.add(tick, left, frame.stamp_ns, frame.checks)
        for tick, odom_from_left in self._unplaced.due(is_last):
            rig_from_left = self._calibration.lookup(names.prefix + names.rig, left)
            has_odometry = self._feeder.poses.newest_ns(left) is not None
            yield self._begin(*tick, Placement(odom_from_left, rig_from_left, left, has_odometry))

    def _begin(self, frame: EventFrame, ids: dict[Side, str], placement: Placement | None) -> Job:
        perceive = self._perceiver.begin(frame)

        def job() -> Done:
            result = perceive()
            return Done(tick_outputs(result, ids, self._topics), result, placement)

        return job

    def _why_no_depth(self) -> str:
        if 'right' not in self.log.cameras:
            return 'The recording has events from one camera, and depth needs two.'
        return (
            self._known.stereo().why_no_depth
            or self.log.rig.main_cause()
            or ('The two cameras never sent events for the same moment. Check the sync cable.')
        )


def _color_mask(segmenter: ColorSegmenter, image: Any) -> Done:
    return Done([color_mask_output(segmenter, image)])


def _without_result(work: Callable[[], list[Output]]) -> Done:
    return Done(work())
