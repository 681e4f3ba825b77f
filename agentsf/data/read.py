"""Reads a user's table into a panel of series. Every command and the Python API come through here."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from agentsf.core.errors import InputError
from agentsf.core.options.reading import ReadOptions
from agentsf.core.series import Panel
from agentsf.core.wording import listing
from agentsf.data import limits, words
from agentsf.data.assembly import build_series, describe
from agentsf.data.attributes import read_attributes
from agentsf.data.covariates import Covariate
from agentsf.data.ending import Ending
from agentsf.data.files import Source, open_table
from agentsf.data.future import read_future
from agentsf.data.gaps import Gaps
from agentsf.data.iso import time_text
from agentsf.data.layout import find_times
from agentsf.data.numbers import ParsedNumbers
from agentsf.data.orders import by_order
from agentsf.data.roles import Identity, assign_roles, identify
from agentsf.data.rows import Rows, tidy_rows
from agentsf.data.spans import SeriesSpan, find_spans


def read_panel(
    source: Source,
    options: ReadOptions,
    horizon: int,
    *,
    forecasting: bool = False,
    totals: Sequence[str] = (),
    hidden: str | None = None,
) -> Panel:
    """Read a file, a frame or standard input ("-"). Known columns run `horizon` rows past the values.

    Only when `forecasting` do the file's last rows make a column known: they say nothing of what a backtest knew.
    """
    limits.check_horizon(horizon)
    repairs: list[str] = []
    table = open_table(source, repairs, encoding=options.encoding, sheet=options.sheet, targets=options.target)
    dated = find_times(table.without_column(hidden, "--rival"), options, repairs)
    future = None
    if options.future is not None:
        opened = open_table(options.future, repairs, encoding=options.encoding, name="The future frame")
        future = find_times(opened, options, repairs, like=dated)
    future_names = (
        {words.key(column.name) for column in future.table.columns if not column.blank.all()} if future else set()
    )

    numbers = ParsedNumbers(dated.table, options.decimal, repairs)
    roles = by_order(dated, assign_roles(dated, numbers, options, future_names), options, repairs)
    identity = identify(dated.table, roles.ids, repairs)
    attributes = read_attributes(dated.table, [*roles.known, *roles.others], identity, numbers, totals)
    rows = tidy_rows(dated, roles, identity, numbers, options, repairs)
    ahead = read_future(future, numbers, roles, identity, rows, options, repairs) if future else None
    spans = find_spans(rows, identity.names, table.name, repairs)
    mode = "unknown" if options.gaps == "auto" and options.aggregate == "mean" else options.gaps  # a mean is no count
    gaps = Gaps(rows, spans, mode, wide=dated.pivoted or len(rows.targets) > 1)
    gaps.widen()
    ending = Ending(rows, spans)

    declared = {column.name for column in roles.known} | set(ahead[0].cells if ahead else ())
    usable = [column for column in rows.covariates if column.name in declared or _varies(column, rows)]
    known_names = declared | {member.name for member in usable if forecasting and ending.fills(member, horizon)}
    known = [member for member in usable if member.name in known_names]
    past = [member for member in usable if member.name not in known_names]
    series = build_series(rows, spans, past, known, ahead, horizon, table.name)
    attention = gaps.fill(series)
    signed = {column.name for column in roles.targets if column.is_text and column.mostly(lambda text: "%" in text)}
    series = [
        replace(member, is_percentage=True) if span.target in signed else member
        for span, member in zip(spans, series, strict=True)
    ]
    if forecasting:
        attention += ending.attention(known, past, horizon)
    elif unused := ending.reached_by(past):
        repairs.append(
            f"Values past the last target do not make a column known in advance here: {listing(unused)}. "
            "If one always is, name it with --known."
        )

    used = {member.name for member in usable} | set(attributes)
    names_by_role = {
        "time": [dated.time_name],
        "id": [column.name for column in roles.ids],
        "constant within a series": list(attributes),
        "target": list(rows.targets),
        "known in advance": [column.name for column in known],
        "known only for the past": [column.name for column in past],
        "not used (constant, empty or free text)": [column.name for column in roles.others if column.name not in used],
    }
    columns = "; ".join(f"{role}: {listing(names, 30)}" for role, names in names_by_role.items() if names)
    return Panel(
        name="data"
        if not isinstance(source, str | Path) or source == "-"
        else table.name.partition(".")[0] or table.name,
        series=series,
        target=roles.targets[0].name if len(roles.targets) == 1 else "y",
        id_columns=_id_columns(identity, spans, len(roles.targets) > 1),
        attributes=attributes.iloc[[span.group for span in spans]].set_axis([span.id for span in spans])
        if attributes.shape[1]
        else None,
        repairs=[
            *repairs,
            f"Columns. {columns[0].upper()}{columns[1:]}.",
            *describe(series, rows.transactions or mode == "zero"),
        ],
        attention=attention,
        date_order=dated.stamps.order,
        columns={role: names_by_role[role] for role in ("id", "target")},
        omits_zeros=gaps.are_zeros,
    )


def require_future(panel: Panel, horizon: int) -> None:
    """Stop unless every known column has a value for each row to forecast."""
    for member in panel.series:
        for name, column in member.known.items():
            ahead = column[len(member) : len(member) + horizon]
            unknown = np.append(np.isnan(ahead) if ahead.dtype.kind == "f" else ahead == "", True)
            if (given := int(unknown.argmax())) < horizon:
                time = time_text(member.calendar.after(member.times[-1], given + 1), given)
                where = f" in {member.id!r}" if len(panel.series) > 1 else ""
                shorter = f", use --horizon {given}" if given else ""
                raise InputError(
                    f"{name!r} is known in advance, but has no value for {time}{where}. Give it for all "
                    f"{horizon} rows, in --future or in rows at the end with an empty target{shorter}, or leave "
                    "it out of --known and --future."
                )


def _varies(covariate: Covariate, rows: Rows) -> bool:
    starts = rows.bounds[:-1][np.diff(rows.bounds) > 0]
    return bool((np.fmax.reduceat(covariate.cells, starts) > np.fmin.reduceat(covariate.cells, starts)).any())


def _id_columns(identity: Identity, spans: Sequence[SeriesSpan], several_targets: bool) -> pd.DataFrame | None:
    if identity.columns is None:
        return None
    columns = identity.columns.iloc[[span.group for span in spans]].reset_index(drop=True)
    return columns.assign(target=[span.target for span in spans]) if several_targets else columns
