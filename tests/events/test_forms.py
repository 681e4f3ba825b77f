"""Each form of a note, through a whole forecast with no LLM."""

import csv
import re
from functools import cache

import numpy as np
import pandas as pd
import pytest

import agentsf
from tests.support.series import changed, frame, sales

SALES = sales(rows=140)
DAYS = pd.date_range("2020-01-01", periods=154)
TODAY, COLUMNS = 140, ["date", "end", "on", "unique_id", "effect", "note"]


def note(first, last="", effect="", on="", id="s0"):
    days = [f"{DAYS[row]:%Y-%m-%d}" if isinstance(row, int) else row for row in (first, last)]
    return [*days, on, id, effect, f"Note {first}"]


def forecast(data, *rows, **options):
    notes = pd.DataFrame(rows, columns=COLUMNS) if rows else None
    return agentsf.forecast(data, 14, notes=notes, **{"tools": "chronos-2", "level": [80, 99.5]} | options)


def means(result, id="s0"):
    return result.loc[result["unique_id"] == id, "forecast"].to_numpy()


@cache
def plain():
    return means(forecast(frame(SALES)))


@pytest.mark.parametrize(
    ("row", "factors"),
    [
        (note(TODAY, "onward", "=0", "Sun"), np.where(DAYS[TODAY:].dayofweek == 6, 0, 1)),
        (note(TODAY + 4, "onward", "+30%"), [1] * 4 + [1.3] * 10),
        (note(TODAY + 1, TODAY + 4, "+0% to +30%"), [1, 1, 1.1, 1.2, 1.3] + [1] * 9),
        (note(TODAY + 10, "2020-06-09", "+0% to +100%"), [1] * 11 + [1.1, 1.2, 1.3]),
    ],
    ids=["recurring", "open-ended", "ramp", "ramp past the horizon"],
)
def test_a_share_falls_on_its_own_rows(row, factors):
    assert means(forecast(frame(SALES), row)) == pytest.approx(plain() * factors)


def test_bounds_bind_the_intervals_too():
    capped, floored = (forecast(frame(SALES), note(TODAY, "onward", effect)) for effect in ("<=100", ">=100"))
    assert capped.iloc[:, 2:].max().max() == floored.iloc[:, 2:].min().min() == 100
    assert means(capped) == pytest.approx(np.minimum(plain(), 100), abs=3)
    assert means(floored) == pytest.approx(np.maximum(plain(), 100), abs=3)


def test_a_closure_binds_a_slow_movers_wide_intervals():
    result = forecast(frame(np.random.default_rng(0).poisson(0.4, 140)), note(TODAY, TODAY + 1, "-100%"))
    assert result.iloc[:2, 2:].max().max() == 0 < result["forecast-hi-99.5"][2]


@pytest.mark.parametrize(
    ("values", "row", "factor"),
    [
        (changed(SALES, slice(-7, None), 2), note(133, 139, "+100%"), 1),
        (changed(SALES, slice(-5, None), 0), note(135, 139, "ignore"), 1),
        (changed(SALES, slice(-50, None), 0), note(90, 139, "ignore"), 1),
        (changed(SALES, -1, 1.9), note(139, "", f"={SALES[-1]:g}"), 1),
        (changed(SALES, slice(-21, None), 1.3), note(119, "onward", "+30%"), 1.3),
        (changed(SALES, slice(-21, None), 0.6), note(119, 139, "-40%"), 1),
        (np.where(np.arange(140) >= 126, np.minimum(SALES, 70), SALES), note(126, 139, "<=70"), 1),
    ],
    ids=["counted twice", "stock-out", "long stock-out", "corrected", "counted once", "over", "cap lifted"],
)
def test_a_note_on_past_rows_mends_the_history(values, row, factor):
    result = forecast(frame(values), row)
    assert means(result) == pytest.approx(factor * plain(), rel=0.06)
    assert not result.attrs["attention"]


