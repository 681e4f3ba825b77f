"""Finds the targets that belong to a whole order, in a file with a row for each of the order's lines."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from agentsf.core.arrays import Array, Integers, Mask
from agentsf.core.errors import InputError
from agentsf.core.options.reading import ReadOptions
from agentsf.core.wording import listing
from agentsf.data import words
from agentsf.data.layout import Dated
from agentsf.data.numbers import ParsedNumbers
from agentsf.data.roles import Roles
from agentsf.data.table import Column

_FEWEST = 5  # orders of several lines, to show the pattern
_CLEAR = 3  # in standard errors


def by_order(dated: Dated, roles: Roles, options: ReadOptions, repairs: list[str]) -> Roles:
    """Such a target counts once for each order, and no label of a line, such as its product, splits it into series."""
    targets = [target for target in roles.targets if options.aggregate or (roles.ids and target.blank.any())]
    opens = _first_lines(dated, [*roles.ids, *roles.others]) if targets and not dated.pivoted else None
    if opens is None:
        return roles
    numbers = ParsedNumbers(dated.table, options.decimal, [])
    if not (targets := [target for target in targets if _is_of_orders(numbers.loosely(target), opens)]):
        return roles
    names = listing(repr(target.name) for target in targets)
    lines = [column for column in roles.ids if (_changes(column.distinct[0]) & ~opens & ~column.blank).any()]
    if lines and options.id:
        raise InputError(
            f"{dated.table.name} gives {names} for each order as a whole, so that cannot be split by "
            f"{lines[0].name!r}. Leave that out of --id, or forecast a column in which each row has its own value."
        )
    repairs.append(f"Counted {names} once for each order, however many rows that has.")
    rows = np.arange(len(opens))
    first = np.maximum.accumulate(np.where(opens, rows, 0))
    ids = [column.take(first) for column in roles.ids if options.id or not (column in lines or column.blank.any())]
    once = {target: Column(target.name, target.cells.take(pa.array(rows, mask=~opens))) for target in targets}
    return replace(roles, ids=ids, targets=[once.get(target, target) for target in roles.targets])


def _first_lines(dated: Dated, columns: Sequence[Column]) -> Mask | None:
    """By an order number: a label whose rows stand together, share one time, and differ in how many they are."""
    for column in columns[:50]:
        if column.is_text or words.names_an_id(column.name) or words.names_a_serial(column.name):
            opens = _changes(column.distinct[0])
            if opens.sum() == len(column.distinct[1]) and not (_changes(dated.stamps.ranks) & ~opens).any():
                sizes = _sizes(opens)
                if (sizes > 1).sum() >= _FEWEST and np.ptp(sizes):
                    return opens
    return None


def _is_of_orders(values: Array, opens: Mask) -> bool:
    """Whether only an order's first row has a value, or its other rows repeat it."""
    if np.isnan(values[opens]).any():
        return False
    if np.isnan(values[~opens]).all():
        return True
    if (_changes(values) & ~opens).any() or not np.ptp(values):
        return False
    # An order's total grows with its lines. The price of each of its tickets does not.
    ranks = pd.Series(values[opens]).rank()
    return bool(np.corrcoef(ranks, _sizes(opens))[0, 1] * np.sqrt(opens.sum()) > _CLEAR)


def _changes(cells: Integers | Array) -> Mask:
    return np.append(True, cells[1:] != cells[:-1])


def _sizes(opens: Mask) -> Integers:
    return np.diff(np.flatnonzero(opens), append=len(opens))
