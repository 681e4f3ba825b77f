"""The calendar that the hybrid finds by itself."""

import holidays
import numpy as np
import pandas as pd
import pytest

import agentsf
from agentsf.events.calendar.detection import detect_region
from tests.support.series import daily

DAYS = pd.date_range("2020-01-01", "2022-12-20")
QUICK = {"tools": "theta"}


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
