"""Compares a stored forecast, as it was, with what happened."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from agentsf.core.findings import Finding
from agentsf.data.files import Source
from agentsf.data.iso import iso_times
from agentsf.evals.levels import EACH_SERIES
from agentsf.runs.store import BLOCKS, EDITS, HISTORY
from agentsf.scoring.actuals import meet_actuals
from agentsf.scoring.alarms import Alarm, alarms
from agentsf.scoring.errors import against_rival, by_series, overall, scores_by
from agentsf.scoring.findings import (
    EditScore,
    EditScores,
    ForecastScore,
    Revision,
    Revisions,
    TotalScore,
    TotalScores,
    Unscored,
)
from agentsf.scoring.stored import KEY, StoredForecast

_BY_LLM = ("free text", "review")
_REVISIONS_SHOWN = 5


@dataclass(frozen=True, eq=False, kw_only=True)
class ScoredForecast:
    """A stored forecast beside its actuals."""

    stored: StoredForecast
    rows: pd.DataFrame  # its steps, with `level` and `actual`, which is NaN if unknown
    history: pd.DataFrame  # the last values that it saw, as `y`, with `actual`
    unscored: Unscored
    repairs: Sequence[str]
    rival: str | None = None

    @cached_property
    def score(self) -> ForecastScore:
        return overall(self._own, self.stored)

    @cached_property
    def by_series(self) -> pd.DataFrame:
        return by_series(self._own, self.rival)

    @cached_property
    def findings(self) -> list[Finding]:
        rival = against_rival(self._own, "ds", "date", self.stored.facts["methods"][0], self.rival, overlap=1)
        return [*rival, self.score, self.unscored, self._revisions(), self._totals(), self._edits()]

    @cached_property
    def attention(self) -> list[Alarm]:
        return alarms(self._own, self.stored.level)

    @cached_property
    def _own(self) -> pd.DataFrame:
        return self.rows[self.rows["level"] == EACH_SERIES].dropna(subset="actual")

    def _totals(self) -> TotalScores:
        parts = {False: self.rows[self.rows["level"] != EACH_SERIES]}
        if self.stored.options.get("sum_over"):
            parts[True] = self._blocks()
        scores = [(blocks, scores_by(rows.dropna(subset="actual"), "level")) for blocks, rows in parts.items()]
        return TotalScores([TotalScore(blocks=b, **row) for b, table in scores for row in table.to_dict("records")])

    def _blocks(self) -> pd.DataFrame:
        """A block counts once all of its rows are known. A stored run may hold a running total's increases instead."""
        blocks, rows = self.stored.blocks(BLOCKS), self.rows.set_index(KEY)
        [totals] = [found for found in self.stored.facts["findings"] if found["kind"] == "totals"]
        running = [total["series"] for total in (*totals["totals"], *totals["groups"]) if total.get("is_increase")]
        values = rows[["actual", "seasonal_naive"]].copy()
        for series in running:
            start = self.history.loc[self.history["series"] == series, "y"].ffill().iloc[-1]
            values.loc[series] = np.diff(values.loc[series], axis=0, prepend=start)
        starts = np.flatnonzero(rows.index.isin(pd.MultiIndex.from_frame(blocks[KEY])))
        actual, naive = np.add.reduceat(values.to_numpy(), starts).T
        return blocks.assign(actual=actual, seasonal_naive=naive, level=rows["level"].to_numpy()[starts])

    def _edits(self) -> EditScores:
        edits = self.stored.table(EDITS).merge(self._own[["mean", "actual"]], left_on="row", right_index=True)
        scores = [_edit_score(str(note), str(by), own) for (note, by), own in edits.groupby(["note", "source"])]
        by_llm = edits[edits["source"].isin(_BY_LLM)]
        scores.sort(key=lambda edit: edit.error_without - edit.error)
        return EditScores(scores, _edit_score("", "llm", by_llm) if len(by_llm) else None)

    def _revisions(self) -> Revisions:
        both = self.history.dropna(subset=["y", "actual"])
        revised = both[~np.isclose(both["y"], both["actual"], rtol=1e-6, atol=0)]
        largest = revised.loc[(revised["y"] - revised["actual"]).abs().nlargest(_REVISIONS_SHOWN).index]
        examples = map(Revision, largest["series"], iso_times(largest["ds"]), largest["y"], largest["actual"])
        return Revisions(len(revised), list(examples))


def score_forecast(stored: StoredForecast, source: Source, given: Mapping[str, Any]) -> ScoredForecast:
    """`given` are options for reading the actuals, which come before those of the forecast's own file."""
    levels = {group["id"]: group["level"] for group in stored.groups}
    rows = stored.steps.assign(level=stored.steps["series"].map(levels).fillna(EACH_SERIES))
    own = rows["level"] == EACH_SERIES
    met = meet_actuals(rows[own], stored, source, given)
    ids, rows = list(met.rows["series"].unique()), pd.concat([met.rows, rows[~own]], ignore_index=True)
    rows.loc[~own, "actual"] = _group_actuals(met.rows["actual"].to_numpy().reshape(len(ids), -1), stored)
    history = stored.table(HISTORY).astype({"series": str})
    history = history.merge(met.actuals[met.actuals["series"].isin(ids)], how="left", on=KEY)
    return ScoredForecast(
        stored=stored, rows=rows, history=history, unscored=met.unscored, repairs=met.repairs, rival=given.get("rival")
    )


def _group_actuals(actuals: np.ndarray, stored: StoredForecast) -> np.ndarray:
    """Unknown where any member's is."""
    return np.array([actuals[group["members"]].sum(axis=0) for group in stored.groups]).ravel()


def _edit_score(note: str, source: str, edits: pd.DataFrame) -> EditScore:
    rows = edits.groupby("row").agg({"change": "sum", "mean": "first", "actual": "first"})
    error = rows["mean"] - rows["actual"]
    figures = (rows["change"].sum(), error.abs().sum(), (error - rows["change"]).abs().sum())
    return EditScore(note, source, len(rows), *map(float, figures))
