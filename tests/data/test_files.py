"""The forms that a file takes, and where its parts lie."""

import gzip
import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from agentsf.core.errors import InputError
from agentsf.data import limits
from tests.support.tables import counting, read, said, saved

DAYS = pd.date_range("2024-01-10", periods=12)
CLEAN = pd.DataFrame(
    {"date": [*DAYS, *DAYS], "shop": ["Köln"] * 12 + ["Saint-Étienne"] * 12, "sales": np.arange(24) * 1.25 + 0.5}
)
TEXT = CLEAN.to_csv(index=False)
HEADER, BODY = TEXT.split("\n", 1)


def content(panel):
    return [(one.id, list(one.times), one.values.tolist()) for one in panel.series]


EXPECTED = [(shop, list(DAYS), rows["sales"].tolist()) for shop, rows in CLEAN.groupby("shop")]

FILES = {
    "clean": TEXT,
    "semicolons and decimal commas": CLEAN.to_csv(index=False, sep=";", decimal=","),
    "tabs": CLEAN.to_csv(index=False, sep="\t"),
    "pipes": CLEAN.to_csv(index=False, sep="|"),
    "spaces": CLEAN.to_csv(index=False, sep=" "),
    "all quoted": CLEAN.to_csv(index=False, quoting=1),
    "quoted after a space": CLEAN.to_csv(index=False, quoting=1).replace(",", ", "),
    "Windows line ends": TEXT.replace("\n", "\r\n"),
    "old Mac line ends": TEXT.replace("\n", "\r"),
    "a sep line": "sep=;\n" + CLEAN.to_csv(index=False, sep=";"),
    "title rows": 'Sales report\n"Made by Ann, on Monday"\n\n' + TEXT,
    "padded title rows": "Sales report,,\nExported:,2024-02-01,\n,,\n" + TEXT,
    "comments": "# daily sales, by shop, in euros\n" + TEXT + "# end, at last\n",
    "a long preamble": "# made by the tills\n" * 120 + TEXT,
    "a title that passes for data": "2024-03-01,printed,12\n\n" + TEXT,
    "a trailing comma": TEXT.replace(",3.0\n", ",3.0,\n"),
    "two spellings of a day": TEXT.replace("2024-01-10,K", "10 Jan 2024,K"),
    "ids typed loosely": TEXT.replace("11,Köln", "11,KÖLN").replace("12,Köln", "12,Ko\u0308ln."),
    "a row of units": f"{HEADER}\n,,EUR\n{BODY}",
    "empty rows": TEXT.replace("\n", "\n\n", 5) + ",,\n,,\n",
    "empty columns": "".join(f",{line},,\n" for line in TEXT.splitlines()),
    "a totals row": TEXT + "Total,,357\n",
    "a total in another column": TEXT + ",Grand total,357\n",
    "a total with no label": TEXT + ",,357\n",
    "a footer": TEXT + "\nSource: the tills\nPage 1 of 1\n",
    "a repeated header": TEXT.replace("2024-01-10,Saint", f"{HEADER}\n2024-01-10,Saint"),
    "stray spaces": TEXT.replace(",", " ,\xa0"),
    "upper-case headers": f"{HEADER.upper()}\n{BODY}",
    "newest first": CLEAN[::-1].to_csv(index=False),
    "shuffled": CLEAN.sample(frac=1, random_state=1).to_csv(index=False),
    "an index column": CLEAN.to_csv(),
    "no header": BODY,
    "labels only on the first row": CLEAN.assign(shop=CLEAN["shop"].mask(CLEAN["shop"].duplicated())).to_csv(
        index=False
    ),
    "dates across": CLEAN.pivot(index="shop", columns="date", values="sales").to_csv(),
    "dates across, with totals": CLEAN.assign(date=CLEAN["date"].astype(str))
    .pivot_table("sales", "shop", "date", "sum", margins=True, margins_name="Total")
    .to_csv(),
    "year, month and day": CLEAN.assign(Day=CLEAN["date"].dt.day, Month="Jan", Year=2024)
    .drop(columns="date")
    .to_csv(index=False),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, name):
    assert content(read(saved(tmp_path, FILES[name]))) == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_usual_encodings_need_no_option(tmp_path, encoding):
    assert content(read(saved(tmp_path, TEXT, encoding=encoding))) == EXPECTED


def test_any_other_encoding_can_be_named(tmp_path):
    path = saved(tmp_path, TEXT.replace("Köln", "北京").replace("É", "E"), encoding="gbk")
    assert read(path, encoding="gbk").series[1].id == "北京"
    for encoding, fault in (("utf-8", "is not utf-8 text"), ("klingon", "is unknown")):
        with pytest.raises(InputError, match=fault):
            read(path, encoding=encoding)


