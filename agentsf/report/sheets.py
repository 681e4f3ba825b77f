"""Gathers the windows of an evaluation or a forecast. A sheet holds those of one dataset and horizon."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, cast

import numpy as np
import pandas as pd

from agentsf.core.arrays import Array, runs
from agentsf.core.method import CONTEXT, Forecast
from agentsf.core.quantiles import at_levels, interval_levels
from agentsf.core.series import Panel, Series
from agentsf.engine.entries import Entry
from agentsf.engine.panel_forecast import PanelForecast
from agentsf.evals.evaluation import Evaluation
from agentsf.evals.protocols.long import Splits
from agentsf.evals.protocols.plan import JobOutcome, Plan
from agentsf.evals.protocols.rolling import RollingPlan
from agentsf.evals.scoring import WINDOW_KEY, Result, compared_loss
from agentsf.explain.parts import PREFIX
from agentsf.graphs.methods import spec_of
from agentsf.report.stored_forecast import edit_rows

_LONG_WORST, _LONG_SAMPLE = 20, 100

Stretch = tuple[str, int, int, float, str]  # an edit's text, first and last step, change to their total, and source
NoteUse = Literal["applied", "read", "unused"]  # a method that only reads notes does not say what each one did


@dataclass(frozen=True, eq=False)
class Answers:
    """One method's forecasts of a sheet's windows. Arrays are (window, step), and NaN where it gave none."""

    point: Array
    intervals: Mapping[str, tuple[Array, Array]] = field(default_factory=dict)  # by level, in percent
    forecasts: Sequence[Forecast | None] = ()  # for their parts, edits and fallbacks
    quantiles: Mapping[str, Array] = field(default_factory=dict)  # those that were asked for, by percent
    edits: Mapping[int, Sequence[Stretch]] = field(default_factory=dict)  # by window, where no forecast holds them
    notes: NoteUse = "applied"
    explained: Mapping[str, Array] = field(default_factory=dict)  # the parts of --explain, which add up to `point`


@dataclass(frozen=True, eq=False, kw_only=True)
class Sheet:
    panel: Panel
    horizon: int
    context: int
    places: Sequence[tuple[Series, int]]  # each window's series and origin
    answers: Mapping[str, Answers]
    measure: str  # what `scores` are
    scores: Mapping[str, Array]  # (window,) for each method
    has_truth: bool = True
    remark: str = ""
    groups: Sequence[int] = ()  # the windows that are totals of others
    blocks: pd.DataFrame | None = None  # the table of --sum-over, indexed by window


def evaluation_sheets(evaluation: Evaluation) -> list[Sheet]:
    groups: dict[tuple[Plan, int], list[Result]] = {}
    for job, outcome in evaluation.results:
        if len(outcome.losses) and (outcome.forecasts or outcome.predictions is not None):
            groups.setdefault((job.plan, max(job.horizons)), []).append((job, outcome))
    return [
        _scored_sheet(plan, horizon, results) if isinstance(plan, RollingPlan) else _long_sheet(plan, horizon, results)
        for (plan, horizon), results in groups.items()
    ]


def forecast_sheet(result: PanelForecast) -> Sheet:
    """Its figures are those of the forecast's table."""
    horizon, options = result.windows[0].horizon, result.entry.settings.prediction

    # The largest come first, so a report that cannot hold them all still has those.
    order = np.argsort(
        -np.abs(result.steps["forecast"].to_numpy(float)).reshape(-1, horizon).sum(axis=1), kind="stable"
    )

    def column(name: str) -> Array:
        return result.steps[name].to_numpy(float).reshape(-1, horizon)[order]

    levels = [f"{level:g}" for level in options.level]
    intervals = {level: (column(f"forecast-lo-{level}"), column(f"forecast-hi-{level}")) for level in levels}
    percents = [f"{100 * quantile:g}" for quantile in sorted(set(result.entry.settings.output.quantile))]
    members = {place: group.members for place, group in enumerate(result.groups, start=len(result.windows))}
    position = np.argsort(order)
    of_groups = stretches(edit_rows(result), horizon, members) if members else {}
    answers = Answers(
        column("forecast"),
        intervals,
        [result.adder.forecasts[at] for at in order],
        quantiles={percent: column(f"forecast-q-{percent}") for percent in percents},
        edits={int(position[place]): own for place, own in of_groups.items()},
        notes=_note_use(result.entry),
        explained={name: column(PREFIX + name) for parts in result.parts[:1] for name in parts},
    )
    blocks = (
        result.frame.filter(regex="^(ds|forecast.*|partial)$").set_index(
            position[pd.factorize(result.frame["unique_id"])[0]]
        )
        if result.entry.settings.output.sum_over
        else None
    )
    return Sheet(
        panel=result.panel,
        horizon=horizon,
        context=options.context or CONTEXT,
        places=[(result.adder.windows[at], result.adder.windows[at].origin) for at in order],
        answers={result.entry.label: answers},
        measure="average forecast",
        scores={result.entry.label: column("forecast").mean(axis=1)},
        has_truth=False,
        blocks=blocks,
    )


