"""Calendars unlike Europe's, and days of the month: each coming row is within 15% of its truth."""

import holidays
import numpy as np
import pandas as pd
import pytest

import agentsf


def worst_miss(truth, horizon, noise=0.03, **options):
    """`truth` is a series by date, whose last rows are to be forecast."""
    past = (truth * np.random.default_rng(0).normal(1, noise, len(truth)))[:-horizon]
    made = agentsf.forecast(pd.DataFrame({"ds": past.index, "y": past.to_numpy()}), horizon, **options)
    return np.abs(made["forecast"].to_numpy() / truth[-horizon:].to_numpy() - 1).max()


def office(days, is_open):
    return pd.Series([100.0 if is_open(day.date()) else 30.0 for day in days], days)


def test_make_up_working_days():
    china = holidays.CN(years=range(2021, 2025))
    assert worst_miss(office(pd.date_range("2021-06-01", "2024-05-13"), china.is_working_day), 21, holidays="CN") < 0.15


def test_optional_holidays():
    carnival = holidays.BR(years=range(2021, 2025), categories="optional", language="en_US").get_named("Carnival")
    off = {*holidays.BR(years=range(2021, 2025)), *carnival}
    truth = office(pd.date_range("2021-06-01", "2024-02-18"), lambda day: day.weekday() < 5 and day not in off)
    assert worst_miss(truth, 14, holidays="BR") < 0.15


def test_hourly_rows_where_the_weekend_is_friday_and_saturday():
    hours, israel = pd.date_range("2023-06-01", "2024-06-13 23:00", freq="h"), holidays.IL(years=(2023, 2024))
    busy = np.array([{4: 0.4, 5: 0}.get(time.weekday(), 1) * (time.date() not in israel) for time in hours])
    truth = pd.Series(30 + 100 * busy * np.exp(-(((hours.hour - 12) / 4) ** 2)), hours)
    assert worst_miss(truth, 72, holidays="IL") < 0.15


def eid(days):
    """How many days each is after the first of Eid al-Adha."""
    found = holidays.TR(years=range(2015, 2026), language="en_US").get_named("Eid al-Adha")
    named = pd.DatetimeIndex(sorted(found))
    starts = named[np.append(True, np.diff(named).astype("m8[D]").astype(int) > 100)]
    return np.array([(days - start).days for start in starts])


def test_a_festival_that_lasts_longer_than_its_named_days():
    days = pd.date_range("2022-06-01", "2024-06-28")
    on = ((eid(days) >= -1) & (eid(days) <= 6)).any(axis=0)
    assert worst_miss(pd.Series(np.where(on, 200.0, 100.0), days), 21, holidays="TR") < 0.15


def test_a_festival_that_moves_in_weekly_rows():
    days = pd.date_range("2018-01-01", "2024-07-14")
    on = ((eid(days) >= 0) & (eid(days) <= 2)).any(axis=0)
    weeks = pd.Series(np.where(on, 300.0, 100.0), days).resample("W-MON", label="left", closed="left").sum()
    assert worst_miss(weeks, 8, holidays="TR") < 0.15


@pytest.mark.parametrize("spikes", [(1, 15), (25,)])
def test_spikes_on_fixed_days_of_the_month(spikes):
    days = pd.date_range("2022-03-01", "2024-04-05")
    truth = pd.Series(
        np.array([90, 95, 100, 105, 120, 70, 60])[days.dayofweek] * (1 + 1.0 * days.day.isin(spikes)), days
    )
    assert worst_miss(truth, 35) < 0.15


def test_a_calendar_that_has_run_out_says_so():
    table = pd.DataFrame({"ds": pd.date_range("2039-10-01", periods=100), "y": np.arange(100) % 7})
    for region, count in (("IN", 1), ("LK", 1), ("US", 0)):
        made = agentsf.forecast(table, 7, holidays=region, tools="naive")
        assert sum("lacks some or all holidays of 2040" in item["message"] for item in made.attrs["attention"]) == count
