"""Learns a prompt within a budget, and measures it on windows that neither taught nor chose it."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from agentsf.agents.lessons.prompt_file import HeldOut, SavedLesson, SavedPrompt
from agentsf.agents.lessons.rules import prose
from agentsf.agents.memory_bank import MemoryBank
from agentsf.agents.task import Attempt, Case, Lessons, Task
from agentsf.classical.naive import last_season
from agentsf.combine.backtest import last_seen
from agentsf.core.arrays import Array
from agentsf.core.errors import BudgetError, InputError, SetupError
from agentsf.core.findings import Finding, HeldOutTest, traced
from agentsf.core.method import History, UsageEstimate
from agentsf.core.own_metric import OwnMetric
from agentsf.core.paired import change_interval
from agentsf.core.past import PastWindow, split_past
from agentsf.core.series import Panel
from agentsf.engine.entries import Entry, method_span
from agentsf.engine.estimate import cost_of
from agentsf.engine.rules import RuleSearch, errors_of
from agentsf.graphs.hybrid.reviewing import ReviewLearner
from agentsf.graphs.ragpot.graph import forecast_with, run_search
from agentsf.graphs.ragpot.learner import FEWEST_CASES, Learner
from agentsf.graphs.ragpot.state import SearchState
from agentsf.graphs.resources import Resources
from agentsf.runs.trace import span

log = logging.getLogger(__name__)

_DEFAULT_CALLS, _MOST_CALLS, _FEWEST_CALLS = 300, 5000, 40
_MOST_CASES = 40  # in each of the practice, check and held-out parts
_FEWEST_FOR_RULES = 3  # their proposer reads rows, not windows
_MEASURING_SHARE = 0.3


@dataclass(frozen=True, eq=False)
class Optimized:
    """The result of `optimize`: the prompt, the search behind it, and how it went."""

    prompt: SavedPrompt
    search: SearchState | None
    findings: Sequence[Finding]
    incomplete: str = ""  # the cap that cut its measuring short, if one did


class Optimization:
    """A search for a prompt. It is planned when it is made, so that every fault shows before the first call."""

    def __init__(self, panel: Panel, history: History, entry: Entry, resources: Resources) -> None:
        self._panel, self._history, self._entry, self._resources = panel, history, entry, resources
        self._method, longest = entry.name, max(history.series, key=len)
        if self._method == "hybrid":
            self._learner: Learner = ReviewLearner(resources, history, takes_rules=True)
            self._sample = Task(longest, history.context, last_season(longest))
        else:
            self._learner = Learner(resources, history, multivariate=self._method == "ragpot-mv")
            self._sample = self._learner.task(longest)
        forecast, advice = self._learner.call_estimates(self._sample)
        self._five_calls = forecast * 4 + advice  # the mix in which a race spends them
        self._budget = self._affordable_calls()
        self._parts = self._split()

    def estimate_usage(self) -> UsageEstimate:
        return self._five_calls * (self._budget // 5)

    def run(self) -> Optimized:
        with span(self._method, "method", {"dataset": self._history.name, "method": self._method}) as current:
            rules = self._rule_search()
            practice, check, held_out = (
                rules.cases(part) if rules else [Case(self._learner.task(past.window), past) for past in part]
                for part in self._parts
            )
            # Every count is of requests, cached or not, so that a resumed run makes the same choices.
            calls = int(0.97 * self._budget) - self._descriptions([*practice, *check, *held_out])
            measuring = max(2 * len(held_out), int(_MEASURING_SHARE * calls))
            [plan] = self._learner.plans(practice, check, most_calls=calls - measuring)
            search = run_search(self._learner.agents, plan)
            if (faults := [attempt["forecast"]["fallback"] for attempt in search["attempts"]]) and all(faults):
                raise SetupError(f"No reply could be used ({faults[0]}), so no prompt was written. Try another --llm.")
            last = max(last_seen(case.past.finished) for case in (*practice, *check))
            prompt = _unmeasured(self._history, self._entry, self._learner.saved, last, search["kept"])
            ruled, found = held_out, []
            if rules:
                kept, trials = rules.run({n: on for advice in search["advice"] for n, on in advice["rules"].items()})
                prompt.rules += rules.saved(kept)
                ruled, found = rules.cases(self._parts[2], kept) if kept else held_out, [trials]
            incomplete = ""
            try:
                self._measure(prompt, search, held_out, ruled, calls - search["calls"])
            except BudgetError as error:
                log.warning("The prompt is saved without all of its held-out figures. %s", error)
                incomplete = str(error)
            changed, measured = search["kept"] != search["start"] or ruled is not held_out, prompt.held_out
            test = HeldOutTest(changed, **measured.model_dump()) if measured else HeldOutTest(changed)
            findings = [*self._resources.llm.findings(), self._learner.finding([search]), *found, test]
            current.outputs = traced(findings)
        return Optimized(prompt, search, findings, incomplete)

    def _affordable_calls(self) -> int:
        llm, options = self._resources.llm, self._resources.settings.llm
        wanted = options.max_calls or (_DEFAULT_CALLS if options.max_cost is None else _MOST_CALLS)
        cost = cost_of(self._five_calls, llm)
        affordable = int(0.8 * llm.max_cost / cost * 5) if cost and not math.isnan(cost) else wanted
        return 0 if options.max_calls == 0 else min(wanted, affordable)

    def _split(self) -> list[list[PastWindow]]:
        """As many windows as the budget can use, with room left after their memories are described."""
        history = self._history
        calls_each = 16 if self._method == "hybrid" else 10  # RAGPOT's rules are tested on every reply, so more pay
        for count in range(int(np.clip(self._budget // calls_each, FEWEST_CASES, _MOST_CASES)), FEWEST_CASES - 1, -1):
            describing = self._learner.bank.estimate_usage(self._sample, 3 * count, len(history.series)).calls
            if describing <= self._budget / 3:
                break
        if self._budget < _FEWEST_CALLS + describing:
            raise InputError(
                f"The budget allows {self._budget} LLM calls, and a search needs {_FEWEST_CALLS + describing}. "
                "Raise --max-calls or --max-cost, or leave out the memories with --top-k 0."
            )
        return _parts(history, count, self._learner.saved, FEWEST_CASES)

    def _rule_search(self) -> RuleSearch | None:
        if self._method != "hybrid":
            return None
        return RuleSearch(self._panel, self._history, self._parts[2], self._entry, self._resources)

    def _descriptions(self, cases: Sequence[Case]) -> int:
        bank = self._learner.agents.retriever
        return bank.distinct_memories([case.task for case in cases]) if isinstance(bank, MemoryBank) else 0

    def _measure(
        self, prompt: SavedPrompt, search: SearchState, plain: Sequence[Case], cases: Sequence[Case], calls: int
    ) -> None:
        """`cases` are the `plain` held-out ones, with the new rules if there are any."""
        if not cases:
            return
        start, kept = tuple(search["start"]), tuple(search["kept"])
        [before], [after] = self._errors([start], plain), self._errors([kept], cases)
        prompt.held_out = _held_out(before, after)
        # Leaving out a lone new lesson gives the starting prompt, and a rule the same replies. Both are paid for.
        without = [tuple(other for other in kept if other != lesson) for lesson in kept]
        paid = [prose(kept), prose(start)] if cases is plain else []
        unpaid = sum(prose(lessons) not in paid for lessons in without)
        windows = min(len(cases), (calls - 2 * len(cases)) // unpaid) if unpaid else len(cases)
        if kept and windows > 0:
            for lesson, errors in zip(prompt.lessons, self._errors(without, cases[-windows:]), strict=True):
                if errors.any():
                    lesson.effect, lesson.windows = round(after[-windows:].mean() / errors.mean() - 1, 3), windows

    def _errors(self, prompts: Sequence[Lessons], cases: Sequence[Case]) -> Array:
        """(prompt, case)."""
        trials = [(lessons, case) for lessons in prompts for case in cases]
        forecasts = forecast_with(
            self._learner.agents, [case.task for _, case in trials], [tried for tried, _ in trials]
        )
        errors = [Attempt(case, forecast).error for (_, case), forecast in zip(trials, forecasts, strict=True)]
        return np.reshape(errors, (len(prompts), len(cases)))


class RuleOptimization:
    """The hybrid's search with no LLM, which can learn only rules."""

    def __init__(self, panel: Panel, history: History, entry: Entry, resources: Resources) -> None:
        self._panel, self._history, self._entry, self._resources = panel, history, entry, resources
        path = resources.agents.prompt
        self._earlier = SavedPrompt.load_for(history, path) if path else None
        self._held_out = _parts(history, _MOST_CASES, self._earlier, _FEWEST_FOR_RULES)[2]

    def estimate_usage(self) -> UsageEstimate:
        return UsageEstimate()

    def run(self) -> Optimized:
        history, earlier = self._history, self._earlier
        with method_span(self._entry, history.name, [history.horizon]) as current:
            search = RuleSearch(self._panel, history, self._held_out, self._entry, self._resources)
            kept, trials = search.run({})
            prompt = _unmeasured(history, self._entry, earlier, search.until)
            prompt.lessons = earlier.lessons if earlier and not earlier.corrects_densely else []
            prompt.rules += search.saved(kept)
            if self._held_out:
                prompt.held_out = _held_out(*(errors_of(search.cases(self._held_out, rules)) for rules in ((), kept)))
            findings = [trials, HeldOutTest(bool(kept), **prompt.held_out.model_dump() if prompt.held_out else {})]
            current.outputs = traced(findings)
        return Optimized(prompt, None, findings)


