"""A table as tidy arrays: one entry for each series and slot that has a row, sorted by both."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd

from agentsf.core.arrays import Array, Integers
from agentsf.core.calendar import Grid
from agentsf.core.errors import InputError
from agentsf.core.options.reading import ReadOptions
from agentsf.core.wording import counted, listing
from agentsf.data.covariates import Covariate, read_covariate
from agentsf.data.iso import time_text
from agentsf.data.layout import Dated
from agentsf.data.merging import Runs
from agentsf.data.numbers import ParsedNumbers
from agentsf.data.placing import place_rows
from agentsf.data.roles import Identity, Roles
from agentsf.data.table import Column, Table
from agentsf.data.zones import in_one_zone, named_zone, repeated_by_a_clock_change

NEAR_ZERO = 2


@dataclass(frozen=True)
class Rows:
    calendars: list[Grid]  # one for each group
    bounds: Integers  # where each group's entries start, and where the last ends
    slots: Integers
    targets: dict[str, Array]
    covariates: list[Covariate]
    transactions: bool  # whether the targets are totals of a list of sales, so that no row means none


def tidy_rows(
    dated: Dated,
    roles: Roles,
    identity: Identity,
    numbers: ParsedNumbers,
    options: ReadOptions,
    repairs: list[str],
    *,
    spare: int = 3,
) -> Rows:
    table, group = dated.table, identity.of_row
    codes, times = in_one_zone(table, dated.stamps, group, named_zone(options.timezone), repairs)
    targets = {column: numbers.read(column) for column in roles.targets}
    placed = place_rows(
        table, codes, times, group, options, repairs, cache(lambda: _may_be_sparse(targets, options)), spare
    )
    runs = Runs.of(group, placed.slots, placed.kept)

    if runs.has_repeats and options.aggregate:
        repairs.append(
            f"Took the {options.aggregate} for each date: {len(runs.order):,} rows became {len(runs.starts):,}."
        )
    elif runs.has_repeats:
        clash = np.logical_or.reduce([runs.differ(cells) for cells in targets.values()])
        if placed.pooled:
            clash |= runs.differ(codes.astype(float))
        clashing = times[codes[runs.first[clash]]]
        dated_pairs = clash.any() and isinstance(clashing, pd.DatetimeIndex) and (runs.sizes[clash] == 2).all()
        if dated_pairs and (zone := repeated_by_a_clock_change(clashing)):
            repairs.append(
                f"Averaged the two rows for {time_text(clashing)} and its like, when clocks went back. "
                f"A --timezone such as {zone} keeps both."
            )
        elif clash.any():
            rows = runs.rows(clash.argmax())
            raise _clash(table, rows, time_text(times, codes[rows[0]]), identity.names[group[rows[0]]], roles, targets)
        if repeats := (runs.sizes[~clash] - 1).sum():
            first = time_text(times, codes[runs.first[(runs.sizes > 1) & ~clash]].min())
            repairs.append(f"Dropped {counted(repeats, 'repeated row')} (first: {first}).")

    covariates, names = [], Counter[str]()
    for column in (*roles.known, *roles.others):
        if covariate := read_covariate(column, numbers, strict=column in roles.known):
            how = "mean" if covariate.labels is None else "max"
            names[column.name] += 1
            name = column.name if names[column.name] == 1 else f"{column.name} ({names[column.name]})"
            covariates.append(replace(covariate, name=name, cells=runs.combine(covariate.cells, how)))
    return Rows(
        calendars=placed.calendars,
        bounds=np.searchsorted(group[runs.first], np.arange(len(identity.names) + 1)),
        slots=placed.slots[runs.first],
        targets={target.name: runs.combine(cells, options.aggregate or "mean") for target, cells in targets.items()},
        covariates=covariates,
        transactions=options.aggregate == "sum"
        and options.gaps != "unknown"
        and bool((runs.sizes > 1).sum() > 0.1 * len(runs.sizes) or placed.pooled),
    )


def _may_be_sparse(targets: dict[Column, Array], options: ReadOptions) -> bool:
    """Whether dates may be few because those with a zero are left out. Such counts come near zero."""
    if options.gaps != "auto":
        return options.gaps == "zero"
    cells = np.concatenate([cells[~np.isnan(cells)] for cells in targets.values()])
    return bool(len(cells) and 0 < cells.min() <= NEAR_ZERO and (cells % 1 == 0).all())


def _clash(
    table: Table, rows: Integers, time: str, series: str, roles: Roles, targets: dict[Column, Array]
) -> InputError:
    column = max(targets, key=lambda target: len(set(targets[target][rows])))
    marked = np.isin(np.arange(len(table)), rows)
    apart = [
        column.name for column in (*roles.known, *roles.others) if len({column.text(row) for row in rows[:50]}) > 1
    ]
    ids = ",".join([*(column.name for column in roles.ids), *apart[:1]])
    by_id = (
        f"They differ in {listing(map(repr, apart))}: if they are different series, use --id {ids}. " if apart else ""
    )
    return InputError(
        f"{table.name} has different values of {column.name!r} for {time}{f' in {series!r}' if series else ''}: "
        f"{listing(column.text(row) for row in rows[:1_000])} ({table.rows_named(marked)}). {by_id}"
        "To combine them, use --aggregate sum or --aggregate mean; otherwise keep one."
    )
