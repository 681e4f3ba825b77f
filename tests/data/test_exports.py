"""Tables as statistics offices, search tools and tills export them."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from agentsf.core.errors import InputError
from agentsf.data.actuals import read_actuals
from tests.support.tables import next_times, read, said, saved


def lines(*rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize("cells", [["<1", "<1", "1", "< 1", "12", "100"], ["<1"] * 5 + ["3"], ["7", "<0.5", "9"] * 2])
def test_a_bound_is_a_value_below_it(cells, tmp_path):
    months = pd.period_range("2020-01", periods=6, freq="M")
    panel = read(
        saved(tmp_path, "Category: All\n\n" + lines(("Month", "tea: (Peru)"), *zip(months, cells, strict=True)))
    )
    assert panel.series[0].values.tolist() == [float(cell.strip("<")) / (1 + ("<" in cell)) for cell in cells]
    assert (panel.series[0].id, "halfway between 0 and that bound" in said(panel)) == ("tea: (Peru)", True)


@pytest.mark.parametrize("form", ["{},{}", "{}-W{:02}", "{}-{:02}"])
@pytest.mark.parametrize("long", [2022, 2023, 2024])
def test_a_week_53_that_iso_lacks_is_one_more_week(form, long, tmp_path):
    weeks = [form.format(year, week + 1) for year in range(2021, 2026) for week in range(52 + (year == long))]
    header = "year,week" if "," in form else "week"
    panel = read(saved(tmp_path, lines((header, "sales"), *((week, 100 + row) for row, week in enumerate(weeks)))))
    assert panel.series[0].values.tolist() == list(range(100, 361))
    assert next_times(panel.series[0]) == ["2026-01-05", "2026-01-12", "2026-01-19"]
    assert "no such week 53" in said(panel)


def test_a_week_cut_in_two_at_each_new_year_can_be_totalled():
    weeks = [(year, week) for year in (2021, 2022, 2023) for week in range(1, 54)]
    frame = pd.DataFrame(weeks, columns=["year", "week"]).assign(sales=lambda rows: rows["week"] + 100)
    with pytest.raises(InputError, match="--aggregate sum"):
        read(frame)
    values = read(frame, aggregate="sum").series[0].values
    assert (len(values), values[52], values.sum()) == (157, 153 + 101, frame["sales"].sum())


FACTS = [("Title", "Output"), ("Code", "AB"), ("Unit", "%"), ("Base year", 2015), ("Next release", "15 August 2024")]
QUARTERS = [(f"{year} Q{quarter}", quarter / 10) for year in range(2015, 2024) for quarter in range(1, 5)]


@pytest.mark.parametrize(
    ("top", "name"),
    [
        (FACTS, "column 2"),
        ([*FACTS, ("Important notes", "")], "column 2"),
        ([*FACTS, ("Source", "The office")], "column 2"),
        ([*FACTS, ("Quarter", "growth")], "growth"),
        ([*FACTS, ("Reported for", "growth")], "growth"),
        ([*FACTS, ("Release date", "growth")], "growth"),
        ([("Quarter", "growth"), *FACTS], "growth"),
    ],
)
def test_metadata_is_neither_a_header_nor_data(top, name, tmp_path):
    (series,) = read(saved(tmp_path, lines(*top, *QUARTERS))).series
    assert (series.id, series.values.tolist()) == (name, [value for _, value in QUARTERS])


def test_titles_tell_apart_several_columns_under_metadata(tmp_path):
    rows = [("Title", "Output", "Prices"), *((*row, row[1]) for row in [*FACTS[1:], *QUARTERS])]
    assert [one.id for one in read(saved(tmp_path, lines(*rows)), target="all").series] == ["Output", "Prices"]


@pytest.mark.parametrize("form", ["{0} [YR{0}]", "Y{}", "Sales {}", "pop_{}", "{} (tonnes)", "Total {}"])
def test_years_across_the_header_may_have_text_around_them(form, tmp_path):
    header = ["Country Name", "Country Code", *map(form.format, range(2016, 2022))]
    rows = [("Peru", "PER", *range(10, 16)), ("Chad", "TCD", "..", *range(21, 26)), ("Data from: our base", *[""] * 7)]
    panel = read(saved(tmp_path, lines(header, *rows)))
    assert sorted(one.values.tolist() for one in panel.series) == [list(range(10, 16)), list(range(21, 26))]
    assert next_times(panel.series[0], 1) == ["2022-01-01"]


@pytest.mark.parametrize(
    ("heads", "following"),
    [
        (["2019", "2020", "2021", "2022 (p)"], "2023-01-01"),
        (["Sales Nov 2023", "Sales Dec 2023", "Sales Jan 2024", "Sales Feb 2024"], "2024-03-01"),
        (["Q1 2024 units", "Q2 2024 units", "Q3 2024 units", "Q4 2024 units"], "2025-01-01"),
    ],
)
def test_other_times_across_the_header_may_too(heads, following):
    (series,) = read(pd.DataFrame([["tea", 5, 6, 7, 8]], columns=["item", *heads])).series
    assert (series.values.tolist(), *next_times(series, 1)) == ([5, 6, 7, 8], following)


def test_two_measures_for_each_year_are_not_run_together():
    heads = [f"{measure} {year}" for measure in ("Sales", "Cost") for year in (2020, 2021, 2022)]
    with pytest.raises(InputError, match="no column of dates"):
        read(pd.DataFrame([["tea", *range(6)]], columns=["item", *heads]))


def test_a_named_target_without_dates_has_numbered_rows():
    frame = pd.DataFrame(np.random.default_rng(0).integers(30_000, 90_000, (10, 2)), columns=["Total", "Hol"])
    for target in ("Total", "Hol", "all"):
        series = read(frame, target=target).series[-1]
        assert (series.values.tolist(), next_times(series, 1)) == (frame[series.id].tolist(), ["11"])
    with pytest.raises(InputError, match="use --target"):
        read(frame)
    with pytest.raises(InputError, match="no column of dates"):
        read(frame.assign(when=list("abcdefghij")), target="Total")


MONTHS = [f"{month:%b-%y}" for month in pd.date_range("2023-01", periods=14, freq="MS")]
ACCOUNTS = {"Goods": ["North", "South"], "Services": ["Repairs", "Training", "Hire"], "Rent": ["Shop"]}


def amounts(seed=0):
    rng = np.random.default_rng(seed)
    return {name: rng.uniform(500, 9_000) * rng.uniform(0.9, 1.1, 14) for names in ACCOUNTS.values() for name in names}


def values_by_id(panel):
    return {one.id.rpartition("/")[2]: one.values.tolist() for one in panel.series}


@pytest.mark.parametrize("digits", [0, 2])
@pytest.mark.parametrize("word", ["Total", "Ergebnis"])
@pytest.mark.parametrize("form", ["tabular", "outline", "compact", "list"])
def test_a_pivot_tables_subtotals_are_known_by_their_sums(form, word, digits, tmp_path):
    true, rows = amounts(), []
    for group, names in ACCOUNTS.items():
        total = sum(true[name] for name in names)
        rows += {
            "tabular": [
                *(([group * (name == names[0]), name], true[name]) for name in names),
                ([f"{group} {word}", ""], total),
            ],
            "outline": [([group, ""], total), *((["", name], true[name]) for name in names)],
            "compact": [([group], total), *(([name], true[name]) for name in names)],
            "list": [*(([name], true[name]) for name in names), ([f"All {group}"], total)],
        }[form]
    heads = ["Category", "Account"][-len(rows[0][0]) :]
    rows.append(([word, ""][: len(heads)], sum(true.values())))
    body = [(*labels, *cells.round(digits), cells.sum().round(digits)) for labels, cells in rows]
    panel = read(saved(tmp_path, lines((*heads, *MONTHS, word), *body)))
    assert values_by_id(panel) == {name: cells.round(digits).tolist() for name, cells in true.items()}
    if len(heads) == 2:
        groups = dict(zip((one.id for one in panel.series), panel.attributes["Category"], strict=True))
        assert groups == {name: group for group, names in ACCOUNTS.items() for name in names}


def look_alikes():
    rng = np.random.default_rng(0)
    costs, wages, profit = rng.integers(1_000, 5_000, (3, 14))
    yield np.outer([100, 200, 300, 300], np.ones(14))
    yield np.outer([0.2, 0.3, 0.5], rng.uniform(5_000, 9_000, 14)).round(2)
    yield np.array([costs + profit, costs, profit])
    yield np.array([costs + wages + profit, costs, wages + profit, wages, profit])
    yield np.array([costs, costs, wages])
    yield rng.poisson(0.15, (3_000, 14)) + np.eye(14)[0] * rng.integers(0, 2, (3_000, 1))
    yield rng.poisson(3, (3_000, 4))


@pytest.mark.parametrize("values", look_alikes())
def test_rows_that_merely_add_up_are_series(values):
    frame = pd.DataFrame(values, columns=MONTHS[: values.shape[1]]).rename(index="item{}".format)
    panel = read(frame.rename_axis("item").reset_index())
    assert (len(panel.series), "totals" in said(panel)) == (len(values), False)


@pytest.mark.parametrize("dated", [True, False])
def test_subtotals_in_a_long_table(dated, tmp_path):
    true, rows = {name: cells.round(2) for name, cells in amounts().items()}, []
    for place, month in enumerate(MONTHS):
        rows += [(month, name, cells[place]) for name, cells in true.items()]
        rows.append(
            (month if dated else f"{month} Ergebnis", "", round(sum(cells[place] for cells in true.values()), 2))
        )
    panel = read(saved(tmp_path, lines(("month", "account", "amount"), *rows)))
    assert values_by_id(panel) == {name: cells.tolist() for name, cells in true.items()}


def snapshot(*heads, last="20240420"):
    tables = [
        f"# Start date: 20240401\n# End date: {last}\n"
        + lines(("Nth day", *names), *((f"{day:04}", *[100 * number + day] * len(names)) for day in range(20)))
        for number, names in enumerate(heads, start=1)
    ]
    return "# Snapshot\n" + "\n".join([*tables, lines(("Country", "Users"), ("DE", 41), ("FR", 20), ("US", 99))])


def test_of_stacked_tables_the_target_chooses_one(tmp_path):
    path = saved(tmp_path, snapshot(["Users"], ["New users"], ["Visits", "Seconds"]))
    for options in ({}, {"aggregate": "sum"}, {"target": "all"}):
        with pytest.raises(InputError, match=r"several tables.*--target.*'Users' \(row 4\), 'New users'.*'Seconds'"):
            read(path, **options)
    for number, target in enumerate(["users", "New users", "Seconds"], start=1):
        (series,) = read(path, target=target).series
        assert (series.values.tolist(), *next_times(series, 1)) == (
            list(range(100 * number, 100 * number + 20)),
            "2024-04-21",
        )


def test_the_only_table_with_times_is_read_and_dated_only_by_titles_that_fit(tmp_path):
    (series,) = read(saved(tmp_path, snapshot(["Users"], last="20240630"))).series
    assert (len(series), *next_times(series, 1)) == (20, "20")


def test_stacked_tables_with_times_across_go_by_their_corner(tmp_path):
    text = "\n".join(
        lines((name, *MONTHS), ("tea", *[size] * 14), ("cake", *[size + 1] * 14))
        for name, size in (("Units", 5), ("Revenue", 70))
    )
    with pytest.raises(InputError, match=r"'Units'.*'Revenue'"):
        read(saved(tmp_path, text))
    assert values_by_id(read(saved(tmp_path, text), target="Revenue")) == {"tea": [70] * 14, "cake": [71] * 14}


def test_pages_of_one_table_are_one_table(tmp_path):
    pages = [
        lines(("date", "sales"), *((f"2024-0{month}-{day:02}", 50 + day) for day in range(1, 29))) for month in (1, 2)
    ]
    assert np.isfinite(read(saved(tmp_path, "\n".join(pages))).series[0].values).sum() == 56


def orders(repeated):
    rng, rows = np.random.default_rng(0), []
    for number, second in enumerate(np.sort(rng.integers(0, 20 * 86_400, 90))):
        time, total = pd.Timestamp("2024-03-01") + pd.Timedelta(seconds=int(second)), int(rng.integers(10, 20))
        items = rng.permutation(["Mug", "Pot", "Tin", "Cup"])[: rng.integers(1, 5)]
        total *= len(items)
        for line, item in enumerate(items):
            paid = None if line else time + pd.Timedelta(seconds=2)
            rows.append(
                (f"#{1101 + number}", paid, total if repeated or not line else None, time, rng.integers(1, 4), item)
            )
    return pd.DataFrame(rows, columns=["Name", "Paid at", "Total", "Created at", "Quantity", "Item name"])


@pytest.mark.parametrize("repeated", [False, True])
def test_an_orders_total_counts_once_and_for_no_product(repeated, tmp_path):
    frame = orders(repeated)
    path = saved(tmp_path, frame.to_csv(index=False))
    with pytest.raises(InputError, match=r"Total, Quantity.*--target.*--aggregate sum"):
        read(path)
    (series,) = read(path, target="Total", aggregate="sum").series
    daily = frame.drop_duplicates("Name").resample("D", on="Created at")["Total"].sum()
    assert series.values.tolist() == daily.tolist()
    with pytest.raises(InputError, match="cannot be split by 'Item name'"):
        read(path, target="Total", aggregate="sum", id="Item name")
    by_item = read(path, target="Quantity", aggregate="sum")
    assert {one.id: one.values.sum() for one in by_item.series} == frame.groupby("Item name")[
        "Quantity"
    ].sum().to_dict()


def test_tickets_of_one_order_at_one_price_each_count():
    frame = orders(True)
    frame["Total"] = 10 + pd.factorize(frame["Name"])[0] % 7
    assert read(frame, target="Total", aggregate="sum", id="none").series[0].values.sum() == frame["Total"].sum()


def changing(first, before, second, after):
    early = pd.date_range("2024-01-01", periods=before + 1, freq=first)
    times = early[:-1].append(pd.date_range(early[-1], periods=after, freq=second))
    return pd.DataFrame({"ds": times, "y": 100 + np.arange(len(times)) % 7})


@pytest.mark.parametrize(
    ("frame", "change", "every"),
    [
        (changing("30min", 672, "15min", 272), "30 minutes to 15 minutes at 2024-01-15", "30minutes"),
        (changing("30min", 672, "15min", 48), "30 minutes to 15 minutes", "30minutes"),
        (changing("15min", 672, "h", 48), "15 minutes to 1 hour", "1hour"),
        (changing("MS", 36, "W-FRI", 30), "1 month to 1 week", "1month"),
    ],
)
def test_a_change_of_interval_is_named_with_an_answer_that_works(frame, change, every):
    with pytest.raises(InputError, match=f"changes from {change}.*--every {every} --aggregate mean"):
        read(frame)
    (series,) = read(frame, every=every, aggregate="mean").series
    assert ((series.values >= 100) & (series.values <= 106)).all()


def test_rows_once_recorded_less_often_are_gaps_and_never_advised_to_be_zeros():
    assert not read(changing("30min", 672, "15min", 272), every="15min").attention
    assert read(changing("30min", 40, "15min", 672)).series[0].calendar.label == "every 15 minutes"


@pytest.mark.parametrize("flag", [" p", " bep", "*", " (e)", " [r]", " E"])
@pytest.mark.parametrize("mark", [":", ": c", "[x]", "x", "/"])
def test_flags_after_numbers_and_marks_for_no_value(flag, mark, tmp_path):
    cells = [f"11.5{flag}", mark, "12.1", "12.0", f"12.3{flag}", f"-2.5{flag}"]
    years = range(2018, 2024)
    for text in (
        lines(("year", "rate"), *zip(years, cells, strict=True)),
        lines(("geo", *years), ("AT", *cells), ("BE", *cells)),
    ):
        np.testing.assert_array_equal(
            read(saved(tmp_path, text)).series[0].values, [11.5, np.nan, 12.1, 12, 12.3, -2.5]
        )


@pytest.mark.parametrize("odd", ["3 M", "3 k", "80 p", "900 g"])
def test_a_unit_is_no_flag(odd, tmp_path):
    with pytest.raises(InputError, match="not a number like the others"):
        read(
            saved(tmp_path, lines(("year", "price"), *zip(range(2018, 2022), ["1.2", "1.4", odd, "1.1"], strict=True)))
        )


CLOCKS = [f"{time:%H:%M}" for time in pd.date_range("2024", periods=49, freq="30min")]


@pytest.mark.parametrize("options", [{}, {"time": "Date"}, {"target": "all"}])
@pytest.mark.parametrize(
    ("heads", "following"),
    [
        (CLOCKS[:-1], "2024-03-15"),
        (CLOCKS[1:], "2024-03-15T00:30:00"),
        ([f"{start} - {end}" for start, end in pairwise(CLOCKS)], "2024-03-15"),
        ([f"kWh {clock}" for clock in CLOCKS[:-1]], "2024-03-15"),
        ([f"H{hour}" for hour in range(1, 25)], "2024-03-15"),
    ],
)
def test_times_of_day_across_the_header_make_one_series(heads, following, options, tmp_path):
    values = np.random.default_rng(0).integers(10, 99, (14, len(heads)))
    rows = [("M1", f"{day + 1:02}/03/2024", *row, row.sum()) for day, row in enumerate(values)]
    (series,) = read(saved(tmp_path, lines(("Meter", "Date", *heads, "kWh"), *rows)), **options).series
    assert (series.values.tolist(), *next_times(series, 1), series.past) == (values.ravel().tolist(), following, {})


def test_a_lazy_frame_is_told_to_collect():
    polars = pytest.importorskip("polars")
    with pytest.raises(InputError, match=r"\.collect\(\)"):
        read(polars.LazyFrame({"y": [1, 2, 3]}))


def test_actuals_that_cover_part_of_one_week_are_refused():
    days = pd.DataFrame({"ds": pd.date_range("2024-04-01", periods=3), "y": [5, 6, 7]})
    with pytest.raises(InputError, match="no whole period"):
        read_actuals(days, {}, {"every": "week", "aggregate": "sum"}, [])
