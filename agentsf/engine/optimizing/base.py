"""What every `optimize` does: it searches within a budget, measures the result and writes it as a prompt."""

import logging
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from agentsf.agents.lessons.adapter import Adapter, Lessons
from agentsf.agents.lessons.held_out import held_out_tests
from agentsf.agents.lessons.prompt_file import HeldOut, SavedLesson, SavedPrompt, SavedRule
from agentsf.agents.lessons.record import SearchState
from agentsf.agents.lessons.search import Loop, SearchPlan
from agentsf.core.errors import BudgetError, InputError, SetupError
from agentsf.core.findings import Finding, HeldOutTest, traced
from agentsf.core.method import UsageEstimate
from agentsf.engine.entries import Entry, llm_findings, method_span
from agentsf.engine.estimate import cost_of
from agentsf.graphs.learning.graph import run_search
from agentsf.graphs.resources import Resources
from agentsf.runs.trace import span

log = logging.getLogger(__name__)

_DEFAULT_CALLS, _MOST_CALLS, _FEWEST_CALLS = 300, 5000, 40
_MEASURING_SHARE = 0.3
MOST_CASES = 40  # in each of the practice, check and held-out parts


@dataclass(frozen=True, eq=False)
class Optimized:
    """The result of `optimize`: the prompt, the LLM's search behind it, and how it went."""

    prompt: SavedPrompt
    search: SearchState | None
    findings: Sequence[Finding]
    incomplete: str = ""  # the cap that cut its measuring short, if one did


@dataclass(frozen=True, eq=False, kw_only=True)
class Unmeasured:
    """A prompt that has yet to be measured, with the adapter and the cases to measure it on."""

    prompt: SavedPrompt
    start: Lessons
    kept: Sequence[SavedLesson | SavedRule]  # those of the prompt's that were in the search
    adapter: Adapter
    held_out: Sequence[Any]
    findings: Sequence[Finding]
    search: SearchState | None = None


class Optimization(ABC):
    """It is planned when it is made, so that every fault shows before the first call."""

    def __init__(self, name: str, horizons: Sequence[int], entry: Entry, resources: Resources) -> None:
        self.name, self._horizons, self._entry, self._resources = name, horizons, entry, resources
        self._five_calls, self._budget, self._calls_left = UsageEstimate(), 0, 0

    def estimate_usage(self) -> UsageEstimate:
        return self._five_calls * (self._budget // 5)

    def run(self) -> Optimized:
        with method_span(self._entry, self.name, self._horizons) as current:
            learned, incomplete = self._learn(), ""
            prompt, kept = learned.prompt, {saved.text: saved for saved in learned.kept}
            try:
                with span("held-out test", "node", {"cases": len(learned.held_out), "lessons": list(kept)}):
                    tests = held_out_tests(learned.adapter, learned.held_out, learned.start, (*kept,), self._calls_left)
                    for lesson, found in tests:
                        if not lesson:
                            prompt.held_out = HeldOut.of(found)
                        elif found.before:
                            kept[lesson].effect, kept[lesson].windows = round(found.change, 3), found.cases
            except BudgetError as error:
                log.warning("The prompt is saved without all of its held-out figures. %s", error)
                incomplete = str(error)
            test = HeldOutTest((*kept,) != learned.start, **prompt.held_out.model_dump() if prompt.held_out else {})
            findings = [*llm_findings(self._entry, self._resources), *learned.findings, test]
            current.outputs = traced(findings)
        return Optimized(prompt, learned.search, findings, incomplete)

    @abstractmethod
    def _learn(self) -> Unmeasured: ...

    def _set_budget(self, reply: UsageEstimate, advice: UsageEstimate) -> None:
        """From what one call of each kind takes."""
        llm, options = self._resources.llm, self._resources.settings.llm
        self._five_calls = reply * 4 + advice  # the mix in which a race spends them
        wanted = options.max_calls or (_DEFAULT_CALLS if options.max_cost is None else _MOST_CALLS)
        cost = cost_of(self._five_calls, llm)
        affordable = int(0.8 * llm.max_cost / cost * 5) if cost and not math.isnan(cost) else wanted
        self._budget = 0 if options.max_calls == 0 else min(wanted, affordable)

    def _require_budget(self, describing: int = 0) -> None:
        if self._budget < _FEWEST_CALLS + describing:
            raise InputError(
                f"The budget allows {self._budget} LLM calls, and a search needs {_FEWEST_CALLS + describing}. "
                f"Raise --max-calls or --max-cost{', or leave out the memories with --top-k 0' * bool(describing)}."
            )

    def _search(self, loop: Loop, parts: Sequence[Sequence[Any]], start: Lessons, describing: int = 0) -> SearchState:
        """The LLM's search, on the first two parts. It leaves enough calls to measure the result on the third."""
        # Every count is of requests, cached or not, so that a resumed run makes the same choices.
        (practice, check, held_out), calls = parts, int(0.97 * self._budget) - describing
        measuring = max(2 * len(held_out), int(_MEASURING_SHARE * calls))
        search = run_search(loop, SearchPlan(practice, check, start, calls - measuring), self._entry.name)
        cases, self._calls_left = dict(enumerate([*practice, *check])), calls - search["calls"]
        planned = (made for made in search["attempts"] if made["case"] in cases)
        faults = [loop.adapter.judge(cases[made["case"]], made["forecast"]).fault for made in planned]
        if faults and all(faults):
            raise SetupError(f"No reply could be used ({faults[0]}), so no prompt was written. Try another --llm.")
        return search
