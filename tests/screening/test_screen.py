"""What screening sets aside, and what it keeps."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentsf.core.edits import Edit, Event
from agentsf.core.past import PastWindow
from agentsf.core.series import Series
from agentsf.data.proposals import named_calendar
from agentsf.screening.screen import screen
from tests.support.series import CALENDARS, changed, sales


def series_of(values, every="day", **fields):
    times = pd.date_range("2020-01-06", periods=len(values), freq=CALENDARS[every][0])
    calendar = named_calendar(every, None)
    return Series(id="a", values=np.array(values, float), times=times, calendar=calendar, screen=screen, **fields)


def cut(values, every="day", **fields):
    return series_of(values, every, **fields).window(len(values), 7)


def kinds(window):
    return [(anomaly.kind, anomaly.rows[0]) for anomaly in window.anomalies]


@pytest.mark.parametrize("every", CALENDARS)
@pytest.mark.parametrize(
    ("back", "factor", "kind"),
    [(9, 10, "outlier"), (2, 1e4, "outlier"), (9, 0.01, "outlier"), (1, 10, "typo"), (1, 0.5, "unfinished")],
)
def test_a_fault_is_named_and_replaced_by_about_the_true_value(every, back, factor, kind):
    clean = sales(every)
    window = cut(changed(clean, -back, factor), every)
    assert kinds(window) == [(kind, len(clean) - back)]
    assert window.values == pytest.approx(clean, rel=0.2)
    assert np.array_equal(window.recorded, changed(clean, -back, factor))


@pytest.mark.parametrize("every", CALENDARS)
@given(seed=st.integers(0, 10_000))
def test_clean_data_is_left_alone(every, seed):
    assert not cut(sales(every, seed), every).anomalies


def test_several_faults_do_not_hide_each_other():
    values = changed(changed(sales(), [100, 233, -1], 10), [300, 301], 1e4)
    assert sorted(row for _, row in kinds(cut(values))) == [100, 233, 300, 301, 419]


def test_a_gross_value_is_found_in_an_item_that_seldom_sells():
    values = np.random.default_rng(0).poisson(0.3, 400).astype(float)
    values[350] = 5_000
    assert kinds(cut(values)) == [("outlier", 350)]


@given(rows=st.integers(2, 40), factor=st.sampled_from([0.02, 0.3, 3, 10, 100]))
def test_a_shift_that_has_lasted_is_kept(rows, factor):
    assert not cut(changed(sales(), slice(-rows, None), factor)).anomalies


@pytest.mark.parametrize(
    ("every", "rows"),
    [("day", [55, 419]), ("day", [20, 385]), ("day", [388, 419]), ("month", [35, 47]), ("week", [100, 152])],
)
def test_a_peak_that_recurs_is_kept(every, rows):
    assert not cut(changed(sales(every), rows, 10), every).anomalies


def test_a_jump_in_a_series_that_jumps_is_kept():
    rows = [*np.random.default_rng(1).choice(400, 9, replace=False), 419]
    assert not cut(changed(sales(), rows, np.linspace(6, 12, 10))).anomalies


def test_the_first_day_back_after_a_closure_is_kept():
    assert not cut(changed(sales(), slice(-30, -1), 0)).anomalies


@pytest.mark.parametrize("row", [380, 419])
def test_a_spike_that_a_note_or_a_column_explains_is_kept(row):
    values, marked = changed(sales(), row, 10), np.arange(427) == row
    assert cut(values).anomalies
    assert not cut(values, events=[Event(Edit("Festival", 0, 1), range(row, row + 1))]).anomalies
    for column in (marked * 1.0, np.where(marked, 1.99, 4.5), np.where(marked, "fair", "none")):
        assert not cut(values, known={"why": column}).anomalies


def test_a_column_that_echoes_the_typo_explains_nothing():
    values = changed(sales(), 380, 10)
    assert kinds(cut(values, past={"revenue": 3 * values})) == [("outlier", 380)]


@pytest.mark.parametrize(
    ("every", "zeros", "kind"),
    [("day", 10, "stock-out"), ("day", 60, "stopped"), ("hour", 30, "stock-out"), ("month", 5, "stopped")],
)
def test_closing_zeros(every, zeros, kind):
    values = changed(sales(every), slice(-zeros, None), 0)
    assert kinds(cut(values, every)) == [(kind, len(values) - zeros)]


def test_zeros_that_are_usual_are_no_stock_out():
    weekends = changed(sales(), np.arange(420) % 7 >= 5, 0)
    winters = changed(sales(rows=740), np.arange(740) % 365 < 30, 0)
    slow = np.append(np.random.default_rng(0).poisson(0.2, 400), np.zeros(15))
    for values in (weekends, winters, slow):
        assert np.array_equal(cut(values).values, values)
        assert {anomaly.kind for anomaly in cut(values).anomalies} <= {"pause"}


@given(origin=st.integers(10, 419), seed=st.integers(0, 100))
def test_a_window_is_screened_by_its_own_past_alone(origin, seed):
    values = changed(sales(), [origin - 1, origin // 2], 10)
    later = np.where(np.arange(420) < origin, values, np.random.default_rng(seed).lognormal(6, 2, 420))
    expected = cut(values[:origin])
    for source in (series_of(values), series_of(later), cut(later)):  # a window may be cut again
        window = source.window(origin, 7)
        assert np.array_equal(window.values, expected.values)
        assert window.anomalies == expected.anomalies


def test_the_truth_of_a_past_window_is_as_recorded():
    values = changed(sales(), 400, 100)
    assert np.array_equal(PastWindow.cut(cut(values), 395, 7).truth, values[395:402])


@given(st.lists(st.one_of(st.just(np.nan), st.just(0.0), st.floats(-1e12, 1e12)), min_size=1, max_size=60))
def test_any_values_stay_finite_and_can_be_restored(values):
    with np.errstate(divide="raise", invalid="raise"):
        window = cut(values)
    assert np.array_equal(window.recorded, values, equal_nan=True)
    assert np.isfinite(window.filled).all()


def test_a_known_column_beyond_its_past_range_is_named_and_stands():
    price = np.append(np.resize([2.0, 2.5, 3.0], 420), np.full(7, 1.4))
    series = series_of(sales(), known={"price": price, "row": np.arange(427.0)})
    window = series.window(420, 7)
    assert window.known["price"][420:].tolist() == [1.4] * 7
    assert window.known["row"][-1] == 426
    assert kinds(window) == [("out-of-range", 420)]
    assert kinds(replace(series, known={"price": np.minimum(price, 2)}).window(420, 7)) == [("never-varied", 420)]
