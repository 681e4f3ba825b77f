import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas import offsets

from agentsf.core.errors import InputError
from agentsf.data.calendars import infer_calendar
from agentsf.data.dates import parse_time
from tests.support.tables import counting, next_times, read, said


def dates(frequency, rows=60, start="2019-01-01", **more):
    return pd.date_range(start, periods=rows, freq=frequency, **more)


def hours(keep, rows=24 * 45, frequency="h", **more):
    times = dates(frequency, rows, "2024-03-04", **more)
    return times[keep(times)]


CALENDARS = {
    "month starts": (dates("MS"), 12),
    "month ends": (dates("ME"), 12),
    "mid-month": (dates("MS") + pd.Timedelta(days=14), 12),
    "the 28th": (dates("MS") + pd.Timedelta(days=27), 12),
    "the 30th": (pd.DatetimeIndex([pd.Timestamp("2019-01-30") + offsets.DateOffset(months=n) for n in range(60)]), 12),
    "last working day": (dates("BME"), 12),
    "first working day": (dates("BMS"), 12),
    "third Friday": (dates("WOM-3FRI"), 12),
    "last Thursday": (dates(offsets.LastWeekOfMonth(weekday=3)), 12),
    "every two months": (dates("2MS"), 6),
    "1st and 15th": (dates("SMS"), 24),
    "15th and last": (dates("SME"), 24),
    "15th and last, on working days": (pd.DatetimeIndex(map(offsets.BDay().rollback, dates("SME"))), 24),
    "quarter starts": (dates("QS"), 4),
    "quarter ends": (dates("QE"), 4),
    "fiscal quarters": (dates("QE-JAN"), 4),
    "last working day of a quarter": (dates("BQE"), 4),
    "half years": (dates("6MS"), 2),
    "year starts": (dates("YS", start="1950-01-01"), 1),
    "years to June": (dates("YE-JUN", start="1950-01-01"), 1),
    "years to February": (dates("YE-FEB", start="1950-01-01"), 1),
    "Saturdays": (dates("W-SAT"), 52),
    "fortnightly": (dates("2W-FRI"), 26),
    "4-weekly": (dates("4W-SUN"), 13),
    "4-4-5": (pd.Timestamp("2020-02-01") + pd.to_timedelta(np.cumsum([28, 28, 35] * 20), "D"), 12),
    "every 3 days": (dates("3D"), 1),
    "daily": (dates("D"), 7),
    "daily at nine": (dates("D", start="2020-01-01 09:00"), 7),
    "weekdays": (dates("B"), 5),
    "Sunday to Thursday": (dates(offsets.CDay(weekmask="Sun Mon Tue Wed Thu")), 5),
    "shut on Sundays": (dates(offsets.CDay(weekmask="1111110")), 6),
    "Monday, Wednesday and Friday": (dates(offsets.CDay(weekmask="1010100")), 3),
    "weekends": (dates(offsets.CDay(weekmask="0000011")), 2),
    "hourly": (dates("h", 200), 24),
    "half past": (dates("h", 200, "2020-01-01 00:30"), 24),
    "15 minutes": (dates("15min", 300), 96),
    "7 minutes": (dates("7min", 900), 1440),
    "seconds": (dates("s", 200), 60),
    "opening hours": (hours(lambda t: (t.hour >= 9) & (t.hour < 17)), 8),
    "office hours": (hours(lambda t: (t.hour >= 9) & (t.hour < 17) & (t.dayofweek < 5)), 8),
    "a lunch break": (
        hours(lambda t: t.hour.isin([9, 10, 11, 14, 15]) & (t.dayofweek < 6), frequency="30min", rows=2000),
        10,
    ),
    "short Saturdays": (hours(lambda t: (t.hour >= 9) & (t.hour < np.array([18] * 5 + [13, 0])[t.dayofweek])), 49),
    "a night shift": (hours(lambda t: (t.hour >= 22) | (t.hour < 4)), 6),
    "weekdays round the clock": (hours(lambda t: t.dayofweek < 5), 24),
    "hourly in Berlin": (dates("h", 660, "2024-03-04", tz="Europe/Berlin"), 24),
    "daily in New York": (dates("D", 60, "2024-01-15", tz="America/New_York"), 7),
    "monthly in Sydney": (dates("MS", tz="Australia/Sydney"), 12),
    "opening hours in London": (hours(lambda t: t.hour.isin(range(9, 17)), rows=24 * 28, tz="Europe/London"), 8),
}


@pytest.mark.parametrize("name", CALENDARS)
def test_future_dates_continue_the_calendar(name):
    times, season = CALENDARS[name]
    (series,) = read(counting(times[:-14])).series
    assert list(series.times) == list(times[:-14])
    assert list(series.calendar.after(series.times[-1], 14)) == list(times[-14:])
    assert series.calendar.season == season


