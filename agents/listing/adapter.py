"""A listing in the learning loop. Its lessons are questions, and a case is a stretch of one series' past."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from agentsf.agents.lessons.adapter import Adapter, Lessons, Order
from agentsf.agents.listing.reader import Reader, calls_for
from agentsf.core.arrays import Array
from agentsf.core.calendar import cycle_of
from agentsf.core.edits import Sorting
from agentsf.core.series import Window
from agentsf.events.apply import taken_out
from agentsf.events.counterfactual import Baseline
from agentsf.events.listing.rows import KindEffect, Listed, listed_of, teaching_values

MOST_TEXTS = 2000  # the latest, which a search reads
_MOST_SERIES, _CASES, _FEWEST_STRETCHES, _MOST_STRETCHES = 12, 64, 8, 24
_UNTESTED = 0.25  # of the rows, which only teach


@dataclass(frozen=True)
class Stretch:
    """The rows from `origin` to `stop` of the series in that place."""

    series: int
    origin: int
    stop: int


@dataclass(frozen=True, eq=False)
class Missed:
    """What a stretch's rows were missed by, against their baseline with the `effects` that the rows before it gave."""

    case: Stretch
    effects: Sequence[KindEffect]
    misses: Array
    error: float
    fault: str = ""


class ListingAdapter(Adapter):
    """A reply is the effects that were known at a case's origin. `sorted_by` gives the windows under other kinds."""

    def __init__(
        self,
        windows: Sequence[Window],
        sorted_by: Callable[[Sorting, Sequence[Window]], list[Window]],
        sorting: Sorting,
        reader: Reader,
    ) -> None:
        listing = sorted(filter(listed_of, windows), key=lambda window: (-np.abs(window.filled).mean(), window.id))
        self.windows = [
            listing[place] for place in np.linspace(0, len(listing) - 1, min(len(listing), _MOST_SERIES), dtype=int)
        ]
        self._sorted_by, self._sorting, self._reader = sorted_by, sorting, reader
        self.texts = past_texts(self.windows)[-MOST_TEXTS:]
        self._values = [teaching_values(replace(window, values=window.recorded)) for window in self.windows]
        self._baselines = [
            Baseline(values, ~np.isnan(values), cycle_of(window.calendar, len(values)))
            for window, values in zip(self.windows, self._values, strict=True)
        ]
        self.typical = [
            float(np.nanmean(np.abs(baseline.misses(values)))) if baseline.usable else 0.0
            for baseline, values in zip(self._baselines, self._values, strict=True)
        ]
        self._under: dict[Lessons, list[Window]] = {}

    def cases(self) -> tuple[list[Stretch], list[Stretch]]:
        """To practise on, and the latest third to check on."""
        count = int(np.clip(_CASES // len(self.windows), _FEWEST_STRETCHES, _MOST_STRETCHES))
        parts = list[Stretch](), list[Stretch]()
        for place, window in enumerate(self.windows):
            edges = np.linspace(_UNTESTED * len(window), len(window), count + 1, dtype=int).tolist()
            for number in range(count if self.typical[place] else 0):
                if 0 < edges[number] < edges[number + 1]:
                    parts[number >= count * 2 // 3].append(Stretch(place, *edges[number : number + 2]))
        return parts

    def calls(self, trials: Sequence[tuple[Lessons, object]], paid: Collection[tuple[Lessons, object]]) -> int:
        new, old = ({question for lessons, _ in own for question in lessons} for own in (trials, paid))
        return calls_for(len(self.texts)) * bool(new - old)

    def run(self, orders: Sequence[Order]) -> list[dict[str, Any]]:
        self._reader.read(list(dict.fromkeys(lesson for order in orders for lesson in order.lessons)), self.texts)
        replies = []
        for order in orders:
            listed = listed_of(self.under(order.lessons)[order.task.series].window(order.task.origin, 0))
            effects = [vars(effect) for effect in listed.effects] if listed else []
            replies.append({"lessons": list(order.lessons), "effects": effects})
        return replies

    def judge(self, case: Stretch, reply: dict[str, Any]) -> Missed:
        return self.missed(case, tuple(reply["lessons"]), [KindEffect(**effect) for effect in reply["effects"]])

    def missed(self, case: Stretch, lessons: Lessons, effects: Sequence[KindEffect]) -> Missed:
        listed, values = self.listed(case.series, lessons), self._values[case.series]
        without = taken_out(listed.changes(effects, len(values)), values)
        misses = self._baselines[case.series].misses(np.where(np.isnan(without), values, without))
        misses = np.nan_to_num(misses * np.maximum(1 + listed.totals(effects, len(values))[0], 0))[
            case.origin : case.stop
        ]
        return Missed(case, effects, misses, float(np.abs(misses).mean()) / self.typical[case.series])

    def listed(self, series: int, lessons: Lessons = ()) -> Listed:
        listed = listed_of(self.under(lessons)[series])
        assert listed
        return listed

    def under(self, lessons: Lessons) -> list[Window]:
        if lessons not in self._under:
            answers = {question: self._reader.answers[question] for question in lessons}
            self._under[lessons] = self._sorted_by(replace(self._sorting, answers=answers), self.windows)
        return self._under[lessons]


def past_texts(windows: Sequence[Window]) -> list[str]:
    """Of the listed rows before the windows' origins, oldest first."""
    edits = {
        edit
        for window in windows
        if (listed := listed_of(window))
        for edit in listed.edits_between(None, window.origin)
    }
    return list(dict.fromkeys(text for _, text in sorted((edit.start, edit.text) for edit in edits)))
