"""cross_validation's frame, WAPE, and the user's own forecast as a method."""

import numpy as np
import pandas as pd
import pytest
from utilsforecast import losses
from utilsforecast.evaluation import evaluate

import agentsf
from tests.support.series import frame, seasonal

WINDOWS = {"horizon": 7, "max_windows": 12}


def sales():
    return frame(seasonal(200), seasonal(200, seed=1, level=50))


def test_cross_validation_agrees_with_evaluate_and_goes_into_utilsforecast(tmp_path):
    options = {"tools": "seasonal-naive", **WINDOWS}
    rows = agentsf.cross_validation(sales(), **options)
    assert list(rows) == ["unique_id", "ds", "cutoff", "y", "hybrid", "hybrid-lo-80", "hybrid-hi-80"]
    scores = agentsf.evaluate(sales(), methods="hybrid", out=tmp_path, **options).set_index("method").loc["hybrid"]
    theirs = evaluate(rows, [losses.mae, losses.mse, losses.coverage], level=[80]).groupby("metric")["hybrid"].mean()
    assert theirs.tolist() == pytest.approx([scores["coverage"], scores["mae"], scores["mse"]])
    assert scores["wape"] == pytest.approx((rows["hybrid"] - rows["y"]).abs().sum() / rows["y"].abs().sum())
    np.testing.assert_allclose(pd.read_csv(tmp_path / "predictions.csv")["hybrid-hi-80"], rows["hybrid-hi-80"])


class Watcher(agentsf.Method):
    def predict(self, windows):
        assert not any(window.past or window.known for window in windows)
        return [window.filled[-7:] for window in windows]


def test_a_rival_is_scored_as_it_stands_and_no_method_sees_it():
    table = sales()
    table["sheet"] = (table["y"] - 30).where(table["ds"] > "2020-03-01")
    scores = agentsf.evaluate(table, methods=Watcher(), rival="sheet", **WINDOWS)
    own = scores.set_index("method")
    assert own.loc["sheet", "mae"] == pytest.approx(30) and np.isnan(own.loc["sheet", "coverage"])
    less = 1 - own.loc["Watcher", "mae"] / 30
    assert (
        f"Watcher had {less:.0%} less absolute error than sheet, and was better in 12 of 12 windows."
        in scores.attrs["messages"]
    )


def test_without_a_rival_the_verdict_is_against_seasonal_naive():
    scores = agentsf.evaluate(sales(), methods="seasonal-naive,chronos-2", **WINDOWS)
    [found], mae = (
        [own for own in scores.attrs["findings"] if own["kind"] == "versus"],
        scores.set_index("method")["mae"],
    )
    assert (found["method"], found["rival"]) == ("chronos-2", "seasonal naive")
    assert found["change"] == pytest.approx(mae["chronos-2"] / mae["seasonal-naive"] - 1)


@pytest.mark.parametrize(
    ("kept", "name", "message"),
    [
        (lambda ds: ds > "2020-06-15", "sheet", "no value for 2020-06-15.*--max-windows 4"),
        (lambda ds: ds < "2020-02-01", "sheet", "no value on any row"),
        (lambda ds: ds > "2000", "shet", "no column 'shet'"),
    ],
)
def test_a_rival_that_does_not_cover_the_windows_gets_a_message(kept, name, message):
    table = sales()
    with pytest.raises(agentsf.InputError, match=message):
        agentsf.evaluate(
            table.assign(sheet=table["y"].where(kept(table["ds"]))), methods="naive", rival=name, **WINDOWS
        )
