"""`optimize` for the hybrid: lessons for its reviewer, if it has an LLM, and then rules."""

from dataclasses import replace

from agentsf.agents.lessons.prompt_file import SavedLesson, SavedRule
from agentsf.agents.lessons.proof import ProofPolicy
from agentsf.agents.lessons.record import SearchState
from agentsf.agents.lessons.search import Loop, SearchPlan
from agentsf.backtest.record import last_seen
from agentsf.backtest.windows import split_past
from agentsf.classical.naive import last_season
from agentsf.core.errors import LLMStopped
from agentsf.core.findings import Finding, RuleTrials
from agentsf.core.method import Forecast, History, UsageEstimate
from agentsf.core.series import Panel
from agentsf.engine.edits import with_calendar
from agentsf.engine.entries import Entry
from agentsf.engine.listing import ListingReading
from agentsf.engine.optimizing.base import MOST_CASES, Unmeasured
from agentsf.engine.optimizing.forecasters import WindowOptimization
from agentsf.engine.optimizing.kinds import saved_listing
from agentsf.engine.optimizing.rules import HybridAdapter, RuleProposer
from agentsf.events.listing.findings import KindsTest
from agentsf.events.listing.sorting import is_question
from agentsf.events.placing import recut
from agentsf.graphs.hybrid.reviewing import ReviewLearner
from agentsf.graphs.learning.graph import run_search
from agentsf.graphs.resources import Resources

_FEWEST_FOR_RULES = 3  # in each part. Their proposer reads rows, not windows.
_RULE_WINDOWS = 150
# The proposer has allowed for the patterns that it tried, and a yearly rule changes only a window or two.
_RULES = ProofPolicy(proof=0.75)


class HybridOptimization(WindowOptimization):
    """The calendar and the rules are chosen from the rows before the first held-out window."""

    def __init__(self, panel: Panel, history: History, entry: Entry, resources: Resources) -> None:
        super().__init__(panel, history, entry, resources)
        # A listing's questions repay their calls, which the reviewer's lessons have not been shown to do.
        self._has_listing = any(window.listed for window in history.series)
        coaches = entry.llm and not self._has_listing
        self._learner = ReviewLearner(resources, history, takes_rules=True) if coaches else None
        if self._learner:
            longest = max(history.series, key=len)
            sample = self._learner.anchored(longest, Forecast(last_season(longest)))
            self._parts = self._affordable_parts(self._learner, sample, calls_each=16)
        else:
            self._parts = self._split(MOST_CASES, _FEWEST_FOR_RULES)

    def estimate_usage(self) -> UsageEstimate:
        if not self._has_listing:
            return super().estimate_usage()
        return self._reading(self._panel, self._history).estimate_usage()

    def _learn(self) -> Unmeasured:
        history, learner, earlier = self._history, self._learner, self._earlier
        scored = [past.window for past in self._parts[2]] or history.series
        last = min(map(last_seen, scored))
        early = [whole.window(rows, history.horizon) for whole in history.series if (rows := whole.rows_until(last))]
        panel = with_calendar(self._panel, replace(history, series=early), self._entry, self._resources, scored).panel
        listing, questions, findings = earlier.listing if earlier else None, None, list[Finding]()
        if self._has_listing:
            reading = self._reading(panel, replace(history, series=early))
            (panel, findings), questions = reading.sorted_panel(), reading.search
            if stopped := self._resources.usage.stopped:
                raise LLMStopped(stopped)
            listing = saved_listing(panel, history, early, self._parts[2], self._entry, self._resources)
            listing.kinds += [
                kind
                for kind in (reading.saved.kinds if reading.saved and not self._entry.llm else ())
                if is_question(kind.text)
            ]
            findings += [KindsTest(**listing.held_out.model_dump())] if listing.held_out else []
        adapter = HybridAdapter(panel, history, self._entry, self._resources)
        held_out, search = adapter.cases(self._parts[2]), None
        if learner:
            search = self._search(learner.loop, [*map(adapter.cases, self._parts[:2]), held_out], learner.start)
            findings.append(learner.finding([search]))
            last = max(last, *(last_seen(past.finished) for past in self._parts[1]))
        rules, trials = self._rules(adapter, panel, replace(history, series=recut(panel, early)), search)

        prompt = self._prompt(last, search["kept"] if search else ())
        kept: list[SavedLesson | SavedRule] = [*prompt.lessons, *rules]
        adapter.reviewer = learner.adapter if learner else None
        prompt.format, prompt.listing = 3 if listing else 2, listing
        prompt.rules = [*(earlier.rules if earlier else ()), *rules]
        if earlier and not (learner or earlier.corrects_densely):
            prompt.lessons = earlier.lessons
        return Unmeasured(
            prompt=prompt,
            start=learner.start if learner else (),
            kept=kept,
            adapter=adapter,
            held_out=held_out,
            findings=[*findings, trials],
            search=search or questions,
        )

    def _reading(self, panel: Panel, history: History) -> ListingReading:
        """It reads every text of the whole history, which the held-out windows need."""
        return ListingReading(panel, history, self._entry, self._resources, self._history.series, optimizing=True)

    def _rules(
        self, adapter: HybridAdapter, panel: Panel, early: History, review: SearchState | None
    ) -> tuple[list[SavedRule], RuleTrials]:
        """Each with its latest size. `review` is the reviewer's search, in which the refiner may have named some."""
        named = {name: on for advice in (review["advice"] if review else ()) for name, on in advice["rules"].items()}
        [past] = split_past(early.series, early.horizon, [_RULE_WINDOWS], rows_before=early.context)
        loop = Loop(adapter, RuleProposer(adapter, early.series, named, panel.edits), _RULES)
        kept = tuple(run_search(loop, SearchPlan(adapter.cases(past)), "rules")["kept"])
        rules = [adapter.rules[lesson] for lesson in kept]
        tasks = adapter.anchored([held.window for held in self._parts[2]], kept)
        for saved in rules:
            applied = (own for task in reversed(tasks) for own in task.edits if own.edit == saved.edit())
            effect = next((own.effect for own in applied if own.changes.any()), None)
            saved.size = str(replace(effect, size=round(effect.size, 2))) if effect else None
            saved.windows = 0  # until it is measured. A rule with none was written by a person.
        rejected = [saved.name for saved in adapter.rules.values() if saved not in rules]
        return rules, RuleTrials(len(past), [saved.name for saved in rules], rejected)
