"""What a pixel can show."""

from enum import IntEnum


class Surface(IntEnum):
    """The values of the `classes` image."""

    UNKNOWN = 0
    ROCK = 1
    STRAP = 2
    MESH = 3
    PLATE = 4  # or bolt
    CABLE = 5  # or hose
    OTHER = 6
