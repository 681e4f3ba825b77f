import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import agentsf
from agentsf.cli.main import app
from tests.support.findings import one_of
from tests.support.llm_server import scripted_llm
from tests.support.reviewers import helpful, with_paydays
from tests.support.series import frame, seasonal
from tests.support.stored_runs import latest_run

QUICK = {"method": "hybrid", "tools": "seasonal-naive"}
DATA = frame(seasonal(107), 10 * seasonal(107, 1)).rename(columns={"unique_id": "item", "y": "sales"}).assign(cost=2.5)
PAST, WEEK = DATA[DATA["ds"] < "2020-04-10"], DATA[DATA["ds"] >= "2020-04-10"]


def stored(data=PAST, horizon=7, **options):
    return agentsf.forecast(data, horizon, **{"method": "naive", "target": "sales", **options})


def test_the_figures_are_those_of_the_forecast_as_it_was(tmp_path):
    made = stored(level=[50, 95])
    WEEK.to_csv(tmp_path / "week.csv", index=False)
    words = ["score", made.attrs["run"], "--actuals", str(tmp_path / "week.csv")]
    result, truth = json.loads(CliRunner().invoke(app, [*words, "--json"]).stdout), WEEK["sales"].to_numpy()

    assert result["rows"] == 14
    assert result["mae"] == pytest.approx((made["forecast"] - truth).abs().mean())
    assert result["bias"] == pytest.approx((made["forecast"] - truth).mean())
    assert result["coverage"] == (made["forecast-lo-50"].le(truth) & made["forecast-hi-50"].ge(truth)).mean()
    assert [row["unique_id"] for row in result["series"]] == ["s1", "s0"]
    rival = np.abs(PAST.groupby("item").tail(7)["sales"].to_numpy() - truth).mean()
    assert one_of(result["findings"], "score")["seasonal_naive_mae"] == pytest.approx(rival)
    assert latest_run().facts()["forecast_run"] == made.attrs["run"]
    assert "Each series, worst first" in CliRunner().invoke(app, ["score", "latest", *words[2:]]).stdout


@pytest.mark.parametrize(
    ("actuals", "rows"),
    [
        (DATA, 14),
        (WEEK[WEEK["ds"] == "2020-04-12"], 2),
        (WEEK[WEEK["item"] == "s1"], 7),
        (WEEK.rename(columns={"item": "unique_id", "sales": "y"}), 14),
        (WEEK.assign(ds=WEEK["ds"].dt.tz_localize("Asia/Tokyo")), 14),
    ],
)
def test_actuals_may_be_the_whole_file_or_a_part_in_another_layout(actuals, rows):
    scores = agentsf.score(stored().attrs["run"], actuals)

    assert scores.attrs["rows"] == rows
    assert rows == 14 or one_of(scores.attrs["findings"], "unscored")["rows"] == 14 - rows


def test_a_week_of_ambiguous_dates_is_read_as_the_forecasts_file_was():
    past, week = (part.assign(ds=part["ds"].dt.strftime("%d/%m/%Y")) for part in (PAST, WEEK[:2]))

    assert agentsf.score(stored(past).attrs["run"], week).attrs["rows"] == 2


def test_hours_in_a_zone_match_as_moments():
    data = frame(seasonal(100), start=pd.Timestamp("2024-03-27", tz="Europe/Paris"), freq="h")
    made = agentsf.forecast(data[:90], 10, method="naive")
    scores = agentsf.score("latest", data.assign(ds=data["ds"].dt.tz_convert("UTC")))

    assert scores.attrs["bias"] == pytest.approx(made["forecast"].mean() - data["y"][90:].mean())


def test_a_file_that_leaves_out_its_zeros_is_scored_on_them():
    data = frame(*np.random.default_rng(0).poisson(0.7, (8, 107)))
    sold = data[data["y"] > 0]
    made = agentsf.forecast(sold[sold["ds"] < "2020-04-10"], 7, method="naive")
    scores = agentsf.score(made.attrs["run"], sold[sold["ds"] >= "2020-04-10"])

    assert scores.attrs["rows"] == 56
    assert scores.attrs["bias"] == pytest.approx(
        made["forecast"].mean() - data.groupby("unique_id").tail(7)["y"].mean()
    )


