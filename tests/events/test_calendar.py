"""The calendar that the hybrid finds by itself."""

import holidays
import numpy as np
import pandas as pd
import pytest

import agentsf
from agentsf.events.calendar.detection import _calendars, detect_regions
from agentsf.events.calendar.holidays import FEASTS, holidays_of
from benchmarks import look_alikes
from tests.support.series import daily
from tests.support.tables import read

DAYS = pd.date_range("2020-01-01", "2022-12-20")
QUICK = {"tools": "theta"}


def detect_region(windows):
    return detect_regions(windows, ["a"]).get("a")


def off(days, country, part=None):
    return days.normalize().isin(
        pd.to_datetime(list(holidays.country_holidays(country, part, years=range(2010, 2024))))
    )


def commuters(resting, days=DAYS, seed=0):
    return np.where(resting | (days.weekday > 4), 40, 100) * np.random.default_rng(seed).normal(1, 0.04, len(days))


def forecast(days, values, horizon, **options):
    made = agentsf.forecast(pd.DataFrame({"ds": days, "y": values}), horizon, **QUICK, **options)
    return made.set_index("ds")["forecast"], "\n".join(made.attrs["messages"])


@pytest.mark.parametrize("region", ["US", "JP", "FR", "DE-BY"])
def test_the_region_is_told_from_the_numbers(region):
    resting = off(DAYS, *region.split("-"))
    found = detect_region([daily(commuters(resting)).window(len(DAYS), 7)])
    working = DAYS.weekday < 5
    assert found.split("-")[0] == region.split("-")[0]
    assert (off(DAYS, *found.split("-")) != resting)[working].sum() <= 2


def test_noise_has_no_region_and_is_forecast_as_with_none():
    assert not any(detect_region([daily(commuters(False, seed=seed)).window(len(DAYS), 7)]) for seed in range(20))
    assert forecast(DAYS, commuters(False), 14)[0].equals(forecast(DAYS, commuters(False), 14, holidays="none")[0])


def test_by_default_a_holiday_is_foreseen_by_its_weekday_and_the_calendar_is_named():
    values = commuters(off(DAYS, "US"))
    (auto, said), (none, _) = forecast(DAYS, values, 14), forecast(DAYS, values, 14, holidays="none")
    assert auto[["2022-12-25", "2022-12-26", "2022-12-27"]].tolist() == pytest.approx([40, 40, 100], rel=0.1)
    assert none["2022-12-26"] > 80
    assert "holidays like those of US" in said


def test_a_bridge_day_is_measured():
    resting = off(DAYS, "FR")
    bridges = (np.roll(resting, 1) & (DAYS.weekday == 4)) | (np.roll(resting, -1) & (DAYS.weekday == 0))
    past = DAYS < "2022-10-28"
    made, _ = forecast(DAYS[past], (commuters(resting) * np.where(bridges, 0.7, 1))[past], 7, holidays="FR")
    assert made["2022-10-31":"2022-11-02"].tolist() == pytest.approx([70, 40, 100], rel=0.12)


def test_a_holiday_has_a_sundays_hours():
    hours = pd.date_range("2021-11-01", "2022-07-03 23:00", freq="h")
    resting = off(hours, "US") | (hours.weekday > 4)
    values = np.where(resting, 20 + 60 * (hours.hour == 14), 20 + 80 * (hours.hour == 8))
    noisy = values * np.random.default_rng(0).normal(1, 0.05, len(hours))
    made = agentsf.forecast(pd.DataFrame({"ds": hours, "y": noisy}), 24, holidays="US")["forecast"]
    assert made[[8, 14]].tolist() == pytest.approx([20, 80], abs=12)


def test_months_follow_their_working_days():
    days = pd.date_range("2012-01-01", "2021-12-31")
    months = pd.Series(commuters(False, days), days).resample("MS").sum()
    past, truth = months[:-12], months[-12:]
    auto, none = ((forecast(past.index, past, 12, holidays=how)[0] - truth).abs().mean() for how in ("auto", "none"))
    assert auto < 0.6 * none


