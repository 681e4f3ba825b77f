"""The user's own forecast, from a column of the data, as a method that can be scored."""

from collections.abc import Mapping, Sequence
from dataclasses import fields

import numpy as np
import pandas as pd

from agentsf.core.arrays import Array
from agentsf.core.errors import InputError
from agentsf.core.method import Forecast, Method
from agentsf.core.options.reading import TableOptions
from agentsf.core.options.settings import Settings
from agentsf.core.series import Panel, Series, Window
from agentsf.data.actuals import read_actuals
from agentsf.data.files import Source
from agentsf.data.iso import time_text


class Rival(Method):
    """It holds a value for each row of each series."""

    rows_needed = 0

    def __init__(self, name: str, values: Mapping[str, Array]) -> None:
        self.name, self._values = name, values

    @classmethod
    def read(cls, source: Source, panel: Panel, settings: Settings) -> "Rival":
        name, chosen = str(settings.evaluation.rival), settings.chosen()
        given = {spec.name: chosen[spec.name] for spec in fields(TableOptions) if spec.name in chosen}
        table = read_actuals(source, given, {role: names for role, names in panel.columns.items() if names}, [], name)
        by_series = {id: own.set_index("ds")["theirs"] for id, own in table.groupby("series")}
        nothing = pd.Series([], dtype=float)
        return cls(name, {own.id: by_series.get(own.id, nothing).reindex(own.times).to_numpy() for own in panel.series})

    def check_covers(self, scored: Sequence[tuple[Series, Sequence[int]]], horizon: int) -> None:
        """`scored` has each series' origins. A forecast that may skip its hard days would win unfairly."""
        gaps, whole, any_value = [], [], False
        for series, origins in scored:
            rows = np.add.outer(origins, np.arange(horizon))
            theirs = self._values[series.id][rows]
            missing = np.isnan(theirs) & ~np.isnan(series.values[rows])
            any_value |= not np.isnan(theirs).all()
            gaps += [(series, int(rows[missing].max()))] if missing.any() else []
            whole.append(int(np.append(np.flip(missing.any(axis=1)), True).argmax()))
        if not any_value:
            raise InputError(
                f"--rival {self.name} has no value on any row that is scored. Fill it in for the latest rows, "
                "or score the dates that it has, with --cutoff and --max-windows."
            )
        for series, row in gaps:
            fewer = f", or score only the windows that it fills, with --max-windows {min(whole)}" * bool(min(whole))
            raise InputError(
                f"--rival {self.name} has no value for {time_text(series.times, row)} in {series.id!r}, "
                f"which is scored. Fill it in{fewer}."
            )

    def predict(self, windows: Sequence[Window]) -> list[Forecast]:
        """With limits of its own, so that nothing changes it. It has a gap only where there is no actual."""
        points = [np.nan_to_num(self._values[own.id][own.origin : own.origin + own.horizon]) for own in windows]
        return [Forecast(point, limits=np.array([point, point])) for point in points]
