import numpy as np
import pandas as pd
import pytest

from agentsf import IncompleteRun
from agentsf.api import evaluate
from agentsf.classical.naive import Naive
from agentsf.commands import run_evaluation
from agentsf.core.method import Forecast, Method
from agentsf.evals.datasets import load_dataset
from agentsf.evals.protocols import long
from agentsf.evals.protocols.long import Splits
from tests.support.neural import TINY
from tests.support.series import needs_benchmarks, seasonal

REPEAT_LAST = {
    "ETTh1": [1.294, 1.325, 1.330, 1.335],
    "ETTh2": [0.432, 0.534, 0.597, 0.594],
    "ETTm1": [1.214, 1.261, 1.287, 1.322],
    "ETTm2": [0.266, 0.340, 0.412, 0.522],
    "weather": [0.259, 0.309, 0.376, 0.465],
    "exchange": [0.081, 0.167, 0.306, 0.810],
    "illness": [6.213, 7.714, 7.851, 6.885],
}


def frame(rows=200):
    columns = {"y": seasonal(rows), "x": 100 * seasonal(rows, 1) - 3000}
    return pd.DataFrame({"ds": pd.date_range("2020-01-01", periods=rows), **columns})


class AskedNaive(Naive):
    pass


class JointNaive(Method):
    """Notes how much it is shown."""

    def fit(self, history):
        self.shown = (history.training_rows, [len(series) for series in history.series], history.all_channels)

    def predict(self, windows):
        return [Forecast(channels[0]) for channels in self.predict_channels(windows)]

    def predict_channels(self, windows):
        last = [[pd.Series(c).dropna().iloc[-1] for c in (w.values, *w.past.values())] for w in windows]
        return list(np.repeat(np.array(last)[..., None], windows[0].horizon, -1))


@needs_benchmarks
@pytest.mark.parametrize("name", REPEAT_LAST)
def test_naive_reproduces_the_repeat_last_table(name):
    assert evaluate(name, methods="naive", protocol="long")["mse"].round(3).tolist() == REPEAT_LAST[name]


@needs_benchmarks
def test_no_test_window_is_dropped():
    panel = load_dataset("ETTh1")
    assert [len(Splits.of(panel, h).origins()) for h in (96, 192, 336, 720)] == [2785, 2689, 2545, 2161]


@pytest.mark.parametrize("at_once", [7, 2048])
def test_every_route_and_batch_size_matches_a_plain_loop_that_skips_gaps(monkeypatch, at_once):
    monkeypatch.setattr(long, "_FORECASTS_AT_ONCE", at_once)
    monkeypatch.setattr(long, "_ASKED_AT_ONCE", 5)
    data, joint = frame(), JointNaive()
    data.loc[[30, 170, 171], "y"] = np.nan
    table = data[["y", "x"]] / data[["y", "x"]][:140].std(ddof=0)
    errors = np.array([table[o : o + 4] - table[:o].ffill().iloc[-1] for o in range(160, 197)])
    scores = evaluate(data, 4, methods=[AskedNaive(), joint], protocol="long")
    assert scores["mse"].tolist() == pytest.approx([np.nanmean(errors**2)] * 3)
    assert scores["mae"].tolist() == pytest.approx([np.nanmean(np.abs(errors))] * 3)
    assert joint.shown == (140, [160], True)


def test_predictions_are_kept_only_on_request():
    data = frame()
    plain, kept = (
        run_evaluation(data, horizons=4, methods="naive", protocol="long", predictions=asked).evaluation.predictions
        for asked in (False, True)
    )
    assert (len(plain), len(kept)) == (0, 37 * 4 * 2)
    by_date, rows = data.set_index("ds")["x"], kept[kept["unique_id"] == "x"]
    np.testing.assert_array_equal(rows["y"], by_date[rows["ds"]])
    np.testing.assert_array_equal(rows["naive"], by_date[rows["cutoff"]])


def test_series_with_the_same_dates_are_channels_and_others_are_refused():
    stacked = frame().melt("ds", var_name="unique_id", value_name="sales")
    scores = [evaluate(data, 4, methods="naive", protocol="long")["mse"].item() for data in (frame(), stacked)]
    assert scores[0] == pytest.approx(scores[1])
    with pytest.raises(IncompleteRun, match="needs series with the same dates"):
        evaluate(stacked[1:], 4, methods="naive", protocol="long")


def test_a_horizon_longer_than_the_test_split_is_refused():
    with pytest.raises(IncompleteRun, match=r"tests on 40 of .* too few for a horizon of 41"):
        evaluate(frame(), 41, methods="naive", protocol="long")


def test_few_shot_scores_the_horizons_that_fit_and_marks_the_rest():
    options = {"protocol": "long", "train_fraction": 0.4, "max_steps": 3, "set": TINY}
    with pytest.raises(IncompleteRun, match="Not applicable: ictsp needs at least") as raised:
        evaluate(frame(), [4, 30], methods="ictsp", **options)
    assert raised.value.metrics.query("method == 'ictsp'")["mse"].isna().tolist() == [False, True]