def _parts(history: History, count: int, earlier: SavedPrompt | None, fewest: int) -> list[list[PastWindow]]:
    """To practise on, to check on, and held out. None of the last had any part in an `earlier` prompt."""
    parts = split_past(history.series, history.horizon, [count] * 3, rows_before=history.context)
    if min(map(len, parts)) < fewest:
        raise InputError(
            f"{history.name} has too little history: a search needs {3 * fewest} past windows, which "
            f"in one series is {history.context + 3 * fewest * history.horizon:,} rows. "
            "Use a shorter --horizon or --context."
        )
    return [*parts[:2], [past for past in parts[2] if not (earlier and earlier.has_seen_outcome(past))]]


def _unmeasured(
    history: History, entry: Entry, earlier: SavedPrompt | None, last: Any, lessons: Sequence[str] = ()
) -> SavedPrompt:
    """`last` is the latest row that taught or chose anything."""
    until = last.isoformat() if isinstance(last, pd.Timestamp) else int(last)
    return SavedPrompt(
        format=2 if entry.name == "hybrid" else 1,
        method=entry.name,
        horizon=history.horizon,
        dataset=history.name,
        llm=entry.llm,
        metric=metric.name if (metric := OwnMetric.given(entry.settings.evaluation.metric)) else None,
        learned_until=earlier.learned_until if earlier and earlier.has_seen(last) else until,
        lessons=[SavedLesson(text=lesson) for lesson in lessons],
        rules=earlier.rules if earlier and entry.name == "hybrid" else [],
    )


def _held_out(before: Array, after: Array) -> HeldOut:
    reach = np.array(change_interval(after, before, overlap=1))
    return HeldOut(
        windows=len(before),
        starting_error=float(f"{before.mean():.5g}"),
        error=float(f"{after.mean():.5g}"),
        change_interval=tuple(reach.round(3)) if (after != before).any() and np.isfinite(reach).all() else None,
    )
