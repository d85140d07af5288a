"""Finding the offset between the cameras' clocks, which motion would turn into wrong depth.

The event rates give it roughly, and the rows of the two pictures give it finely.
"""

from collections import deque

import numpy as np

from rock_perception.events.packet import SIDES, EventPacket, Side
from rock_perception.events.rates import RateLog, match_rates
from rock_perception.events.row_lag import RowSample, fit_row_lag
from rock_perception.events.sightings import Sighting
from rock_perception.events.windows import RATE_HZ, SECOND_NS

MS = 1_000_000
# Unequal thresholds make one camera seem a little late, and so do unequal views of the roof.
LEAST_OFFSET_NS, LEAST_RATE_OFFSET_NS = 2_500_000, 6 * MS
LEAST_REFINEMENT_NS = 400_000
LINEAR_NS = 12 * MS  # after a smaller correction, earlier samples still serve
PROVEN_WITHIN_NS = 4 * MS
CALIBRATION_PX = 0.1  # how far the rows of a good calibration are off
MOST_SAMPLES = 60
PATIENCE_TICKS = 45  # motion that stays too steady for a proof gets the benefit of the doubt
TRIAL_TICKS = RATE_HZ
APART_NS = 50 * MS  # cameras that are in step keep overtaking each other, packet by packet
DOUBT_NS = SECOND_NS // 2  # how long they may seem not to, since packets can be held up
LONGEST_STEP_NS = 100 * MS  # a leap of the left clock is no evidence, so it counts for only this