def test_gzip_parquet_standard_input_and_frames_read_alike(tmp_path, monkeypatch):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(TEXT.encode()))
    CLEAN.to_parquet(tmp_path / "a.parquet")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(TEXT.encode())))
    frames = [
        CLEAN,
        CLEAN.set_index("date"),
        CLEAN.set_index(["shop", "date"])["sales"],
        CLEAN.astype({"shop": "category", "sales": "Float64"}),
        CLEAN.assign(date=CLEAN["date"].dt.date),
        CLEAN.assign(date=CLEAN["date"].dt.to_period("D")),
        CLEAN.convert_dtypes(dtype_backend="pyarrow"),
        CLEAN.astype(object),
    ]
    for source in (tmp_path / "a.csv.gz", str(tmp_path / "a.parquet"), "-", *frames):
        assert content(read(source)) == EXPECTED


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for place, row in enumerate(rows):
                sheet.write_row(place + 1, 1, row)
    return path


def test_a_workbook_is_read_from_its_only_sheet_of_data(tmp_path):
    rows = [["Sales"], [], list(CLEAN), *CLEAN.to_numpy().tolist(), ["Total", "", 357]]
    panel = read(workbook(tmp_path / "a.xlsx", About=[["Made by Ann"], ["Version", 2]], Data=rows))
    assert content(panel) == EXPECTED
    assert "Read the sheet 'Data'" in said(panel)
    assert "Skipped the totals in a.xlsx (row 29)" in said(panel)

    path = workbook(tmp_path / "b.xlsx", North=rows, South=rows[:8])
    with pytest.raises(InputError, match=r"North, South.*--sheet"):
        read(path)
    assert len(read(path, sheet="south").series[0]) == 5


def test_a_workbooks_numbers_are_never_read_as_text(tmp_path):
    rows = [["ds", "store", "y"], *([day, 7, value] for day, value in zip(DAYS, [1.234, 987, 1.002], strict=False))]
    panel = read(workbook(tmp_path / "a.xlsx", Data=rows))
    assert panel.series[0].values.tolist() == [1.234, 987, 1.002]
    assert panel.id_columns["store"].tolist() == [7]


@pytest.mark.parametrize(
    ("text", "first", "label"),
    [
        (
            "Year,Jan,Feb,Mar,Apr,May,Jun,Jul,Aug,Sep,Oct,Nov,Dec,Total\n2022,1,2,3,4,5,6,7,8,9,10,11,12,78\n2023,13,14,,,,,,,,,,,27\n",
            "2022",
            "monthly",
        ),
        ("Year,Q1,Q2,Q3,Q4\n2022,1,2,3,4\n2023,5,6,7,8\n", "2022", "quarterly"),
        ("Quarter,2021,2022,2023\nQ1,1,5,9\nQ2,2,6,10\nQ3,3,7,11\nQ4,4,8,12\n", "2021", "quarterly"),
        ("Country,2020,2021,2022,2023\nPeru,1,2,3,4\n", "2020", "yearly"),
        ("item,Jan-22,Feb-22,Mar-22,Apr-22\ntea,1,2,3,4\n", "2022", "monthly"),
        ("year,month,sales\n2022,11,1\n,12,2\n2023,1,3\n,2,4\n", "2022-11", "monthly"),
        ("Jahr;Monat;Umsatz\n2022;Dezember;1\n2023;Januar;2\n2023;Februar;3\n", "2022-12", "monthly"),
        ("year,week,sales\n2020,52,1\n2020,53,2\n2021,1,3\n", "2020-12-21", "weekly, on Mondays"),
        ("year,quarter,sales\n2020,4,1\n2021,1,2\n2021,2,3\n", "2020-10", "quarterly"),
        ("Date,Time,load\n13/01/2024,23:00,1\n14/01/2024,00:00,2\n14/01/2024,01:00,3\n", "2024-01-13 23:00", "hourly"),
        ("date,hour,load\n2024-01-13,23,1\n2024-01-13,24,2\n2024-01-14,1,3\n", "2024-01-13 23:00", "hourly"),
        (
            "year,month,day,hour,minute,y\n2024,1,2,3,45,1\n2024,1,2,4,0,2\n2024,1,2,4,15,3\n",
            "2024-01-02 03:45",
            "every 15 minutes",
        ),
        ("Week,sales\nWeek 1,1\nWeek 2,2\nWeek 3,3\n", 1, "numbered steps"),
        ("item,d_1,d_2,d_3\ntea,1,2,3\n", 1, "numbered steps"),
        (",sales\n0,1\n1,2\n2,3\n", 0, "numbered steps"),
        ("sales\n1\n2\n3\n", 1, "numbered steps"),
    ],
)
def test_times_in_several_columns_or_across_the_header(tmp_path, text, first, label):
    (series,) = read(saved(tmp_path, text)).series
    assert series.times[0] == (pd.Timestamp(first) if isinstance(first, str) else first)
    assert series.calendar.label == label
    assert series.values.tolist() == list(range(1, len(series) + 1))


def test_rows_of_any_length_keep_their_place_far_down_a_file(tmp_path):
    rows = [f"{day.date()},{count}" for count, day in enumerate(pd.date_range("2024-01-01", periods=200))]
    rows[100] += ',"two\nlines"'
    rows[150] += ",busy, very"
    text = "\n".join(["date,y,note", *rows[:120], "", *rows[120:], "Made by Ann, Bob, Cy and Di, 2024"])
    assert read(saved(tmp_path, text)).series[0].values.tolist() == list(range(200))
    with pytest.raises(InputError, match="row 183: 'x' in 'y'"):
        read(saved(tmp_path, text.replace(",180\n", ",x\n")))


