import numpy as np
import pandas as pd
import pytest

import agentsf
from agentsf.report.results import rows_of
from tests.support.findings import one_of
from tests.support.series import frame, seasonal

QUICK = {"method": "hybrid", "tools": "seasonal-naive"}


def shops(*columns, **options):
    data = frame(*(columns or [seasonal(120, seed) for seed in range(6)]), **options)
    number = data["unique_id"].str[1:].astype(int)
    return data.assign(State=np.where(number % 2, "A/B", "C"), floor=number % 3)


def test_every_level_adds_up_and_keeps_its_columns():
    made = agentsf.forecast(shops(), 4, totals="state,floor", sum_over=2, **QUICK)
    members, groups = made[:12], made[12:].set_index(["unique_id", "ds"])

    assert list(made)[:4] == ["unique_id", "State", "floor", "ds"]
    assert groups.index.unique(0).tolist()[:5] == ["total", r"State=A\/B", "State=C", "floor=0", "floor=1"]
    assert len(groups) == 2 * (1 + 2 + 3 + 6)
    assert groups.loc["State=C/floor=1", "floor"].astype(str).tolist() == ["1", "1"]
    assert [rows_of(made)[12][name] for name in ("unique_id", "State", "floor")] == ["total", None, None]
    for (_, date), row in groups.iterrows():
        own = members[members["ds"] == date]
        for column, value in row[["State", "floor"]].dropna().items():
            own = own[own[column] == value]
        assert row["forecast"] == pytest.approx(own["forecast"].sum())


def test_a_constant_text_column_is_kept_without_totals_and_all_adds_one_series():
    assert list(agentsf.forecast(shops(), 1, method="naive"))[:3] == ["unique_id", "State", "ds"]
    assert agentsf.forecast(shops(), 1, method="naive", totals="all")["unique_id"].tolist()[5:] == ["s5", "total"]


@pytest.mark.parametrize(("shared", "share_of_the_sum"), [(0, 0.2), (10, 1)])
def test_a_groups_interval_is_as_wide_as_its_series_err_together(shared, share_of_the_sum):
    rng = np.random.default_rng(0)
    values = 100 + rng.normal(size=(25, 400)) + shared * rng.normal(size=400)
    made = agentsf.forecast(frame(*values), 3, method="seasonal-naive", totals="all")
    widths = made["forecast-hi-80"] - made["forecast-lo-80"]

    assert widths[-3:].sum() / widths[:-3].sum() == pytest.approx(share_of_the_sum, rel=0.2)


def test_groups_are_reconciled_where_only_their_sum_shows_the_pattern():
    rng = np.random.default_rng(0)
    values = 100 + rng.normal(0, 10, (40, 112)) + 2.5 * np.sin(2 * np.pi * np.arange(112) / 7)
    made, plain = (agentsf.forecast(frame(*values), 7, method="theta", totals=totals) for totals in ("all", None))
    truth = 40 * (100 + 2.5 * np.sin(2 * np.pi * np.arange(7) / 7))
    total, added = made["forecast"][-7:].to_numpy(), plain.groupby("ds")["forecast"].sum().to_numpy()

    assert one_of(made.attrs["findings"], "reconciliation")["used"]
    assert total == pytest.approx(made[:-7].groupby("ds")["forecast"].sum().to_numpy())
    assert np.abs(total - truth).mean() < 0.8 * np.abs(added - truth).mean()


def test_notes_and_new_series_count_in_their_groups():
    notes = pd.DataFrame({"date": "2020-04-30", "unique_id": ["s0", "new"], "effect": ["=500", "like s1"]})
    notes = notes.assign(note=["Order", "Launch"], end=["", "onward"])
    made = agentsf.forecast(shops(), 1, totals="State", notes=notes, **QUICK)
    forecast = made.set_index("unique_id")["forecast"]

    assert forecast["s0"] == 500
    assert forecast[r"State=A\/B"] == pytest.approx(forecast[["s1", "s3", "s5", "new"]].sum())
    assert one_of(made.attrs["findings"], "totals")["groups"][0]["events"]["Order"] > 400
    assert one_of(made.attrs["findings"], "reconciliation")["untested"] == "edits"


def test_a_series_with_no_value_in_the_column_has_a_group_of_its_own():
    data = shops()
    data.loc[(data["unique_id"] == "s0") | (data.index % 120 > 0), "State"] = None
    made = agentsf.forecast(data, 1, method="naive", totals="State").set_index("unique_id")["forecast"]

    assert made["State=(blank)"] == made["s0"]
    assert made["State=C"] == pytest.approx(made["s2"] + made["s4"])


@pytest.mark.parametrize(
    ("data", "totals", "message"),
    [
        (shops().assign(State=lambda d: d["State"].mask(d.index == 130, "D")), "State", "changes from 'A/B' to 'D'"),
        (shops(), "Stat", "Did you mean 'State'"),
        (shops(seasonal(50), seasonal(47)), "all", r"some end sooner: s1 \(2020-02-16\)"),
        (pd.concat([frame(seasonal(50)), frame(seasonal(50), freq="MS").assign(unique_id="m")]), "all", "calendars"),
        (shops().replace("s2", "total"), "all", "already has a series named 'total'"),
    ],
)
@pytest.mark.parametrize("verb", [agentsf.forecast, agentsf.evaluate])
def test_no_series_is_left_out_of_a_total(verb, data, totals, message):
    with pytest.raises(agentsf.InputError, match=message):
        verb(data, 2, totals=totals)


def test_evaluate_scores_each_level():
    data = shops()
    scores = agentsf.evaluate(data, 5, methods="naive", totals="State", max_windows=2)
    levels = {one["level"]: one for one in one_of(scores.attrs["findings"], "levels")["scores"]}
    total = data.groupby("ds")["y"].sum().to_numpy()

    assert list(levels) == ["total", "State", "each series"]
    assert levels["each series"]["mase"] == pytest.approx(scores["mase"][0])
    assert levels["total"]["mae"] == pytest.approx(np.abs(total[-10:] - total[[-11, -6]].repeat(5)).mean())


def test_reconciling_leaves_a_stock_out_and_its_groups_alone():
    values = 100 + np.random.default_rng(0).normal(0, 10, (40, 112)) + 2.5 * np.sin(2 * np.pi * np.arange(112) / 7)
    values[0, -6:] = 0
    made, plain = (agentsf.forecast(frame(*values), 7, method="theta", totals=totals) for totals in ("all", None))

    assert one_of(made.attrs["findings"], "reconciliation")["used"]
    assert made["forecast"][:-7].tolist() == pytest.approx(plain["forecast"].tolist())


def test_a_promotion_that_all_series_share_and_a_note_explains_does_not_widen_their_total():
    starts = np.arange(10, 300, 25)
    values = 100 + np.random.default_rng(0).normal(0, 2, (16, 300)) + 80 * np.isin(np.arange(300), starts)
    notes = pd.DataFrame({"date": pd.date_range("2020-01-01", periods=300)[starts], "note": "Sale", "effect": "+80"})
    made = agentsf.forecast(frame(*values), 3, totals="all", notes=notes.assign(known="2019-12-01"), **QUICK)
    widths = made["forecast-hi-80"] - made["forecast-lo-80"]

    assert widths[-3:].sum() / widths[:-3].sum() == pytest.approx(0.25, abs=0.08)
