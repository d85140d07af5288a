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


# Okabe and Ito's palette, which colour-blind readers can tell apart.
SURFACE_COLORS = {
    Surface.ROCK: ('Rock', '#009e73'),
    Surface.STRAP: ('Strap', '#d55e00'),
    Surface.MESH: ('Mesh', '#f0e442'),
    Surface.PLATE: ('Plate or bolt', '#cc79a7'),
    Surface.CABLE: ('Cable or hose', '#56b4e9'),
    Surface.OTHER: ('Other', '#0038b2'),
    Surface.UNKNOWN: ('Unknown', '#202020'),
}
