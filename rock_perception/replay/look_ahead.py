"""Checking the rig on a recording's opening, so that a replay is right from its first frame."""

from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from itertools import islice

from rock_perception.config import Config
from rock_perception.errors import InputError
from rock_perception.events.accumulator import EventFrame
from rock_perception.events.checks import Checks, Clocks, Withheld
from rock_perception.events.monitor import RigMonitor
from rock_perception.events.packet import SIDES
from rock_perception.events.rates import RateLog, match_rates
from rock_perception.events.sync import APART_NS, LEAST_REFINEMENT_NS, LINEAR_NS
from rock_perception.events.windows import RATE_HZ
from rock_perception.geometry.rig import Rig
from rock_perception.recordings.recording import Events, Recording
from rock_perception.replay.feeder import Feeder
from rock_perception.replay.read_ahead import read_ahead
from rock_perception.replay.recorded_calibration import RecordedCalibration

LEAST_TICKS, MOST_TICKS = 2 * RATE_HZ, 10 * RATE_HZ
MOST_REFINEMENTS = 3
_NO_VERDICT = Withheld.UNCHECKED, Withheld.CLOCKS, Withheld.UNMATCHED


def check_opening(recording: Recording, config: Config, rig: Rig | None) -> Checks:
    """What a `RigMonitor` should start from. The recording then pairs its cameras accordingly."""
    calibration = RecordedCalibration(recording, config.frames, rig)
    if 'right' not in recording.sources.names or calibration.known.stereo().why_no_depth:
        return Checks(Withheld.UNCHECKED)
    warnings = list(recording.sources.warnings)
    watch = partial(_watch, recording, calibration, config)
    checks = watch(0)
    unmatched = checks.withheld in _NO_VERDICT or not checks.alignment
    if unmatched and abs(rough_ns := _offset_by_rates(recording)) > APART_NS:
        checks = _unless_fruitless(watch(rough_ns), checks)
    for _ in range(MOST_REFINEMENTS):
        if not (tried_ns := checks.clocks.right_offset_ns):
            break
        checks = _unless_fruitless(watch(tried_ns), checks)
        if abs(checks.clocks.right_offset_ns - tried_ns) < LEAST_REFINEMENT_NS:
            break
    recording.sources.right_offset_ns = checks.clocks.right_offset_ns
    recording.sources.warnings = warnings  # the replay will come to these itself
    return checks


def _unless_fruitless(trial: Checks, before: Checks) -> Checks:
    """A trial that gave its offset up, and matched nothing after that, has cleared nothing."""
    has_found = trial.clocks.right_offset_ns or trial.alignment
    return trial if has_found and trial.withheld not in _NO_VERDICT else before


def _watch(
    recording: Recording, calibration: RecordedCalibration, config: Config, offset_ns: int
) -> Checks:
    """The first verdicts count, since a later knock says nothing about the start."""
    recording.sources.right_offset_ns = offset_ns
    monitor = RigMonitor(Checks(Withheld.UNCHECKED, Clocks(offset_ns)), config.stereo.min_range_m)
    first = by_lidar = None
    for ticks, frame in enumerate(
        islice(_frames(recording, calibration, config, monitor), MOST_TICKS)
    ):
        checks = frame.checks
        if first is None and monitor.sync.is_trusted and checks.withheld not in _NO_VERDICT:
            first = checks
        if by_lidar is None and monitor.lidar.has_judged:
            by_lidar = checks
        if first and ticks >= LEAST_TICKS:
            break
    last = monitor.conclude()
    if first is None:
        return last
    if abs(last.clocks.right_offset_ns - first.clocks.right_offset_ns) < LINEAR_NS:
        first = replace(first, clocks=last.clocks, sync_is_proven=last.sync_is_proven)
    if by_lidar and by_lidar.withheld is Withheld.LIDAR and not first.withheld:
        return replace(first, withheld=Withheld.LIDAR, lidar_error=by_lidar.lidar_error)
    return first


def _frames(
    recording: Recording, calibration: RecordedCalibration, config: Config, monitor: RigMonitor
) -> Iterator[EventFrame]:
    feeder = Feeder(calibration, config, monitor)
    with closing(read_ahead(recording.items({'depth'}))) as items:
        for item in items:
            with suppress(InputError):  # the replay reports it
                yield from feeder.feed(item)
    yield from feeder.flush()


def _offset_by_rates(recording: Recording) -> int:
    """From each camera's first seconds, however far apart those were logged."""
    recording.sources.right_offset_ns = 0
    logs = {side: RateLog() for side in SIDES}
    for item in recording.items(set()):
        if isinstance(item, Events) and not logs[item.side].is_full:
            logs[item.side].add(item.packet)
            if all(log.is_full for log in logs.values()):
                break
    match = match_rates(logs['left'], logs['right'], 0)
    return match.offset_ns if match else 0