@pytest.mark.parametrize("name", CALENDARS)
def test_missing_rows_are_unknown_and_leave_the_calendar_alone(name):
    times, _ = CALENDARS[name]
    absent = [5, 17, 18, 30]
    panel = read(counting(times[:-6]).drop(index=absent).sample(frac=1, random_state=0))
    (series,) = panel.series
    assert np.flatnonzero(np.isnan(series.values)).tolist() == absent
    assert list(series.calendar.after(series.times[-1], 6)) == list(times[-6:])
    assert "4 values missing" in said(panel)


@given(st.sampled_from(sorted(CALENDARS)), st.integers(0, 12), st.integers(1, 30))
def test_a_window_is_followed_by_the_rows_that_really_follow_it(name, start, origin):
    (series,) = read(counting(CALENDARS[name][0][start:])).series
    assert list(series.window(origin, 5).future_times) == list(series.times[origin : origin + 5])


@pytest.mark.parametrize(
    ("times", "following"),
    [
        (["2023-02-01", "2023-03-01"], "2023-04-01"),
        (["2023-01-31", "2023-02-28"], "2023-03-31"),
        (["2023-06-30", "2023-09-30"], "2023-12-31"),
        (["2021", "2022"], "2023-01-01"),
        (
            ["2024-01-04", "2024-01-05", "2024-01-08", "2024-01-09", "2024-01-10", "2024-01-11", "2024-01-12"],
            "2024-01-15",
        ),
        (["2024-01-01", "2024-01-02", "2024-01-04", "2024-01-05"], "2024-01-06"),
        (["2024-01-01", "2024-01-29", "2024-02-26", "2024-03-25"], "2024-04-22"),
    ],
)
def test_a_few_rows_are_enough(times, following):
    assert next_times(read(counting(times)).series[0], 1) == [following]


def test_weekday_prices_with_two_holidays_absent_have_no_weekends_and_two_gaps():
    days = pd.bdate_range("2024-11-18", "2024-12-27").drop(["2024-11-28", "2024-12-25"])
    panel = read(counting(days))
    assert next_times(panel.series[0]) == ["2024-12-30", "2024-12-31", "2025-01-01"]
    assert "2 values missing, and taken as unknown, not 0: 2024-11-28, 2024-12-25." in said(panel)


def test_an_offset_is_kept_and_nothing_moves_by_half_an_hour():
    times = [f"2024-05-01T{hour:02}:00:00+05:30" for hour in range(20)]
    assert next_times(read(counting(times)).series[0], 1) == ["2024-05-01T20:00:00+05:30"]


@pytest.mark.parametrize("zone", ["Europe/Paris", "America/Chicago", "Australia/Melbourne"])
def test_written_offsets_go_on_changing_with_the_clocks(zone):
    times = pd.date_range("2024-02-01", "2024-11-20", freq="h", tz=zone)
    (series,) = read(counting([time.isoformat() for time in times[:-2000]])).series
    assert not np.isnan(series.values).any()
    assert next_times(series, 2000) == [time.isoformat() for time in times[-2000:]]


def test_local_times_without_offsets_survive_both_clock_changes():
    local = pd.date_range("2024-03-25", "2024-10-29", freq="h", tz="Europe/Berlin")
    frame = counting(local.tz_localize(None))
    panel = read(frame)
    assert np.isnan(panel.series[0].values).sum() == 1
    assert next_times(panel.series[0], 1) == ["2024-10-29T01:00:00"]
    assert "clocks went back" in said(panel)
    for rows in (frame, frame[::-1]):
        (series,) = read(rows, timezone="Europe/Berlin").series
        assert list(series.times) == list(local)
        assert series.values.tolist() == frame["y"].tolist()
    with pytest.raises(InputError, match="never happened in America/Chicago"):
        read(counting(pd.date_range("2024-03-09", periods=72, freq="h")), timezone="America/Chicago")


def test_a_week_that_a_holiday_moved_keeps_its_value():
    fridays = dates("W-FRI").to_series()
    fridays.iloc[[10, -1]] -= pd.Timedelta(days=1)
    panel = read(counting(fridays.to_numpy()))
    assert list(panel.series[0].times) == list(dates("W-FRI"))
    assert panel.series[0].values.tolist() == list(range(1, 61))
    assert "Moved 2 rows" in said(panel)


@pytest.mark.parametrize(("frequency", "seconds"), [("h", 40), ("10min", 5), ("D", 7200), ("MS", 3 * 86_400)])
def test_readings_taken_a_little_early_or_late_keep_their_rows(frequency, seconds):
    jitter = pd.to_timedelta(np.random.default_rng(0).integers(-seconds, seconds, 200), "s")
    (series,) = read(counting(dates(frequency, 200) + jitter)).series
    assert series.values.tolist() == list(range(1, 201))
    assert np.abs(series.times - dates(frequency, 200)).max() <= pd.Timedelta(seconds=seconds)


