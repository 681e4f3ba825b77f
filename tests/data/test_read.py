"""Roles, repeats and covariates."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from agentsf.core.errors import InputError
from agentsf.data.read import require_future
from tests.support.tables import counting, next_times, read, said, saved

DAYS = pd.date_range("2024-01-01", periods=30)


def by_id(panel):
    return {one.id: one.values.tolist() for one in panel.series}


def crossed(**labels):
    frame = pd.MultiIndex.from_product([*labels.values(), DAYS], names=[*labels, "date"]).to_frame(index=False)
    return frame.assign(sales=np.arange(len(frame)) + 2.0)


def test_several_possible_targets_are_listed_and_each_can_be_a_series():
    frame = pd.DataFrame({"date": DAYS[:3], "Tea": [2, 3, 4], "Cake": [5, 6, np.nan], "promo": [0, 1, 0]})
    with pytest.raises(InputError, match=r"forecast: Tea, Cake\. Choose with --target"):
        read(frame)
    panel = read(frame, target="tea,CAKE")
    assert by_id(panel) == {"Cake": [5, 6], "Tea": [2, 3, 4]}
    assert [(list(one.past), list(one.known)) for one in panel.series] == [(["promo"], [])] * 2
    assert by_id(read(frame, target="all", known="promo")) == by_id(panel)
    assert read(frame.drop(columns="Cake")).target == "Tea"
    with pytest.raises(InputError, match=r"no column 'Coffee' for --target. Its columns are: .*Tea, Cake"):
        read(frame, target="Coffee")


def test_the_columns_that_tell_rows_apart_become_the_id():
    frame = crossed(Area=["n1", "n2", "s1"], Purpose=["work", "fun"])
    panel = read(frame.assign(State=frame["Area"].str[0], sky=np.resize(["sun", "rain", "fog", "sun"], len(frame))))
    assert list(panel.id_columns) == ["Area", "Purpose"]
    assert panel.id_columns.iloc[0].tolist() == ["n1", "fun"]
    assert (panel.series[0].id, panel.series[0].values[0], list(panel.series[0].past)) == ("n1/fun", 32, ["sky"])


def test_ids_are_kept_as_they_were_read(tmp_path):
    names = ["007", "7", "NA", "7.50", "=1+1", "a,b"]
    panel = read(saved(tmp_path, crossed(sku=names).to_csv(index=False)))
    assert panel.id_columns["sku"].tolist() == [one.id for one in panel.series] == sorted(names)
    frame = crossed(store=[10, 9], kind=["a"]).astype({"store": "int16", "kind": "category"})
    assert read(frame, id="store,kind").id_columns.dtypes.tolist() == frame.dtypes[:2].tolist()


def test_ids_of_several_columns_never_collide():
    panel = read(crossed(left=["a", "a/b", "a/"], right=["b/c", "c", "/c"]), id="left,right")
    assert len({one.id for one in panel.series}) == 9


def test_several_targets_for_each_id():
    panel = read(crossed(shop=["a", "b"]).assign(visits=1.5), target="sales,visits")
    assert [one.id for one in panel.series] == ["a/sales", "a/visits", "b/sales", "b/visits"]
    assert panel.id_columns.iloc[1].tolist() == ["a", "visits"]


def test_a_row_without_an_id_is_named():
    frame = crossed(shop=["a", "b"])
    frame.loc[40, "shop"] = None
    with pytest.raises(InputError, match="row 40: 'shop' is empty"):
        read(frame)


def test_a_short_series_beside_one_long_one_is_still_its_own():
    frame = pd.concat([counting(DAYS, flavour="mint"), counting(DAYS[-5:], flavour="lime")])
    assert {one.id: len(one) for one in read(frame).series} == {"lime": 5, "mint": 30}


def test_row_order_changes_nothing():
    frame = crossed(shop=["b", "a"]).assign(sky=np.resize(["sun", "rain", "fog"], 60))
    for one, other in zip(read(frame).series, read(frame.sample(frac=1, random_state=0)).series, strict=True):
        assert (one.id, one.values.tolist(), one.past["sky"].tolist()) == (
            other.id,
            other.values.tolist(),
            other.past["sky"].tolist(),
        )


def test_an_exact_repeat_is_dropped_with_a_note():
    frame = counting(DAYS)
    panel = read(pd.concat([frame, frame[4:5]]))
    assert by_id(panel) == {"y": list(range(1, 31))}
    assert "Dropped 1 repeated row (first: 2024-01-05)" in said(panel)


def test_two_values_for_one_date_stop_and_point_to_the_column_that_differs():
    frame = pd.concat([counting(DAYS, till="left"), counting(DAYS[4:5], till="right")], ignore_index=True)
    with pytest.raises(InputError, match=r"for 2024-01-05: 5, 1 \(rows 4, 30\).*--id till.*--aggregate sum"):
        read(frame)
    assert read(frame, aggregate="sum").series[0].values[4] == 6
    assert read(frame, aggregate="mean").series[0].values[4] == 3


def test_transactions_are_totalled_by_day_and_a_day_without_any_is_zero():
    times = ["01 09:13", "01 09:13", "01 17:40", "02 11:02", "04 08:55", "04 12:31", "02 10:10"]
    frame = pd.DataFrame({"time": [f"2024-01-{time}" for time in times], "product": [*"aaaaaa", "b"], "amount": 2})
    panel = read(frame.assign(order_id=range(7)), aggregate="sum")
    assert by_id(panel) == {"a": [6, 2, 0, 4], "b": [2, 0, 0]}
    assert "counts as 0" in said(panel)
    assert by_id(read(frame, aggregate="sum", id="none")) == {"amount": [6, 4, 0, 4]}


def test_a_month_that_is_only_partly_there_is_not_totalled():
    panel = read(
        pd.DataFrame({"ds": pd.date_range("2024-01-20", "2024-06-10"), "y": 1}), every="month", aggregate="sum"
    )
    assert by_id(panel) == {"y": [29, 31, 30, 31]}
    assert "starts on 2024-06-01" in said(panel)
    with pytest.raises(InputError, match="--aggregate"):
        read(pd.DataFrame({"ds": DAYS, "y": 1}), every="week")


def planned():
    frame = counting(DAYS, price=np.arange(30.0), sky=np.resize(["sun", "rain"], 30), visits=np.arange(30.0))
    frame.loc[27:, ["y", "visits"]] = np.nan
    return frame


def test_columns_filled_in_past_the_target_are_known_in_advance():
    panel = read(planned())
    (series,) = panel.series
    assert (len(series), list(series.past)) == (27, ["visits"])
    assert series.known["price"].tolist() == list(range(30))
    assert series.known["sky"][-3:].tolist() == ["rain", "sun", "rain"]
    assert "known in advance: price, sky; known only for the past: visits" in said(panel)
    require_future(panel, 3)
    with pytest.raises(InputError, match=r"'price' is known in advance, but has no value for 2024-01-31.*--horizon 3"):
        require_future(read(planned(), horizon=5, known="price"), 5)


def test_a_series_that_stopped_early_makes_no_column_known():
    frame = crossed(unique_id=["a", "b"]).assign(temperature=np.arange(60.0)).rename(columns={"sales": "y"})
    frame.loc[25:29, "y"] = np.nan
    assert [(len(one), list(one.known)) for one in read(frame).series] == [(25, []), (30, [])]


def test_a_future_file_gives_the_same_as_rows_at_the_end(tmp_path):
    frame = planned()
    future = frame[27:][::-1].drop(columns=["y", "visits"]).rename(columns=str.upper)
    path = saved(tmp_path, future.to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y"), "next.csv")
    for source in (future, path):
        (series,) = read(frame[:27], future=source).series
        np.testing.assert_equal(dict(series.known), dict(read(frame).series[0].known))


def test_a_future_file_is_matched_by_id_or_serves_every_series():
    frame = crossed(store=[1, 2]).assign(price=np.arange(60.0))
    future = pd.DataFrame({"date": "2024-01-31", "store": ["2", "1", "3"], "price": [20, 10, 30]})
    panel = read(frame, horizon=1, future=future)
    assert [one.known["price"][-1] for one in panel.series] == [10, 20]
    assert "lacks: 3" in said(panel)
    shared = read(frame, horizon=1, future=future[:1].drop(columns="store"))
    assert [one.known["price"][-1] for one in shared.series] == [20, 20]
    with pytest.raises(InputError, match="a second, different 'price' for 2024-01-31"):
        read(frame, future=future.drop(columns="store"))
    with pytest.raises(InputError, match="no value for 2024-01-31 in '1'"):
        require_future(read(frame, horizon=1, future=future[:1]), 1)


def test_marks_and_names_filled_in_only_on_some_days_mean_none_on_the_rest():
    some = np.arange(30) % 10 == 0
    frame = counting(DAYS, x=np.where(some, "x", ""), one=np.where(some, 1, np.nan), yes=np.where(some, "Yes", "No"))
    known = read(frame.assign(fair=np.where(some, "Easter", "")), known="x,one,yes,fair").series[0].known
    assert [known[name][:30].tolist() for name in ("x", "one", "yes")] == [some.tolist()] * 3
    assert known["fair"][:2].tolist() == ["Easter", "none"]


def test_a_frame_is_left_as_it_was():
    frame = planned()
    read(frame)
    pd.testing.assert_frame_equal(frame, planned())


REAL = Path(__file__).parents[3] / "shared" / "data" / "real"


@pytest.mark.skipif(not REAL.is_dir(), reason="needs the folder of real files")
@pytest.mark.parametrize(
    ("name", "options", "count", "following"),
    [
        ("australia_tourism", {}, 304, "2018-01-01"),
        ("bike_sharing_dataset_clean", {"target": "users"}, 1, "2013-01-01"),
        ("electricity-short-with-ex-vars", {"future": REAL / "electricity-short-future-ex-vars.csv"}, 4, "2016-12-31"),
        ("example_retail_sales", {}, 1, "2016-06-01"),
        ("example_wp_log_peyton_manning", {}, 1, "2016-01-21"),
        ("m5_sales_exog_small", {}, 8, "2016-06-20"),
        ("visitas_por_dia_web_cienciadedatos", {}, 1, "2021-08-26"),
    ],
)
def test_real_files(name, options, count, following):
    panel = read(REAL / f"{name}.csv", horizon=24, **options)
    require_future(panel, 24)
    assert (len(panel.series), *next_times(panel.series[0], 1)) == (count, following)
