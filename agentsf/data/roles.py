"""Decides which columns name the series and which are forecast, or says why it cannot."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from agentsf.core.arrays import Integers
from agentsf.core.calendar import from_ticks
from agentsf.core.errors import InputError
from agentsf.core.options.reading import ReadOptions
from agentsf.core.wording import listing
from agentsf.data import limits, words
from agentsf.data.calendars import best_fit
from agentsf.data.layout import Dated
from agentsf.data.numbers import ParsedNumbers
from agentsf.data.table import Column, Table, groups


@dataclass(frozen=True)
class Roles:
    ids: Sequence[Column]
    targets: Sequence[Column]
    known: Sequence[Column]  # by the user's word
    others: Sequence[Column]


@dataclass(frozen=True)
class Identity:
    """The groups of rows that the id columns make, sorted by name."""

    of_row: Integers
    names: list[str]
    columns: pd.DataFrame | None


def assign_roles(dated: Dated, numbers: ParsedNumbers, options: ReadOptions, future_names: Collection[str]) -> Roles:
    table = dated.table
    every_column = options.target == ("all",) and not table.find("all")
    no_id = options.id == ("none",) and not table.find("none")
    targets = [] if every_column else table.require(options.target, "--target")
    ids = [] if no_id else table.require(options.id, "--id")
    known = table.require(options.known, "--known")
    named = [*targets, *ids, *known]
    if len(set(named)) < len(named):
        twice = next(column for column in named if named.count(column) > 1)
        raise InputError(f"{twice.name!r} is named for two of --target, --id and --known. Give it one role.")
    taken = set(named)
    free = [column for column in table.columns if column not in taken and not _is_row_number(column)]
    if not options.id:
        ids = _find_ids(
            dated, [column for column in free if words.key(column.name) not in words.TARGETS], numbers, options
        )
        free = [column for column in free if column not in ids]
    if not targets:
        candidates = [
            column for column in free if words.key(column.name) not in future_names or _is_conventional(column)
        ]
        targets = _find_targets(dated, candidates, numbers, options, every_column)
    targets = table.require([column.name for column in targets], "--target")  # no two may share a name
    taken = set(targets)
    return Roles(ids, targets, known, [column for column in free if column not in taken])


def identify(table: Table, ids: Sequence[Column], repairs: list[str]) -> Identity:
    if not ids:
        return Identity(np.zeros(len(table), np.int64), [""], None)
    ids = [_without_blanks(table, column, len(ids) == 1, repairs) for column in ids]
    codes, first = groups(ids, len(table))
    limits.check_limit(len(first), limits.MAX_SERIES, "series", table.name, "Check --id, or split the file.")
    parts = [[column.texts[code] for code in column.distinct[0][first]] for column in ids]
    if len(ids) > 1:
        parts = [[re.sub(r"[\\/]", r"\\\g<0>", text) for text in texts] for texts in parts]
    names = ["/".join(row) for row in zip(*parts, strict=True)]
    order = np.array(sorted(range(len(names)), key=names.__getitem__))
    as_read = {
        column.name: texts if column.typed is None else column.typed.iloc[first].reset_index(drop=True).infer_objects()
        for column in ids
        for texts in [[column.texts[code] for code in column.distinct[0][first]]]
    }
    columns = pd.DataFrame(as_read).iloc[order].reset_index(drop=True)
    return Identity(np.argsort(order)[codes], [names[place] for place in order], columns)


def _without_blanks(table: Table, column: Column, alone: bool, repairs: list[str]) -> Column:
    if not column.blank.any():
        return column
    if column.blank.mean() > 0.3 and column.labels_stand_once:
        repairs.append(f"Filled the empty cells of {column.name!r} from the cell above.")
        return column.filled_down()
    if alone:
        raise InputError(
            f"{table.place(column.blank.argmax())}: {column.name!r} is empty, so the row belongs to no series. "
            "Fill it in, or remove the row."
        )
    return column


def _is_row_number(column: Column) -> bool:
    """The index that pandas or R writes in front."""
    return (
        (column.name == "column 1" or words.key(column.name) in ("index", "row", "rowid", "id", "no"))
        and (len(column.distinct[1]) == len(column.cells) > 2 and all(map(str.isdecimal, column.sample())))
        and (column.name != "column 1" or {"0", "1"} & set(column.texts) != set())
    )


def _is_conventional(column: Column) -> bool:
    return words.key(column.name) in words.TARGETS


def _find_ids(dated: Dated, free: list[Column], numbers: ParsedNumbers, options: ReadOptions) -> list[Column]:
    table, times = dated.table, dated.stamps.ranks
    if conventional := [column for column in free if words.key(column.name) == "uniqueid"]:
        return conventional[:1]
    time_count = int(times.max()) + 1
    repeats = len(table) >= 1.3 * time_count
    overlap = repeats or len(table) >= time_count + 3
    labels = [
        column for column in free if words.names_an_id(column.name) or (overlap and not numbers.is_numeric(column))
    ]
    # A column that gives nearly every row its own name is an order number, not a series.
    labels = [
        column for column in labels if len(column.distinct[1]) <= max(len(table) / 2, 1) and not column.blank.all()
    ]
    by_name = [column for column in labels if words.names_an_id(column.name) and not words.names_a_serial(column.name)]

    def rows_told_apart(columns: Sequence[Column]) -> int:
        codes = groups([_as_meant(column) for column in columns], len(table))[0]
        return _count_distinct(codes * time_count + times)

    if options.aggregate:  # a label that never recurs at another time is an order number too
        return [
            column
            for column in by_name
            if time_count < 10 or not time_count <= rows_told_apart([column]) == len(column.distinct[1])
        ]
    if not repeats:
        # Items that seldom sell have no unbroken run of dates. They share some, or leave most without a row.
        slow = [
            column
            for column in by_name
            if not column.blank.any() and (rows_told_apart([column]) > time_count or _is_sparse(dated))
        ]
        labels = [
            column
            for column in labels
            if column in slow or (_in_blocks(column, dated) and (column in by_name or not column.blank.any()))
        ]
        if not overlap:
            return [column for column in by_name if column in labels][:1]

    def tells_apart(count: int) -> bool:
        """Whether it separates most of the rows that share a date, exact copies aside."""
        rows = len(table) if count == len(table) else rows_told_apart(table.columns)
        return count > time_count and count - time_count >= 0.8 * (rows - time_count)

    labels = sorted(labels, key=lambda column: (column not in by_name, words.key(column.name)))[:8]
    if len(labels) <= 1:
        return labels if set(labels) <= set(by_name) or tells_apart(rows_told_apart(labels)) else []
    most = rows_told_apart(labels)
    for size in range(1, len(labels) + 1):
        # A stray repeated date should be reported as one, not make a comment column part of the id.
        told = {some: rows_told_apart(some) for some in combinations(labels, size)}
        enough = [
            some
            for some, count in told.items()
            if count == most or (count >= 0.98 * most and set(by_name) <= set(some))
        ]
        if enough:
            break
    enough = [some for some in enough if set(some) <= set(by_name)] or enough
    sizes = [len(groups(some, len(table))[1]) for some in enough]
    fewest = [some for some, count in zip(enough, sizes, strict=True) if count == min(sizes)]
    if any(len(groups([*fewest[0], *other], len(table))[1]) > min(sizes) for other in fewest):
        choices = " or ".join("--id " + ",".join(column.name for column in some) for some in fewest[:3])
        raise InputError(
            f"{table.name} has several rows for each date, and more than one way to group them. Use {choices}."
        )
    return sorted(fewest[0], key=free.index) if tells_apart(most) or set(fewest[0]) <= set(by_name) else []


def _is_sparse(dated: Dated) -> bool:
    pauses = np.diff(np.unique(dated.stamps.ticks))
    return len(pauses) > 2 and (pauses > 1.5 * pauses.min()).mean() > 0.5


def _as_meant(column: Column) -> Column:
    return column.filled_down() if column.blank.mean() > 0.3 else column


def _count_distinct(keys: Integers) -> int:
    return int(np.count_nonzero(np.diff(np.sort(keys)))) + 1


def _in_blocks(column: Column, dated: Dated) -> bool:
    """Whether each label has an unbroken run of dates, unlike a note on each day."""
    rank = dated.stamps.ranks
    spans = pd.Series(rank).groupby(_as_meant(column).distinct[0]).agg(["min", "max"])
    return len(rank) >= 0.7 * int((spans["max"] - spans["min"] + 1).sum())


def _find_targets(
    dated: Dated, free: list[Column], numbers: ParsedNumbers, options: ReadOptions, every_column: bool
) -> list[Column]:
    table = dated.table
    for name in () if every_column else words.TARGETS:
        if found := [column for column in free if words.key(column.name) == name]:
            return found[:1]
    numeric = [column for column in free if numbers.is_numeric(column) and not column.blank.all()]
    if every_column and numeric:
        return numeric
    likely = [column for column in numeric if not _is_incidental(column, numbers)] or numeric
    if len(likely) == 1:
        return likely
    if not likely and len(free) == 1 and not free[0].blank.all():
        return free  # reading it will name the cell that is no number
    if not likely:
        raise InputError(
            f"{table.name} has no column of numbers to forecast. Besides its times, it has: "
            f"{listing((column.name for column in table.columns), 20) or 'nothing'}."
        )
    ticks = np.unique(dated.stamps.ticks)
    uneven = (
        dated.stamps.dated and not options.aggregate and len(ticks) > 2 and best_fit(from_ticks(ticks)).score < 0.25
    )
    combine = " Its times are uneven, so also add --aggregate sum for each day's total, or --aggregate mean."
    raise InputError(
        f"Several columns of {table.name} could be the one to forecast: {listing((each.name for each in likely), 20)}. "
        f"Choose with --target NAME, list several, or use --target all.{combine * uneven}"
    )


def _is_incidental(column: Column, numbers: ParsedNumbers) -> bool:
    """A 0/1 flag, a code, or a part of the date."""
    name = words.key(column.name)
    if words.names_an_id(column.name) or name in words.TIMES or re.fullmatch(r"(dayof|weekof)\w+|weekday|dow", name):
        return True
    values = numbers.plain(column)
    return values is not None and bool(((values == 0) | (values == 1) | np.isnan(values)).all())
