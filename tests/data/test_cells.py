"""Dates and numbers in their many spellings."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentsf.core.errors import InputError
from tests.support.tables import counting, read, said, saved

DAYS = pd.date_range("2023-12-20", periods=40)
HOURS = pd.date_range("2024-01-30", periods=80, freq="h")
MONTHS = pd.date_range("1998-01-01", periods=40, freq="MS")
QUARTERS = pd.date_range("2015-01-01", periods=20, freq="QS")
WEEKS = pd.date_range("2020-11-02", periods=30, freq="W-MON")


def spelled(times, pattern):
    return times, list(times.strftime(pattern))


def quarters(pattern):
    return QUARTERS, [pattern.format(y=time.year, yy=time.year % 100, q=time.quarter) for time in QUARTERS]


def named_months(names):
    return MONTHS, [f"{names.split()[time.month - 1]} {time.year}" for time in MONTHS]


SPELLINGS = [
    *(spelled(DAYS, p) for p in ("%d/%m/%Y", "%m/%d/%Y", "%-d.%-m.%y", "%-m/%-d/%y", "%Y/%-m/%-d 0:00", "%Y%m%d")),
    *(spelled(DAYS, p) for p in ("%d-%b-%y", "%d%b%Y", "%B %-d, %Y", "%a %d %b %Y", "%A, %B %-dth %Y", "%y-%m-%d")),
    *(spelled(DAYS, p) for p in ("%Y年%-m月%-d日", "%d. %m. %Y", "%G-W%V-%u", "%d%m%Y", "%Y.%m.%d", "%a %d/%m/%Y")),
    *(spelled(HOURS, p) for p in ("%m/%d/%Y %-I:%M %p", "%d.%m.%Y %H:%M", "%Y%m%d%H", "%Y%m%d%H%M", "%Y%m%dT%H%M%S")),
    *(spelled(HOURS, p) for p in ("%a %b %d %H:%M:%S %Y", "%d/%m/%Y %Hh%M", "%Y-%m-%d %H:%M:%S.000", "%Y-%m-%d %H")),
    *(
        spelled(MONTHS, p)
        for p in ("%Y-%m", "%m/%Y", "%b-%y", "%B %Y", "%YM%m", "%Y%m", "%m.%Y", "%d/%m/%Y", "%m/%d/%y")
    ),
    *(spelled(WEEKS, p) for p in ("%G-W%V", "%GW%V", "KW %V %G", "%G-%V", "%G%V", "%V/%G")),
    *map(quarters, ("{y}Q{q}", "{y}-Q{q}", "Q{q} {y}", "Q{q}-{yy}", "{q}Q{yy}", "T{q} {y}", "FY{yy} Q{q}")),
    named_months("Januar Februar März April Mai Juni Juli August September Oktober November Dezember"),
    named_months("janv. févr. mars avr. mai juin juil. août sept. oct. nov. déc."),
    named_months("ene feb mar abr may jun jul ago sep oct nov dic"),
    named_months("gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre"),
    named_months("jan feb mrt apr mei jun jul aug sep okt nov dec"),
    named_months("jan fev mar abr mai jun jul ago set out nov dez"),
    (DAYS, list((DAYS - pd.Timestamp("1899-12-30")).days)),
    (HOURS, list(np.round((HOURS - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1), 5))),
    (HOURS, list(HOURS.asi8 // 10**9)),
    (HOURS, list(HOURS.asi8 // 10**6)),
    (MONTHS, list(np.round(MONTHS.year + (MONTHS.month - 1) / 12, 3))),
    spelled(pd.date_range("1949-01-01", periods=144, freq="MS"), "%b-%y"),
    (pd.date_range("2005", periods=12, freq="YS"), [f"{year}/{year % 100 + 1:02}" for year in range(2005, 2017)]),
    (DAYS, [*DAYS[:20].strftime("%Y-%m-%d"), *DAYS[20:].strftime("%d/%m/%Y")]),
    spelled(pd.date_range("2024-03-01", periods=28), "%y-%m-%d"),
    spelled(pd.date_range("2024-03-01", periods=28), "%d/%m/%y"),
]


@pytest.mark.parametrize(("times", "texts"), SPELLINGS, ids=[str(texts[0]) for _, texts in SPELLINGS])
def test_every_spelling_gives_the_same_times(tmp_path, times, texts):
    (series,) = read(saved(tmp_path, counting(texts).to_csv(index=False))).series
    assert list(series.times) == list(times)
    assert series.values.tolist() == list(range(1, len(times) + 1))


def test_dates_that_are_even_both_ways_stop_until_the_order_is_named():
    frame = counting([f"01/{month:02}/2023" for month in range(1, 13)])
    with pytest.raises(InputError, match=r"'01/02/2023' could be 1 February 2023 or 2 January 2023.*--date-order"):
        read(frame)
    assert read(frame, date_order="dmy").series[0].calendar.label == "monthly"
    assert read(frame, date_order="mdy").series[0].calendar.label == "daily"


@pytest.mark.parametrize("bad", ["2024-02-30", "2024-13-01", "soon", "", "31 Febuary 2024", "2024-01-05 25:00"])
@pytest.mark.parametrize("row", [0, 5])
def test_an_unreadable_date_names_its_row(tmp_path, bad, row):
    texts = list(DAYS.strftime("%Y-%m-%d"))
    texts[row] = bad
    with pytest.raises(InputError, match=f"sales.csv, row {row + 2}: "):
        read(saved(tmp_path, counting(texts).to_csv(index=False)))


def test_days_without_a_year_are_not_taken_for_months():
    with pytest.raises(InputError, match="year"):
        read(counting(pd.date_range("2023-01-01", periods=60).strftime("%b-%d")))


def test_both_orders_in_one_column_stop():
    with pytest.raises(InputError, match="cannot read"):
        read(counting([*DAYS[:30].strftime("%d/%m/%Y"), *DAYS[30:].strftime("%m/%d/%Y")]))


def values_of(tmp_path, cells, separator=",", **options):
    frame = pd.DataFrame({"date": DAYS[: len(cells)], "sales": cells})
    return read(saved(tmp_path, frame.to_csv(index=False, sep=separator)), **options).series[0].values.tolist()


@pytest.mark.parametrize(
    ("cells", "separator", "values"),
    [
        (["1,5", "2,25", "3"], ";", [1.5, 2.25, 3]),
        (["1.234,5", "2.000", "12"], ";", [1234.5, 2000, 12]),
        (["1,234.5", "2,000", "12"], ",", [1234.5, 2000, 12]),
        (["146,376", "147,079", "159,336"], ",", [146376, 147079, 159336]),
        (["1.234.567", "1.000", "5"], ",", [1234567, 1000, 5]),
        (["1.012", "987", "1.100"], ";", [1012, 987, 1100]),
        (["1.012", "1.987", "1.100"], ",", [1.012, 1.987, 1.1]),
        (["0,125", "1,250", "2,500"], "\t", [0.125, 1.25, 2.5]),
        (["1 234,5", "1\u202f000", "2\xa0000"], ";", [1234.5, 1000, 2000]),
        (["1'234.50", "12,34,567.5", "1"], ",", [1234.5, 1234567.5, 1]),
        (["$1,200.50", "-$3.00", "$ (4.00)", "$ -"], ",", [1200.5, -3, -4, 0]),
        (["12,50 €", "EUR 3,00", "-1,00 €"], ";", [12.5, 3, -1]),
        (["(12)", "13-", "\u221214", "+15"], ",", [-12, -13, -14, 15]),
        (["12%", "7.5 %", "-1%"], ",", [12, 7.5, -1]),
        (["12 kg", "7 kg", "1 kg"], ",", [12, 7, 1]),
        (["1e3", "1.5E-2", ".5"], ",", [1000, 0.015, 0.5]),
        (["1,5E+03", "2,5E-01", "1"], ";", [1500, 0.25, 1]),
        (["1000000000.125", "1000000000.25", "1000000000.3"], ",", [1000000000.125, 1000000000.25, 1000000000.3]),
    ],
)
def test_numbers_as_people_write_them(tmp_path, cells, separator, values):
    assert values_of(tmp_path, cells, separator) == values


@pytest.mark.parametrize(
    "spelling", ["", "NA", "n/a", "NaN", "null", "#N/A", "-", "..", "?", "#DIV/0!", "inf", "-9999"]
)
def test_a_missing_value_is_unknown_not_zero(tmp_path, spelling):
    np.testing.assert_equal(values_of(tmp_path, ["1", spelling, "3"]), [1, np.nan, 3])


def test_a_mark_that_could_be_either_stops_until_it_is_named(tmp_path):
    cells = ["1.234", "2.345", "3.456"]
    with pytest.raises(InputError, match=r"row 2: '1.234' in 'sales' could be 1.234 or 1234.*--decimal"):
        values_of(tmp_path, cells, ";")
    assert values_of(tmp_path, cells, ";", decimal="point") == [1.234, 2.345, 3.456]
    assert values_of(tmp_path, cells, ";", decimal="comma") == [1234, 2345, 3456]


def test_another_column_settles_the_decimal_mark(tmp_path):
    panel = read(saved(tmp_path, "ds;y;price\n2024-01-01;1.234;2,5\n2024-01-02;2.345;2,75\n"))
    assert panel.series[0].values.tolist() == [1234, 2345]
    assert "Read 'price' with decimal commas" in said(panel)


@pytest.mark.parametrize("bad", ["twelve", "<5", "1.2.3", "12k", "3 M", "1,2,3", "(4", "5-6", "=1+1"])
def test_a_target_that_is_no_number_names_its_row(tmp_path, bad):
    with pytest.raises(InputError, match=r"row 4: .* is not a number"):
        values_of(tmp_path, ["1", "2", bad, "4"])


@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=3, max_size=8),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.sampled_from(["{}", "$ {}", "{} €"]),
)
def test_any_amount_of_money_reads_back(cents, marks, dress):
    cells = [dress.format(f"{amount / 100:,.2f}".translate(str.maketrans(",.", marks))) for amount in cents]
    frame = pd.DataFrame({"ds": DAYS[: len(cents)], "y": cells})
    assert read(frame).series[0].values.tolist() == [amount / 100 for amount in cents]
