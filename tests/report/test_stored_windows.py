"""What the viewer and the report are given must be what was scored or forecast."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import agentsf
from agentsf.report import pages
from tests.support.stored_runs import latest_run, sales, windows_part


def stored_rows(number=0):
    """A row for each stored window, step and method, read as the page reads them."""
    run, rows = latest_run(), []
    sheet = windows_part(run, "index")[number]
    for index, id in enumerate(sheet["series"]):
        page, row = windows_part(run, f"{number}-{index // sheet['page_size']}"), index % sheet["page_size"]
        ticks, horizon = page["clocks"][page["clock"][row]], sheet["horizon"]
        times = pd.to_datetime(ticks, unit="us") if sheet["dated"] else ticks
        columns = {name: np.array(one["point"][row], float) for name, one in page["methods"].items()}
        columns |= {f"{name} score": scores[index] for name, scores in sheet["scores"].items()}
        truth = {"y": page["values"][row][-horizon:]} if sheet["has_truth"] else {}
        assert sheet["start"][index] == ticks[-horizon]
        rows.append(
            pd.DataFrame({"unique_id": id, "ds": times[-horizon:], "cutoff": times[-horizon - 1], **truth, **columns})
        )
    return pd.concat(rows).sort_values(["unique_id", "cutoff", "ds"], ignore_index=True)


def predictions(folder):
    frame = pd.read_csv(folder / "predictions.csv", parse_dates=["ds", "cutoff"])
    return frame.sort_values(["unique_id", "cutoff", "ds"], ignore_index=True)


@pytest.mark.parametrize("options", [{"step": 3}, {"protocol": "long", "predictions": True, "context": 14}])
def test_every_window_matches_the_predictions_file(options, tmp_path, monkeypatch):
    monkeypatch.setattr(pages, "_PAGE_VALUES", 1_000)
    agentsf.evaluate(sales(), 5, methods="seasonal-naive", max_windows=6, out=tmp_path, **options)

    stored, expected = stored_rows(), predictions(tmp_path)

    assert len(list((latest_run().folder / "windows").iterdir())) > 2
    columns = ["unique_id", "ds", "cutoff", "y", "naive", "seasonal-naive"]
    pd.testing.assert_frame_equal(stored[columns], expected[columns], atol=0.005)


def test_a_windows_score_is_its_mean_absolute_error_over_the_whole_horizon():
    agentsf.evaluate(sales(["only"]), [1, 5], methods="naive", max_windows=5)

    stored = stored_rows()

    errors = (stored["naive"] - stored["y"]).abs().groupby(stored["cutoff"]).transform("mean")
    assert stored["naive score"].tolist() == pytest.approx(errors.tolist())


def test_the_long_protocol_keeps_its_worst_window_among_a_sample(tmp_path):
    frame = sales(["only"], rows=2_000)
    frame.loc[1_811, "y"] = 500
    agentsf.evaluate(frame, 1, methods="naive", protocol="long", predictions=True)

    (sheet,) = windows_part(latest_run(), "index")

    assert len(sheet["series"]) <= 120 and "of 400 windows" in sheet["remark"]
    assert {1_811, 1_812} <= set(sheet["origin"])


def test_horizons_asked_for_apart_get_a_sheet_each():
    agentsf.evaluate(sales(), [2, 5], methods="naive", per_horizon=True, max_windows=2)

    assert [sheet["horizon"] for sheet in windows_part(latest_run(), "index")] == [2, 5]
    assert len(stored_rows(0)) == 2 * 2 * 2


@pytest.mark.parametrize(
    "times",
    [
        pd.date_range("2024-03-29", periods=40, freq="h", tz="Europe/Paris"),
        pd.date_range("1990-01-31", periods=40, freq="ME"),
        pd.RangeIndex(100, 140),
    ],
)
def test_a_forecast_is_stored_on_the_datas_own_clock(times):
    frame = agentsf.forecast(sales(["only"], rows=40).assign(ds=times), 24, method="naive")

    expected = frame["ds"].dt.tz_localize(None) if isinstance(times, pd.DatetimeIndex) else frame["ds"]
    assert stored_rows()["ds"].tolist() == expected.tolist()


def test_events_are_placed_on_their_rows():
    notes = pd.DataFrame(
        {"date": ["2024-04-20", "2024-05-02"], "end": ["2024-04-21", "2024-06-30"], "note": ["a", "b"]}
    )
    agentsf.forecast(sales(["only"]), 7, method="naive", notes=notes)

    page = windows_part(latest_run(), "0-0")

    days = pd.to_datetime(page["clocks"][0], unit="us").strftime("%m-%d")
    placed = sorted((text, days[first], days[last]) for text, first, last, _ in page["events"]["0"])
    assert placed == [("a", "04-20", "04-21"), ("b", "05-02", "05-06")]


@settings(max_examples=12)
@given(scale=st.integers(-12, 12), level=st.sampled_from([0, 1e3, 1e8]))
def test_rounding_never_shows_on_a_chart(scale, level):
    data = sales(["only"], rows=30)
    data["y"] = (data["y"] / 3 + level) * 10.0**scale
    frame = agentsf.forecast(data, 7, method="seasonal-naive")

    miss = (stored_rows()["seasonal-naive"] - frame["forecast"]).abs().max()

    assert miss <= 1e-3 * (frame["forecast-hi-80"].max() - frame["forecast-lo-80"].min())
