"""Splits the bytes of a CSV or TSV file into cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable
from itertools import islice, takewhile

import numpy as np
import pyarrow as pa
import pyarrow.csv
from charset_normalizer import from_bytes

from agentsf.core.errors import InputError
from agentsf.data import limits
from agentsf.data.header import TOP_ROWS, find_header
from agentsf.data.table import Column, Table

_SEPARATORS = ",;\t|"
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_BARE_THOUSANDS = re.compile(r"(^|,)[^\w,]*\d{1,3},\d{3}(\.\d+)?(,|$)")


def as_utf8(data: bytes, name: str, encoding: str | None) -> bytes:
    try:
        if encoding:
            text = data.decode(encoding)
        else:
            matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=np.inf, preemptive_behaviour=False)
            # Its own ranking turns "12 €" in sound UTF-8 into Windows-1252.
            text = str(sorted(matches, key=lambda match: _ENCODINGS.index(match.encoding))[0])
    except LookupError:  # an unknown encoding, or no match
        fault = f"--encoding {encoding!r} is unknown" if encoding else "it is not UTF-8, UTF-16 or Windows-1252 text"
        raise InputError(f"Cannot read {name}: {fault}. Name its encoding, as in --encoding cp1250.") from None
    except ValueError:
        raise InputError(f"{name} is not {encoding} text. Give --encoding the right name.") from None
    if text.count("\0", 0, 1_000) > 10:
        raise InputError(f"{name} is not CSV, xlsx or Parquet. Save it as one, or name its --encoding.")
    return text.lstrip("\ufeff").rstrip("\x1a").replace("\0", "").encode()


def split_cells(data: bytes, name: str, choose: Callable[[Table, int], tuple[Table, int]]) -> tuple[Table, int | None]:
    """The rows that `choose` keeps, in nameless columns, and which row is the header."""
    comments = max(sum(1 for _ in takewhile(lambda line: line.startswith("#"), _lines(data))) - 1, 0)
    lines = [line.rstrip("\n") for line in islice(_lines(data), comments, comments + TOP_ROWS)]
    if not any(line.strip() for line in lines):
        raise InputError(f"{name} is empty.")
    separator = _separator(lines)
    limits.check_limit(max(line.count(separator) for line in lines), limits.MAX_COLUMNS, "columns", name)
    try:
        if separator == " " or data.count(b'"') % 2 or any(f'{separator} "' in line for line in lines):
            data = _written_strictly(data, separator, name)
        top = list(islice(csv.reader(_lines(data), delimiter=separator), comments, comments + TOP_ROWS))
        widths = Counter(len(row) for row in top[len(top) // 3 :] if row) or Counter([1])
        width = max(widths, key=lambda count: (widths[count], count))
        cells, odd = _cells(data, separator, width, name)
    except (csv.Error, pa.ArrowInvalid) as error:
        raise InputError(
            f"Cannot read {name} as CSV ({error}). Look for a quotation mark that is never closed."
        ) from None
    columns = [Column.of_text("", cells.pop(0)) for _ in range(len(cells))]  # each is freed as it is copied
    table = Table(name, columns, np.arange(1, len(columns[0].cells) + 1), separator)
    header = find_header(top)
    if header is None:
        return table, None
    chosen, place = choose(table, comments + header)
    names = len(top[header])
    if chosen is not table:
        names = max(number for number, column in enumerate(chosen.columns, start=1) if column.text(place))
        first = int(chosen.row_numbers[0]) - 1
        odd = {row - first: cells for row, cells in odd.items() if 0 <= row - first < len(chosen)}
    _refuse_spilled_rows(chosen, place, names, odd, width)
    return chosen, place


def _lines(data: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8")


def _separator(lines: list[str]) -> str:
    body = [line for line in lines if line.strip()][-30:]
    present = [mark for mark in _SEPARATORS if sum(mark in line for line in body) > len(body) / 2]
    if len(present) > 1:
        import clevercsv

        sample = "\n".join(line[:2_000] for line in body if any(mark in line for mark in present))
        dialect = clevercsv.Detector().detect(sample, delimiters=present, method="consistency")
        if dialect and dialect.delimiter:
            return dialect.delimiter
    if present:
        return present[-1]
    widths = {len(line.split()) for line in body}
    return " " if len(widths) == 1 and widths != {1} else next((mark for mark in _SEPARATORS if mark in lines[0]), ",")


def _written_strictly(data: bytes, separator: str, name: str) -> bytes:
    """For Arrow, which takes no space before a quotation mark, and lets an open one swallow the rest."""
    written, count, row = io.StringIO(), 0, []
    writer = csv.writer(written, delimiter=separator, lineterminator="\n")
    for row in csv.reader(_lines(data + b"\n\0"), delimiter=separator, skipinitialspace=True):
        count += 1
        writer.writerow(row)
    if row != ["\0"]:
        raise InputError(f"{name}, row {count} has a quotation mark that is never closed. Close it or remove it.")
    return written.getvalue().removesuffix("\0\n").encode()


def _cells(data: bytes, separator: str, width: int, name: str) -> tuple[list[pa.Array], dict[int, list[str]]]:
    """The columns, and by their place the rows that are not `width` cells long."""
    odd: dict[int, list[str]] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        odd[row.number - 1] = next(csv.reader([row.text], delimiter=separator))
        return "skip"

    names = list(map(str, range(width)))
    table = pyarrow.csv.read_csv(
        pa.BufferReader(data),
        pyarrow.csv.ReadOptions(column_names=names, block_size=1 << 24, use_threads=False),  # rows keep their numbers
        pyarrow.csv.ParseOptions(
            delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
    )
    if not odd:
        return table.columns, odd
    columns = [column.combine_chunks() for column in table.columns]
    rows, widest = len(table) + len(odd), max(width, *map(len, odd.values()))
    limits.check_limit(rows * widest, limits.MAX_CELLS, "cells", name)
    order = np.argsort(np.concatenate([np.delete(np.arange(rows), list(odd)), list(odd)]), kind="stable")
    columns += [pa.nulls(len(table), pa.large_string())] * (widest - width)
    rest = ([row[place] if place < len(row) else None for row in odd.values()] for place in range(widest))
    return [
        pa.concat_arrays([column, pa.array(more, column.type)]).take(order)
        for column, more in zip(columns, rest, strict=True)
    ], odd


def _refuse_spilled_rows(table: Table, header: int, names: int, odd: dict[int, list[str]], width: int) -> None:
    """A bare 1,200 pushes the rest of its row along. A comma in a footer or a last comment does no harm."""
    spilled = [
        place
        for place, row in odd.items()
        if len(row) > max(names, width) and table.separator == "," and _BARE_THOUSANDS.search(",".join(row))
    ]
    for column in table.columns[names:]:
        filled = np.flatnonzero(~column.blank[header:])[:100] + header
        spilled += [place for place in filled if re.fullmatch(r"[-+]?\d[\d.]*\W*", column.text(place))]
    for place in sorted(spilled):
        if place > header and not re.match(r"#|\D+ \D+ ", table.columns[0].text(place) if place in odd else ""):
            raise InputError(
                f"{table.place(place)} has more cells than the header. Put quotation marks around a cell that "
                'holds the separator, such as "1,234".'
            )
