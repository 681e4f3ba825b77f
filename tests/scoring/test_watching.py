"""Named forecasts scored together, alarms, and the user's own forecast as a rival."""

import numpy as np
import pandas as pd
import pytest

import agentsf


def shops(count=3, days=120, seed=0, noise=0.1):
    rng, dates = np.random.default_rng(seed), pd.date_range("2024-01-01", periods=days)
    usual = 200 * np.array([0.9, 0.9, 1, 1, 1.1, 1.2, 0.9])[dates.dayofweek]
    own = (
        pd.DataFrame({"unique_id": f"s{n}", "ds": dates, "y": usual * rng.normal(1, noise, days)}) for n in range(count)
    )
    return pd.concat(own, ignore_index=True)


def until(table, back):
    return table[table["ds"] <= table["ds"].max() - pd.Timedelta(days=back)]


def nightly(table, nights, horizon=3, **options):
    options = {"method": "seasonal-naive", "name": "nightly"} | options
    return [agentsf.forecast(until(table, back), horizon, **options) for back in nights]


def finding(frame, kind):
    return next(found for found in frame.attrs["findings"] if found["kind"] == kind)


def test_a_name_is_scored_by_night_and_by_lead_and_a_repeated_night_counts_once(tmp_path):
    table = shops()
    nightly(table, [4], method="naive")
    made = nightly(table, [4, 3, 2, 1])
    nightly(table, [5], name="other")
    scores = agentsf.score("nightly", table, out=tmp_path / "rows.csv")
    rows = pd.concat(made).merge(table)
    assert scores.attrs["rows"] == len(rows) == 27
    assert scores.attrs["wape"] == pytest.approx((rows["forecast"] - rows["y"]).abs().sum() / rows["y"].sum())
    found = finding(scores, "nights")
    assert [night["rows"] for night in found["by_night"]] == [9, 9, 6, 3]
    assert [lead["rows"] for lead in found["by_lead"]] == [12, 9, 6]
    written = pd.read_csv(tmp_path / "rows.csv")
    for column in ("y", "forecast", "forecast-lo-80", "forecast-hi-80"):
        np.testing.assert_allclose(sorted(written[column]), sorted(rows[column]))
    assert (
        finding(agentsf.forecast(table[:-1], 3, method="naive", previous="nightly"), "changes")["previous"]
        == made[-1].attrs["run"]
    )


def test_sound_forecasts_raise_few_alarms_and_a_halved_day_is_caught():
    table = shops(count=100, days=200)
    [made] = nightly(table, [1], method="hybrid", horizon=1)
    assert len(agentsf.score(made.attrs["run"], table).attrs["attention"]) <= 2
    last = table["ds"].max()
    halved = agentsf.score("nightly", table.assign(y=table["y"].mask(table["ds"] == last, table["y"] / 2)))
    assert len(halved.attrs["attention"]) >= 95
    assert {(item["kind"], item["date"][:10]) for item in halved.attrs["attention"]} == {
        ("far-outside", f"{last:%Y-%m-%d}")
    }


def test_a_bias_that_lasts_gets_a_line():
    table = shops()
    nightly(table, range(14, 0, -1), horizon=1)
    assert not agentsf.score("nightly", table).attrs["attention"]
    raised = table.assign(y=table["y"].mask(table["unique_id"] == "s1", table["y"] * 1.3))
    assert [
        item["series"] for item in agentsf.score("nightly", raised).attrs["attention"] if item["kind"] == "lasting-bias"
    ] == ["s1"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: nightly(table, [2], horizon=5), "horizons, 3 and 5"),
        (lambda table: nightly(table.rename(columns={"y": "visits"}), [2]), "differ in their data"),
        (lambda table: nightly(table.assign(unique_id=table["unique_id"] + "x"), [2]), "differ in their data"),
        (lambda table: nightly(table, [2], name=nightly(table, [3])[0].attrs["run"]), "could be taken for a run's id"),
        (lambda table: nightly(table, [2], name="latest"), "could be taken for a run's id"),
    ],
)
def test_runs_that_do_not_belong_together_get_a_message(change, message):
    nightly(table := shops(), [3])
    with pytest.raises(agentsf.InputError, match=message):
        change(table)
        agentsf.score("nightly", table)


def test_forecasts_up_to_one_date_are_scored_together():
    nightly(table := shops(), [5, 3], horizon=table["ds"].max())
    assert agentsf.score("nightly", table).attrs["rows"] == 3 * (5 + 3)


def test_score_sets_the_forecast_beside_a_rival_in_the_actuals():
    table = shops()
    rows = pd.concat(made := nightly(table, [9, 6, 3])).merge(table)
    actuals = table.assign(sheet=table["y"] + 100)
    found = finding(scores := agentsf.score("nightly", actuals, rival="sheet"), "versus")
    assert found["change"] == pytest.approx((rows["forecast"] - rows["y"]).abs().mean() / 100 - 1)
    assert "less absolute error than sheet, and was better on 3 of 3 nights" in found["message"]
    assert scores["rival_mae"].tolist() == pytest.approx([100] * 3)
    for blank, message in (
        (actuals.index[-1:], "no value for 2024-04-29 in 's2'"),
        (actuals["ds"] > "2024-02", "any row"),
    ):
        gappy = actuals.copy()
        gappy.loc[blank, "sheet"] = np.nan
        with pytest.raises(agentsf.InputError, match=message):
            agentsf.score(made[-1].attrs["run"], gappy, rival="sheet")
