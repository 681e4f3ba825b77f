"""RAGPOT's agents, set to review the blend: the windows that they learn and are tested on, and those that they edit."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from agentsf.agents.lessons.append import AppendPolicy
from agentsf.agents.lessons.race import RacePolicy
from agentsf.agents.lessons.record import SearchState
from agentsf.agents.lessons.search import LessonPolicy, Loop, SearchPlan
from agentsf.agents.parts import Parts
from agentsf.agents.prompting import Prompter
from agentsf.agents.review.groups import MOST_ALONE, Sensitivity, by_end, total_of
from agentsf.agents.review.precedents import PrecedentRetriever
from agentsf.agents.review.refiner import ReviewRefiner
from agentsf.agents.review.reviewer import Reviewer, Subject, edits_of
from agentsf.agents.review.trust import Trust
from agentsf.agents.task import Attempt, Case, Task
from agentsf.backtest.record import error_unit, last_seen
from agentsf.classical.naive import last_season
from agentsf.core.edits import Applied
from agentsf.core.method import Forecast, History, UsageEstimate
from agentsf.core.past import PastWindow
from agentsf.core.series import Window
from agentsf.data.iso import iso_times
from agentsf.graphs.ragpot.learner import Learner
from agentsf.graphs.resources import Resources

log = logging.getLogger(__name__)

Blends = Callable[[Sequence[Window]], Sequence[Forecast]]

_MOST_PAST, _MOST_TESTED, _FEWEST_PAST, _FEWEST_TESTED = 24, 18, 4, 4
_MOST_REVIEWED = 40  # series or totals in one forecast
_CANDIDATES, _CANDIDATE_YEARS = 600, 3


class ReviewLearner(Learner):
    """A memory of occasions, a reviewer and its refiner. A task's anchor is the blend."""

    usual_rounds = 2  # so that one series takes under 50 calls

    def __init__(self, resources: Resources, history: History, *, takes_rules: bool = False) -> None:
        self._takes_rules = takes_rules
        super().__init__(resources, history)
        if self.saved and self.saved.corrects_densely and self.start:
            log.warning(
                "These lessons were written for forecasts of z-scored numbers, and no longer apply to the hybrid: %s "
                "Learn new ones with agentsf optimize --method hybrid.",
                " ".join(map(repr, self.start)),
            )
            self.start = ()

    def anchored(self, window: Window, blend: Forecast) -> Task:
        return Task(window, self._context, blend.mean, blend.edits, self.metric)

    def remembering(self, tried: Sequence[Attempt]) -> Loop:
        """The loop, with these edits and their results among the memories."""
        if not isinstance(bank := self.adapter.retriever, PrecedentRetriever):
            return self.loop
        return replace(self.loop, adapter=replace(self.adapter, retriever=bank.with_tried(tried)))

    def _learns_unasked(self, parts: Parts) -> bool:
        """Its lessons have shown no gain, so it searches only where an option or a part says how."""
        options = self._options
        return any((options.policy, options.rounds, options.refiner_llm, parts.refiner, parts.policy))

    def _policy(self, race: RacePolicy) -> LessonPolicy:
        return race if self._options.policy == "race" else AppendPolicy(self._rounds)

    def _built_in(self, resources: Resources, history: History) -> tuple[PrecedentRetriever, Reviewer, ReviewRefiner]:
        about = resources.neural.describe or history.description or f"the column {history.target} of {history.name}"
        subject = Subject(about, guessed=resources.settings.reading.holidays == "auto")
        # An open store keeps other runs out, and every frame has the same name.
        name = f"{history.name} {history.target} {min(series.times[0] for series in history.series)}"
        bank = PrecedentRetriever(name + resources.worker, resources.agents.top_k)
        refiner = ReviewRefiner(Prompter(self._teacher, resources.templates), self._seen, self._takes_rules)
        return bank, Reviewer(Prompter(self._llm, resources.templates), subject), refiner


@dataclass(frozen=True, eq=False)
class Unit:
    """What one call reviews: a window of its own, or the total of some. `places` are theirs in their batch."""

    window: Window
    places: Sequence[int]
    is_total: bool = False


