"""Finds the series that an edit names, and adds those that exist only in a note."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from agentsf.core.edits import Edit
from agentsf.core.errors import InputError
from agentsf.core.series import Panel, Series
from agentsf.core.wording import did_you_mean, listing
from agentsf.data.labels import folded
from agentsf.data.table import cell_text


class SeriesNames:
    """A panel's series, by their ids and by each id column. A name matches exactly, or else in any case."""

    def __init__(self, panel: Panel) -> None:
        self._panel = panel

    @cached_property
    def labels(self) -> dict[str, list[str]]:
        labels = {"unique_id": [series.id for series in self._panel.series]}
        for name, cells in [] if self._panel.id_columns is None else self._panel.id_columns.items():
            labels.setdefault(str(name), [cell_text(cell, exact=True).strip() for cell in cells])
        return labels

    def find(self, about: Sequence[tuple[str, str]]) -> set[int]:
        exact, loose = self._numbers
        return set.intersection(*(exact[name, text] or loose[name, folded(text)] for name, text in about))

    def concerned(self, edit: Edit) -> list[int]:
        if numbers := self.find(edit.about):
            return sorted(numbers)
        way_out = "Leave the cell empty for all of them, or give a new series the effect like NAME."
        raise self._unknown(edit, "/".join(text for _, text in edit.about), way_out)

    def followed(self, edit: Edit, follower: int | None = None) -> int:
        """The series that a `like` edit names."""
        assert edit.effect
        numbers = self.find([("unique_id", edit.effect.like)])
        if not edit.about or follower in numbers:
            raise InputError(f"{edit.place}: like needs two series. Put the one that follows in unique_id.")
        if len(numbers) != 1:
            raise self._unknown(edit, edit.effect.like, "Name one of them after like.")
        [number], series = numbers, self._panel.series
        if follower is not None and series[follower].calendar != series[number].calendar:
            raise InputError(
                f"{edit.place}: {series[follower].id!r} and {series[number].id!r} differ in their calendars."
            )
        return number

    @cached_property
    def _numbers(self) -> tuple[dict[tuple[str, str], set[int]], dict[tuple[str, str], set[int]]]:
        exact, loose = defaultdict(set), defaultdict(set)
        for name, texts in self.labels.items():
            for number, text in enumerate(texts):
                exact[name, text].add(number)
                loose[name, folded(text)].add(number)
        return exact, loose

    def _unknown(self, edit: Edit, wanted: str, way_out: str) -> InputError:
        ids = self.labels["unique_id"]
        return InputError(
            f"{edit.place}: there is no series {wanted[:60]!r}.{did_you_mean(wanted, ids[:5_000])} "
            f"The series are: {listing(ids, 8)}. {way_out}"
        )


def with_new_series(panel: Panel, edits: Sequence[Edit]) -> Panel:
    """Each new series that a `like` edit names is added with one unknown value, on its calendar's last date."""
    for edit in (edit for edit in edits if edit.effect and edit.effect.like):
        names = SeriesNames(panel)
        number = names.followed(edit)
        if names.find(edit.about):
            continue
        followed, given, columns = panel.series[number], dict(edit.about), panel.id_columns
        id = given.get("unique_id") or "/".join(given.values())
        last = max(
            (member for member in panel.series if member.calendar == followed.calendar),
            key=lambda member: member.times[-1],
        )
        new = Series(id=id, values=np.full(1, np.nan), times=last.times[-1:], calendar=followed.calendar)
        if columns is not None:
            parts = id.split("/") if columns.shape[1] > 1 else [id]
            labels = dict(zip(columns, parts, strict=True)) if len(parts) == columns.shape[1] else {}
            row = {name: given.get(str(name), labels.get(name, "")) for name in columns}
            columns = pd.concat([columns.astype(str), pd.DataFrame([row])], ignore_index=True)
        panel = replace(panel, series=[*panel.series, new], id_columns=columns)
    return panel
