"""The contents of summary.json."""

from pydantic import BaseModel

from rock_perception import __version__
from rock_perception.config import Config
from rock_perception.events.checks import Alignment, LidarError, Withheld
from rock_perception.events.packet import Side

SUMMARY_FORMAT = 1


class Score(BaseModel):
    """One figure from a comparison with the truth."""

    name: str
    value: str  # with its unit
    meaning: str = ''


class CameraSummary(BaseModel):
    source: str
    width: int = 0
    height: int = 0
    first_ns: int | None = None
    last_ns: int | None = None
    events: int = 0  # all that were read, those below included
    noise_events: int = 0
    mistimed_events: int = 0
    outside_events: int = 0
    hot_pixels: int = 0  # the most at one time
    clock_resets: int = 0
    silent_ticks: int = 0
    flicker_ticks: int = 0


class ClockSummary(BaseModel):
    """Another clock against the events'."""

    lead_ms: float | None  # how far it was ahead at the end; None where it could not be measured
    drift_ppm: float | None
    corrected: bool


class WithheldSpan(BaseModel):
    reason: Withheld
    from_s: float  # from the first result
    to_s: float


class RigSummary(BaseModel):
    """The checks of the clocks and the calibration."""

    sync_is_proven: bool
    host_clock: ClockSummary
    l515_clock: ClockSummary
    alignment: Alignment | None  # at its worst
    lidar_error: LidarError | None  # likewise
    withheld_ticks: dict[Withheld, int]
    withheld_spans: list[WithheldSpan]  # the first hundred


class RoofSummary(BaseModel):
    """The map and its sites where the recording ends."""

    status: str
    reason: str
    frame: str
    area_m2: float
    sites: int
    strap_holes: int  # of those sites
    on_pattern: int  # likewise
    bolts_m: list[list[float]]
    gaps_m: list[list[float]]  # where the pattern wants a bolt, and no site is possible
    status_ticks: dict[str, int]  # over the whole recording


class Summary(BaseModel):
    format_version: int = SUMMARY_FORMAT
    software_version: str = __version__
    recording: str
    start_s: float = 0.0  # how far into the recording the results begin
    ticks: int
    depth_ticks: int
    duration_s: float
    processing_s: float
    baseline_m: float | None
    why_no_depth: str
    right_offset_ns: int  # how far the right camera's clock was ahead, as last corrected
    right_offset_since_s: float  # from the first result
    rig: RigSummary
    roof: RoofSummary
    cameras: dict[Side, CameraSummary]
    warnings: list[str]
    messages: dict[str, int]  # in the output bag, by topic
    scores: list[Score] = []
    config: Config
