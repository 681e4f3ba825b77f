"""The LLM's part in the hybrid: it learns to correct the blend, stands trial, and is used only if it passed."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from agentsf.agents.task import Case, Task
from agentsf.combine.backtest import by_origin, error_unit, last_seen
from agentsf.combine.gate import FEWEST_ORIGINS, Outcome, Ruling, judge
from agentsf.core.arrays import Array
from agentsf.core.errors import BudgetError
from agentsf.core.method import Demand, Findings, Forecast, History
from agentsf.core.past import PastWindow
from agentsf.core.series import Window
from agentsf.core.wording import spent
from agentsf.graphs.learner import Learner
from agentsf.graphs.resources import Resources

Anchors = Callable[[Sequence[Window]], Sequence[Forecast]]

_MOST_ORIGINS = 20
_SERIES_PER_ORIGIN = 3


def anchored(learner: Learner, window: Window, blend: Forecast) -> Task:
    """The task of correcting `blend`, whose parts are the tools' forecasts."""
    return learner.task(window, blend.mean, blend.parts)


class Correction:
    """`past` is the backtest. `anchors` gives the blend for further windows, which --refine rolling practises on."""

    def __init__(self, resources: Resources, history: History, past: Sequence[PastWindow], anchors: Anchors) -> None:
        self._llm, self._past, self._anchors = resources.llm, past, anchors
        self._learner = Learner(resources, history)
        self._series = len(history.series)
        self._practice, self._check, self._trial = self._split(history.context)
        self._spent_before = self._llm.usage
        self.ruling: Ruling | None = None
        self._stopped = ""
        self._fallbacks = self._too_early = 0

    def rehearse(self, blends: Sequence[Forecast]) -> dict[int, Forecast]:
        """Learn lessons, then correct the trial's windows. Both are by place in the backtest."""

        def cases(places: Sequence[int]) -> list[Case]:
            return [self._case(self._past[place], blends[place]) for place in places]

        if not self._trial:
            return {}
        places = [place for group in self._trial for place in group]
        try:
            self._learner.learn(cases(self._practice), cases(self._check))
            return self._corrected({place: (self._past[place].window, blends[place]) for place in places})
        except BudgetError as error:
            self._stopped = f"The LLM was not tested, and was not used. {error}"
            return {}

    def rule(self, blends: Sequence[Forecast], corrected: dict[int, Array]) -> None:
        def outcome(place: int) -> Outcome:
            past = self._past[place]
            known, unit = ~np.isnan(past.truth), error_unit(past.window)
            return Outcome(*((guess - past.truth)[known] / unit for guess in (blends[place].mean, corrected[place])))

        if corrected:
            self.ruling = judge([[outcome(place) for place in group] for group in self._trial])

    def correct(self, windows: Sequence[Window], blends: Sequence[Forecast]) -> dict[int, Forecast]:
        """By place. A window from before the trial ended gets none, since the ruling comes from its future."""
        ended = max(last_seen(self._past[place].finished) for place in self._trial[-1])
        later = {p: pair for p, pair in enumerate(zip(windows, blends, strict=True)) if last_seen(pair[0]) >= ended}
        self._too_early += len(windows) - len(later)
        return self._corrected(later)

    def demand(self, windows: Sequence[Window]) -> Demand:
        """As if the LLM passes."""
        if not self._trial:
            return Demand()
        asked = [*(self._past[place].window for group in self._trial for place in group), *windows]
        sample = self._learner.task(asked[0], np.resize(asked[0].filled[::-1], asked[0].horizon))
        return self._learner.demand(sample, sum(1 + int(one.noted_steps.any()) for one in asked), self._series)

    def findings(self) -> Findings:
        if not self._trial:
            line = (
                f"Too little history to test the LLM, so it was not used. The test needs {FEWEST_ORIGINS} past "
                "windows that it has not learned from, each as long as the horizon."
            )
            return Findings([line], {"gate": None})
        if not self.ruling:
            return Findings([self._stopped], {"gate": None})
        cost, learned = (self._llm.usage - self._spent_before).cost_usd, self._learner.findings()
        details: dict[str, Any] = {**asdict(self.ruling), "cost_usd": cost, "fallbacks": self._fallbacks}
        lines = [*(learned.lines if self.ruling.weight else ()), _in_words(self.ruling, cost)]
        if self._fallbacks:
            lines.append(f"{self._fallbacks:,} of its replies could not be read, and left the blend as it was.")
        if self._too_early:
            lines.append(f"It was not used for {self._too_early:,} forecasts that start before its test ended.")
        return Findings(lines, {**learned.details, "gate": details})

    def _split(self, context: int) -> tuple[list[int], list[int], list[list[int]]]:
        """Places to practise on, to check on and, by origin, to stand trial on: in that order of time."""
        usable = [
            place
            for place, one in enumerate(self._past)
            if len(one.window) >= context and np.isfinite(error_unit(one.window)) and not self._learner.has_seen(one)
        ]
        groups = [[usable[p] for p in group] for group in by_origin([self._past[place] for place in usable])]
        groups = [group[:: -(-len(group) // _SERIES_PER_ORIGIN)] for group in groups]
        if len(groups) < FEWEST_ORIGINS:
            return [], [], []
        counts = self._learner.counts
        tried = min(max(len(groups) - sum(counts), FEWEST_ORIGINS), _MOST_ORIGINS)
        earlier, trial = groups[:-tried][-sum(counts) :], groups[-tried:]
        middle = len(earlier) // 2
        practice, check = map(_one_from_each, (earlier[:middle], earlier[middle:]), counts)
        return practice, check, trial

    def _case(self, past: PastWindow, blend: Forecast) -> Case:
        return Case(anchored(self._learner, past.window, blend), past)

    def _corrected(self, asked: dict[int, tuple[Window, Forecast]]) -> dict[int, Forecast]:
        """A note could try to instruct the LLM, so a reply that has read one counts only on the noted steps."""
        noted = {place: steps for place, (window, _) in asked.items() if (steps := window.noted_steps).any()}
        unread = [(replace(window, events=()), blend) for window, blend in asked.values()]
        replies = self._ask([*unread, *(asked[place] for place in noted)])
        self._fallbacks += sum(bool(reply.fallback) for reply in replies)
        corrected = dict(zip(asked, replies, strict=False))
        for (place, steps), informed in zip(noted.items(), replies[len(asked) :], strict=True):
            corrected[place] = Forecast(np.where(steps, informed.mean, corrected[place].mean))
        return corrected

    def _ask(self, asked: Sequence[tuple[Window, Forecast]]) -> list[Forecast]:
        latest = [self._learner.latest_past(window) for window, _ in asked]
        blends = iter(self._anchors([one.window for one in latest if one]) if any(latest) else ())
        cases = [self._case(one, next(blends)) if one else None for one in latest]
        return self._learner.forecast([anchored(self._learner, *pair) for pair in asked], cases)


def _one_from_each(groups: Sequence[Sequence[int]], count: int) -> list[int]:
    """`count` places, taking a second from any group only when each has given one."""
    in_turn = [group[turn] for turn in range(_SERIES_PER_ORIGIN) for group in groups if turn < len(group)]
    return sorted(in_turn[:count])


def _in_words(ruling: Ruling, cost: float | None) -> str:
    price = spent(cost)
    low, high = ruling.interval
    if ruling.weight:
        return (
            f"The LLM lowered the error by {-ruling.change:.0%} (95% interval {-high:.0%} to {-low:.0%}) at "
            f"{ruling.origins} past origins, {price}. The forecast takes {ruling.weight:.0%} of its correction."
        )
    return (
        f"The LLM did not help, and was not used: it changed the error by {ruling.change:+z.0%} (95% interval "
        f"{low:+z.0%} to {high:+z.0%}) at {ruling.origins} past origins, {price}."
    )
