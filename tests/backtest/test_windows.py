from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from agentsf.backtest.windows import split_past
from tests.support.series import daily


@given(st.integers(5, 300), st.integers(1, 12), st.integers(1, 9), st.lists(st.integers(0, 9), min_size=1, max_size=3))
def test_parts_are_in_time_order_and_no_targets_overlap(rows, horizon, width, counts):
    series = [daily(np.arange(rows), id=str(n)) for n in range(width)]
    parts = split_past(series, horizon, counts, rows_before=4)

    targets = [(past.window.id, value) for part in parts for past in part for value in past.truth]
    assert len(targets) == len(set(targets)) == horizon * sum(map(len, parts))
    filled = [[past.window.origin for past in part] for part in parts if part]
    assert all(max(early) + horizon <= min(late) for early, late in pairwise(filled))
    assert all(origin >= 4 for part in filled for origin in part)
    if (rows - 4) // horizon >= sum(counts):
        assert list(map(len, parts)) == counts


def test_many_short_series_make_up_for_few_origins():
    series = [daily(np.arange(20), id=str(n)) for n in range(10)]
    assert list(map(len, split_past(series, 5, [6, 6], rows_before=10))) == [6, 6]


@given(st.integers(200, 300), st.integers(1, 9), st.integers(1, 12), st.integers(1, 9))
def test_steady_windows_end_near_the_last_row_and_stay_put_as_the_series_grow(rows, added, horizon, width):
    def windows(rows):
        series = [daily(np.arange(rows), id=str(n)) for n in range(width)]
        [part] = split_past(series, horizon, [12], rows_before=4, steady=True)
        return {(past.window.origin, past.window.id) for past in part}

    before, after = windows(rows), windows(rows + added)
    assert len(before) == len(after) == 12
    assert rows - horizon < max(before)[0] + horizon <= rows
    assert all(origin + horizon > rows for origin, _ in after - before)
