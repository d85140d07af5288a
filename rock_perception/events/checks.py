"""What is known, at one tick, about the rig's clocks and calibration."""

from dataclasses import dataclass, field
from enum import Enum

from rock_perception.events.clock_offset import ClockOffset


class Withheld(Enum):
    """Why depth is not given."""

    UNCHECKED = 'unchecked'  # for a moment, while the pair is being checked
    CLOCKS = 'clocks'
    UNMATCHED = 'unmatched'
    MISALIGNED = 'misaligned'
    SWAPPED = 'swapped'
    LIDAR = 'lidar'

    @property
    def is_fault(self) -> bool:
        return self is not Withheld.UNCHECKED


@dataclass(frozen=True)
class Alignment:
    """How far the right camera's rows lie below the left one's."""

    worst_px: float  # anywhere in the picture, and without its sign
    pitch_deg: float  # the turn of one camera that would do that to the picture's centre
    roll_deg: float


@dataclass(frozen=True)
class LidarError:
    """Stereo less the L515, as medians over the picture."""

    disparity_px: float
    depth_m: float


@dataclass(frozen=True)
class Clocks:
    """Every other clock against the left camera's, on which all results are stamped."""

    right_offset_ns: int = 0  # how far the right camera's is ahead
    host: ClockOffset = field(default_factory=ClockOffset)  # the clock of TF
    l515: ClockOffset = field(default_factory=ClockOffset)


@dataclass(frozen=True)
class Checks:
    """`Checks()` stands for a rig that is known to be sound."""

    withheld: Withheld | None = None
    clocks: Clocks = field(default_factory=Clocks)
    sync_is_proven: bool = False  # steady motion can neither prove it nor disprove it
    alignment: Alignment | None = None
    lidar_error: LidarError | None = None

    @property
    def lost_calibration(self) -> bool:
        """If so, the depth of the moments before it was noticed was wrong too."""
        return self.withheld in (Withheld.MISALIGNED, Withheld.SWAPPED, Withheld.LIDAR)