def test_half_a_week_is_not_scored_as_a_week():
    data = frame(seasonal(150), start="2024-01-01")
    agentsf.forecast(data[:140], 2, method="naive", every="week", aggregate="sum")

    assert agentsf.score("latest", data[140:])["actual"].tolist() == pytest.approx([data["y"][140:147].sum()])


def test_revised_values_are_named():
    revised = DATA.assign(sales=DATA["sales"].mask(DATA.index == 98, 99.0))
    found = one_of(agentsf.score(stored().attrs["run"], revised).attrs["findings"], "revisions")

    assert found["largest"] == [{"series": "s0", "date": "2020-04-08", "was": DATA["sales"][98], "now": 99}]


def test_groups_and_blocks_are_scored_apart_and_only_where_whole():
    made = stored(totals="all", sum_over=3)
    scores = agentsf.score("latest", WEEK[:-2])
    totals = {(one["level"], one["blocks"]): one for one in one_of(scores.attrs["findings"], "total_scores")["scores"]}

    assert scores.attrs["rows"] == 12
    assert [one["rows"] for one in totals.values()] == [5, 4, 1]
    assert totals["total", True]["bias"] == pytest.approx(
        made["forecast"][6] - WEEK.groupby("item").head(3)["sales"].sum()
    )


def test_a_right_note_shows_a_gain_and_a_wrong_one_a_loss():
    notes = pd.DataFrame({"date": ["2020-04-11", "2020-04-13"], "note": ["Fair", "Hunch"], "effect": "+50%"})
    made, plain = stored(notes=notes, **QUICK), stored(**QUICK)
    week = WEEK.assign(sales=WEEK["sales"] * np.where(WEEK["ds"] == "2020-04-11", 1.5, 1))
    hunch, fair = one_of(agentsf.score(made.attrs["run"], week).attrs["findings"], "edit_scores")["edits"]

    assert (hunch["note"], fair["note"]) == ("Hunch", "Fair")
    assert hunch["error"] > 5 * hunch["error_without"]
    assert fair["error"] < fair["error_without"] / 5
    assert fair["error_without"] == pytest.approx((plain["forecast"] - week["sales"].to_numpy())[[1, 8]].abs().sum())


def test_the_llms_edits_are_scored_together_too():
    data = frame(with_paydays(607))
    with scripted_llm(helpful) as llm:
        made = agentsf.forecast(data[:600], 7, refine="off", holidays="none", **llm.options, **QUICK)
    found = one_of(agentsf.score(made.attrs["run"], data).attrs["findings"], "edit_scores")

    assert found["llm"]["rows"] == 1
    assert found["llm"]["error"] < found["llm"]["error_without"] / 2


def test_what_cannot_be_scored_says_why(tmp_path):
    with pytest.raises(agentsf.InputError, match="no stored forecast"):
        agentsf.score("latest", WEEK)
    PAST.to_csv(tmp_path / "past.csv", index=False)
    stored(tmp_path / "past.csv")
    with pytest.raises(agentsf.InputError, match="2020-01-01 to 2020-04-09, and it runs from 2020-04-10 to 2020-04-16"):
        agentsf.score("latest", PAST)
    with pytest.raises(agentsf.InputError, match="no value on a date of the forecast"):
        agentsf.score("latest", WEEK.assign(ds=np.arange(14) % 7))
    with pytest.raises(agentsf.InputError, match="none of the forecast's series"):
        agentsf.score("latest", WEEK.assign(item=WEEK["item"] + "x"))
    with pytest.raises(agentsf.InputError, match="never overwritten"):
        agentsf.score("latest", WEEK, out=tmp_path / "past.csv")
    with pytest.raises(agentsf.InputError, match="is no forecast"):
        agentsf.score(agentsf.score("latest", WEEK).attrs["run"], WEEK)
