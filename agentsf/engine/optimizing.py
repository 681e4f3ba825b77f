"""Learns a prompt within a budget, and measures it on windows that neither taught nor chose it."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from agentsf.agents.lessons.prompt_file import HeldOut, SavedLesson, SavedPrompt
from agentsf.agents.memory_bank import MemoryBank
from agentsf.agents.task import Attempt, Case, Lessons
from agentsf.core.arrays import Array
from agentsf.core.errors import BudgetError, InputError, SetupError
from agentsf.core.findings import Finding, HeldOutTest, traced
from agentsf.core.method import History, UsageEstimate
from agentsf.core.paired import change_interval
from agentsf.core.past import PastWindow, split_past
from agentsf.engine.estimate import cost_of
from agentsf.graphs.hybrid.reviewing import ReviewLearner
from agentsf.graphs.methods import build_method
from agentsf.graphs.ragpot.graph import forecast_with, run_search
from agentsf.graphs.ragpot.learner import FEWEST_CASES, Learner
from agentsf.graphs.ragpot.state import SearchState
from agentsf.graphs.resources import Resources
from agentsf.runs.trace import span

log = logging.getLogger(__name__)

_DEFAULT_CALLS, _MOST_CALLS, _FEWEST_CALLS = 300, 5000, 40
_MOST_CASES = 40  # in each of the practice, check and held-out parts
_MEASURING_SHARE = 0.3


@dataclass(frozen=True, eq=False)
class Optimized:
    """The result of `optimize`: the prompt, the search behind it, and how it went."""

    prompt: SavedPrompt
    search: SearchState
    findings: Sequence[Finding]


class Optimization:
    """A search for a prompt. It is planned when it is made, so that every fault shows before the first call."""

    def __init__(self, history: History, method: str, resources: Resources) -> None:
        self._history, self._method, self._resources = history, method, resources
        self._learner = (
            ReviewLearner(resources, history)
            if method == "hybrid"
            else Learner(resources, history, multivariate=method == "ragpot-mv")
        )
        self._sample = self._learner.task(max(history.series, key=len))
        forecast, advice = self._learner.call_estimates(self._sample)
        self._five_calls = forecast * 4 + advice  # the mix in which a race spends them
        self._budget = self._affordable_calls()
        self._parts = self._split()

    def estimate_usage(self) -> UsageEstimate:
        return self._five_calls * (self._budget // 5)

    def run(self) -> Optimized:
        with span(self._method, "method", {"dataset": self._history.name, "method": self._method}) as current:
            practice, check, held_out = self._cases()
            # Every count is of requests, cached or not, so that a resumed run makes the same choices.
            calls = int(0.97 * self._budget) - self._descriptions([*practice, *check, *held_out])
            measuring = max(2 * len(held_out), int(_MEASURING_SHARE * calls))
            [plan] = self._learner.plans(practice, check, most_calls=calls - measuring)
            search = run_search(self._learner.agents, plan)
            if (faults := [attempt["forecast"]["fallback"] for attempt in search["attempts"]]) and all(faults):
                raise SetupError(f"No reply could be used ({faults[0]}), so no prompt was written. Try another --llm.")
            prompt = self._unmeasured(search, [*practice, *check])
            try:
                self._measure(prompt, search, held_out, calls - search["calls"])
            except BudgetError as error:
                log.warning("The prompt is saved without all of its held-out figures. %s", error)
            changed, measured = search["kept"] != search["start"], prompt.held_out
            test = HeldOutTest(changed, **measured.model_dump()) if measured else HeldOutTest(changed)
            findings = [*self._resources.llm.findings(), self._learner.finding([search]), test]
            current.outputs = traced(findings)
        return Optimized(prompt, search, findings)

    def _affordable_calls(self) -> int:
        llm, options = self._resources.llm, self._resources.settings.llm
        wanted = options.max_calls or (_DEFAULT_CALLS if options.max_cost is None else _MOST_CALLS)
        cost = cost_of(self._five_calls, llm)
        affordable = int(0.8 * llm.max_cost / cost * 5) if cost and not math.isnan(cost) else wanted
        return 0 if options.max_calls == 0 else min(wanted, affordable)

    def _split(self) -> list[list[PastWindow]]:
        """As many windows as the budget can use, with room left after their memories are described."""
        history = self._history
        for count in range(int(np.clip(self._budget // 16, FEWEST_CASES, _MOST_CASES)), FEWEST_CASES - 1, -1):
            describing = self._learner.bank.estimate_usage(self._sample, 3 * count, len(history.series)).calls
            if describing <= self._budget / 3:
                break
        if self._budget < _FEWEST_CALLS + describing:
            raise InputError(
                f"The budget allows {self._budget} LLM calls, and a search needs {_FEWEST_CALLS + describing}. "
                "Raise --max-calls or --max-cost, or leave out the memories with --top-k 0."
            )
        parts = split_past(history.series, history.horizon, [count] * 3, rows_before=history.context)
        if min(map(len, parts)) < FEWEST_CASES:
            raise InputError(
                f"{history.name} has too little history: a search needs {3 * FEWEST_CASES} past windows, which "
                f"in one series is {history.context + 3 * FEWEST_CASES * history.horizon:,} rows. "
                "Use a shorter --horizon or --context."
            )
        return [*parts[:2], [past for past in parts[2] if not self._learner.has_seen(past)]]

    def _cases(self) -> list[list[Case]]:
        if self._method == "hybrid":
            hybrid = build_method("hybrid", self._resources)
            return hybrid.anchored_cases(self._history, self._parts, self._learner)  # type: ignore[attr-defined]
        return [[Case(self._learner.task(past.window), past) for past in part] for part in self._parts]

    def _descriptions(self, cases: Sequence[Case]) -> int:
        bank = self._learner.agents.retriever
        return bank.distinct_memories([case.task for case in cases]) if isinstance(bank, MemoryBank) else 0

    def _unmeasured(self, search: SearchState, cases: Sequence[Case]) -> SavedPrompt:
        last = max(case.past.finished.times[-1] for case in cases)
        earlier = self._learner.saved
        until = last.isoformat() if isinstance(last, pd.Timestamp) else int(last)
        return SavedPrompt(
            format=2 if self._method == "hybrid" else 1,
            method=self._method,
            horizon=self._history.horizon,
            dataset=self._history.name,
            llm=self._resources.llm.model,
            learned_until=earlier.learned_until if earlier and earlier.has_seen(last) else until,
            lessons=[SavedLesson(text=lesson) for lesson in search["kept"]],
        )

    def _measure(self, prompt: SavedPrompt, search: SearchState, cases: Sequence[Case], calls: int) -> None:
        if not cases:
            return
        start, kept = tuple(search["start"]), tuple(search["kept"])
        before, after = self._errors([start, kept], cases)
        reach = np.array(change_interval(after, before, overlap=1))
        prompt.held_out = HeldOut(
            windows=len(cases),
            starting_error=round(before.mean(), 4),
            error=round(after.mean(), 4),
            change_interval=tuple(reach.round(3)) if kept != start and np.isfinite(reach).all() else None,
        )
        # Leaving out a lone new lesson gives the starting prompt, which is already paid for.
        without = [tuple(other for other in kept if other != lesson) for lesson in kept]
        unpaid = sum(lessons != start for lessons in without)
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
