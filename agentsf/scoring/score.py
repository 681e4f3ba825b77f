"""Compares a stored forecast, as it was, with what happened."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from agentsf.core.errors import InputError
from agentsf.core.findings import Finding
from agentsf.core.wording import listing
from agentsf.data.actuals import read_actuals
from agentsf.data.files import Source
from agentsf.data.iso import iso_times
from agentsf.evals.levels import EACH_SERIES
from agentsf.runs.store import BLOCKS, EDITS, HISTORY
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
from agentsf.scoring.stored import KEY, StoredForecast, on_one_clock

_INHERITED = ("time", "target", "id", "aggregate", "every", "timezone", "date_order", "decimal")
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

    @cached_property
    def score(self) -> ForecastScore:
        [overall] = _scores(self._own, "level").drop(columns="level").to_dict("records")
        about = {"forecast_run": self.stored.run.id, "level": self.stored.level, "series": len(self.by_series)}
        return ForecastScore(**about, **overall)  # type: ignore[arg-type]

    @cached_property
    def by_series(self) -> pd.DataFrame:
        """Worst first."""
        table = _scores(self._own, "series").rename(columns={"series": "unique_id"})
        return table.sort_values("mae", ascending=False, kind="stable", ignore_index=True)

    @cached_property
    def findings(self) -> list[Finding]:
        return [self.score, self.unscored, self._revisions(), self._totals(), self._edits()]

    @cached_property
    def _own(self) -> pd.DataFrame:
        return self.rows[self.rows["level"] == EACH_SERIES].dropna(subset="actual")

    def _totals(self) -> TotalScores:
        parts = {False: self.rows[self.rows["level"] != EACH_SERIES]}
        if self.stored.options.get("sum_over"):
            parts[True] = self._blocks()
        scores = [(blocks, _scores(rows.dropna(subset="actual"), "level")) for blocks, rows in parts.items()]
        return TotalScores([TotalScore(blocks=b, **row) for b, table in scores for row in table.to_dict("records")])

    def _blocks(self) -> pd.DataFrame:
        """A block counts once all of its rows are known. A stored run may hold a running total's increases instead."""
        blocks, rows = self.stored.blocks(BLOCKS), self.rows.set_index(KEY)
        [totals] = [found for found in self.stored.facts["findings"] if found["kind"] == "totals"]
        running = [total["series"] for total in (*totals["totals"], *totals["groups"]) if total.get("is_increase")]
        values = rows[["actual", "rival"]].copy()
        for series in running:
            start = self.history.loc[self.history["series"] == series, "y"].ffill().iloc[-1]
            values.loc[series] = np.diff(values.loc[series], axis=0, prepend=start)
        starts = np.flatnonzero(rows.index.isin(pd.MultiIndex.from_frame(blocks[KEY])))
        actual, rival = np.add.reduceat(values.to_numpy(), starts).T
        return blocks.assign(actual=actual, rival=rival, level=rows["level"].to_numpy()[starts])

    def _edits(self) -> EditScores:
        edits = self.stored.table(EDITS).merge(self._own[["mean", "actual"]], left_on="row", right_index=True)
        scores = [_edit_score(str(note), str(by), own) for (note, by), own in edits.groupby(["note", "source"])]
        by_llm = edits[edits["source"].isin(_BY_LLM)]
        scores.sort(key=lambda edit: edit.error_without - edit.error)
        return EditScores(scores, _edit_score("", "llm", by_llm) if len(by_llm) else None)

    def _revisions(self) -> Revisions:
        both = self.history.dropna()
        revised = both[~np.isclose(both["y"], both["actual"], rtol=1e-6, atol=0)]
        largest = revised.loc[(revised["y"] - revised["actual"]).abs().nlargest(_REVISIONS_SHOWN).index]
        examples = map(Revision, largest["series"], iso_times(largest["ds"]), largest["y"], largest["actual"])
        return Revisions(len(revised), list(examples))


