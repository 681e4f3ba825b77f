"""Which series make up each group that --totals names."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from agentsf.core.arrays import Integers, sum_by_ends
from agentsf.core.errors import InputError
from agentsf.core.series import Panel, Series, Window
from agentsf.core.wording import did_you_mean, listing
from agentsf.data import words
from agentsf.data.iso import time_text
from agentsf.data.table import cell_text

TOTAL = "total"


@dataclass(frozen=True, eq=False)
class Group:
    """Some series of a panel, which share a value in each of `columns`."""

    id: str
    columns: tuple[str, ...]
    members: Integers

    @property
    def level(self) -> str:
        return "/".join(self.columns) or TOTAL


def labels_of(panel: Panel) -> pd.DataFrame:
    """A row for each series: its id columns, and the others that are constant in it."""
    labels = pd.DataFrame(index=range(len(panel.series)))
    if panel.id_columns is not None:
        labels = panel.id_columns.reset_index(drop=True)
    if panel.attributes is not None:
        # A series that only a note names belongs where the one that it follows does.
        ids = [
            member.like.id if member.like and member.id not in panel.attributes.index else member.id
            for member in panel.series
        ]
        labels = labels.join(panel.attributes.reindex(ids).reset_index(drop=True), rsuffix="_column")
    return labels


def groups_to_forecast(panel: Panel, windows: Sequence[Window], totals: Sequence[str]) -> list[Group]:
    """The total of all, then each column's values, and then their combinations. `windows` end each series."""
    if not totals:
        return []
    labels = labels_of(panel)
    named = [_column(name, labels) for name in totals]
    columns = tuple(dict.fromkeys(filter(None, named)))
    groups = [Group(TOTAL, (), np.arange(len(labels)))]
    texts = pd.DataFrame({name: _texts(labels[name]) for name in columns})
    for level in dict.fromkeys([*((name,) for name in columns), columns] if columns else ()):
        ids = pd.Series(map("/".join, zip(*(name + "=" + texts[name] for name in level), strict=True)))
        groups += [Group(str(id), level, np.asarray(members)) for id, members in ids.groupby(ids).indices.items()]
    if taken := {group.id for group in groups} & {series.id for series in panel.series}:
        raise InputError(
            f"{panel.name} already has a series named {min(taken)!r}, which --totals would add. "
            "If it is a total, leave it out, or it would count twice. Otherwise rename it."
        )
    _require_one_calendar(windows)
    return groups


def _require_one_calendar(windows: Sequence[Window]) -> None:
    """Stop unless every series is forecast for the same dates, as none may be left out of a total."""
    ends = {(window.calendar, window.times.values[-1]): window for window in windows}
    first, *others = ends.values()
    if all(other.future_times.equals(first.future_times) for other in others):
        return
    if other := next((window for window in others if window.calendar != first.calendar), None):
        raise InputError(
            f"--totals cannot add up series on different calendars: {_calendar(first)}, and {_calendar(other)}. "
            "Put them on one with --every and --aggregate sum, or forecast them apart."
        )
    latest = max(ends.values(), key=lambda window: window.times[-1])
    early = [window for window in windows if window.times[-1] < latest.times[-1]]
    names = listing((f"{window.id} ({time_text(window.times, -1)})" for window in early[:5]), total=len(early))
    raise InputError(
        f"--totals needs every series to reach {time_text(latest.times, -1)}, but some end sooner: {names}. "
        "Add their missing rows, use --gaps zero if they had nothing since, or take them out of the file."
    )


def summed_series(id: str, members: Sequence[Series], *, recorded: bool = False) -> Series:
    """Of series that end together. A gap in any is a gap in their sum."""
    longest, values = (
        max(members, key=len),
        sum_by_ends([each.recorded if recorded else each.values for each in members]),
    )
    return Series(id=id, values=values, times=longest.times, calendar=longest.calendar)


def _column(name: str, labels: pd.DataFrame) -> str | None:
    """None for `all`."""
    found = [column for column in labels if column == name] or [c for c in labels if words.key(c) == words.key(name)]
    if found or name.lower() == "all":
        return found[0] if found else None
    choices = [*map(str, labels), "all"]
    raise InputError(
        f"--totals takes an id column, or one that is constant within each series, and {name!r} is neither."
        f"{did_you_mean(name, choices)} Choose from: {listing(choices, 20)}."
    )


def _texts(cells: pd.Series) -> np.ndarray:
    codes, distinct = pd.factorize(cells)
    return np.array([*(_label(cell_text(cell, exact=True)) for cell in distinct.tolist()), _label("")], object)[codes]


def _label(text: str) -> str:
    return text.replace("\\", "\\\\").replace("/", "\\/") or "(blank)"


def _calendar(window: Window) -> str:
    return f"{window.id!r} is {window.calendar.label}, up to {time_text(window.times, -1)}"