def test_of_two_header_rows_the_one_that_tells_the_columns_apart_is_taken(tmp_path):
    panel = read(saved(tmp_path, "Shop,North,South\nDate,Sales,Sales\n2024-01-01,2,3\n2024-01-02,4,5\n"), target="all")
    assert {one.id: one.values.tolist() for one in panel.series} == {"North": [2, 4], "South": [3, 5]}


def test_an_empty_line_in_a_lone_column_is_a_gap(tmp_path):
    np.testing.assert_equal(read(saved(tmp_path, "sales\n1\n\n3\n")).series[0].values, [1, np.nan, 3])


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("", "is empty"),
        ("date,sales\n", "no rows of data"),
        ("date,sales\n2024-01-01,\n2024-01-02,\n", "no column of numbers"),
        ("name,colour\nAnn,red\nBob,blue\n", "no column of dates"),
        ("date,sales\n2024-01-01,900\n2024-01-02,1,200\n2024-01-03,950\n", "row 3 has more cells than the header"),
        ("date,y,note\n2024-01-01,900,\n2024-01-02,1,200,\n2024-01-03,950,\n", "row 3 has more cells"),
        (TEXT * 5 + "2024-01-30,Köln,1,200\n", "row 126 has more cells than the header"),
        ('date,y,note\n2024-01-01,1,\n2024-01-02,2,"open\n2024-01-03,3,\n', "row 3 has a quotation mark"),
        ("date,y,y\n2024-01-01,1,2\n2024-01-02,3,4\n", "2 columns named 'y'"),
        ("ordered,shipped,y\n2024-01-01,2024-01-03,1\n2024-01-02,2024-01-05,2\n", "ordered, shipped.*--time"),
        ("FY,Month,y\n2021,Feb,1\n2021,Mar,2\n2022,Apr,3\n2022,May,4\n", "start in month 4"),
        ("PK\x03\x04 and no more", "Cannot open sales.csv as a workbook"),
        ("PAR1 and no more", "Cannot open sales.csv as Parquet"),
        ("\x00\x01\x02\x00" * 51, "not CSV"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(tmp_path, text, fault):
    with pytest.raises(InputError, match=fault):
        read(saved(tmp_path, text))


def test_a_path_that_is_no_file_is_refused(tmp_path):
    (tmp_path / "cut.csv.gz").write_bytes(gzip.compress(TEXT.encode())[:-20])
    for name, fault in (("absent.csv", "No such file"), ("cut.csv.gz", "damaged")):
        with pytest.raises(InputError, match=fault):
            read(tmp_path / name)


@given(st.lists(st.tuples(st.integers(0, len(TEXT)), st.sampled_from([*'",;\n-.:e 9T', ""])), max_size=6))
def test_a_damaged_file_is_read_or_refused_but_never_crashes(tmp_path_factory, edits):
    text = TEXT
    for place, mark in edits:
        text = text[:place] + mark + text[place + 1 :]
    try:
        panel = read(saved(tmp_path_factory.getbasetemp(), text))
    except InputError as error:
        assert "sales.csv" in str(error)
    else:
        assert all(len(one.times) == len(one) > 0 for one in panel.series)


def test_seconds_a_century_apart_build_no_century_of_rows():
    seconds = pd.date_range("1924-01-01", periods=50, freq="s")
    with pytest.raises(InputError, match="more than 50,000,000 rows once its gaps are filled"):
        read(counting(seconds.append(seconds + pd.DateOffset(years=100))))


@pytest.mark.parametrize(
    ("limit", "value", "what"),
    [("BYTES", 99, "bytes"), ("ROWS", 9, "rows"), ("SERIES", 1, "series"), ("COLUMNS", 1, "columns")],
)
def test_input_past_a_limit_is_refused(tmp_path, monkeypatch, limit, value, what):
    monkeypatch.setattr(limits, f"MAX_{limit}", value)
    with pytest.raises(InputError, match=f"more than {value} {what}"):
        read(saved(tmp_path, TEXT))


def test_a_small_file_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(TEXT.encode() * 1000))
    monkeypatch.setattr(limits, "MAX_BYTES", 100_000)
    with pytest.raises(InputError, match="bytes unpacked"):
        read(tmp_path / "a.csv.gz")
    with pytest.raises(InputError, match="horizon must be from 1 to 10,000"):
        read(CLEAN, horizon=limits.MAX_HORIZON + 1)


def test_importing_the_reader_loads_nothing_heavy():
    heavy = "{'torch', 'holidays', 'clevercsv', 'xlsxwriter', 'scipy'}"
    code = f"import sys, agentsf.data.read; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"


def test_a_sheet_with_a_far_stray_cell_is_refused_by_its_size(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "stray.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["date", "sales"])
        sheet.write("Z1048576", "x")
    with pytest.raises(InputError, match="reaches row 1,048,576 and column 26"):
        read(tmp_path / "stray.xlsx")
