"""What the user should know about how a recording was cut."""

from collections.abc import Iterator, Sequence

from rock_perception.datasets.choosing import REMEDIES, Chooser
from rock_perception.datasets.index import Entry
from rock_perception.events.advice import clock_text
from rock_perception.events.windows import SECOND_NS


def findings(chooser: Chooser, entries: Sequence[Entry], has_two_cameras: bool) -> Iterator[str]:
    moments, skipped = chooser.moments, chooser.skipped
    yield from moments.faults.values()
    yield from moments.calibration.disagreements()
    if not moments.ticks:
        yield 'It holds no usable events. Check that the left camera was sending.'
        return
    if (clock := moments.monitor.clocks.l515).is_corrected:
        yield clock_text('the L515', clock)
    for sensor, count in moments.stray_frames.items():
        if 2 * count > moments.frames[sensor]:
            yield (
                f'{count} of its {moments.frames[sensor]} {sensor} images were left out: their '
                f'stamps are about {moments.stray_lead_ns / SECOND_NS:+.1f} s from the events that '
                "were logged with them. Put the L515 on the host's clock, or state its exact lead "
                'with --lidar-offset.'
            )
    usable = len(entries) + skipped['too soon'] + skipped['near-duplicate']
    for reason, count in skipped.items():
        if not entries or (REMEDIES[reason] and count > usable):
            yield f'Moments skipped as "{reason}": {count}. {REMEDIES[reason]}'.strip()
    if not (entries or skipped or moments.stray_frames):
        yield 'No L515 image has events of the same moment. Check that both were sending.'
    if entries and moments.anchor != 'color':
        yield 'It has no colour images, so only masks drawn on its event images can label it.'
    if has_two_cameras and (lacking := sum(not entry.baseline_m for entry in entries)):
        why = moments.known.stereo().why_no_depth or (
            'That camera was silent, out of step or out of line. `process` tells which.'
        )
        yield f'{lacking} of its {len(entries)} samples have no right view. {why}'
