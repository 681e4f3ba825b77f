import io
import zipfile

import numpy as np
import pandas as pd
import pytest

from agentsf.core.errors import InputError
from agentsf.data.write import check_output, table_as_csv, write_table

READERS = {
    "csv": lambda path: pd.read_csv(path, float_precision="round_trip", dtype={"unique_id": str}, parse_dates=["ds"]),
    "parquet": pd.read_parquet,
    "xlsx": lambda path: pd.read_excel(path, engine="calamine", dtype={"unique_id": str}),
}
pytestmark = pytest.mark.filterwarnings("ignore:The default load_merged_cells")
HOSTILE = ["=1+1", "+SUM(A1)", "-2+3", "@cmd", "\t=1", "{=1}", "http://example.com"]


@pytest.mark.parametrize("suffix", READERS)
def test_a_table_reads_back_with_a_small_swing_on_a_level_of_1e9(tmp_path, suffix):
    frame = pd.DataFrame(
        {
            "unique_id": ["007", "-5", "é"],
            "ds": pd.date_range("2024-01-01", periods=3),
            "forecast": [1e9 + 0.001, -1e9 - 0.125, np.nan],
        }
    )
    write_table(frame, tmp_path / f"out.{suffix}")
    pd.testing.assert_frame_equal(
        READERS[suffix](tmp_path / f"out.{suffix}"), frame, check_exact=True, check_dtype=False
    )
    assert [path.name for path in tmp_path.iterdir()] == [f"out.{suffix}"]


def test_times_are_iso_and_keep_their_offsets(tmp_path):
    frame = pd.DataFrame({"ds": pd.date_range("2024-03-31 01:00", periods=2, freq="h", tz="Europe/Paris")})
    written = ["2024-03-31T01:00:00+01:00", "2024-03-31T03:00:00+02:00"]
    assert table_as_csv(frame).split()[1:] == written
    write_table(frame, tmp_path / "out.xlsx")
    assert pd.read_excel(tmp_path / "out.xlsx", engine="calamine")["ds"].tolist() == written
    assert table_as_csv(pd.DataFrame({"ds": pd.to_datetime(["2024-01-31"])})) == "ds\n2024-01-31\n"


def test_text_never_becomes_a_formula(tmp_path):
    frame = pd.DataFrame({"=name": HOSTILE})
    read_back = pd.read_csv(io.StringIO(table_as_csv(frame)))
    assert [read_back.columns[0], *read_back.iloc[:5, 0]] == [f"'{text}" for text in ("=name", *HOSTILE[:5])]
    write_table(frame, tmp_path / "out.xlsx")
    sheet = zipfile.ZipFile(tmp_path / "out.xlsx").read("xl/worksheets/sheet1.xml")
    assert b"<f" not in sheet and b"hyperlink" not in sheet
    assert pd.read_excel(tmp_path / "out.xlsx", engine="calamine")["=name"].tolist() == HOSTILE


def test_an_input_is_never_the_output_even_through_a_link(tmp_path):
    source = tmp_path / "sales.csv"
    source.write_text("kept")
    (tmp_path / "soft.csv").symlink_to(source)
    (tmp_path / "hard.csv").hardlink_to(source)
    for name in ("sales.csv", "soft.csv", "hard.csv", f"../{tmp_path.name}/sales.csv"):
        with pytest.raises(InputError, match="is an input"):
            check_output(tmp_path / name, [None, pd.DataFrame(), str(source)])
    check_output(tmp_path / "new.csv", [source])


@pytest.mark.parametrize(
    ("name", "fault"), [("out.txt", r"\.csv or"), ("no/out.csv", "does not exist"), ("dir.csv", "folder")]
)
def test_a_file_that_cannot_be_written_is_refused_before_any_work(tmp_path, name, fault):
    (tmp_path / "dir.csv").mkdir()
    with pytest.raises(InputError, match=fault):
        check_output(tmp_path / name)


def test_a_write_that_fails_leaves_the_old_file_whole(tmp_path):
    path = tmp_path / "out.xlsx"
    path.write_text("old")
    with pytest.raises(TypeError):
        write_table(pd.DataFrame({"a": [1, object()]}), path)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])
