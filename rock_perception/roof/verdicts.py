"""Whether a bit may go somewhere, and if not, why."""

from enum import IntEnum


class Verdict(IntEnum):
    """Of a place. Where several hold, it is the first."""

    DRILLABLE = 0
    KEPT_OUT = 1
    UNSEEN = 2
    STALE = 3
    CHANGING = 4
    GLIMPSED = 5
    ONE_WAY = 6
    STEEP = 7
    CABLE = 8
    FAINT = 9
    TOO_FAR = 10
    UNEVEN = 11
    NOT_ROCK = 12
    MESH = 13
    TOO_CLOSE = 14

    @property
    def reason(self) -> str:
        return _REASONS[self]


UNDECIDED = (
    Verdict.UNSEEN, Verdict.STALE, Verdict.GLIMPSED, Verdict.ONE_WAY, Verdict.FAINT,
    Verdict.TOO_FAR,
)  # fmt: skip
_REASONS = {
    Verdict.DRILLABLE: 'The bit would meet only rock.',
    Verdict.KEPT_OUT: 'The plate would reach into a keep-out zone.',
    Verdict.UNSEEN: 'The roof there has not been seen.',
    Verdict.STALE: 'The roof there was last seen too long ago.',
    Verdict.CHANGING: 'Something has moved there since it was mapped.',
    Verdict.GLIMPSED: 'It was seen too briefly, too obliquely, or only at the edge of the view.',
    Verdict.ONE_WAY: 'It was seen only in straight travel, which hides edges along the motion.',
    Verdict.FAINT: 'The roof there shows too little texture to measure. Light it better.',
    Verdict.TOO_FAR: 'The height or the slope there is too uncertain. Bring the cameras nearer.',
    Verdict.STEEP: 'The roof there is too steep.',
    Verdict.UNEVEN: 'There is a step in the roof beside it.',
    Verdict.NOT_ROCK: 'It is steel or cable, or not surely rock.',
    Verdict.CABLE: 'A cable may hang below it.',
    Verdict.MESH: 'There is mesh, and the bit is not surely clear of its wires.',
    Verdict.TOO_CLOSE: 'It is too close to steel, cable, doubtful rock or the unknown.',
}