def stretches(edits: pd.DataFrame, horizon: int, members: Mapping[int, Iterable[int]]) -> dict[int, list[Stretch]]:
    """By place, what the edits did to the sum of its `members`. `edits` is as a run stores them."""
    holders = defaultdict(list)
    for place, own in members.items():
        for member in own:
            holders[member].append(place)
    changes: dict[tuple[int, str, str], Array] = defaultdict(lambda: np.zeros(horizon))
    for row, note, source, change in edits[["row", "note", "source", "change"]].itertuples(index=False):
        for place in holders[row // horizon]:
            changes[place, note, source][row % horizon] += change
    found = defaultdict(list)
    for (place, note, source), steps in changes.items():
        for first, last in runs(np.flatnonzero(steps)):
            found[place].append((note, first, last, float(steps[first : last + 1].sum()), source))
    return found


def _note_use(entry: Entry) -> NoteUse:
    spec = spec_of(entry.method)
    return "applied" if spec.applies_edits else "read" if spec.reads("notes", with_llm=bool(entry.llm)) else "unused"


def _scored_sheet(plan: RollingPlan, horizon: int, results: Sequence[Result]) -> Sheet:
    # The latest windows come first, and of those the largest series', for a report that cannot hold them all.
    sizes = [np.nansum(np.abs(origins.series.values[-plan.context :])) for origins in plan.ordered]
    order = np.lexsort(
        (-np.repeat(sizes, [len(origins.rows) for origins in plan.ordered]), plan.windows["fold"].to_numpy())
    )
    places = [(origins.series, row) for origins in plan.ordered for row in origins.rows]
    keys = pd.MultiIndex.from_frame(plan.windows[WINDOW_KEY])[order]
    loss = compared_loss(plan, "median")
    answers, scores = {}, {}
    for name, (job, outcome) in _by_name(results).items():
        forecasts = [outcome.forecasts[index] if index < len(outcome.forecasts) else None for index in order]
        answers[name] = replace(
            _answers(forecasts, horizon, job.entry.settings.prediction.level), notes=_note_use(job.entry)
        )
        scores[name] = _errors(outcome, horizon, loss).reindex(keys).to_numpy()
    return Sheet(
        panel=plan.panel,
        horizon=horizon,
        context=plan.context,
        places=[places[index] for index in order],
        answers=answers,
        measure="MASE" if plan.mixes_units else "MAE" if plan.scale == "none" else "MAE in deviations",
        scores=scores,
    )


def _long_sheet(plan: Plan, horizon: int, results: Sequence[Result]) -> Sheet:
    """The long protocol scores tens of thousands of windows, so only the worst and an even sample are kept."""
    outcomes = {name: outcome for name, (_, outcome) in _by_name(results).items()}
    errors = pd.DataFrame({name: _errors(outcome, horizon, "absolute") for name, outcome in outcomes.items()})
    worst = [np.argsort(-errors[name].to_numpy())[:_LONG_WORST] for name in errors]
    even = np.linspace(0, len(errors) - 1, _LONG_SAMPLE).round().astype(int)
    kept = errors.iloc[np.unique(np.concatenate([even, *worst]))]
    answers = {}
    for name, outcome in outcomes.items():
        rows = pd.MultiIndex.from_frame(outcome.losses[WINDOW_KEY]).get_indexer(kept.index)
        points = cast(pd.DataFrame, outcome.predictions)["forecast"].to_numpy(float).reshape(-1, horizon)
        answers[name] = Answers(np.where(rows[:, None] >= 0, points[rows], np.nan))
    channels = {channel.id: channel for channel in Splits.of(plan.panel, horizon).channels}
    remark = f"{len(kept):,} of {len(errors):,} windows: each method's worst {_LONG_WORST}, and an even sample."
    return Sheet(
        panel=replace(plan.panel, target=""),  # every column is one
        horizon=horizon,
        context=plan.context,
        places=[(channels[id], origin) for id, origin in kept.index],
        answers=answers,
        measure="MAE in deviations",
        scores={name: kept[name].to_numpy() for name in kept},
        remark=remark if len(kept) < len(errors) else "",
    )


def _by_name(results: Sequence[Result]) -> dict[str, Result]:
    runs = Counter(job.entry.label for job, _ in results)
    return {
        job.entry.label + (f" (seed {job.entry.seed})" if runs[job.entry.label] > 1 else ""): (job, outcome)
        for job, outcome in results
    }


def _answers(forecasts: Sequence[Forecast | None], horizon: int, levels: Sequence[float]) -> Answers:
    given = [forecast for forecast in forecasts if forecast]
    rows = np.flatnonzero([forecast is not None for forecast in forecasts])

    def spread_out(values: Array) -> Array:
        whole = np.full((len(forecasts), horizon), np.nan)
        whole[rows] = values
        return whole

    quantiles = np.array([forecast.quantiles for forecast in given])
    bounds = {f"{level:g}": at_levels(quantiles, interval_levels(level)) for level in levels}
    intervals = {level: (spread_out(both[:, 0]), spread_out(both[:, 1])) for level, both in bounds.items()}
    return Answers(spread_out(np.array([forecast.mean for forecast in given])), intervals, forecasts)


def _errors(outcome: JobOutcome, horizon: int, loss: str) -> pd.Series:
    losses = outcome.losses[outcome.losses["horizon"] == horizon].set_index(WINDOW_KEY)
    return losses[loss] / losses["steps"].replace(0, np.nan)
