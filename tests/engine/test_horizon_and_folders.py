"""A horizon given as a date, a folder as the data, and the total of a period that has begun."""

import datetime

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import agentsf
from agentsf.cli.main import app


def table(freq="D", zone=None, end="2025-10-20"):
    return pd.DataFrame({"ds": pd.date_range(end=end, periods=60, freq=freq, tz=zone), "y": np.arange(60) % 7 + 1.0})


def forecast(data, horizon, **options):
    return agentsf.forecast(data, horizon, method="seasonal-naive", **options)


@pytest.mark.parametrize(
    ("data", "horizon", "last"),
    [
        (table(), "2025-12-31", "2025-12-31"),
        (table(), datetime.date(2025, 10, 21), "2025-10-21"),
        (table(), "2025-11", "2025-11-30"),
        (table("B"), "2025-10-26", "2025-10-24"),
        (table("MS"), pd.Timestamp("2026-03-15"), "2026-03-01"),
        (table("h", "Europe/Paris"), "2025-10-26", "2025-10-26 23:00"),
        (table("h"), "2025-10-21 06:00", "2025-10-21 06:00"),
        (table(), "3", "2025-10-23"),
    ],
)
def test_a_horizon_may_be_a_date(data, horizon, last):
    assert forecast(data, horizon)["ds"].iloc[-1].tz_localize(None) == pd.Timestamp(last)


@pytest.mark.parametrize(
    ("data", "horizon", "message"),
    [
        (table(), "2025-10-20", "before the first row to forecast, which is 2025-10-21"),
        (table(), "31/12/2025", "a date such as"),
        (table(), "2025-02-30", "a date such as"),
        (table(), "2200-01-01", "from 1 to 10,000"),
        (table().assign(ds=range(60)), "2025-12-31", "step numbers"),
    ],
)
def test_a_date_that_cannot_be_reached_gets_a_message(data, horizon, message):
    with pytest.raises(agentsf.InputError, match=message):
        forecast(data, horizon)


def test_standard_input_can_be_forecast_up_to_a_date():
    words = ["forecast", "-", "--horizon", "2025-10-22", "--method", "naive"]
    assert len(CliRunner().invoke(app, words, input=table().to_csv(index=False)).stdout.splitlines()) == 3


def test_a_folders_files_are_one_table(tmp_path):
    (folder := tmp_path / "sales").mkdir()
    table()[:20].to_csv(folder / "a.csv", index=False)
    table()[20:40][["y", "ds"]].to_csv(folder / "b.csv", index=False, sep=";")
    table()[:0].to_csv(folder / "empty.csv", index=False)
    (folder / "_SUCCESS").touch()
    pd.testing.assert_frame_equal(forecast(folder, 7), forecast(table()[:40], 7))
    table()[40:].to_parquet(folder / "c.parquet")
    pd.testing.assert_frame_equal(forecast(folder, 7), forecast(table(), 7))
    with pytest.raises(agentsf.InputError, match="would pass for data"):
        forecast(folder, 7, out=folder / "forecast.csv")
    table().assign(price=1).to_csv(folder / "d.csv", index=False)
    with pytest.raises(agentsf.InputError, match=r"only one of a\.csv and d\.csv has 'price'"):
        forecast(folder, 7)


def test_a_partitioned_folder_gives_its_columns(tmp_path):
    pd.concat([table().assign(store="north"), table().assign(store="south")]).to_parquet(
        tmp_path / "sales", partition_cols=["store"]
    )
    assert forecast(tmp_path / "sales", 1)["unique_id"].tolist() == ["north", "south"]


def test_a_period_that_has_begun_gets_its_total_with_the_actuals_so_far():
    made = forecast(table(), "2025-11-30", sum_over="month")
    so_far = table()["y"][-20:].sum()
    assert made["actuals_so_far"][0] == so_far and made["period_total"][0] == so_far + made["forecast"][0]
    assert made.loc[1:, "period_total"].isna().all()
    assert "period_total" not in forecast(table(end="2025-10-31"), 30, sum_over="month")


def test_a_graph_takes_a_date_as_its_horizon():
    request = {"values": table()["y"].tolist(), "dates": table()["ds"].astype(str).tolist(), "horizon": "2025-10-24"}
    rows = agentsf.graphs.hybrid_graph(tools="theta").invoke(request)["forecast"]
    assert (len(rows), rows[-1]["ds"][:10]) == (4, "2025-10-24")
