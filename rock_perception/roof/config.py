"""The roof map's parameters."""

from pydantic import Field

from rock_perception.config import Section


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
        0.015, ge=0.005, le=0.5, description='From the bit to the wires of a mesh, in m.'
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
