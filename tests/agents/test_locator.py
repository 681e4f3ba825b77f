"""An LLM names the region from the description, and the numbers may overrule it."""

import json

import holidays
import numpy as np
import pandas as pd
import pytest

import agentsf
from tests.support.llm_server import scripted_llm
from tests.support.reviewers import is_review, silent


def office(region, freq="D"):
    days = pd.date_range("2022-01-01", "2024-03-20")
    off = days.isin(
        pd.DatetimeIndex(list(holidays.country_holidays(region, years=range(2022, 2025))) if region else [])
    )
    values = np.where(off | (days.dayofweek > 4), 40, 100) * np.random.default_rng(0).normal(1, 0.05, len(days))
    return pd.Series(values, days).resample(freq).sum()[1:-1].rename_axis("ds").rename("y").reset_index()


def calendars(table, reply, **options):
    with scripted_llm(lambda prompt: silent(prompt) if is_review(prompt) else json.dumps({"region": reply})) as llm:
        made = agentsf.forecast(table, 7, tools="naive", describe="Calls to an office", **llm.options, **options)
    found = [(own["region"], own["named_by_llm"]) for own in made.attrs["findings"] if own["kind"] == "calendar"]
    return found, llm.prompts


@pytest.mark.parametrize(
    ("truth", "reply", "used"),
    [
        ("LU", "LU", [("LU", True)]),
        ("JP", "BR", [("JP", False)]),
        ("JP", "jp-nowhere", [("JP", True)]),
        ("JP", "Atlantis", [("JP", False)]),
        (None, "BR", []),
    ],
)
def test_the_named_region_is_used_if_the_numbers_agree(truth, reply, used):
    found, prompts = calendars(office(truth), reply)
    assert found == used
    assert sum(not is_review(prompt) for prompt in prompts) == 1 and len(prompts) <= 25


def test_weekly_rows_cannot_tell_and_a_named_calendar_is_not_asked_about():
    assert calendars(office("JP", "W"), "JP")[0] == [("JP", True)]
    assert all(map(is_review, calendars(office("JP"), "BR", holidays="JP")[1]))


def test_no_past_window_is_told_of_a_holiday_that_was_declared_for_one_year():
    table = office("GB")
    prompts = calendars(table, "", holidays="GB-ENG")[1]
    coming = [prompt.partition("The forecast, from")[2] for prompt in prompts]
    assert any("2023-05-08" in text or "2023-05-07" in text or "May Day" in text for text in coming)
    assert not any("Coronation" in text or "State Funeral" in text for text in coming)
    before = table[table["ds"] < "2023-05-05"]
    assert "Coronation" in "".join(agentsf.forecast(before, 7, tools="naive", holidays="GB-ENG").attrs["messages"])