def test_holidays_after_the_origin_choose_no_calendar():
    cutoff, plain = "2021-05-29", commuters(False)
    altered = np.where(cutoff < DAYS, commuters(off(DAYS, "US")), plain)
    runs = [
        agentsf.evaluate(
            pd.DataFrame({"ds": DAYS, "y": y}), 7, methods="hybrid", cutoff=cutoff, max_windows=1, **QUICK
        ).attrs["findings"]
        for y in (plain, altered)
    ]
    assert detect_region([daily(altered).window(len(DAYS), 7)])
    assert not any("holidays like" in finding["message"] for run in runs for finding in run)


def regions_of(**values):
    windows = [daily(own, id).window(len(own), 7) for id, own in values.items()]
    return detect_regions(windows, list(values))


def test_each_series_has_its_own_calendar_or_none_and_those_that_agree_share_one():
    us, de, faint = off(DAYS, "US"), off(DAYS, "DE"), np.random.default_rng(3).normal(1, 0.6, len(DAYS))
    series = {"us": 9 * commuters(us), "de": commuters(de, seed=1), "de too": commuters(de, seed=2)}
    assert regions_of(**series, plain=commuters(False, seed=4)) == {"us": "US", "de": "DE", "de too": "DE"}
    assert regions_of(faint=commuters(us) * faint) == {}
    assert regions_of(us=commuters(us), faint=commuters(us) * faint, young=commuters(us)[:30]) == dict.fromkeys(
        ["us", "faint", "young"], "US"
    )


def test_the_smaller_countrys_holiday_is_foreseen():
    case = look_alikes.another_country(np.random.default_rng(0))
    made = agentsf.forecast(case.data, case.horizon, **QUICK).set_index(["unique_id", "ds"])["forecast"]
    assert made["it"].tolist() == pytest.approx(case.truth, rel=0.2)
    assert made["US", "2024-10-03"] == pytest.approx(made["US", "2024-10-02"], rel=0.1)


def test_what_merely_recurs_is_seldom_taken_for_a_calendar():
    rng = np.random.default_rng(11)
    tables = (look_alikes.without_a_calendar(rng) for _ in range(150))
    windows = (read(table).series[0].window(len(table), 1) for table in tables)
    assert sum(bool(detect_regions([window], [window.id])) for window in windows) <= 3


def test_rows_that_a_note_explains_show_no_calendar():
    matches = off(DAYS, "IR")
    values = commuters(False) * np.where(matches, 1.5, 1)
    assert "holidays like" in forecast(DAYS, values, 1)[1]
    assert "holidays like" not in forecast(DAYS, values, 1, notes=pd.DataFrame({"date": DAYS[matches], "note": "M"}))[1]


def test_christmas_and_easter_alone_name_no_region():
    resting = DAYS.isin(pd.to_datetime(list(holidays_of(FEASTS, 2020, 2022))))
    made, said = forecast(DAYS, commuters(resting), 7)
    assert made["2022-12-26"] == pytest.approx(40, rel=0.15)
    assert "no region's other holidays" in said


def test_a_holiday_that_is_milder_than_the_rest_does_not_raise_a_saturday():
    days = pd.date_range("2023-01-01", "2024-10-06")
    usual = np.where(off(days, "ES") | days.isin(pd.to_datetime(list(holidays.ES(years=2024)))), 40.0, 100)
    values = np.minimum(usual, np.array([100] * 5 + [55, 40])[days.weekday])
    values[days == "2023-10-12"] = 65
    made, said = forecast(days, values * np.random.default_rng(0).normal(1, 0.02, len(days)), 7, holidays="ES")
    assert 38 < made["2024-10-12"] < 55
    assert "'National Day' on 2024-10-12: -" in said


@pytest.mark.parametrize("damage", ["", "[1]", '{"US": ["soon"]}'])
def test_a_damaged_store_of_calendars_is_made_again(damage, tmp_path, monkeypatch):
    monkeypatch.setenv("AGENTSF_HOME", str(tmp_path))
    sound = _calendars("DE", 2023, 2023)
    (kept,) = (tmp_path / "calendars").iterdir()
    whole = kept.read_bytes()
    kept.write_text(damage)
    assert (_calendars("DE", 2023, 2023).keys(), kept.read_bytes()) == (sound.keys(), whole)
