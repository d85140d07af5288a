"""One camera's clock, read from stamps of which a few are wrong.

A stamp that leaps is put to the vote of the events after it. That tells a stray stamp from a
silence or a reset, and the verdict does not depend on where the packets happen to end.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numba
import numpy as np

from rock_perception.events.packet import EVENT, joined, words_of

STEP_NS = 2_000_000  # the clock follows a step this short without a vote
JUMP_NS = 250_000_000  # a stamp farther off than this is a stray, a silence or a reset
VOTES = 4  # that many events decide, so up to that many strays in a row do no harm
PROOF_NS = 40_000_000  # a jump must also last this long, which a mistimed packet does not
PROOF_EVENTS = 1_000_000  # or for this many events, so that a stuck clock cannot fill the memory
DENSE_EVENTS = 16  # after this many events with no jump, a camera is not just ticking over

_UNSET = -(2**62)
_BELIEVED, _REFUTED, _UNDECIDED = range(3)


@dataclass(frozen=True)
class Stretch:
    """Believable events, in time order."""

    events: np.ndarray
    reached_ns: int  # the clock after them
    fresh: bool  # the clock started, or started again, with these events


class CameraClock:
    def __init__(self) -> None:
        self.strays = 0
        self._now_ns = _UNSET
        self._steady_events = 0
        self._undecided = np.empty(0, EVENT)

    def read(self, events: np.ndarray, *, last: bool = False) -> Iterator[Stretch]:
        """Events that await a vote come out of a later call, at the latest the `last` one."""
        if len(self._undecided):
            events = joined([self._undecided, events])
        elif len(events) and _runs_on(words_of(events), self._now_ns):
            self._now_ns = max(self._now_ns, int(events['stamp_ns'][-1]))
            self._steady_events += len(events)
            yield Stretch(events, self._now_ns, fresh=False)
            return
        reset = True
        while reset:
            fresh, stray = self._now_ns == _UNSET, np.zeros(len(events), bool)
            end, self._now_ns, self._steady_events, strays, ordered, reset = _follow(
                events['stamp_ns'], self._now_ns, self._steady_events, last, stray
            )
            kept, events = events[:end], events[end:]
            self.strays += strays
            if strays:
                kept = kept.compress(~stray[:end])
            if not ordered:
                kept = kept.take(np.argsort(kept['stamp_ns'], kind='stable'))
            if len(kept):
                yield Stretch(kept, self._now_ns, fresh)
            if reset:
                self._now_ns = _UNSET
        self._undecided = events


@numba.njit(cache=True, nogil=True)
def _runs_on(words: np.ndarray, now_ns: int) -> bool:
    """Whether the stamps go on from now, in order and in short steps, as they nearly always do."""
    longest_ns, later = np.uint64(0), words[2:]
    for i in range(len(later)):
        # Without its sign, a step back is longer than any other. Every other word is a stamp.
        longest_ns = max(longest_ns, np.uint64(0 if i & 1 else later[i] - words[i]))
    follows = now_ns != _UNSET and now_ns - JUMP_NS <= words[0] <= now_ns + STEP_NS
    return follows and bool(longest_ns <= STEP_NS)


@numba.njit(cache=True, nogil=True)
def _follow(
    stamps_ns: np.ndarray, now_ns: int, steady_events: int, last: bool, stray: np.ndarray
) -> tuple[int, int, int, int, bool, bool]:
    """Mark the strays, as far as a reset of the clock or a vote that is still open."""
    strays, ordered, previous_ns = 0, True, _UNSET
    refuted_until, refuted_ns = 0, _UNSET
    for i in range(len(stamps_ns)):
        stamp_ns = stamps_ns[i]
        if now_ns - JUMP_NS <= stamp_ns <= now_ns + STEP_NS and now_ns != _UNSET:
            now_ns = max(now_ns, stamp_ns)
        else:
            jump = not now_ns < stamp_ns <= now_ns + JUMP_NS
            verdict = _REFUTED
            if i >= refuted_until or abs(stamp_ns - refuted_ns) > PROOF_NS:
                verdict, voters, votes = _vote(stamps_ns[i:], now_ns, jump)
                if verdict == _REFUTED and votes >= VOTES:  # a whole block falls to one vote
                    refuted_until, refuted_ns = i + voters, stamp_ns
                elif verdict == _UNDECIDED and last:
                    likely = votes >= VOTES or steady_events < DENSE_EVENTS
                    verdict = _BELIEVED if likely and stamp_ns > now_ns else _REFUTED
            if verdict == _UNDECIDED or (verdict == _BELIEVED and stamp_ns < now_ns):
                return i, now_ns, steady_events, strays, ordered, verdict == _BELIEVED
            if verdict == _BELIEVED:
                now_ns, steady_events = stamp_ns, 0 if jump else steady_events
            elif jump:
                stray[i], strays = True, strays + 1
                continue
        ordered &= stamp_ns >= previous_ns
        previous_ns, steady_events = stamp_ns, steady_events + 1
    return len(stamps_ns), now_ns, steady_events, strays, ordered, False


@numba.njit(cache=True, nogil=True)
def _vote(stamps_ns: np.ndarray, now_ns: int, jump: bool) -> tuple[int, int, int]:
    """The verdict on the first stamp, how many events were read, and how many agreed."""
    stamp_ns = stamps_ns[0]
    if stamp_ns <= _UNSET or stamp_ns >= -_UNSET or _starts_early(stamps_ns, now_ns):
        return _REFUTED, 1, 0
    earliest_ns = stamp_ns - (JUMP_NS if jump else STEP_NS)
    latest_ns = now_ns - JUMP_NS if stamp_ns < now_ns else -_UNSET
    # A first stamp has no past to be judged by, so it waits for more of a future.
    needed = DENSE_EVENTS if now_ns == _UNSET or stamp_ns < now_ns else VOTES
    votes = lasting = 0
    for i in range(1, len(stamps_ns)):
        if earliest_ns <= stamps_ns[i] < latest_ns:
            votes += 1
            lasting += not jump or stamps_ns[i] >= stamp_ns + PROOF_NS
            if votes >= PROOF_EVENTS or (votes >= needed and lasting >= VOTES):
                return _BELIEVED, i, votes
        elif i - votes >= VOTES + votes // 4:
            return _REFUTED, i, votes
    return _UNDECIDED, len(stamps_ns), votes


@numba.njit(cache=True, nogil=True)
def _starts_early(stamps_ns: np.ndarray, now_ns: int) -> bool:
    """Whether a first stamp lies well before the dense stream that follows it."""
    if now_ns != _UNSET or len(stamps_ns) <= DENSE_EVENTS:
        return False
    following_ns = stamps_ns[VOTES : DENSE_EVENTS + 1]
    first_ns = following_ns.min()
    return stamps_ns[0] + JUMP_NS < first_ns and following_ns.max() < first_ns + JUMP_NS