def score_forecast(stored: StoredForecast, source: Source, given: Mapping[str, Any]) -> ScoredForecast:
    """`given` are options for reading the actuals, which come before those of the forecast's own file."""
    repairs: list[str] = []
    like = stored.dataset["read_as"] | {name: stored.options[name] for name in _INHERITED if name in stored.options}
    actuals, rows = read_actuals(source, given, like, repairs), stored.steps
    levels = {group["id"]: group["level"] for group in stored.groups}
    rows = rows.assign(level=rows["series"].map(levels).fillna(EACH_SERIES))
    own = rows["level"] == EACH_SERIES
    ids, found = list(rows.loc[own, "series"].unique()), list(actuals["series"].unique())
    if len(ids) == len(found) == 1 and "id" not in like:  # a lone series is named after its column
        actuals["series"], found = ids[0], ids
    if set(ids).isdisjoint(found):
        raise InputError(
            f"The actuals have none of the forecast's series. They have {listing(found)}, and it has {listing(ids)}. "
            "Name their columns with --id and --target, or check the run."
        )
    span, times = _span(actuals["ds"]), on_one_clock(actuals["ds"], rows["ds"])
    actuals = actuals.assign(ds=times).dropna() if times is not None else rows[KEY][:0].assign(actual=np.nan)
    rows = rows.merge(actuals, how="left", on=KEY)
    absent = own & rows["actual"].isna() & rows["ds"].between(actuals["ds"].min(), actuals["ds"].max())
    zeros = absent & {"zero": True, "unknown": False}.get(given.get("gaps", ""), stored.dataset["omits_zeros"])
    rows.loc[zeros, "actual"] = 0.0
    if rows.loc[own, "actual"].isna().all():
        raise InputError(
            f"The actuals have no value on a date of the forecast. They run {span}, and it runs {_span(rows['ds'])}. "
            "Give a file with those dates, or score another run."
        )
    rows.loc[~own, "actual"] = _group_actuals(rows.loc[own, "actual"].to_numpy().reshape(len(ids), -1), stored)
    unscored = Unscored(
        rows=int(rows.loc[own, "actual"].isna().sum()),
        series=sorted(set(ids) - set(found)),
        unknown_series=sorted(set(found) - set(ids) - set(levels)),
        zeros=int(zeros.sum()),
    )
    history = stored.table(HISTORY).astype({"series": str})
    history = history.merge(actuals[actuals["series"].isin(ids)], how="left", on=KEY)
    return ScoredForecast(stored=stored, rows=rows, history=history, unscored=unscored, repairs=repairs)


def _group_actuals(actuals: np.ndarray, stored: StoredForecast) -> np.ndarray:
    """Unknown where any member's is."""
    return np.array([actuals[group["members"]].sum(axis=0) for group in stored.groups]).ravel()


def _scores(rows: pd.DataFrame, by: str) -> pd.DataFrame:
    error = rows["forecast"] - rows["actual"]
    parts = rows.assign(
        mae=error.abs(),
        bias=error,
        coverage=rows["actual"].between(rows["low"], rows["high"]),
        seasonal_naive_mae=(rows["rival"] - rows["actual"]).abs(),
    ).groupby(by, sort=False)
    means, sums = parts[["mae", "bias", "coverage", "seasonal_naive_mae"]].mean(), parts[["forecast", "actual"]].sum()
    return pd.concat([parts.size().rename("rows"), means, sums], axis=1).reset_index()


def _edit_score(note: str, source: str, edits: pd.DataFrame) -> EditScore:
    rows = edits.groupby("row").agg({"change": "sum", "mean": "first", "actual": "first"})
    error = rows["mean"] - rows["actual"]
    figures = (rows["change"].sum(), error.abs().sum(), (error - rows["change"]).abs().sum())
    return EditScore(note, source, len(rows), *map(float, figures))


def _span(times: pd.Series) -> str:
    return "from {} to {}".format(*iso_times(pd.Index([times.min(), times.max()])))
