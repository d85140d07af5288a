"""Another clock against the events' own, as a series of measurements."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

LEAST_OFFSET_NS = 20_000_000  # a slow pixel's own delay can look like nearly this much
JUMP_NS = 250_000_000  # a greater change between two fixes is a reset, and not drift
LEAST_DRIFT_SPAN_NS = 60 * 10**9


class Fix(NamedTuple):
    event_ns: int
    lead_ns: int  # how far the other clock was ahead then


@dataclass(frozen=True)
class ClockOffset:
    """With no fixes, or an offset too small to be sure of, it leaves every stamp as it is."""

    fixes: tuple[Fix, ...] = ()  # in order

    def from_event_time(self, event_ns: int) -> int:
        """What the other clock read at that moment. Look poses up with this."""
        return event_ns + self._correction_ns(event_ns, lambda fix: fix.event_ns)

    def to_event_time(self, own_ns: int) -> int:
        return own_ns - self._correction_ns(own_ns, lambda fix: fix.event_ns + fix.lead_ns)

    @property
    def lead_ns(self) -> int | None:
        """As last measured, however small."""
        return self.fixes[-1].lead_ns if self.fixes else None

    @property
    def is_corrected(self) -> bool:
        return abs(self.lead_ns or 0) >= LEAST_OFFSET_NS

    @property
    def drift_ppm(self) -> float | None:
        """How much faster the other clock runs, once a minute of fixes shows it."""
        fixes = np.reshape(self.fixes, (-1, 2))
        jumps = np.flatnonzero(abs(np.diff(fixes[:, 1])) > JUMP_NS)
        steady = fixes[jumps[-1] + 1 :] if len(jumps) else fixes
        if len(steady) < 3 or np.ptp(steady[:, 0]) < LEAST_DRIFT_SPAN_NS:
            return None
        elapsed_ns, gained_ns = (steady - steady[0]).T
        return float(1e6 * np.polyfit(elapsed_ns, gained_ns, 1)[0])

    def _correction_ns(self, stamp_ns: int, time_of: Callable[[Fix], int]) -> int:
        """From the nearest fix. They are too close for drift to matter, but a reset would."""
        after = bisect_left(self.fixes, stamp_ns, key=time_of)
        around = self.fixes[max(after - 1, 0) : after + 1]
        nearest = min(around, key=lambda fix: abs(time_of(fix) - stamp_ns), default=Fix(0, 0))
        return nearest.lead_ns if abs(nearest.lead_ns) >= LEAST_OFFSET_NS else 0
