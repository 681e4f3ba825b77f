"""Reads a forecast back from its run. `report/stored_forecast.py` writes it."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import orjson
import pandas as pd

from agentsf.core.errors import InputError
from agentsf.runs.catalog import Catalog, StoredRun
from agentsf.runs.store import FORECAST, GROUPS

KEY = ["series", "ds"]
_RUN_ID = re.compile(r"[\d-]+|\d{8}-\d{6}-[0-9a-f]*|[0-9a-f]{6}")  # or a usual start or end of one


@dataclass(frozen=True, eq=False)
class StoredForecast:
    """A forecast as it was made."""

    run: StoredRun
    facts: dict[str, Any]

    @classmethod
    def find(cls, name: str) -> "StoredForecast":
        """`latest` is the latest run that made a forecast, and a forecast's name is the latest of that name."""
        catalog = Catalog()
        if named := cls.named(name):
            return named[-1]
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

    @classmethod
    def named(cls, name: str) -> list["StoredForecast"]:
        """Oldest first."""
        catalog = Catalog()
        if name == "latest" or _RUN_ID.fullmatch(name):
            return []
        summaries = (
            summary
            for summary in catalog.summaries()[::-1]
            if summary.command == "forecast" and "--name " in summary.repeat
        )
        made = (cls(run, run.facts()) for run in (StoredRun(catalog.folder / summary.id) for summary in summaries))
        return [own for own in made if own.options.get("name") == name and (own.run.folder / FORECAST).is_file()]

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
        names = {
            "mean": "mean",
            "seasonal-naive": "seasonal_naive",
            "cutoff": "cutoff",
            "q-1": "lowest",
            "q-99": "highest",
        }
        return self._renamed(FORECAST, {f"forecast-{stored}": name for stored, name in names.items()})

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


def check_name(name: str | None) -> None:
    if name is not None and (not isinstance(name, str) or name.strip() in ("", "latest") or _RUN_ID.fullmatch(name)):
        raise InputError(f"--name {name!r} could be taken for a run's id. Choose a word, such as nightly.")


def on_one_clock(times: pd.Series, like: pd.Series) -> pd.Series | None:
    """`times` in the zone and unit of `like`. A time with no zone is a wall clock's. None if only one has dates."""
    if (times.dtype.kind == "M") != (like.dtype.kind == "M"):
        return None
    if like.dtype.kind != "M":
        return times
    if times.dt.tz and like.dt.tz:
        return times.dt.tz_convert(like.dt.tz).astype(like.dtype)
    return times.dt.tz_localize(like.dt.tz, ambiguous="NaT", nonexistent="NaT").astype(like.dtype)
