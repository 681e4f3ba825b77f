"""Listings with no LLM: which kinds count, for which series, and what is said of them."""

import numpy as np
import pandas as pd
import pytest

import agentsf
from agentsf.events.listing.rows import listed_of
from tests.support.listings import TEAMS, town
from tests.support.tables import read


def forecast(sales, notes=(), horizon=14, **options):
    return agentsf.forecast(sales, horizon, notes=notes, **{"tools": "seasonal-naive", "holidays": "none"} | options)


def finding(made, kind):
    return next(found for found in made.attrs["findings"] if found["kind"] == kind)


def effects(sales, listing, **options):
    [series] = read(sales, notes=listing, **options).series
    return {(own.name, own.timing): own for own in listed_of(series.window(len(series), 14)).effects}


def test_words_find_home_matches_and_each_says_why():
    sales, listing, truth = town()
    made = forecast(sales, listing, tools=None)
    assert np.abs(made["forecast"] / truth - 1).max() < 0.07
    assert list(finding(made, "listing")["kinds"]) == ["words: rovers v"]
    edits = finding(made, "edits")["edits"]
    assert [edit["note"] for edit in edits] == [
        row.note for row in listing.itertuples() if row.date > sales["ds"].max() and row.note.startswith("Rovers")
    ]
    for edit in edits:
        assert edit["kinds"] == ["words: rovers v"]
        assert len(edit["alike"]) == 3
        assert all(past["date"] < edit["date"] and 0.3 < past["share"] < 0.7 for past in edit["alike"])
    assert not made.attrs["attention"]


@pytest.mark.parametrize("seed", range(4))
def test_a_listing_that_does_not_matter_changes_nothing_not_even_screening(seed):
    sales, listing, _ = town(seed=seed, home=0)
    sales.loc[sales["ds"] == listing["date"].iloc[-25], "y"] *= 10
    with_it, without = (forecast(sales, notes, holidays="auto") for notes in (listing, ()))
    pd.testing.assert_frame_equal(with_it, without)
    assert "changed nothing" in finding(with_it, "listing")["message"]


def test_an_effect_on_the_next_row_is_measured_apart():
    found = effects(*town(after=0.2)[:2])
    assert found.keys() == {("words: rovers v", 0), ("words: rovers v", 1)}
    assert found["words: rovers v", 0].size == pytest.approx(0.5, abs=0.04)
    assert found["words: rovers v", 1].size == pytest.approx(0.2, abs=0.04)


def test_overlapping_kinds_and_holidays_each_get_their_own_share():
    sales, listing, _ = town(days=900)
    matches = listing[listing["note"].str.startswith("Rovers")]
    fairs = pd.concat([matches["date"][::2], sales["ds"][::23]]).drop_duplicates()
    sales["y"] += 60 * sales["ds"].isin(fairs)
    holidays = pd.to_datetime(["2022-07-04", "2023-07-04", "2022-12-26", "2023-12-25", "2024-01-01", "2023-01-02"])
    sales.loc[sales["ds"].isin(holidays), "y"] *= 0.3
    more = [
        pd.DataFrame({"date": fairs, "note": "Street fair"}),
        pd.DataFrame({"date": holidays, "note": "Rovers v X"}),
    ]
    found = effects(sales, pd.concat([listing, *more]), holidays="US")
    sizes = {name: own.size * (1 if own.is_share else 1 / 200) for (name, _), own in found.items()}
    assert sizes == pytest.approx({"words: rovers v": 0.5, "words: fair": 0.3}, abs=0.04)


def test_a_kind_that_stopped_mattering_is_dropped_and_a_typo_changes_no_size():
    then, listing, _ = town(days=900)
    now, _, _ = town(days=900, home=0)
    assert not effects(pd.concat([then[:400], now[400:]]), listing)
    then.loc[then["ds"] == listing["date"].iloc[200], "y"] *= 1000
    assert effects(then, listing)["words: rovers v", 0].size == pytest.approx(0.5, abs=0.04)


def test_each_series_has_its_own_kinds_and_a_row_may_name_its_series():
    (near, listing, _), (far, _, _) = town(), town(home=0)
    sales = pd.concat([near.assign(shop="near"), far.assign(shop="far"), near.assign(shop="other")])
    aimed = pd.concat([listing.assign(shop="near"), listing.assign(shop="far")])
    assert list(finding(forecast(sales, aimed), "listing")["kinds"]["words: rovers v"]) == ["near"]


def test_hourly_rows_take_the_hours_around_an_event():
    rng, times = np.random.default_rng(0), pd.date_range("2024-01-01", periods=24 * 120, freq="h")
    values, days = rng.normal(100, 4, len(times)), rng.choice(120, 40, replace=False)
    values[24 * days + 18] += 40
    values[24 * days + 21] += 80
    listing = pd.DataFrame(
        {"date": times[24 * days + 19] + pd.Timedelta("30min"), "note": [f"act{day}" for day in days]}
    )
    found = effects(pd.DataFrame({"ds": times, "y": values}), listing)
    assert {timing: round(own.size * (100 if own.is_share else 1), -1) for (_, timing), own in found.items()} == {
        -1: 40,
        2: 80,
    }


