"""Reads what happened, for scoring a forecast. The file may be as short as one date, and no gap is filled."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from agentsf.core.errors import InputError
from agentsf.core.options.reading import ReadOptions
from agentsf.data.files import Source, open_table
from agentsf.data.layout import find_times
from agentsf.data.numbers import ParsedNumbers
from agentsf.data.orders import by_order
from agentsf.data.roles import Roles, assign_roles, identify
from agentsf.data.rows import tidy_rows
from agentsf.data.spans import series_id
from agentsf.data.table import Table

_FEW_DATES = 10  # too few to show a calendar, so they are taken as they are


def read_actuals(
    source: Source, given: Mapping[str, Any], like: Mapping[str, Any], repairs: list[str], rival: str | None = None
) -> pd.DataFrame:
    """`series`, `ds` and `actual`. It is read `like` the forecast's file, where it has the same columns.

    The column `rival` holds the user's own forecast, which comes back as `theirs`.
    """
    targets = ReadOptions(**given).target or ReadOptions(**like).target
    table = open_table(source, repairs, encoding=given.get("encoding"), sheet=given.get("sheet"), targets=targets)
    actuals, roles = _values(table.without_column(rival, "--rival"), given, like, repairs)
    if not rival:
        return actuals
    if len(roles.targets) > 1:
        raise InputError("--rival is a forecast of one column. Name that column with --target.")
    [target], [theirs] = roles.targets, table.require([rival], "--rival")
    swapped = [
        replace(theirs, name=target.name),
        *(c for c in table.columns if c.name not in (target.name, theirs.name)),
    ]
    same = {**given, "target": target.name, "id": [column.name for column in roles.ids] or "none"}
    try:
        own = _values(replace(table, columns=swapped), same, like, [])[0]
    except InputError as error:
        raise InputError(f"Cannot read --rival {rival}. {str(error).replace(repr(target.name), repr(rival))}") from None
    return actuals.merge(own.rename(columns={"actual": "theirs"}), how="outer", on=["series", "ds"])


def _values(
    table: Table, given: Mapping[str, Any], like: Mapping[str, Any], repairs: list[str]
) -> tuple[pd.DataFrame, Roles]:
    inherited = ReadOptions(**like)
    named = {"time": (inherited.time or "").split(","), "id": inherited.id, "target": inherited.target}
    absent = {role for role, names in named.items() if not all(n in ("all", "none") or table.find(n) for n in names)}
    options = ReadOptions(**{**{name: value for name, value in like.items() if name not in absent}, **given})
    dated = find_times(table, options, repairs)
    numbers = ParsedNumbers(dated.table, options.decimal, repairs)
    roles = replace(by_order(dated, assign_roles(dated, numbers, options, ()), options, repairs), others=())
    identity = identify(dated.table, roles.ids, repairs)
    dates = int(dated.stamps.ranks.max()) + 1
    if dated.stamps.dated and not options.every and dates < (2 if options.aggregate else _FEW_DATES):
        options = replace(options, every="1s")
    rows = tidy_rows(dated, roles, identity, numbers, options, repairs, spare=0)
    if not len(rows.slots):
        raise InputError(
            f"{table.name} covers no whole period ({rows.calendars[0].label}), and the total of a part cannot be "
            "scored. Score it once a period is complete."
        )

    groups = np.repeat(np.arange(len(identity.names)), np.diff(rows.bounds))
    parts = []
    for calendar in dict.fromkeys(rows.calendars):
        own = np.array([each == calendar for each in rows.calendars])[groups]
        for target, cells in rows.targets.items():
            ids = np.array([series_id(name, target, len(rows.targets)) for name in identity.names], object)
            parts.append(
                pd.DataFrame({"series": ids[groups[own]], "ds": calendar.at(rows.slots[own]), "actual": cells[own]})
            )
    return pd.concat(parts, ignore_index=True), roles