@pytest.mark.parametrize(
    ("times", "following"),
    [
        (dates("MS", 30).append(dates("ME", 8, "2021-07-01")), "2022-03-31"),
        (dates("W-MON", 30).append(dates("W-SUN", 8, "2019-08-01")), "2019-09-29"),
    ],
)
def test_after_a_change_of_habit_the_latest_goes_on(times, following):
    (series,) = read(counting(times)).series
    assert (series.values.tolist(), next_times(series, 1)) == (list(range(1, 39)), [following])


def test_two_open_sundays_do_not_open_every_sunday():
    days = pd.date_range("2023-01-02", "2024-03-02")
    panel = read(counting(days[(days.dayofweek < 6) | days.isin(pd.to_datetime(["2023-12-10", "2023-12-17"]))]))
    assert next_times(panel.series[0], 1) == ["2024-03-04"]
    assert "Left out 2 rows off the calendar (first: 2023-12-10)" in said(panel)


def test_each_series_keeps_its_own_calendar():
    own = {
        "daily": dates("D", 400),
        "monthly": dates("MS", 14),
        "mondays": dates("W-MON"),
        "thursdays": dates("W-THU"),
        "shut on sundays": dates(offsets.CDay(weekmask="1111110"), 300),
    }
    panel = read(pd.concat([counting(times[:-3], unique_id=name) for name, times in own.items()]))
    for series in panel.series:
        assert not np.isnan(series.values).any()
        assert list(series.calendar.after(series.times[-1], 3)) == list(own[series.id][-3:])


def test_weekly_series_on_different_days_stay_weekly():
    frames = [counting(dates("W-MON"), unique_id="a"), counting(dates("W-TUE", 3), unique_id="b")]
    assert [next_times(one, 1) for one in read(pd.concat(frames)).series] == [["2020-03-02"], ["2019-01-22"]]


def test_series_of_five_rows_and_of_one_follow_the_long_ones():
    months = dates("ME", 40)
    frames = [
        counting(months, unique_id="long"),
        counting(months[-5:], unique_id="five"),
        counting(months[3:4], unique_id="one", y=50),
    ]
    found = {one.id: (len(one), *next_times(one, 1)) for one in read(pd.concat(frames)).series}
    assert found == {"five": (5, "2022-05-31"), "long": (40, "2022-05-31"), "one": (1, "2019-05-31")}


def test_sparse_items_stay_on_the_daily_calendar():
    rng, days = np.random.default_rng(0), dates("D", 200)
    frames = [counting(days[rng.random(200) < rng.uniform(0.03, 0.9)], unique_id=item) for item in range(200)]
    assert {one.calendar.label for one in read(pd.concat(frames)).series} == {"daily"}


def test_step_numbers_keep_their_stride():
    (series,) = read(pd.DataFrame({"step": [5, 15, 25, 45], "y": [1, 2, 3, 4]})).series
    assert list(series.times) == [5, 15, 25, 35, 45]
    assert next_times(series, 2) == ["55", "65"]


def test_years_far_from_today_continue():
    (series,) = read(pd.DataFrame({"year": range(1600, 1650), "y": 1.0}), horizon=1000).series
    assert next_times(series, 1000)[::999] == ["1650-01-01", "2649-01-01"]
    with pytest.raises(InputError, match="past the year 9999"):
        read(pd.DataFrame({"year": range(1600, 1650), "y": 1.0}), horizon=9000)


def test_uneven_times_stop_and_name_the_way_out():
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.random.default_rng(0).integers(0, 3e6, 300), "s")
    with pytest.raises(InputError, match=r"no even calendar.*--every day.*--aggregate"):
        read(counting(times))


def test_a_mistyped_year_is_named():
    times = [*dates("D", 100).strftime("%Y-%m-%d"), "2091-04-11"]
    with pytest.raises(InputError, match="row 100: 2091-04-11 lies far"):
        read(counting(times))


def test_one_date_needs_its_interval_named():
    with pytest.raises(InputError, match="--every"):
        read(counting(["2024-01-31"]))
    assert next_times(read(counting(["2024-01-01"]), every="month").series[0], 1) == ["2024-02-01"]


def test_a_calendar_is_inferred_across_a_repeat_and_a_gap():
    times = dates("10min", 500).delete(range(100, 109)).insert(50, dates("10min", 500)[50])
    assert infer_calendar(times).label == "every 10 minutes"


def test_a_typed_time_is_read_like_the_data():
    berlin = dates("h", tz="Europe/Berlin")
    assert parse_time("31 March 2024", dates("D")) == pd.Timestamp("2024-03-31")
    assert parse_time("2024-03", dates("MS")) == pd.Timestamp("2024-03-01")
    assert parse_time("2024-07-01 12:00", berlin) == parse_time("2024-07-01T10:00Z", berlin)
    assert parse_time("40", pd.RangeIndex(50)) == 40
    for text in ("01/02/2024", "soon", "40", ""):
        with pytest.raises(InputError):
            parse_time(text, dates("D"))