def test_a_kind_column_joins_rows_that_keep_their_own_text():
    sales, listing, _ = town()
    home = listing[listing["note"].str.startswith("Rovers")]
    few = home.assign(category="Football", attendance=5, location="Ground")
    assert few["note"].nunique() < 20
    made = forecast(sales, few)
    [edit, *_] = finding(made, "edits")["edits"]
    assert edit["note"].startswith("Rovers v") and edit["precedents"] > 50
    assert any("attendance, location" in line for line in made.attrs["messages"])
    many = listing.assign(
        note=[f"e{row}" for row in range(len(listing))], kind=np.where(listing.index.isin(home.index), "home", "other")
    )
    assert list(effects(sales, many)) == [("kind: home", 0)]


def test_a_misspelt_effect_is_asked_about():
    sales, listing, _ = town()
    with pytest.raises(agentsf.InputError, match="Did you mean 'effect'"):
        forecast(sales, listing.assign(efect="+20%"))


def test_notes_in_a_file_of_their_own_are_heeded_beside_a_listing():
    sales, listing, _ = town()
    day = sales["ds"].max() + pd.Timedelta(days=2)
    own = pd.DataFrame({"date": [day, day + pd.Timedelta(days=1)], "note": ["Shut", "Refit"], "effect": ["=0", ""]})
    made = forecast(sales, [listing, own])
    assert made.loc[made["ds"] == day, "forecast"].item() == 0
    assert ["Refit" in item["message"] for item in made.attrs["attention"]] == [True]


def calendar_of(*events):
    return (
        "BEGIN:VCALENDAR\r\nVERSION:2.0\r\n"
        + "".join(f"BEGIN:VEVENT\r\n{event}\r\nEND:VEVENT\r\n" for event in events)
        + "END:VCALENDAR\r\n"
    )


def test_a_calendar_file_gives_the_forecast_of_its_table(tmp_path):
    sales, listing, _ = town()
    events = (
        f"UID:{row.Index}\r\nDTSTART;TZID=Europe/London:{row.date:%Y%m%d}T210000\r\nDURATION:PT4H\r\nSUMMARY:{row.note}"
        for row in listing.itertuples()
    )
    (tmp_path / "town.ics").write_text(calendar_of(*events), "utf-8-sig")
    pd.testing.assert_frame_equal(forecast(sales, tmp_path / "town.ics"), forecast(sales, listing))


def test_a_calendars_recurrences_exceptions_and_cancellations(tmp_path):
    weekly = "UID:a\r\nDTSTART;VALUE=DATE:20220103\r\nRRULE:FREQ=WEEKLY;COUNT=4\r\n"
    weekly += "EXDATE;VALUE=DATE:20220110\r\nSUMMARY:Quiz\\, late\r\nCATEGORIES:pub"
    off = (
        "UID:a\r\nRECURRENCE-ID;VALUE=DATE:20220117\r\nDTSTART;VALUE=DATE:20220117\r\nSTATUS:CANCELLED\r\nSUMMARY:Quiz"
    )
    fair = "UID:b\r\nDTSTART;VALUE=DATE:20220201\r\nDTEND;VALUE=DATE:20220204\r\nSUMMARY:Fair\r\nLOCATION:Green"
    (path := tmp_path / "a.ics").write_text(calendar_of(weekly, off, fair))
    [series] = read(town()[0], notes=path).series
    assert [(event.text, event.edit.kind, list(event.rows)) for event in series.events] == [
        ("Quiz, late", "pub", [0]),
        ("Quiz, late", "pub", [21]),
        ("Fair @ Green", "fair @ green", [29, 30, 31]),
    ]
    for broken in (calendar_of(fair)[:-30], calendar_of("SUMMARY:No date"), calendar_of(fair.replace("0201", "1341"))):
        path.write_text(broken)
        with pytest.raises(agentsf.InputError, match=r"Cannot read a\.ics as a calendar"):
            read(town()[0], notes=path)


def test_very_many_events_add_up_to_the_change_in_the_forecast():
    rng, (sales, _, _) = np.random.default_rng(0), town(days=300, home=0)
    days = pd.date_range("2022-01-03", periods=314)
    listing = pd.DataFrame(
        {"date": rng.choice(days, 9000), "note": [f"{rng.choice(TEAMS[:3])} e{n}" for n in range(9000)]}
    )
    counts = listing[listing["note"].str.startswith("TeamA")].groupby("date").size().reindex(days, fill_value=0)
    sales["y"] += 10 * counts.to_numpy()[:300]
    made = forecast(sales, listing)
    assert sum(edit["change"] for edit in finding(made, "edits")["edits"]) == pytest.approx(
        10 * counts[300:].sum(), rel=0.1
    )


def test_a_scored_window_sees_a_row_only_once_it_is_known(tmp_path):
    sales, listing, _ = town()

    def errors(notes, **options):
        options |= {"methods": "hybrid", "tools": "seasonal-naive", "max_windows": 4, "holidays": "none"}
        return agentsf.evaluate(sales, 14, notes=notes, **options).query("method == 'hybrid'")["mae"].iloc[0]

    planned = errors(listing, notes_planned=True)
    assert errors(listing.assign(known=listing["date"] - pd.Timedelta(days=20))) == pytest.approx(planned, rel=0.01)
    assert errors(listing) > 1.3 * planned