class ArrivalOrder:
    """What the order of the packets says. A late delivery looks the same as a slow clock."""

    def __init__(self) -> None:
        self._newest_ns: dict[Side, int] = {}
        self._leads_ns = deque[int](maxlen=51)
        self._apart_ns = DOUBT_NS

    @property
    def in_step(self) -> bool:
        return self._apart_ns < DOUBT_NS

    @property
    def right_lead_ns(self) -> int | None:
        leads_ns = sorted(self._leads_ns)
        return leads_ns[len(leads_ns) // 2] if leads_ns else None

    def add(self, side: Side, packet: EventPacket, offset_ns: int) -> None:
        stamp_ns = int(packet.events['stamp_ns'][-1])
        step_ns = stamp_ns - self._newest_ns.get(side, stamp_ns)
        self._newest_ns[side] = stamp_ns
        if len(self._newest_ns) == len(SIDES):
            self._leads_ns.append(self._newest_ns['right'] - self._newest_ns['left'])
            if abs(self._leads_ns[-1] - offset_ns) <= APART_NS:
                self._apart_ns = 0
            elif side == 'left':
                self._apart_ns += min(max(step_ns, 0), LONGEST_STEP_NS)


class Synchroniser:
    def __init__(self, offset_ns: int = 0, trusted: bool = False) -> None:
        self.offset_ns = offset_ns  # how far the right clock is taken to be ahead
        self.trusted_offset_ns = offset_ns if trusted else 0  # the last that was not just a trial
        self.is_trusted, self.is_proven = trusted, False
        self._down_px_s = 0.0  # the picture's speed, as last seen
        self._arrivals, self._was_in_step = ArrivalOrder(), False
        self._rates = {side: RateLog() for side in SIDES}
        self._rates_read_to = 0  # of the right camera
        self._samples = deque[RowSample](maxlen=MOST_SAMPLES)
        self._last: Sighting | None = None
        self._bound_ns = np.inf  # on what is left of the offset, by the pictures
        self._ticks = self._fruitless_ticks = self._corrected_at = self._right_heard_at = 0
        self._matched_ticks = 0  # since the last doubt
        self._is_hinted = False  # the pictures lean towards an offset, but do not yet prove it

    @property
    def is_suspect(self) -> bool:
        """There is a sign of an offset, and no proof of its size."""
        apart = self._arrivals.right_lead_ns is not None and not self._arrivals.in_step
        sending = self._ticks - self._right_heard_at < TRIAL_TICKS / 2
        return not self.is_trusted and sending and (apart or bool(self.offset_ns))

    @property
    def is_closing_in(self) -> bool:
        """The pictures lean towards an offset, and may prove it at any moment."""
        return self._is_hinted and not self.is_trusted and bool(self._last and self._last.rows)

    @property
    def row_doubt_px(self) -> float:
        """How far the error of a correction may put the rows apart."""
        return abs(self._down_px_s) * LEAST_OFFSET_NS / 2 / SECOND_NS if self.offset_ns else 0.0

    @property
    def _refined_offset_ns(self) -> int:
        """With the last fraction of a millisecond, which is not worth a correction in mid-run."""
        residual = fit_row_lag(self._samples) if self.offset_ns else None
        if residual and residual.is_smooth and residual.sigma_ns < LEAST_OFFSET_NS:
            return _unless_slight(self.offset_ns + round(residual.offset_ns))
        return self.offset_ns

    def conclude(self) -> None:
        """No more evidence will come."""
        if self.offset_ns:  # one that is on trial stays suspect, though its camera has ended
            self._right_heard_at = self._ticks
        self.is_trusted |= not (self.offset_ns or self._is_hinted or self.is_suspect)
        if self.is_trusted:
            self.offset_ns = self.trusted_offset_ns = self._refined_offset_ns

    def restart(self) -> None:
        """A driver that starts again has a new offset."""
        self.doubt()
        self.offset_ns = self.trusted_offset_ns = 0
        self._arrivals, self._was_in_step = ArrivalOrder(), False

    def doubt(self) -> None:
        self.is_trusted = self.is_proven = self._is_hinted = False
        self._bound_ns, self._fruitless_ticks, self._matched_ticks = np.inf, 0, 0
        self.forget_rows()

    def forget_rows(self) -> None:
        self._samples.clear()
        self._last = None

    def add(self, side: Side, packet: EventPacket) -> None:
        if len(packet.events):
            self._arrivals.add(side, packet, self.offset_ns)
            self._rates[side].add(packet)
            self._right_heard_at = self._ticks if side == 'right' else self._right_heard_at

    def tick(self, sighting: Sighting | None, mismatched: bool) -> None:
        """`mismatched` says that the pictures do not fit together at the present offset."""
        lost = mismatched or not self._arrivals.in_step
        if self._was_in_step and not self._arrivals.in_step:
            self.doubt()
        self._was_in_step, self._ticks = self._arrivals.in_step, self._ticks + 1
        if sighting:
            self._read_pictures(sighting)
        if self._ticks % (RATE_HZ if self.is_trusted and not lost else 3) == 0:
            self._read_rates(lost)
        if sighting and sighting.rows:
            self._fruitless_ticks, self._matched_ticks = 0, self._matched_ticks + 1
        elif lost and self.offset_ns and not self.is_trusted:
            self._fruitless_ticks += 1
            if self._fruitless_ticks > TRIAL_TICKS:
                self._correct(0)
        unopposed = self._matched_ticks >= PATIENCE_TICKS and not self.is_suspect
        self.is_trusted |= self.is_proven or unopposed
        if self.is_trusted:
            self.trusted_offset_ns = self.offset_ns

    def _read_pictures(self, sighting: Sighting) -> None:
        last, self._last = self._last, sighting
        if not (sighting.rows and last and last.rows and last.tick == sighting.tick - 1):
            return
        if sighting.motion_px is None:
            return
        across_px_s, down_px_s = RATE_HZ * sighting.motion_px
        self._down_px_s = down_px_s
        rows_px = (sighting.rows.centre_px + last.rows.centre_px) / 2
        heading = down_px_s / max(np.hypot(across_px_s, down_px_s), 1e-3)
        self._samples.append(RowSample(down_px_s, heading, rows_px))
        # A knock could cancel the offset's effect on the rows, but only by chance.
        bound_ns = SECOND_NS * (abs(rows_px) + CALIBRATION_PX) / max(abs(down_px_s), 1e-3)
        hinted = False
        if residual := fit_row_lag(self._samples):
            size_ns, sigma_ns = abs(residual.offset_ns), residual.sigma_ns
            if residual.is_smooth and size_ns > self._least_correction_ns(sigma_ns):
                self._correct(self.offset_ns + round(residual.offset_ns))
                return
            hinted = size_ns > max(LEAST_OFFSET_NS, 2 * sigma_ns)
            bound_ns = min(np.inf if hinted else bound_ns, size_ns + 2 * sigma_ns)
        self._bound_ns, self._is_hinted = bound_ns, hinted
        self.is_proven |= bool(bound_ns < PROVEN_WITHIN_NS)

    def _least_correction_ns(self, sigma_ns: float) -> float:
        """Cameras that seem to be in step are left alone on anything short of certainty."""
        if not self.offset_ns:
            return max(LEAST_OFFSET_NS, 4 * sigma_ns)
        sigmas = 2 if len(self._samples) >= PATIENCE_TICKS else 3
        return max(LEAST_REFINEMENT_NS, sigmas * sigma_ns)

    def _read_rates(self, lost: bool) -> None:
        left, right = self._rates.values()
        read_to, self._rates_read_to = self._rates_read_to, right.newest
        if right.newest == read_to or not (match := match_rates(left, right, self.offset_ns)):
            return
        error_ns = abs(match.offset_ns - self.offset_ns)
        # Where the pictures can tell the offset, they tell it better.
        residual = fit_row_lag(self._samples)
        sigma_ns = min(residual.sigma_ns if residual else np.inf, self._bound_ns / 2)
        outdone = not lost and 4 * sigma_ns < max(error_ns, LEAST_RATE_OFFSET_NS)
        if outdone or match.gain < 2 or error_ns < LEAST_RATE_OFFSET_NS:
            heard = self._ticks - self._corrected_at >= TRIAL_TICKS / 2 and not self._is_hinted
            agrees = match.is_clear and error_ns < PROVEN_WITHIN_NS / 2
            if agrees and heard and not (outdone or lost):
                self.is_proven = True
        elif match.is_clear or (lost and error_ns > APART_NS):
            self._correct(match.offset_ns if abs(match.offset_ns) >= LEAST_RATE_OFFSET_NS else 0)

    def _correct(self, offset_ns: int) -> None:
        step_ns = _unless_slight(offset_ns) - self.offset_ns
        samples = [RowSample(v, h, rows + v * step_ns / SECOND_NS) for v, h, rows in self._samples]
        if abs(step_ns) > LEAST_OFFSET_NS:
            self.doubt()
        self.forget_rows()
        self._samples.extend(samples if abs(step_ns) < LINEAR_NS else ())
        self.offset_ns, self._corrected_at = self.offset_ns + step_ns, self._ticks


def _unless_slight(offset_ns: int) -> int:
    return offset_ns if abs(offset_ns) >= LEAST_OFFSET_NS else 0
