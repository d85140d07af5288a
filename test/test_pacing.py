import pytest

from rock_perception.recordings.pacing import Pacing


def test_no_offset_reset_or_gap_stalls_a_replay():
    pacing, year_s = Pacing(), 365 * 86400
    sent = (
        ('left', 5),
        ('left', 5.1),
        ('right', 900),
        ('right', 900.2),
        ('left', 0),
        ('left', year_s),
    )
    due_s = [pacing.due_s(side, round(stamp_s * 1e9)) for side, stamp_s in sent]
    assert due_s == pytest.approx([0, 0.1, 0.1, 0.3, 0.1, 1.1])
