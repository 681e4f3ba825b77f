"""Tables as statistics offices, search tools and tills export them."""

import numpy as np
import pandas as pd
import pytest

from agentsf.core.errors import InputError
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
