"""Every parameter, once: its type, unit, range and default."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, model_validator

from rock_perception.yaml_files import load_yaml_model


class Section(BaseModel):
    model_config = ConfigDict(extra='forbid', frozen=True, allow_inf_nan=False)


class EventsConfig(Section):
    max_wait_s: float = Field(
        0.3, ge=0, le=0.9, description='How long a window waits for the right camera, in s.'
    )
    hot_pixel_ratio: float = Field(
        5.0, ge=2, le=1000,
        description='A pixel is hot when it fires this many times as often as its neighbours.',
    )  # fmt: skip
    filter_noise: bool = Field(True, description='Drop events that no neighbouring pixel supports.')
    max_misalignment_px: float = Field(
        0.7, ge=0.2, le=100,
        description="Depth is withheld while the two cameras' rows are this far apart, in pixels.",
    )  # fmt: skip
    max_lidar_error_px: float = Field(
        0.7, ge=0.2, le=1000,
        description="Depth is withheld once disparity is this far from the L515's, in pixels.",
    )  # fmt: skip


class SegmentationConfig(Section):
    model: str = Field('', description='An ONNX file; empty for the shipped network.')
    color_model: str = Field(
        '', description='An ONNX file for colour pictures; empty for the shipped network.'
    )
    rock_threshold: float = Field(
        0.8, ge=0.5, lt=1, description='The least probability at which a pixel is called rock.'
    )
    color_threshold: float = Field(0.7, ge=0.5, lt=1, description='Likewise, in colour pictures.')


class StereoConfig(Section):
    model: str = Field('', description='An ONNX file; empty for the shipped network.')
    min_range_m: float = Field(
        0.7, ge=0.2, le=10, description='The nearest surface that is searched for, in m.'
    )
    max_range_m: float = Field(12.0, ge=1, le=100, description='Farther depth is unknown, in m.')
    max_sigma_px: float = Field(
        0.8, gt=0, le=10,
        description='Depth is unknown where the disparity is less certain than this, in pixels.',
    )  # fmt: skip
    sparse_sigma_px: float = Field(
        3.0, ge=0, le=10, description='Likewise, for the edges that fire in a nearly silent view.'
    )

    @model_validator(mode='after')
    def _range_is_not_empty(self) -> 'StereoConfig':
        if self.min_range_m >= self.max_range_m:
            raise ValueError('min_range_m must be less than max_range_m, or no depth is left.')
        return self


class RoofConfig(Section):
    bit_diameter_m: float = Field(0.025, ge=0.01, le=0.1, description='Of the drill bit, in m.')
    plate_size_m: float = Field(
        0.15, ge=0.1, le=0.4, description="A site's axis is the normal over this width, in m."
    )
    clearance_m: float = Field(
        0.06, ge=0.02, le=0.5,
        description='From the bit in open rock to straps, plates, cables and the unknown, in m.',
    )  # fmt: skip
    wire_clearance_m: float = Field(
        0.01, ge=0.005, le=0.5, description='From the bit to the wires of a mesh, in m.'
    )
    hanging_depth_m: float = Field(
        0.5, ge=0, le=2, description='How far below the roof a cable may hang, in m.'
    )
    max_slope_deg: float = Field(
        30.0, gt=0, le=60, description="Of a site's axis from the vertical, in degrees."
    )
    max_height_sigma_m: float = Field(
        0.012, gt=0, le=0.1, description='No site where the height is less certain, in m.'
    )
    max_axis_sigma_deg: float = Field(
        6.5, gt=0, le=30, description='No site where the axis is less certain, in degrees.'
    )
    bolt_spacing_m: float = Field(
        1.2, ge=0.5, le=1.5, description='Of the bolt pattern, in m. 30 CFR 75.222 allows 1.5.'
    )
    map_size_m: float = Field(
        6.4, ge=2, le=12.8, description='The side of the square that the map remembers, in m.'
    )
    max_age_s: float = Field(
        900.0, gt=0, le=86400, description='Roof that was last seen this long ago is unknown, in s.'
    )
    time_to_live_s: float = Field(
        1.0, ge=0.2, le=10, description='Sites are void this long after their stamp, in s.'
    )
    map_file: str = Field('', description="The file of the node's save and load services.")


class LidarConfig(Section):
    depth_scale_m: float = Field(
        0.001, gt=0, le=1, description='One unit of a 16-bit depth image, in m.'
    )
    max_skew_s: float = Field(
        0.02, gt=0, le=1, description='The greatest time between paired colour and depth, in s.'
    )


class FramesConfig(Section):
    prefix: str = Field('', description='Put before every frame but odom, for twin booms.')
    odom: str = Field('odom', min_length=1, description='The frame that stays still in the mine.')
    rig: str = Field('rig_link', min_length=1, description="The rig's geometric centre.")
    left: str = Field(
        'davis_left_optical_frame', min_length=1,
        description='The left camera, where its CameraInfo names no frame.',
    )  # fmt: skip
    right: str = Field(
        'davis_right_optical_frame', min_length=1,
        description='The right camera, where its CameraInfo names no frame.',
    )  # fmt: skip
    rectified: str = Field(
        'davis_left_rect_optical_frame', min_length=1, description='The frame of every result.'
    )


class TopicsConfig(Section):
    """Where a recording keeps its inputs. The live graph uses remapping instead."""

    left_events: str = Field('', description='Empty to find it by type and name.')
    right_events: str = Field('', description='Empty to find it by type and name.')
    color: str = Field('', description='Empty to find it by type and name.')
    depth: str = Field('', description='Empty to find it by type and name.')


class LiveConfig(Section):
    """What the nodes do when they, or their inputs, fall behind. A recording never does."""

    max_lag_s: float = Field(
        0.2, ge=0, le=60,
        description='A stage that is this far behind skips to the newest frame, in s.',
    )  # fmt: skip
    max_event_lag_s: float = Field(
        1.0, ge=0.1, le=60,
        description='Events that have waited this long are dropped, and the stacks restart, in s.',
    )  # fmt: skip
    timeout_s: float = Field(
        1.0, ge=0.2, le=60, description='An input that is silent this long has stopped, in s.'
    )


class Config(Section):
    events: EventsConfig = EventsConfig()
    segmentation: SegmentationConfig = SegmentationConfig()
    stereo: StereoConfig = StereoConfig()
    roof: RoofConfig = RoofConfig()
    lidar: LidarConfig = LidarConfig()
    frames: FramesConfig = FramesConfig()
    topics: TopicsConfig = TopicsConfig()
    live: LiveConfig = LiveConfig()


def load_config(path: Path) -> Config:
    return load_yaml_model(path, Config)
