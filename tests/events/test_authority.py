"""What the user states holds, whatever was guessed, and what is said of it is what was done."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import agentsf
from agentsf.cli.main import app
from benchmarks import look_alikes
from tests.support.findings import one_of
from tests.support.series import CALENDARS, changed, frame, sales

QUICK = {"tools": "seasonal-naive", "holidays": "none"}
NUMBERS = ["forecast", "forecast-lo-80", "forecast-hi-80"]
MONTHS = frame(np.full(54, 3_100) + np.resize([0, 1], 54), freq="MS")  # to June 2024


def notes(*rows):
    return pd.DataFrame([(*row, f"note {n}") for n, row in enumerate(rows)], columns=["date", "end", "effect", "note"])


def points(data, horizon, **options):
    return agentsf.forecast(data, horizon, **QUICK | options)["forecast"].to_numpy()


@pytest.mark.parametrize(("effect", "factor"), [("-30%", 0.7), ("+50%", 1.5)])
def test_a_note_moves_its_own_month_of_a_series_that_never_fell(effect, factor):
    data = frame(50_000 * np.cumprod(1 + np.random.default_rng(0).uniform(0.005, 0.04, 24)), freq="MS")
    noted = points(data, 6, tools=None, notes=notes(("2022-02", "", effect)))
    assert noted == pytest.approx(points(data, 6, tools=None) * [1, factor, 1, 1, 1, 1])


def test_a_stated_amount_is_added_to_an_item_that_was_taken_to_have_stopped():
    data = frame(changed(sales(), slice(-90, None), 0))
    assert points(data, 7, notes=notes(("2021-02-26", "onward", "+85"))).tolist() == [0, 0, *[85] * 5]


@pytest.mark.parametrize(
    ("row", "expected", "words"),
    [
        (("2024-08-01", "2024-08-01", "=0"), [3_100, 3_000, 3_100], "exactly 0 over its days"),
        (("2024-08-01", "", "=0"), [3_100, 0, 3_100], "exactly 0, as stated"),
        (("2024-08-10", "2024-08-12", "<=40"), [3_100, 2_840, 3_100], "at most 40 over its days"),
        (("2024-07-30", "2024-08-02", "+300"), [3_250, 3_250, 3_100], "+300 over its days"),
        (("2024-07-01", "2024-09-15", "+300"), [3_400, 3_400, 3_250], "+300 on each row, and its share"),
    ],
)
def test_a_note_whose_end_is_a_day_covers_only_its_days(row, expected, words, tmp_path):
    made = agentsf.forecast(MONTHS, 3, notes=notes(row), save_notes=tmp_path / "saved.csv", **QUICK)
    assert made["forecast"].tolist() == pytest.approx(expected, abs=2)
    assert words in one_of(made.attrs["findings"], "edits")["message"]
    assert points(MONTHS, 3, notes=tmp_path / "saved.csv") == pytest.approx(made["forecast"])


def test_one_closed_sunday_takes_a_seventh_off_its_week():
    weeks = frame(np.full(60, 700) + np.resize([0, 1], 60), start="2024-01-07", freq="W-SUN")
    assert points(weeks, 2, notes=notes(("2025-03-09", "2025-03-09", "=0"))) == pytest.approx([700, 600], abs=2)


def test_every_notes_file_counts_and_none_is_overwritten(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    MONTHS.to_csv("in.csv", index=False)
    notes(("2024-07", "", "=5")).to_csv("a, b.csv", index=False)
    notes(("2024-08", "", "=7")).to_csv("c.csv", index=False)
    command = ["forecast", "in.csv", "--horizon", "2", "--tools", "naive", "--notes", "a, b.csv", "--notes", "c.csv"]
    assert CliRunner().invoke(app, [*command, "--out", "out.csv"]).exit_code == 0
    assert pd.read_csv("out.csv")["forecast"].tolist() == points(MONTHS, 2, notes=["a, b.csv", "c.csv"]).tolist()
    assert pd.read_csv("out.csv")["forecast"].tolist() == [5, 7]
    assert "is an input" in CliRunner().invoke(app, [*command, "--out", "c.csv"]).stderr


def test_a_note_that_changed_nothing_needs_a_look_even_when_quiet(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    MONTHS.to_csv("in.csv", index=False)
    rows = [("2024-07", "", ""), ("2024-08", "", "<=9999"), ("2024-09", "", "+0%"), ("2024-10", "", "+5%")]
    notes(*rows).to_csv("notes.csv", index=False)
    done = CliRunner().invoke(app, "forecast in.csv --horizon 4 --tools naive --notes notes.csv --quiet")
    said = " ".join(done.stderr.split())
    assert said.startswith("Attention: The note 'note 0' on 2024-07-01 changed nothing.")
    assert said.endswith("The same goes for 'note 1' on 2024-08-01.")


def test_a_measured_size_is_told_as_it_came_out_on_the_coming_rows():
    days = pd.date_range("2021-01-01", "2024-07-14")
    away = days.month.isin([7, 8])
    values = sales(rows=len(days)) * np.where(days.month == 8, 0.5, np.where(away, 0.9, 1))
    school = notes(*((f"{year}-07-01", f"{year}-08-31", "") for year in range(2021, 2025))).assign(note="No school")
    made = agentsf.forecast(frame(values, start=days[0]), 48, notes=school, **QUICK)
    found = one_of(made.attrs["findings"], "edits")
    [edit] = found["edits"]
    share = edit["change"] / (made["forecast"].sum() - edit["change"])
    assert share < -0.2
    assert f": {share:.0%}, learned" in found["message"]


def test_an_unseen_holiday_is_said_to_be_borrowed_and_its_range_covers_an_ordinary_day():
    case = look_alikes.holiday_not_kept(np.random.default_rng(0))
    made = agentsf.forecast(case.data, case.horizon, holidays="US")
    point, low, high = made[NUMBERS].iloc[0]
    assert low < 0.7 * point < case.truth[0] * 0.7 < high * 0.75
    assert "borrowed from" in one_of(made.attrs["findings"], "edits")["message"]


FAULTS = {
    "none": lambda values: values,
    "typo": lambda values: changed(values, -1, 10),
    "unfinished": lambda values: changed(values, -1, 0.2),
    "stock-out": lambda values: changed(values, slice(-3, None), 0),
    "stopped": lambda values: changed(values, slice(-len(values) // 3, None), 0),
    "running total": np.cumsum,
    "at its limit": lambda values: np.minimum(values, 100),
    "fractions": lambda values: values / 7 - 14,
}
EFFECTS = ["+40%", "-70%", "-100%", "+55", "-30", "-500", "=0", "=77.5", "=-3", "<=60", ">=150"]
HORIZON = 8


@settings(max_examples=120)
@given(
    every=st.sampled_from(list(CALENDARS)),
    faults=st.lists(st.sampled_from(list(FAULTS)), min_size=1, max_size=3),
    rows=st.lists(st.tuples(st.integers(0, 7), st.integers(0, 3), st.sampled_from(EFFECTS)), min_size=1, max_size=4),
    options=st.fixed_dictionaries(
        {
            "outliers": st.sampled_from(["auto", "keep"]),
            "floor": st.sampled_from(["auto", "none"]),
            "ceiling": st.sampled_from(["auto", "none", 110]),
        }
    ),
    block=st.integers(2, HORIZON),
)
def test_any_mix_keeps_what_was_stated_says_what_it_did_and_adds_up(every, faults, rows, options, block):
    data = frame(*(FAULTS[fault](sales(every, seed)) for seed, fault in enumerate(faults)), freq=CALENDARS[every][0])
    ahead = pd.date_range(data["ds"].max(), periods=HORIZON + 5, freq=CALENDARS[every][0])[1:]
    last = ahead[1:] - pd.Timedelta(minutes=1 if every == "hour" else 24 * 60)
    written = notes(*((ahead[first], last[first + more], effect) for first, more, effect in rows))
    if every == "hour":  # a bare midnight would stand for its whole day
        written["date"] -= pd.Timedelta(minutes=1)
    options |= QUICK
    made, blocks = (
        agentsf.forecast(data, HORIZON, notes=written, totals="all", **options, **more)
        for more in ({}, {"sum_over": block})
    )
    *series, total = made[NUMBERS].to_numpy().reshape(-1, HORIZON, 3)

    for step in range(HORIZON):
        own = [effect for first, more, effect in rows if first <= step <= first + more]
        numbers, values = np.array(series)[:, step], [float(effect[1:]) for effect in own if effect[0] == "="]
        if values:
            assert (numbers == values[-1]).all()
        elif "<=60" in own:
            assert numbers.max() <= 60
        elif ">=150" in own:
            assert numbers.min() >= 150

    reported = sum(edit["change"] for edit in one_of(made.attrs["findings"], "edits")["edits"])
    assert reported == pytest.approx(total[:, 0].sum() - points(data, HORIZON, **options).sum(), abs=1e-6)

    by_block = np.add.reduceat([*series, total], np.arange(0, HORIZON, block), axis=1).reshape(-1, 3)
    for sums, parts in ((blocks[NUMBERS].to_numpy(), by_block), (total, np.sum(series, axis=0))):
        assert sums[:, 0] == pytest.approx(parts[:, 0])
        assert (sums[:, 1] >= parts[:, 1] - 1e-6).all()
        assert (sums[:, 2] <= parts[:, 2] + 1e-6).all()
