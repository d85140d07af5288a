import numpy as np
import pytest

from rock_perception.recordings.sources import Sources
from rock_perception.report.findings import findings
from rock_perception.report.run_log import TIMELINE_BINS, RunLog, Timeline


def test_a_long_timeline_keeps_its_shape_in_few_bins():
    timeline, ticks = Timeline(), 3 * TIMELINE_BINS
    for tick in range(ticks):
        timeline.add({'rock': tick} | ({'range_m': 2} if tick < ticks / 2 else {}))
    np.testing.assert_array_equal(timeline.series('rock'), np.arange(1.5, ticks, 4))
    np.testing.assert_array_equal(timeline.series('range_m'), np.repeat([2, np.nan], ticks // 8))
    assert (timeline.mean('range_m'), timeline.mean('unknown')) == (2, None)


@pytest.mark.parametrize(
    ('unknown', 'with_depth', 'expected'),
    [
        (5, 90, []),
        (80, 10, ['80% of the view is unknown']),
        (5, 10, ['90% of the view is without depth']),
    ],
)
def test_warns_where_most_of_the_view_has_no_answer(unknown, with_depth, expected):
    log = RunLog(Sources({'left': 'a', 'right': 'b'}))
    log.ticks = log.depth_ticks = 1
    log.timeline.add({'unknown': unknown, 'paired_with_depth': with_depth})
    assert [warning.partition('.')[0] for warning in findings(log, '')] == expected
