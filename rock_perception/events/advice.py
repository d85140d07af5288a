"""The rig's checks in plain words, for the report and the diagnostics alike."""

from rock_perception.events.checks import Alignment, Checks, LidarError, Withheld
from rock_perception.events.clock_offset import ClockOffset

SYNC_REMEDY = 'Check the sync cable and which camera is the master, and restart both drivers.'
_RECALIBRATE = 'Tighten the mounts, and calibrate again.'


def why_withheld(checks: Checks) -> str:
    """The cause and the remedy; empty while depth is given."""
    match checks.withheld:
        case None:
            return ''
        case Withheld.UNCHECKED:
            return 'The cameras are being checked: whether they are in step, and aligned.'
        case Withheld.CLOCKS:
            return (
                "The cameras' clocks differ, and the motion has not yet shown by exactly how much. "
                f'{SYNC_REMEDY}'
            )
        case Withheld.UNMATCHED:
            return (
                'The two cameras do not see the same roof. Check that they are not swapped, '
                "blocked or turned, that the calibration is this rig's, and that the roof is no "
                'nearer than stereo.min_range_m.'
            )
        case Withheld.SWAPPED:
            return (
                "The left and right cameras are swapped, so each has the other's calibration. "
                'Exchange their serials, topics or cables.'
            )
        case Withheld.MISALIGNED:
            return f'{alignment_text(checks.alignment)} A camera has moved. {_RECALIBRATE}'
        case Withheld.LIDAR:
            return (
                f'{lidar_text(checks.lidar_error)} A sensor has moved, or lidar.depth_scale_m is '
                f'wrong. {_RECALIBRATE}'
            )


def alignment_text(alignment: Alignment | None) -> str:
    if alignment is None:
        return 'The alignment is unknown, until both cameras see a moving roof.'
    return (
        f"The cameras' rows are up to {alignment.worst_px:.1f} px apart: "
        f'{alignment.pitch_deg:+.2f} degrees of pitch, and {alignment.roll_deg:+.2f} of roll.'
    )


def lidar_text(error: LidarError | None) -> str:
    if error is None:
        return 'Depth has not been compared, which needs the laser on and the rig moving.'
    return (
        f'Stereo puts the roof {1000 * abs(error.depth_m):.0f} mm '
        f'{"farther" if error.depth_m > 0 else "nearer"} than the L515 does, which is '
        f'{abs(error.disparity_px):.1f} px of disparity.'
    )


def lead_text(lead_ns: int) -> str:
    size = f'{abs(lead_ns) / 1e9:.1f} s' if abs(lead_ns) >= 5e8 else f'{abs(lead_ns) / 1e6:.0f} ms'
    return f'{size} {"behind" if lead_ns < 0 else "ahead of"}'


def clock_text(name: str, clock: ClockOffset) -> str:
    if clock.lead_ns is None:
        return f'The clock of {name} is not measured, and is taken to agree with the events.'
    drift = '' if clock.drift_ppm is None else f', and drifts by {clock.drift_ppm:+.0f} ppm'
    if not clock.is_corrected:
        return f'The clock of {name} agrees with the events{drift}.'
    return (
        f'The clock of {name} is {lead_text(clock.lead_ns)} the events{drift}. That is corrected.'
    )
