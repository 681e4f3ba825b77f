"""Rows at the end that have no target."""

import numpy as np
import pandas as pd
import pytest

from agentsf.commands import run_evaluation, run_forecast
from agentsf.core.options.settings import Settings
from agentsf.evals.protocols import learning_history
from tests.support.tables import read, said


def orders(blank, frequency="D"):
    """The target is ten times a column that nobody knows in advance."""
    counts = np.random.default_rng(0).integers(50, 150, 100).astype(float)
    frame = pd.DataFrame({"date": pd.date_range("2000-01-03", periods=100, freq=frequency), "y": 10 * counts})
    frame.loc[100 - blank :, "y"] = np.nan
    return frame.assign(orders=counts)


@pytest.mark.parametrize("blank", [1, 7, 20])
def test_last_rows_make_no_column_known_to_a_backtest(blank):
    def known(**options):
        evaluation = run_evaluation(orders(blank), methods="naive", horizons=7, **options).evaluation
        return list(evaluation.results[0][0].plan.panel.series[0].known)

    assert (known(), known(known="orders")) == ([], ["orders"])
    panel, history = learning_history(orders(blank), 7, Settings())
    assert not history.series[0].known
    assert "name it with --known" in said(panel)


@pytest.mark.parametrize(("blank", "known"), [(1, False), (6, False), (7, True), (20, True)])
def test_a_forecast_knows_a_column_that_fills_its_whole_horizon(blank, known):
    panel = run_forecast(orders(blank), 7, method="naive").panel
    assert bool(panel.series[0].known) == known
    assert ["orders" in one.message for one in panel.attention if one.kind == "blank-end"] == [True] * (not known)


def test_a_column_must_be_filled_in_for_every_series_and_date():
    both = pd.concat([orders(3).assign(shop="a"), orders(0)[:97].assign(shop="b")])
    assert not read(both).series[0].known
    assert not read(orders(4).drop(97)).series[0].known


@pytest.mark.parametrize("frequency", ["h", "D", "W", "MS"])
def test_a_forecast_that_starts_before_the_file_ends_says_so(frequency):
    frame = orders(45, frequency)[["date", "y"]]
    (line,) = read(frame, horizon=14).attention
    assert (line.series, line.kind) == ("y", "blank-end")
    for words in ("last 45 rows", f"starts on {frame['date'][55].date()}", f"runs to {frame['date'][99].date()}"):
        assert words in line.message
    assert not read(frame.dropna(), horizon=14).attention


def test_only_the_series_with_blank_last_rows_is_named():
    frame = orders(10).rename(columns={"y": "late"})
    assert [one.series for one in read(frame, target="all").attention] == ["late"]
