"""`optimize` for RAGPOT, and what the hybrid's shares with it: the cases are past windows, split in time order."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from agentsf.agents.lessons.prompt_file import SavedLesson, SavedPrompt
from agentsf.agents.retriever import ShapeRetriever
from agentsf.agents.task import Case, Task
from agentsf.backtest.record import last_seen
from agentsf.backtest.windows import split_past
from agentsf.core.errors import InputError
from agentsf.core.method import History
from agentsf.core.own_metric import OwnMetric
from agentsf.core.past import PastWindow
from agentsf.core.series import Panel
from agentsf.engine.entries import Entry
from agentsf.engine.optimizing.base import MOST_CASES, Optimization, Unmeasured
from agentsf.graphs.ragpot.learner import FEWEST_CASES, Learner
from agentsf.graphs.resources import Resources


class WindowOptimization(Optimization):
    """For a method that forecasts."""

    def __init__(self, panel: Panel, history: History, entry: Entry, resources: Resources) -> None:
        super().__init__(history.name, [history.horizon], entry, resources)
        self._panel, self._history, path = panel, history, resources.agents.prompt
        self._earlier = SavedPrompt.load_for(history, path) if path else None

    def _affordable_parts(self, learner: Learner, sample: Task, calls_each: int) -> list[list[PastWindow]]:
        """As many windows as the budget can use, with room left after their memories are described."""
        self._set_budget(*learner.call_estimates(sample))
        for count in range(int(np.clip(self._budget // calls_each, FEWEST_CASES, MOST_CASES)), FEWEST_CASES - 1, -1):
            describing = learner.bank.estimate_usage(sample, 3 * count, len(self._history.series)).calls
            if describing <= self._budget / 3:
                break
        self._require_budget(describing)
        return self._split(count, FEWEST_CASES)

    def _split(self, count: int, fewest: int) -> list[list[PastWindow]]:
        """To practise on, to check on, and held out. None of the last had any part in an earlier prompt."""
        history, earlier = self._history, self._earlier
        parts = split_past(history.series, history.horizon, [count] * 3, rows_before=history.context)
        if min(map(len, parts)) < fewest:
            raise InputError(
                f"{history.name} has too little history: a search needs {3 * fewest} past windows, which "
                f"in one series is {history.context + 3 * fewest * history.horizon:,} rows. "
                "Use a shorter --horizon or --context."
            )
        return [*parts[:2], [past for past in parts[2] if not (earlier and earlier.has_seen_outcome(past))]]

    def _prompt(self, last: Any, lessons: Sequence[str] = ()) -> SavedPrompt:
        """`last` is the latest row that taught or chose anything."""
        entry, earlier = self._entry, self._earlier
        until = last.isoformat() if isinstance(last, pd.Timestamp) else int(last)
        return SavedPrompt(
            format=1,
            method=entry.name,
            horizon=self._history.horizon,
            dataset=self.name,
            llm=entry.llm,
            metric=metric.name if (metric := OwnMetric.given(entry.settings.evaluation.metric)) else None,
            learned_until=earlier.learned_until if earlier and earlier.has_seen(last) else until,
            lessons=[SavedLesson(text=lesson) for lesson in lessons],
        )


class RagpotOptimization(WindowOptimization):
    """Learns the lessons and corrections of `ragpot` or `ragpot-mv`."""

    def __init__(self, panel: Panel, history: History, entry: Entry, resources: Resources) -> None:
        super().__init__(panel, history, entry, resources)
        self._learner = learner = Learner(resources, history, multivariate=entry.name == "ragpot-mv")
        # Corrections are tested on every reply, so more windows pay.
        self._parts = self._affordable_parts(learner, learner.task(max(history.series, key=len)), calls_each=10)

    def _learn(self) -> Unmeasured:
        learner, bank = self._learner, self._learner.adapter.retriever
        parts = [[Case(learner.task(past.window), past) for past in part] for part in self._parts]
        tasks = [case.task for part in parts for case in part]
        describing = bank.distinct_memories(tasks) if isinstance(bank, ShapeRetriever) else 0
        search = self._search(learner.loop, parts, learner.start, describing)
        prompt = self._prompt(max(last_seen(case.past.finished) for case in (*parts[0], *parts[1])), search["kept"])
        return Unmeasured(
            prompt=prompt,
            start=learner.start,
            kept=prompt.lessons,
            adapter=learner.adapter,
            held_out=parts[2],
            findings=[learner.finding([search])],
            search=search,
        )