class Reviewing:
    """The review of one history's forecasts. It learns and is tested on the `past` windows, oldest first."""

    def __init__(self, resources: Resources, history: History) -> None:
        self.llm, self.learner, self._history = resources.llm, ReviewLearner(resources, history), history
        self.past = self._past_windows()
        self.learning = sum(self.learner.counts) if len(self.past) >= sum(self.learner.counts) + _FEWEST_TESTED else 0

    def cases(self, anchors: Sequence[Forecast]) -> list[Case]:
        return [
            Case(self.learner.anchored(past.window, blend), past)
            for past, blend in zip(self.past, anchors, strict=True)
        ]

    def plans(self, anchors: Sequence[Forecast]) -> list[SearchPlan]:
        cases, practice = self.cases(anchors)[: self.learning], self.learner.counts[0]
        return self.learner.plans(cases[:practice], cases[practice:])

    def units(self, windows: Sequence[Window]) -> list[Unit]:
        """Oldest first. A window that starts before the test ended is in none, as the evidence is from its future."""
        ended = max(last_seen(past.finished) for past in self.past)
        units = [unit for unit in self._units(windows) if last_seen(unit.window) >= ended]
        most = _MOST_REVIEWED * max(Counter(window.id for window in windows).values(), default=1)
        return sorted(units[:most], key=lambda unit: last_seen(unit.window))

    def review(
        self, tasks: Sequence[Task], lessons: Sequence[str], tried: Sequence[Attempt], blends: Blends
    ) -> tuple[list[Forecast], list[SearchState]]:
        """Each task's forecast with the edits proposed for it, and the searches that --refine rolling ran."""
        latest = [self.learner.latest_past(task.window) for task in tasks]
        anchors = iter(blends([past.window for past in latest if past]) if any(latest) else ())
        cases = [Case(self.learner.anchored(past.window, next(anchors)), past) if past else None for past in latest]
        replies, searches = self.learner.forecast(tasks, lessons, cases, self.learner.remembering(tried))
        return [
            replace(reply, edits=edits_of(task, reply)) for task, reply in zip(tasks, replies, strict=True)
        ], searches

    def estimate_usage(self, windows: Sequence[Window]) -> UsageEstimate:
        """As if the LLM is trusted."""
        if not self.past:
            return UsageEstimate()
        asked = [*(past.window for past in self.past[self.learning :]), *(unit.window for unit in self.units(windows))]
        sample = self.learner.anchored(asked[-1], Forecast(last_season(asked[-1])))
        return self.learner.estimate_usage(sample, len(asked), len(self._history.series))

    @cached_property
    def _whole_groups(self) -> dict[object, list[Window]]:
        series = self._history.series
        return {key: [series[place] for place in places] for key, places in by_end(series).items()}

    def _units(self, windows: Sequence[Window]) -> list[Unit]:
        """The largest first. A total is of every series that ends then, however they are split among workers."""
        units = []
        for key, places in by_end(windows).items():
            members = self._whole_groups.get(key) or [windows[place] for place in places]
            if len(members) > MOST_ALONE:
                units.append(Unit(total_of(members), places, is_total=True))
            else:
                units += [Unit(windows[place], [place]) for place in places]
        return sorted(units, key=lambda unit: -abs(unit.window.filled[-100:].mean()))

    def _past_windows(self) -> list[PastWindow]:
        """Those in which edits are likely, by what was known in advance: the coming season, and named days."""
        history, horizon, ranked = self._history, self._history.horizon, []
        units = [unit.window for unit in self._units(history.series)[:MOST_ALONE]]
        for number, series in enumerate(units):
            fewest = max(min(history.context, len(series) // 2), 8)
            origins = np.arange(len(series) - horizon, fewest - 1, -horizon)[:_CANDIDATES]
            years = np.asarray((series.times[-1] - series.times[origins - 1]) / pd.Timedelta(days=365.25))
            holidays = np.zeros(len(series) + 1)
            holidays[[e.rows[0] for e in series.events if e.edit.source == "holiday" and e.rows[0] < len(series)]] = 1
            named = np.array([holidays[origin : origin + horizon].any() for origin in origins], bool)
            in_season = (years > 0.5) & (np.abs(years - np.rint(years)) < 0.06)
            likely = (named + 1.5 * in_season) * (years < _CANDIDATE_YEARS + 0.1) - years / 10
            # Series at one origin share its surprises, so each takes a different turn of the origins first.
            likely -= 0.5 * (np.arange(len(origins)) % len(units) != number)
            ranked += [
                (-score, number, origin) for score, origin in zip(likely.tolist(), origins.tolist(), strict=True)
            ]
        chosen, most = list[PastWindow](), _MOST_PAST if sum(self.learner.counts) else _MOST_TESTED
        for _, number, origin in sorted(ranked)[: 3 * _MOST_PAST]:
            past = PastWindow.cut(units[number], origin, horizon)
            usable = np.isfinite(error_unit(past.window)) and not np.isnan(past.truth).all() and not past.has_a_fault
            if usable and len(chosen) < most and not self.learner.has_seen(past):
                chosen.append(past)
        return (
            sorted(chosen, key=lambda past: (last_seen(past.window), past.window.id))
            if len(chosen) >= _FEWEST_PAST
            else []
        )


def accepted(unit: Unit, reply: Forecast, trust: Trust, windows: Sequence[Window]) -> dict[int, list[Applied]]:
    """By place: the unit's edits, at the share of their size that the evidence and each series' own past support."""
    edits = [(applied, weight) for applied in reply.edits if (weight := trust.of(applied.edit.cause))]
    sensitivity = Sensitivity(unit.window) if edits and unit.is_total else None

    def scaled(applied: Applied, weight: float, window: Window) -> Applied:
        effect = applied.effect
        assert effect
        weight *= sensitivity.of(window, effect.form) if sensitivity else 1.0
        return replace(applied, effect=replace(effect, size=_sized(effect.size * weight, effect.form)))

    return {place: [scaled(*edit, windows[place]) for edit in edits] for place in unit.places if edits}


def proposed(unit: Unit, reply: Forecast, trust: Trust) -> list[dict[str, Any]]:
    """Each edit in the unit's reply, as the fields of a `ProposedEdit`."""
    about = {"series": unit.window.id, "start": iso_times(unit.window.future_times)[0]}
    return [
        {
            **about,
            **edit,
            "proposed": _sized(edit["proposed"], form := edit.get("form", "share")),
            "applied": _sized(edit["proposed"] * trust.of(edit["cause"]), form) if edit["rows"] else 0.0,
        }
        for edit in reply.proposals
    ]


def _sized(size: float, form: str) -> float:
    return round(max(size, -1.0), 4) if form == "share" else float(f"{size:.4g}")
