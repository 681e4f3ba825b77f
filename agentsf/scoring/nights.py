"""Scores every stored forecast of one name together, by night and by lead time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from agentsf.core.errors import InputError
from agentsf.core.findings import Finding
from agentsf.data.files import Source
from agentsf.data.iso import iso_times
from agentsf.scoring.actuals import Met, meet_actuals
from agentsf.scoring.alarms import Alarm, alarms
from agentsf.scoring.errors import against_rival, by_series, overall, scores_by
from agentsf.scoring.findings import ForecastScore
from agentsf.scoring.stored import StoredForecast


@dataclass(frozen=True)
class Nights(Finding):
    """The scores of the forecasts of one name. A night is named by the last date that its forecast saw."""

    kind = "nights"
    name: str
    by_night: Sequence[Mapping[str, Any]]
    by_lead: Sequence[Mapping[str, Any]]


@dataclass(frozen=True, eq=False)
class ScoredNights:
    """Some forecasts beside their actuals. `stored` is the latest. Their groups are left out."""

    name: str
    stored: StoredForecast
    met: Met
    rival: str | None

    @property
    def repairs(self) -> Sequence[str]:
        return self.met.repairs

    @cached_property
    def score(self) -> ForecastScore:
        return overall(self._own, self.stored)

    @cached_property
    def by_series(self) -> pd.DataFrame:
        return by_series(self._own, self.rival)

    @cached_property
    def nights(self) -> Nights:
        by_night, by_lead = (scores_by(self._own, by, sort=True) for by in ("night", "lead"))
        by_night["night"] = iso_times(by_night["night"])
        return Nights(self.name, by_night.to_dict("records"), by_lead.to_dict("records"))

    @cached_property
    def findings(self) -> list[Finding]:
        overlap = int(self._own.groupby("ds")["night"].nunique().max())
        rival = against_rival(self._own, "night", "night", self.stored.facts["methods"][0], self.rival, overlap)
        return [*rival, self.nights, self.score, self.met.unscored]

    @cached_property
    def attention(self) -> list[Alarm]:
        return alarms(self._own, self.stored.level)

    @property
    def each_row(self) -> pd.DataFrame:
        names = {
            "series": "unique_id",
            "ds": "ds",
            "cutoff": "cutoff",
            "lead": "lead",
            "actual": "y",
            "forecast": "forecast",
        }
        names |= {
            "low": f"forecast-lo-{self.stored.level:g}",
            "high": f"forecast-hi-{self.stored.level:g}",
            "run": "run",
        }
        names |= {"theirs": "rival"} if self.rival else {}
        return self._own[list(names)].rename(columns=names)

    @cached_property
    def _own(self) -> pd.DataFrame:
        return self.met.rows.dropna(subset="actual")


def score_nights(name: str, made: Sequence[StoredForecast], source: Source, given: Mapping[str, Any]) -> ScoredNights:
    """Of two runs that forecast a series from the same date, the later counts."""
    tables = [_own_rows(stored) for stored in made]
    for stored, table in zip(made, tables, strict=True):
        if differing := _difference(stored, table, made[-1], tables[-1]):
            raise InputError(
                f"The runs named {name!r} differ in their {differing}: see {stored.run.id} and {made[-1].run.id}. "
                "Delete the odd ones with `agentsf runs`, or score one by its id. Give each job a name of its own."
            )
    rows = pd.concat(tables, ignore_index=True).drop_duplicates(["series", "cutoff", "lead"], keep="last")
    return ScoredNights(name, made[-1], meet_actuals(rows, made[-1], source, given), given.get("rival"))


def _own_rows(stored: StoredForecast) -> pd.DataFrame:
    horizon = stored.options["horizon"]
    rows = stored.steps[: len(stored.steps) - horizon * len(stored.groups)]
    return rows.assign(lead=rows.index % horizon + 1, night=rows["cutoff"].max(), run=stored.run.id)


def _difference(stored: StoredForecast, rows: pd.DataFrame, latest: StoredForecast, latest_rows: pd.DataFrame) -> str:
    """Forecasts up to one date have a shorter horizon each night."""
    targets = (own.dataset["read_as"].get("target") for own in (stored, latest))
    every = (own.options.get("every") for own in (stored, latest))
    shares_series = rows["series"][:: stored.options["horizon"]].isin(latest_rows["series"]).any()
    if (
        len({*map(str, targets)}) > 1
        or len({*every}) > 1
        or rows["ds"].dtype != latest_rows["ds"].dtype
        or not shares_series
    ):
        return "data"
    if stored.options["horizon"] != latest.options["horizon"] and rows["ds"].max() != latest_rows["ds"].max():
        return f"horizons, {stored.options['horizon']} and {latest.options['horizon']}"
    return "first --level" if stored.level != latest.level else ""
