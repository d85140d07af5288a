import numpy as np

from rock_perception.report.run_log import TIMELINE_BINS, Timeline


def test_a_long_timeline_keeps_its_shape_in_few_bins():
    timeline, ticks = Timeline(), 3 * TIMELINE_BINS
    for tick in range(ticks):
        timeline.add({'rock': tick} | ({'range_m': 2} if tick < ticks / 2 else {}))
    np.testing.assert_array_equal(timeline.series('rock'), np.arange(1.5, ticks, 4))
    np.testing.assert_array_equal(timeline.series('range_m'), np.repeat([2, np.nan], ticks // 8))
    assert (timeline.mean('range_m'), timeline.mean('unknown')) == (2, None)
