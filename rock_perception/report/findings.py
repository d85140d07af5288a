"""What went wrong in a run, in plain words, with what to do about it."""

from collections.abc import Iterator

from rock_perception.events.advice import SYNC_REMEDY, clock_text, lead_text, why_withheld
from rock_perception.events.packet import Side
from rock_perception.events.windows import RATE_HZ, SECOND_NS
from rock_perception.report.run_log import RunLog
from rock_perception.report.summary import CameraSummary

LEAST_OFFSET_S = 0.05  # cameras that are in step start and end within about a packet
EDGE_TICKS = 2  # the first and last ticks may fall beyond a camera's events
FLICKER_SHARE = 0.1
MANY_HOT_PIXELS = 50
MOSTLY_UNKNOWN_PERCENT = 50
LONGEST_CHECK_TICKS = 2 * RATE_HZ  # a longer wait for the first check is worth a warning


def findings(log: RunLog, why_no_depth: str) -> list[str]:
    """The gravest come first."""
    found = [f'There is no depth. {why_no_depth}'] if why_no_depth else []
    found += [*_withheld_findings(log), *log.faults(), *log.sources.warnings]
    found += [*_pair_findings(log), *_clock_findings(log)]
    for side, camera in log.cameras.items():
        found += _camera_findings(side, camera, log.ticks)
    if not log.ticks:
        found.append('The recording is too short for one result, which takes 1/30 s.')
    elif (unknown := log.timeline.mean('unknown') or 0) > MOSTLY_UNKNOWN_PERCENT:
        found.append(
            f'{unknown:.0f}% of the view is unknown. Event cameras see only what changes, so the '
            'rig must move or vibrate, and the roof must be lit.'
        )
    elif (known := log.timeline.mean('paired_with_depth')) is not None and (
        unknown := 100 - known
    ) > MOSTLY_UNKNOWN_PERCENT:
        found.append(
            f'{unknown:.0f}% of the view is without depth. Check the calibration, the focus, and '
            'that the roof lies between stereo.min_range_m and stereo.max_range_m.'
        )
    return found


def _withheld_findings(log: RunLog) -> Iterator[str]:
    """Where there is no depth at all, its cause has already been given."""
    for reason, ticks in log.rig.withheld_ticks.most_common() if log.depth_ticks else ():
        if reason.is_fault or ticks > LONGEST_CHECK_TICKS:
            since_s, checks = log.rig.first[reason]
            before = ' That of the last second before then is suspect.'
            yield (
                f'Depth was withheld for {ticks / RATE_HZ:.1f} s, first at {since_s:.1f} s.'
                f'{before if since_s and reason.is_fault else ""} {why_withheld(checks)}'
            )


def _clock_findings(log: RunLog) -> Iterator[str]:
    if (host := log.rig.clocks.host).is_corrected:
        yield f"{clock_text('TF', host)} Restarting the cameras' drivers resets their time."
    if (l515 := log.rig.clocks.l515).is_corrected:
        yield f'{clock_text("the L515", l515)} Check that global_time_enabled is on.'


def _pair_findings(log: RunLog) -> Iterator[str]:
    if log.sources.right_stands_in:
        yield 'Only the right camera sent events. Its results are under the left topics.'
    rig = log.rig
    if rig.right_offset_ns or rig.ticks_before_offset:
        yield _correction(rig.right_offset_ns, rig.ticks_before_offset / RATE_HZ)
    left, right = log.cameras['left'], log.cameras.get('right')
    if not (right and right.first_ns and right.last_ns and left.first_ns and left.last_ns):
        return
    starts_s = (right.first_ns - rig.right_offset_ns - left.first_ns) / SECOND_NS
    ends_s = (right.last_ns - rig.right_offset_ns - left.last_ns) / SECOND_NS
    offset_s = min(starts_s, ends_s, key=abs)
    if not rig.sync_is_proven and starts_s * ends_s > 0 and abs(offset_s) > LEAST_OFFSET_S:
        yield (
            f"The right camera's clock seems to be {lead_text(round(offset_s * SECOND_NS))} "
            f"the left's, so depth cannot be trusted. {SYNC_REMEDY}"
        )
    elif ends_s > EDGE_TICKS / RATE_HZ:
        yield (
            f'The left camera stopped {ends_s:.1f} s before the right one, and the results stop '
            'with it. Check its cable and driver.'
        )


def _correction(offset_ns: int, since_s: float) -> str:
    when = f'from {since_s:.1f} s on, and depth before then cannot be trusted'
    return (
        f"The right camera's clock was {lead_text(offset_ns)} the "
        f"left's. That was corrected {when if since_s else 'from the start'}. {SYNC_REMEDY}"
    )


def _camera_findings(side: Side, camera: CameraSummary, ticks: int) -> Iterator[str]:
    name = f'The {side} camera'
    if camera.silent_ticks > EDGE_TICKS:
        lost = 'everything' if side == 'left' else 'depth'
        yield (
            f'{name} sent nothing for {camera.silent_ticks / RATE_HZ:.1f} s of the '
            f'{ticks / RATE_HZ:.1f} s, and {lost} is unknown for that time. '
            'Unless the rig stood still, check its cable and driver.'
        )
    if camera.clock_resets:
        yield f"{name}'s clock jumped back ({camera.clock_resets} in all). Check the sync cable."
    if camera.mistimed_events:
        yield f'{name} had events out of time order, and {camera.mistimed_events:,} were dropped.'
    if camera.outside_events:
        yield f'{name} had events off its sensor, and {camera.outside_events:,} were dropped.'
    if camera.flicker_ticks > FLICKER_SHARE * ticks:
        yield (
            f'{name} saw the whole picture flicker for {camera.flicker_ticks / ticks:.0%} of the '
            "time. It is filtered, but a steady lamp does better. The camera's own frames and "
            "the L515's laser can cause it too."
        )
    if camera.hot_pixels >= MANY_HOT_PIXELS:
        yield f'{name} has up to {camera.hot_pixels} hot pixels, whose false events were dropped.'
