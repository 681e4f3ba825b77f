"""Finds the header among a sheet's first rows, by how it differs from the rows of data."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from agentsf.data import words
from agentsf.data.date_text import looks_like_date
from agentsf.data.number_text import is_withheld, looks_like_number

TOP_ROWS = 80
_WIDTH = 30  # columns that are enough to tell

Rows = Sequence[Sequence[str]]


def find_header(rows: Rows) -> int | None:
    kinds, usual = _kinds(rows)
    filled = [place for place, row in enumerate(kinds) if any(row)]
    valued = [column for column, kind in enumerate(usual) if kind in ("number", "date")]
    if not valued:
        return max(filled, key=lambda place: sum(map(bool, kinds[place])), default=None)

    def is_data(place: int) -> bool:
        row = kinds[place]
        alike = sum(row[column] == usual[column] for column in valued)
        unlike = sum(row[column] not in ("", usual[column]) for column in valued)
        named = any(words.key(cell) in words.DATES for cell in rows[place][:_WIDTH])
        enough = sum(map(bool, row)) >= min(2, sum(map(bool, usual)))
        return enough and alike > 0 and not unlike and not named and not _runs_of_years(rows[place])

    def merit(place: int) -> tuple[int, bool, int]:
        names = sum(
            kind == "word" or kind not in ("", body) for kind, body in zip(kinds[place], usual, strict=True) if body
        )
        dated = any(words.key(cell) in words.TIMES for cell in rows[place][:_WIDTH])
        width = sum(map(bool, kinds[place]))
        distinct = len({cell.strip() for cell, kind in zip(rows[place], kinds[place], strict=False) if kind})
        return 2 * distinct + dated + (names == width) + _runs_of_years(rows[place]), dated, place

    data = list(map(is_data, filled))
    runs = [count for count, pair in enumerate(pairwise(data)) if all(pair)]
    above = filled[: runs[0] if runs else [*data, True].index(True)]
    above = [place for place, is_a_row in zip(above, data, strict=False) if not is_a_row]
    titles = [place for place in above if any(kinds[place][1:]) or not any(usual[1:])]
    if data[0]:  # under a row that passes for data, only a row of nothing but names is a header
        titles = [place for place in titles if set(kinds[place]) <= {"word", ""}]
    facts = [place for place in above if words.names_metadata(rows[place][0])] if usual[0] == "date" else []
    if len(facts) > 1 and len(above) > 2:
        # In a block of "Unit, %" and "Next release, 15 August", a header names the time or comes after them all.
        last = [place for place in titles if place == above[-1] and set(words.words_in(rows[place][0])) & words.TIMES]
        named = [place for place in last if set(kinds[place]) == {"word"}]  # such as "Release date, Films"
        titles = [place for place in titles if place > facts[-1] or merit(place)[1] or place in named]
        if not titles and len(valued) > 2:  # several columns need telling apart
            titles = [place for place in facts if words.key(rows[place][0]) == "title"]
    return max(titles, key=merit, default=None)


def is_header(rows: Rows) -> bool:
    """Whether the first row has only names, and stands over numbers."""
    kinds, usual = _kinds(rows)
    names = [kind for kind in kinds[0] if kind]
    over_numbers = any(
        kind in ("word", "date") and body == "number" for kind, body in zip(kinds[0], usual, strict=True)
    )
    return len(rows) > 2 and len(names) > 1 and names[0] == "word" and "number" not in names and over_numbers


def holds_series(rows: Rows) -> bool:
    """Whether the rows have numbers beside something that could be their times."""
    usual = _kinds(rows)[1]
    header = find_header(rows)
    names = [] if header is None else rows[header][:_WIDTH]
    timed = "date" in usual or any(words.key(name) in words.TIMES or looks_like_date(name) for name in names)
    timed = timed or any(words.counts_periods(name) for name in names[:1])
    return "number" in usual and len(rows) > 2 and (timed or _runs_of_years(names))


def _kinds(rows: Rows) -> tuple[list[list[str]], list[str]]:
    """What each cell is, and what each column mostly holds lower down."""
    width = min(max(map(len, rows)), _WIDTH)
    kinds = [[_kind(cell.strip()) for cell in [*row, *[""] * width][:width]] for row in rows]
    filled = [row for row in kinds if any(row)]
    wide = [row for row in filled if sum(map(bool, row)) > 1] or filled
    body = wide[max(len(wide) // 3, min(len(wide) - 1, 1)) :]
    counts = [Counter(row[column] for row in body if row[column]) for column in range(width)]
    return kinds, [max(count, key=lambda kind: (count[kind], kind != "word"), default="") for count in counts]


def _kind(cell: str) -> str:
    if cell.casefold() in words.MISSING or is_withheld(cell):
        return ""
    if looks_like_number(cell):
        return "number"
    return "date" if looks_like_date(cell) else "word"


def _runs_of_years(row: Sequence[str]) -> bool:
    years = [int(cell) for cell in row if cell.strip().isdecimal() and len(cell.strip()) == 4]
    steps = {later - earlier for earlier, later in pairwise(years)}
    return len(years) > 2 and steps in ({1}, {-1}) and 1700 < years[0] < 2200
