"""When each of a recording's packets is due, for playing it at its own speed."""

from rock_perception.events.packet import Side
from rock_perception.events.windows import SECOND_NS

LONGEST_PAUSE_NS = SECOND_NS


class Pacing:
    """Each camera's time is counted apart, so that no offset, reset or long gap stalls a replay."""

    def __init__(self) -> None:
        self._stamps_ns: dict[Side, int] = {}
        self._due_ns: dict[Side, int] = {}

    def due_s(self, side: Side, stamp_ns: int) -> float:
        """From the first packet."""
        if side in self._stamps_ns:
            self._due_ns[side] += min(max(stamp_ns - self._stamps_ns[side], 0), LONGEST_PAUSE_NS)
        else:
            self._due_ns[side] = max(self._due_ns.values(), default=0)
        self._stamps_ns[side] = stamp_ns
        return self._due_ns[side] / SECOND_NS
