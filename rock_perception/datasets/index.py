"""What a data set says about itself: `dataset.json`, and a line of `samples.jsonl` a sample."""

from pathlib import Path
from typing import Annotated, Literal, get_args

from pydantic import BaseModel, Field, model_validator

from rock_perception import __version__
from rock_perception.config import Config, Section
from rock_perception.events.stack import STACK_LAYOUT
from rock_perception.geometry.camera import Camera

DESCRIPTION_FILE, SAMPLES_FILE = 'dataset.json', 'samples.jsonl'
FORMAT_VERSION = 1
DEPTH_UNIT_M = 0.001

Split = Literal['train', 'validation', 'test']
SPLITS: tuple[Split, ...] = get_args(Split)
Share = Annotated[float, Field(ge=0, le=100)]
Matrix = Annotated[list[float], Field(min_length=16, max_length=16)]  # 4x4, row by row


class CutOptions(Section):
    """Which moments become samples, and how areas are shared out."""

    interval_s: float = Field(0.2, ge=0, le=3600)  # the least time between samples
    min_shift: float = Field(0.03, ge=0, le=0.25)  # of the width, from every recent sample
    max_blur_px: float = Field(3.0, gt=0)  # of the colour picture, in event-camera pixels
    max_gap_s: float = Field(0.005, ge=0, le=0.02)  # from L515 frame to tick, without poses
    lidar_offset_s: float = Field(0.0, ge=-4e9, le=4e9)  # how far the L515's clock is ahead
    shares: tuple[Share, Share, Share] = (75, 15, 10)  # of the areas, in the order of SPLITS
    seed: int = Field(0, ge=0)

    @model_validator(mode='after')
    def _shares_leave_something(self) -> 'CutOptions':
        if not any(self.shares):
            raise ValueError('the shares are all 0. Give some, such as 75 15 10.')
        return self


class RecordingNotes(BaseModel):
    """Where samples came from, and why there are not more."""

    path: str
    id: str  # from its first events, so it survives moving and renaming
    topics: dict[str, str]
    duration_s: float
    right_offset_ns: int
    samples: int
    skipped: dict[str, int]


class AreaNotes(BaseModel):
    split: Split
    samples: int


class Description(BaseModel):
    format_version: int = FORMAT_VERSION
    software_version: str = __version__
    event_stack: str = STACK_LAYOUT
    areas: dict[str, AreaNotes]
    recordings: list[RecordingNotes]
    warnings: list[str]
    calibration: Literal['rig file', 'recordings']
    options: CutOptions
    config: Config


class ColorView(Section):
    """The colour picture, and where it was taken from."""

    stamp_ns: int  # on the event cameras' clock
    camera: Camera
    color_from_left: Matrix  # from the left rectified camera at the tick, to this one at its stamp


class Entry(Section):
    name: str = Field(pattern=r'^[\w-]+$')
    area: str
    recording: str
    stamp_ns: int  # the event tick
    left_camera: Camera  # rectified; the right one is the same
    baseline_m: float = Field(ge=0)  # 0 without a right view
    right_offset_ns: int = 0  # how far the right camera's clock was taken to be ahead
    color: ColorView | None = None
    lidar_stamp_ns: int | None = None  # on the event cameras' clock
    bridged: bool = False  # poses carried the L515's frames to the tick
    checksum: str  # of the pixels


def sample_file(folder: Path, kind: str, name: str) -> Path:
    """`kind` is `color`, or a side and one of `stack`, `events`, `depth` and `color`."""
    return folder / kind / (name + ('.npy' if kind.endswith('stack') else '.png'))