def test_an_amount_is_reported_as_it_counts_after_the_floor():
    result = forecast(frame(SALES), note(TODAY, TODAY + 1, "-500"))
    [totals] = [finding["totals"] for finding in result.attrs["findings"] if finding["kind"] == "totals"]
    assert totals[0]["baseline"] == pytest.approx(plain().sum())
    assert totals[0]["events"] == pytest.approx({"Note 140": -plain()[:2].sum()})


def test_a_new_series_with_no_history_follows_another_from_its_launch():
    result = forecast(frame(SALES), note(TODAY + 3, "", "like s0 x0.5", id="new"), note(TODAY + 5, "", "=7"))
    assert means(result, "new") == pytest.approx(0.5 * plain() * (np.arange(14) >= 3), rel=0.02)
    assert "fallback" not in result
    assert result["ds"].tolist() == [*DAYS[TODAY:]] * 2


def test_a_new_series_with_a_few_rows_takes_the_others_shape_at_its_own_level():
    data = frame(SALES, 0.3 * SALES).query("unique_id == 's0' or ds >= @DAYS[135]")
    assert means(forecast(data, note(135, "", "like s0", id="s1")), "s1") == pytest.approx(0.3 * plain(), rel=0.03)


def test_saved_notes_give_the_same_forecast(tmp_path):
    rows = [note(100, 104, "ignore"), note(120, "onward", "+12.345%", "Sat,Sun"), note(TODAY, TODAY + 5, "<=90.5")]
    rows += [note(TODAY + 2, "", "like s0 x0.25", id="=new"), note(130, TODAY + 3, "-1 to -9")]
    for name in ("saved.csv", "saved.xlsx"):
        first = forecast(frame(SALES), *rows, save_notes=tmp_path / name)
        second = agentsf.forecast(frame(SALES), 14, notes=tmp_path / name, tools="chronos-2", level=[80, 99.5])
        pd.testing.assert_frame_equal(first, second)


@pytest.mark.parametrize(
    "values",
    [changed(SALES, -1, 10), changed(SALES, -40, 1e4), changed(SALES, -1, 0.1), changed(SALES, slice(-9, None), 0)],
)
def test_each_note_that_an_attention_line_offers_settles_it(values):
    data = frame(values).assign(unique_id="tea, green")
    [line] = forecast(data, tools="theta").attrs["attention"]
    header = re.search(r"the columns (\S+), ", line["message"])[1].split(",")
    offered = list(csv.reader(re.findall("`(.*?)`", line["message"])))
    assert len(offered) == 2
    for row in offered:
        assert not agentsf.forecast(data, 14, notes=pd.DataFrame([row], columns=header), tools="theta").attrs[
            "attention"
        ]


def test_no_form_lets_later_rows_or_later_notes_reach_a_backtest(tmp_path):
    data = frame(SALES, 0.3 * SALES).query("unique_id == 's0' or ds >= @DAYS[95]")
    rows = [note(80, 84, "ignore"), note(90, "onward", "+20%", "Sun"), note(95, "", "like s0", id="s1")]
    rows += [note(98, 104, "+0% to +50%"), note(97, 102, "<=110"), note(93, "", "=100")]
    known = pd.DataFrame(rows, columns=COLUMNS).assign(known=DAYS[70])
    effects = ["ignore", "=5", "<=1", ">=500", "+9% to +90%", "like s0 x9"]
    later = pd.DataFrame([note(96, 103, effect, id="s1") for effect in effects], columns=COLUMNS).assign(
        known=DAYS[100]
    )
    scrambled = data.assign(y=data["y"].mask(data["ds"] >= DAYS[100], 5_000))

    def first_window(data, notes):
        options = {"cutoff": DAYS[99], "max_windows": 1, "tools": "theta", "out": tmp_path}
        agentsf.evaluate(data, 7, methods="hybrid", notes=notes, **options)
        return pd.read_csv(tmp_path / "predictions.csv")["hybrid"].tolist()

    original = first_window(data, known)
    assert original == first_window(scrambled, pd.concat([known, later])) != first_window(data, known[:3])
