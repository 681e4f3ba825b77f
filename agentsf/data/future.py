"""Reads --future: the known columns for the rows to forecast."""

from dataclasses import dataclass

import numpy as np

from agentsf.core.arrays import Array, Integers
from agentsf.core.calendar import from_ticks, to_ticks
from agentsf.core.errors import InputError
from agentsf.core.options.reading import ReadOptions
from agentsf.core.wording import listing
from agentsf.data.covariates import read_covariate
from agentsf.data.fitting import fit_to
from agentsf.data.iso import time_text
from agentsf.data.layout import Dated
from agentsf.data.merging import Runs
from agentsf.data.numbers import ParsedNumbers
from agentsf.data.roles import Identity, Roles, identify
from agentsf.data.rows import Rows
from agentsf.data.zones import in_one_zone


@dataclass(frozen=True)
class Ahead:
    """One series' rows of the file."""

    slots: Integers
    cells: dict[str, Array]  # by the main file's column names


def read_future(
    future: Dated,
    main: ParsedNumbers,
    roles: Roles,
    identity: Identity,
    rows: Rows,
    options: ReadOptions,
    repairs: list[str],
) -> list[Ahead]:
    """One for each group of the main file. A file with only some of its id columns serves all that match."""
    table = future.table
    numbers = ParsedNumbers(table, options.decimal, repairs, usual=main.mark)
    pairs = [(like, column) for like in rows.covariates if (column := table.find(like.name))]
    ids = {own: column for own in roles.ids if (column := table.find(own.name))}
    used = {*ids.values(), *(column for _, column in pairs)}
    if not pairs:
        raise InputError(
            f"{table.name} shares no column with {main.table.name} beyond times, ids and the target. "
            "A known column needs its past values too, under the same name."
        )
    if spare := [column.name for column in table.columns if column not in used]:
        repairs.append(f"Not used from {table.name}: {listing(spare)}.")
    cells = {
        like.name: read.cells
        for like, column in pairs
        if (read := read_covariate(column, numbers, strict=True, like=like))
    }

    theirs = identify(table, list(ids.values()), repairs)
    ours = identity if len(ids) == len(roles.ids) else identify(main.table, list(ids), [])
    wanted = np.empty(len(identity.names), np.int64)
    wanted[identity.of_row] = ours.of_row
    if strangers := sorted(set(theirs.names) - set(ours.names)):
        repairs.append(f"{table.name} has rows for series that {main.table.name} lacks: {listing(strangers)}.")
    order = np.argsort(theirs.of_row, kind="stable")
    by_name = dict(zip(theirs.names, np.split(order, np.cumsum(np.bincount(theirs.of_row))[:-1]), strict=True))

    zone = rows.calendars[0].zone
    if future.stamps.dated != hasattr(rows.calendars[0].at(rows.slots[:1]), "tz"):
        raise InputError(
            f"One of {table.name} and {main.table.name} has dates, and the other step numbers. Use one kind."
        )
    codes, times = in_one_zone(table, future.stamps, theirs.of_row, zone, [])
    if zone is None and future.stamps.dated:
        times = from_ticks(to_ticks(times))
    fits = {calendar: fit_to(calendar, times) for calendar in set(rows.calendars)}

    found = []
    for calendar, name in zip(rows.calendars, wanted, strict=True):
        own, fit = by_name.get(ours.names[name], order[:0]), fits[calendar]
        slots, kept = fit.slots[codes[own]], fit.placed[codes[own]]
        if options.aggregate:
            slots, kept = calendar.floor(calendar.ticks(times[codes[own]])), np.ones(len(own), bool)
        if not kept.any():
            found.append(Ahead(slots[:0], {name: column[:0] for name, column in cells.items()}))
            continue
        runs = Runs.of(np.zeros_like(slots), slots, kept)
        for title, values in cells.items() if runs.has_repeats and not options.aggregate else ():
            if (clash := runs.differ(values[own])).any():
                row = own[runs.rows(clash.argmax())[-1]]
                raise InputError(
                    f"{table.place(row)}: a second, different {title!r} for {time_text(times, codes[row])}. Keep one."
                )
        how = {like.name: "mean" if like.labels is None else "max" for like, _ in pairs}
        found.append(
            Ahead(
                slots[runs.first],
                {title: runs.combine(column[own], how[title]) for title, column in cells.items()},
            )
        )
    return found
