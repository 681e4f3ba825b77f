"""Reads a forecast back from its run. `report/stored_forecast.py` writes it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import orjson
import pandas as pd

from agentsf.core.errors import InputError
from agentsf.runs.catalog import Catalog, StoredRun
from agentsf.runs.store import FORECAST, GROUPS

KEY = ["series", "ds"]


@dataclass(frozen=True, eq=False)
class StoredForecast:
    """A forecast as it was made."""

    run: StoredRun
    facts: dict[str, Any]

    @classmethod
    def find(cls, name: str) -> "StoredForecast":
        """`latest` is the latest run that made a forecast."""
        catalog = Catalog()
        if name == "latest":
            made = (summary for summary in catalog.summaries() if (catalog.folder / summary.id / FORECAST).is_file())
            if not (name := next((summary.id for summary in made), "")):
                raise InputError(f"There is no stored forecast in {catalog.folder}. `agentsf forecast` stores one.")
        run = catalog.find(name)
        facts = run.facts()
        if facts.get("command") != "forecast":
            raise InputError(f"Run {run.id} is no forecast. `agentsf runs` lists the runs with their commands.")
        if not (run.folder / FORECAST).is_file():
            why = "it comes from an earlier version" if facts["status"] == "finished" else f"it is {facts['status']}"
            raise InputError(f"Run {run.id} holds no forecast table, as {why}. Make the forecast again.")
        return cls(run, facts)

    @property
    def options(self) -> dict[str, Any]:
        return self.facts["options"]

    @property
    def dataset(self) -> dict[str, Any]:
        return self.facts["datasets"][0]

    @property
    def level(self) -> float:
        """The first interval that was asked for."""
        return self.options.get("level", [80])[0]

    @cached_property
    def groups(self) -> list[dict[str, Any]]:
        """Each one's `id`, `level` and `members`."""
        return orjson.loads(self.run.file(GROUPS).read_bytes()) if self.options.get("totals") else []

    @cached_property
    def steps(self) -> pd.DataFrame:
        """A row for each step of each series, and then of each group."""
        return self._renamed(FORECAST, {"forecast-mean": "mean", "forecast-seasonal-naive": "rival"})

    def blocks(self, file: str) -> pd.DataFrame:
        return self._renamed(file, {})

    def table(self, file: str, columns: list[str] | None = None) -> pd.DataFrame:
        try:
            return pd.read_parquet(self.run.file(file), columns=columns)
        except (OSError, ValueError):
            raise InputError(f"Cannot read {file} of run {self.run.id}. Make the forecast again.") from None

    def _renamed(self, file: str, more: dict[str, str]) -> pd.DataFrame:
        names = {"forecast-series": "series", "ds": "ds", "forecast": "forecast", **more}
        names |= {f"forecast-lo-{self.level:g}": "low", f"forecast-hi-{self.level:g}": "high"}
        return self.table(file, list(names)).rename(columns=names).astype({"series": str})


def on_one_clock(times: pd.Series, like: pd.Series) -> pd.Series | None:
    """`times` in the zone and unit of `like`. A time with no zone is a wall clock's. None if only one has dates."""
    if (times.dtype.kind == "M") != (like.dtype.kind == "M"):
        return None
    if like.dtype.kind != "M":
        return times
    if times.dt.tz and like.dt.tz:
        return times.dt.tz_convert(like.dt.tz).astype(like.dtype)
    return times.dt.tz_localize(like.dt.tz, ambiguous="NaT", nonexistent="NaT").astype(like.dtype)
