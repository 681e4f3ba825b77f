"""A polars or Arrow table gives what the same pandas frame gives."""

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import agentsf
from tests.support.series import frame, seasonal

PRICED = frame(seasonal(80), seasonal(80, seed=1), price=seasonal(80, seed=2))
DATA, FUTURE = PRICED[PRICED["ds"] < "2020-03-17"], PRICED[PRICED["ds"] >= "2020-03-17"].drop(columns="y")
NOTES = pd.DataFrame({"date": pd.to_datetime(["2020-03-18"]), "note": "Closed", "effect": "-50%"})
KINDS = {
    "polars": pl.from_pandas,
    "polars, with dates and categories": lambda table: pl.from_pandas(table).with_columns(
        pl.col(pl.Datetime).cast(pl.Date), pl.col(pl.String).cast(pl.Categorical)
    ),
    "arrow": lambda table: pa.Table.from_pandas(table, preserve_index=False),
}


@pytest.mark.parametrize("kind", KINDS)
def test_data_future_values_and_notes(kind):
    def forecast(convert):
        return agentsf.forecast(convert(DATA), 4, future=convert(FUTURE), notes=convert(NOTES), tools="naive")

    expected, result = forecast(pd.DataFrame), forecast(KINDS[kind])
    pd.testing.assert_frame_equal(result.astype({"unique_id": object}), expected)
    assert result["forecast"][1] == pytest.approx(result["forecast"][0] / 2)
    assert result.attrs | {"run": ""} == expected.attrs | {"run": ""}


@pytest.mark.parametrize("kind", KINDS)
def test_one_dataset_or_several(kind):
    table = KINDS[kind](DATA)
    for given, expected in ((table, DATA), ([table, table], [DATA, DATA])):
        scores = [agentsf.evaluate(datasets, 4, methods="analog") for datasets in (given, expected)]
        pd.testing.assert_frame_equal(*scores)


def test_the_run_records_a_table_without_its_values(isolated_home):
    agentsf.forecast(pl.from_pandas(DATA), 4, notes=pl.from_pandas(NOTES), tools="naive")
    [record] = isolated_home.glob("runs/*/run.json")
    assert "forecast FRAME --horizon 4 --method hybrid --notes FRAME" in record.read_text()


def test_notes_in_a_table_beside_a_named_dataset_get_the_usual_warning(caplog):
    agentsf.evaluate("co2", 4, methods="hybrid", notes=NOTES, dry_run=True)
    assert "read as published" in caplog.text


@pytest.mark.parametrize("source", [pl.from_pandas(DATA).lazy(), pa.chunked_array([[1, 2]])], ids=["lazy", "column"])
def test_what_is_no_table_gets_a_clear_error(source):
    with pytest.raises(agentsf.InputError, match=r"Cannot read a ChunkedArray|Call its \.collect"):
        agentsf.forecast(source, 4)
