"""How the LLM corrects the blend, and the backtest windows on which it learns that and is tested."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from agentsf.agents.lessons.search import Search
from agentsf.agents.task import Case, Task
from agentsf.combine.backtest import by_origin, error_unit, last_seen
from agentsf.combine.gate import FEWEST_ORIGINS, GateRecord, Outcome, Ruling, judge
from agentsf.core.arrays import Array
from agentsf.core.findings import Finding
from agentsf.core.method import Forecast, History, UsageEstimate
from agentsf.core.past import PastWindow
from agentsf.core.series import Window
from agentsf.graphs.hybrid.state import LLMRecord
from agentsf.graphs.ragpot.learner import Learner
from agentsf.graphs.ragpot.state import SearchState
from agentsf.graphs.resources import Resources

Anchors = Callable[[Sequence[Window]], Sequence[Forecast]]  # the blends of further windows

_MOST_ORIGINS = 20
_SERIES_PER_ORIGIN = 3


def anchored(learner: Learner, window: Window, blend: Forecast) -> Task:
    """The task of correcting `blend`, whose parts are the tools' forecasts."""
    return learner.task(window, blend.mean, blend.parts)


class Corrector:
    """RAGPOT's agents, set to correct the blend. A place is a window's number in `past`, the backtest."""

    def __init__(self, resources: Resources, history: History, past: Sequence[PastWindow]) -> None:
        self.llm, self._past = resources.llm, past
        self.learner = Learner(resources, history)
        self._series = len(history.series)
        self._practice, self._check, self._test = self._split(history.context)
        self.tested = [place for group in self._test for place in group]

    def plans(self, blends: Sequence[Forecast]) -> list[Search]:
        practice, check = (
            [self._case(self._past[place], blends[place]) for place in places]
            for places in (self._practice, self._check)
        )
        return self.learner.plans(practice, check)

    def after_test(self, windows: Sequence[Window]) -> list[int]:
        """The numbers of the windows that may be corrected. For an earlier one, the ruling comes from its future."""
        ended = max(last_seen(self._past[place].finished) for place in self._test[-1])
        return [number for number, window in enumerate(windows) if last_seen(window) >= ended]

    def correct(
        self, asked: Sequence[tuple[Window, Forecast]], lessons: Sequence[str], anchors: Anchors
    ) -> tuple[list[Forecast], list[SearchState], int]:
        """Each blend corrected, the searches that --refine rolling ran, and how many replies were unreadable.

        A note could try to instruct the LLM, so a reply that has read one counts only on the noted steps.
        """
        noted = {number: steps for number, (window, _) in enumerate(asked) if (steps := window.noted_steps).any()}
        pairs = [*((replace(window, events=()), blend) for window, blend in asked), *(asked[n] for n in noted)]
        latest = [self.learner.latest_past(window) for window, _ in pairs]
        blends = iter(anchors([past.window for past in latest if past]) if any(latest) else ())
        cases = [self._case(past, next(blends)) if past else None for past in latest]
        replies, searches = self.learner.forecast([anchored(self.learner, *pair) for pair in pairs], lessons, cases)
        corrected = replies[: len(asked)]
        for (number, steps), informed in zip(noted.items(), replies[len(asked) :], strict=True):
            corrected[number] = Forecast(np.where(steps, informed.mean, corrected[number].mean))
        return corrected, searches, sum(bool(reply.fallback) for reply in replies)

    def judge(self, blends: Sequence[Forecast], corrected: Mapping[int, Array]) -> Ruling:
        def errors(place: int) -> Outcome:
            past = self._past[place]
            known, unit = ~np.isnan(past.truth), error_unit(past.window)
            return Outcome(*((guess - past.truth)[known] / unit for guess in (blends[place].mean, corrected[place])))

        return judge([[errors(place) for place in group] for group in self._test])

    def estimate_usage(self, windows: Sequence[Window]) -> UsageEstimate:
        """As if the LLM passes."""
        if not self._test:
            return UsageEstimate()
        asked = [*(self._past[place].window for place in self.tested), *windows]
        sample = self.learner.task(asked[0], np.resize(asked[0].filled[::-1], asked[0].horizon))
        return self.learner.estimate_usage(
            sample, sum(1 + int(window.noted_steps.any()) for window in asked), self._series
        )

    def findings(self, record: LLMRecord | None, searches: Sequence[SearchState], corrected: int) -> list[Finding]:
        if not record:
            return [GateRecord()]
        ruling = Ruling(**record["ruling"]) if record["ruling"] else None
        fields: dict[str, Any] = {**record, "ruling": ruling, "corrected": corrected}
        search = [replace(self.learner.finding(searches), in_use=bool(ruling.weight))] if ruling else []
        return [*search, GateRecord(**fields)]

    def _split(self, context: int) -> tuple[list[int], list[int], list[list[int]]]:
        """Places to practise on, to check on and, by origin, to be tested on: in that order of time."""
        usable = [
            place
            for place, past in enumerate(self._past)
            if len(past.window) >= context and np.isfinite(error_unit(past.window)) and not self.learner.has_seen(past)
        ]
        groups = [[usable[p] for p in group] for group in by_origin([self._past[place] for place in usable])]
        groups = [group[:: -(-len(group) // _SERIES_PER_ORIGIN)] for group in groups]
        if len(groups) < FEWEST_ORIGINS:
            return [], [], []
        counts = self.learner.counts
        tried = min(max(len(groups) - sum(counts), FEWEST_ORIGINS), _MOST_ORIGINS)
        earlier, test = groups[:-tried][-sum(counts) :], groups[-tried:]
        middle = len(earlier) // 2
        practice, check = map(_one_from_each, (earlier[:middle], earlier[middle:]), counts)
        return practice, check, test

    def _case(self, past: PastWindow, blend: Forecast) -> Case:
        return Case(anchored(self.learner, past.window, blend), past)


def _one_from_each(groups: Sequence[Sequence[int]], count: int) -> list[int]:
    """`count` places, taking a second from any group only when each has given one."""
    in_turn = [group[turn] for turn in range(_SERIES_PER_ORIGIN) for group in groups if turn < len(group)]
    return sorted(in_turn[:count])
